# SPDX-License-Identifier: MIT
"""Places where a host's programs run, which take commands from this process."""
import os
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Self

from server import IN_GUEST, TOP

PATIENCE = 120  # seconds, for whatever has no promised bound


def wait_until(what: str, condition: Callable[[], object], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s until {what}")
        time.sleep(0.1)


class Shell:
    """The other end of ./agent."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        connection.settimeout(PATIENCE)

    def run(self, line: str) -> str:
        self.connection.sendall(f"{line}\n".encode())
        answer = b""
        while b"\0" not in answer or not answer.endswith(b"\n"):
            if not (more := self.connection.recv(4096)):
                raise ConnectionError(f"the machine went during: {line}")
            answer += more
        output, _, status = answer.decode().partition("\0")
        if int(status):
            raise RuntimeError(f"status {int(status)} from: {line}\n{output}")
        return output


class Machine(ABC):
    has_module: bool
    own_out: Path  # `out`, as its programs see that

    def __init__(self, name: str, logs: Path) -> None:
        self.name, self.out = name, logs / name
        self.folder = tempfile.TemporaryDirectory()
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / "output").write_text("")

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, failure: object, *details: object) -> None: ...

    @abstractmethod
    def run(self, line: str) -> str: ...

    @abstractmethod
    def second_shell(self) -> Shell: ...

    @abstractmethod
    def await_relay(self, wheel: str) -> None: ...

    def start(self, command: str) -> int:
        return int(self.run(f"{{ exec env {command}; }} >&2 & echo $!"))

    def end(self, pids: list[int], how: str = "KILL") -> None:
        """But for KILL, each must exit with 0."""
        self.run(f"kill -{how} {' '.join(map(str, pids))}")
        for pid in pids:
            self.run(f"wait {pid} 2>/dev/null || [ {how} = KILL ]")

    def start_relay(self, queue: str, wheel: str, claims: int, environment: str = "") -> int:
        return self.start(f"{environment} timewheel-postgres relay {queue} -w {wheel} "
                          f"--claims {claims}")


class Served(Machine):
    """A host with no module: processes of this machine, with a TIMEWHEEL_DIR of their own."""
    has_module = False

    def __init__(self, name: str, database: Path, logs: Path) -> None:
        super().__init__(name, logs)
        self.own_out = self.out
        self.environment = {**IN_GUEST, "PGHOST": str(database.parent), "LANG": "C.UTF-8",
                            "PATH": f"{TOP}/build:/usr/bin:/bin", "TMPDIR": self.folder.name,
                            "TIMEWHEEL_DIR": f"{self.folder.name}/wheels",
                            "PYTHONDONTWRITEBYTECODE": "1"}
        self.agents: list[subprocess.Popen[bytes]] = []
        self.shell = self.second_shell()

    def run(self, line: str) -> str:
        return self.shell.run(line)

    def second_shell(self) -> Shell:
        ours, theirs = socket.socketpair()
        with theirs, (self.out / "output").open("a") as output:
            self.agents.append(subprocess.Popen(
                ["tests/hosts/agent"], cwd=TOP, env=self.environment, stdin=theirs.fileno(),
                stdout=output, stderr=output, start_new_session=True))
        return Shell(ours)

    def await_relay(self, wheel: str) -> None:
        status = f"timewheel -w {wheel} status --json 2>/dev/null || :"
        wait_until(f"the relay of {self.name} ran", lambda: '"current"' in self.run(status))

    def __exit__(self, failure: object, *details: object) -> None:
        for agent in self.agents:
            os.killpg(agent.pid, signal.SIGKILL)
            agent.wait()
        self.folder.cleanup()
