# SPDX-License-Identifier: MIT
"""A host with the module."""
import contextlib
import os
import queue
import signal
import socket
import subprocess
from pathlib import Path

from links import listen
from machines import PATIENCE, Machine, Shell, wait_until
from server import IN_GUEST, TOP, in_guest

FIRST_PORT = int(IN_GUEST["PGPORT"])


class Guest(Machine):
    """Starts to boot at once. It reaches `sockets`, the first of them through libpq."""
    has_module = True
    own_out = Path("/run/out")

    def __init__(self, name: str, sockets: list[Path], logs: Path) -> None:
        super().__init__(name, logs)
        self.callers: queue.Queue[socket.socket] = queue.Queue()
        self.control = listen(Path(self.folder.name, "control"), self.callers.put)
        self.sockets = [*sockets, self.control]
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

    def second_shell(self) -> Shell:
        self.start(self.agent)
        self.shells.append(Shell(self.callers.get(timeout=PATIENCE)))
        return self.shells[-1]

    def await_relay(self, wheel: str) -> None:
        state = f'echo "$(</sys/class/timewheel/wheel-{wheel}/keeper)"'
        wait_until(f"the relay of {wheel} ran", lambda: self.run(state) == "current")

    def kill(self) -> None:
        os.kill(int((self.out / "qemu.pid").read_text()), signal.SIGKILL)
        self.process.wait()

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
