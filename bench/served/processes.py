# SPDX-License-Identifier: MIT
"""A contender's server and its clients.

A client reads orders, one a line: `set|work|flow JOBS BATCH DELAY_S GAP_MS`. A flow sets and
works by turns, and is only for the client in C. The answer is a line of numbers: when each call
began and ended, when all was stored, and how many jobs the queue holds. Once a client is ready,
it prints that last number alone.
"""
import ctypes
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

# Each runs in its own folder. Relative paths keep a socket's address short.
SOCKET = "jobs.sock"
WHEEL = ["timewheel", "serve", "jobs"]
BEANSTALKD = ["beanstalkd", "-l", f"unix:{SOCKET}", "-b", ".", "-F"]
REDIS = ["redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "",
         "--appendonly", "yes", "--appendfsync", "no"]
START_SECONDS = 20


@dataclass(frozen=True)
class Contender:
    label: str
    server: list[str]
    in_node: bool = False


@dataclass
class Answer:
    starts: list[int]
    ends: list[int]
    stored: int
    held: int


class Process(subprocess.Popen[str]):
    def __exit__(self, *exception: object) -> None:
        self.kill()
        self.communicate()

    def cpu_ns(self) -> int:
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise SystemExit(f"{self.args!r} has ended")
        return time.clock_gettime_ns(clock.value)

    def first_thread_ns(self) -> int:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0])

    def resident_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024


class Client(Process):
    def order(self, verb: str, jobs: int, batch: int = 1, delay_s: int = 0,
              gap_ms: int = 0) -> None:
        print(verb, jobs, batch, delay_s, gap_ms, file=self.stdin, flush=True)

    def line(self) -> str:
        if not self.stdout or not (line := self.stdout.readline()):
            raise SystemExit(f"{self.args!r} failed")
        return line


def answers(clients: list[Client]) -> list[Answer]:
    """No line is parsed until all have come, so that this takes no CPU from a client."""
    lines = [client.line() for client in clients]
    numbers = ([int(word) for word in line.split()] for line in lines)
    return [Answer(times[::2], times[1::2], stored, held) for *times, stored, held in numbers]


def is_listening(home: Path) -> bool:
    with chdir(home), socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(SOCKET) == 0


def await_socket(server: Process, home: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not is_listening(home):
        if server.poll() is not None or time.monotonic() > deadline:
            raise SystemExit(f"{server.args!r} did not start:\n{(home / 'output').read_text()}")
        time.sleep(0.005)


@contextmanager
def running(folder: Path, contender: Contender, clients: int, jobs_each: int,
            concurrency: int = 1) -> Iterator[tuple[Process, list[Client]]]:
    """A new server with no files, and clients that are ready."""
    os.sync()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="served-", dir=folder)))
        environment = os.environ | {"TIMEWHEEL_DIR": str(home)}
        output = stack.enter_context((home / "output").open("w"))
        server = stack.enter_context(Process(contender.server, cwd=home, env=environment,
                                             stdout=output, stderr=output, text=True))
        await_socket(server, home)

        def start(number: int) -> Client:
            program = (["node", str(Path(__file__).with_name("client.js"))] if contender.in_node
                       else [str(folder / "served")])
            words = [contender.label.split(",")[0], SOCKET,
                     str(concurrency if contender.in_node else number), str(jobs_each)]
            return stack.enter_context(Client(program + words, cwd=home, env=environment, text=True,
                                              stdin=subprocess.PIPE, stdout=subprocess.PIPE))

        started = [start(number) for number in range(clients)]
        for client in started:
            client.line()
        yield server, started
