# SPDX-License-Identifier: MIT
"""Finds the suites. A suite is a file with tests; docs/testing.md has the lines that it may say."""
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .harnesses import HARNESSES, Harness
from .places import Place

# Each level, and the levels whose suites it runs.
LEVELS = {"check": ["check"], "test": ["check", "test"], "all": ["check", "test", "all"],
          "platforms": ["platforms"]}
SEARCHED = "tests", "bindings", "examples"
NOT_SEARCHED = {"build", "node_modules", "__pycache__", "fixtures"}


@dataclass(frozen=True)
class Suite:
    path: Path
    harness: Harness
    needs: tuple[str, ...]
    spoils_guest: bool = False

    def answers_to(self, name: str) -> bool:
        """Its own name, its path, a folder of that, or both as in "tools/series"."""
        own = self.harness.name_of(self.path)
        return any(f"/{name.strip('/')}/" in f"/{path}/"
                   for path in (self.path, self.path.with_name(own)))


@dataclass(frozen=True)
class Run:
    """One suite in one place."""
    suite: Suite
    level: str
    place: Place
    arguments: str = ""
    only: tuple[str, ...] = ()

    def tests(self) -> list[str]:
        return list(self.only) or self.suite.harness.tests(self.suite.path, self.arguments)


def said(word: str, source: str) -> list[str]:
    return re.findall(rf"^\W*{word}: (.*?)(?: \*/)?$", source, re.M)


def parse_runs(suite: Suite, text: str) -> Iterator[Run]:
    for clause in text.split(";"):
        match = re.fullmatch(r"(\w+) on (.+?)(?: with (.+))?", clause.strip())
        if not match or match[1] not in LEVELS:
            raise ValueError(f"'{clause.strip()}' is not LEVEL on PLACE... [with ARGUMENTS]")
        for place in match[2].split():
            yield Run(suite, match[1], Place.parse(place), match[3] or "")


def runs_of(path: Path, source: str, defaults: dict[tuple[Harness, Path], str]) -> list[Run]:
    harnesses = [harness for harness in HARNESSES if harness.is_suite(path, source)]
    if not harnesses:
        return []
    for harness in harnesses:
        if (harness, path) in defaults and (harness is harnesses[0] or defaults[harness, path]):
            suite = Suite(path, harness, tuple(" ".join(said("Needs", source)).split()),
                          bool(said("Spoils its guest", source)))
            lines = (said("Runs", source) or [defaults[harness, path]]) + said("Also runs", source)
            return [run for line in lines for run in parse_runs(suite, line)]
    raise ValueError("it has tests, but is in no folder whose tests are run")


def find_runs(top: Path) -> list[Run]:
    """Raises ValueError at a file whose tests would never run."""
    defaults = {(harness, path.relative_to(top)): default for harness in HARNESSES
                for pattern, default in harness.files.items() for path in top.glob(pattern)}
    paths = [path.relative_to(top) for folder in SEARCHED for path in (top / folder).rglob("*")
             if path.is_file()]
    runs = []
    for path in sorted(path for path in paths if NOT_SEARCHED.isdisjoint(path.parts)):
        try:
            runs += runs_of(path, (top / path).read_text(errors="replace"), defaults)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    return runs
