# SPDX-License-Identifier: MIT
"""Where the wheels of a run are, and making named ones there."""
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from pathlib import Path

PATIENCE = 90


class Home(Enum):
    PROCESS = auto()
    SERVER = auto()
    DEVICE = auto()


def command(line: str) -> str:
    return subprocess.check_output(["timewheel", *line.split()], text=True, timeout=PATIENCE)


@contextmanager
def named_wheel(name: str, is_kept: bool, lease: int = 0, attempts: int = 0, backoff: int = 0,
                max: int = 1 << 24) -> Iterator[None]:
    """Times are milliseconds."""
    command(f"create {name} {'' if is_kept else '--transient'} --lease {lease}ms "
            f"--attempts {attempts} --backoff {backoff}ms --max {max}")
    try:
        yield
    finally:
        command(f"destroy {name} --force")


def send(home: Home, name: str, text: str) -> None:
    """In the text protocol, with no process started."""
    if home is Home.DEVICE:
        Path("/dev/timewheels", name).write_text(text)
        return
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(f"{os.environ['TIMEWHEEL_DIR']}/{name}.sock")
        server.sendall(text.encode())


@contextmanager
def shared_wheels(home: Home) -> Iterator[None]:
    """Makes those that scenarios.py counts on. No driver may start before."""
    with ExitStack() as stack:
        os.environ.pop("TIMEWHEEL_DIR", None)
        if home is Home.SERVER:
            os.environ["TIMEWHEEL_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
            os.environ["PATH"] = f"{os.path.abspath('build')}:{os.environ['PATH']}"
        if home is not Home.PROCESS:
            stack.enter_context(named_wheel("shop", is_kept=False, lease=3_600_000))
            stack.enter_context(named_wheel("kept", is_kept=True))
        yield
