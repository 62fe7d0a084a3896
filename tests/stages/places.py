# SPDX-License-Identifier: MIT
"""Where tests run: on the host or in a guest."""
import re
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
ON_THE_HOST = "host", "asan", "tsan"
KERNELS = "stock", "debug", "6.1", "rt", "newest", "kcsan"
OPTIONS = "icount", "suspend", "postgres", "served", "relayed"
GUESTS_SECONDS = "2400"


@dataclass(frozen=True)
class Place:
    """Written as a base and perhaps an option: "asan", "debug", "stock+icount"."""
    base: str
    option: str = ""

    @classmethod
    def parse(cls, text: str) -> "Place":
        base, _, option = text.partition("+")
        if base not in ON_THE_HOST + KERNELS or option not in ("", *OPTIONS):
            raise ValueError(f"'{text}' is no place")
        return cls(base, option)

    def __str__(self) -> str:
        return f"{self.base}+{self.option}" if self.option else self.base

    @property
    def is_guest(self) -> bool:
        return self.base not in ON_THE_HOST


@dataclass
class Step:
    """A shell command, and the tests that it must report."""
    script: str
    tests: list[str]


@dataclass
class Stage:
    """Steps that share a guest, or a shell on the host."""
    label: str
    steps: list[Step]
    kernel: str = ""  # none on the host
    options: tuple[str, ...] = ()  # of tests/guest/run
    needs: tuple[str, ...] = ()  # targets for make
    beside_postgres: bool = False

    def command(self) -> list[str]:
        script = "".join(f"{step.script} || status=1\n" for step in self.steps) + "exit $status"
        start = []
        if self.beside_postgres:
            start = ["tests/hosts/server.py"]
            if self.kernel:
                start = ["env", f"KERNEL={self.kernel}", *start, "--guest", GUESTS_SECONDS]
        elif self.kernel:
            start = ["tests/guest/run", "--kernel", self.kernel, "--out", str(self.folder()),
                     "--timeout", GUESTS_SECONDS, *self.options]
        return [*start, "/bin/bash", "-c", script]

    def folder(self) -> Path:
        return TOP / "build/logs" / re.sub(r"[^\w.]+", "-", self.label)[:200]
