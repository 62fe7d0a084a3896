# SPDX-License-Identifier: MIT
"""Guests that take commands from this process, and the hosts that live in them."""
import contextlib
import os
import queue
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from links import listen
from server import IN_GUEST, TOP, in_guest

FIRST_PORT = int(IN_GUEST["PGPORT"])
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
                raise ConnectionError(f"the guest went during: {line}")
            answer += more
        output, _, status = answer.decode().partition("\0")
        if int(status):
            raise RuntimeError(f"status {int(status)} from: {line}")
        return output


class Guest:
    """Starts to boot at once. It reaches `sockets`, the first of them through libpq."""

    def __init__(self, name: str, sockets: list[Path], logs: Path) -> None:
        self.name, self.out = name, logs / name
        self.folder = tempfile.TemporaryDirectory()
        self.callers: queue.Queue[socket.socket] = queue.Queue()
        self.control = listen(Path(self.folder.name, "control"), self.callers.put)
        self.sockets = [*sockets, self.control]
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / "output").write_text("")
        self.boot()

    def port(self, path: Path) -> int:
        return FIRST_PORT + self.sockets.index(path)

    def boot(self) -> None:
        self.agent = f"tests/hosts/agent {self.port(self.control)}"
        command = in_guest(self.sockets, "--memory", "512M", "--timeout", "3600",
                           "--out", str(self.out))
        with (self.out / "output").open("a") as output:
            self.process = subprocess.Popen([*command, *self.agent.split()], cwd=TOP,
                                            stdout=output, stderr=output)
        self.shells: list[Shell] = []

    def run(self, line: str) -> str:
        """Waits for the boot first."""
        if not self.shells:
            wait_until(f"{self.name} had booted",
                       lambda: self.callers.qsize() or self.process.poll() is not None, 900)
            if self.callers.empty():
                raise RuntimeError((self.out / "output").read_text())
            self.shells.append(Shell(self.callers.get()))
            self.run(f"echo {self.name} >/proc/sys/kernel/hostname")
        return self.shells[0].run(line)

    def start(self, command: str) -> int:
        return int(self.run(f"{command} >&2 & echo $!"))

    def end(self, pids: list[int], how: str = "KILL") -> None:
        listed = " ".join(map(str, pids))
        self.run(f"kill -{how} {listed} && {{ wait {listed} 2>/dev/null || [ {how} = KILL ]; }}")

    def second_shell(self) -> Shell:
        self.start(self.agent)
        self.shells.append(Shell(self.callers.get(timeout=PATIENCE)))
        return self.shells[-1]

    def start_relay(self, queue_name: str, wheel: str, claims: int, environment: str = "") -> int:
        return self.start(f"{environment} timewheel-postgres relay {queue_name} -w {wheel} "
                          f"--claims {claims}")

    def await_relay(self, wheel: str) -> None:
        state = f'echo "$(</sys/class/timewheel/wheel-{wheel}/keeper)"'
        wait_until(f"the relay of {wheel} ran", lambda: self.run(state) == "current")

    def kill(self) -> None:
        os.kill(int((self.out / "qemu.pid").read_text()), signal.SIGKILL)
        self.process.wait()

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        """Fails if the kernel warned."""
        if self.process.poll() is not None:
            return
        if failure or not self.shells:
            with contextlib.suppress(OSError):
                self.kill()
            return
        for shell in self.shells:
            shell.connection.shutdown(socket.SHUT_RDWR)
        if self.process.wait():
            raise RuntimeError((self.out / "output").read_text())
