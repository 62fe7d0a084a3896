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

import relays

PATIENCE = 90


class Home(Enum):
    PROCESS = auto()
    SERVER = auto()
    DEVICE = auto()
    RELAY = auto()


def command(line: str) -> str:
    return subprocess.check_output(["timewheel", *line.split()], text=True, timeout=PATIENCE)


@contextmanager
def named_wheel(home: Home, name: str, is_kept: bool, lease: int = 0, attempts: int = 0,
                backoff: int = 0, max: int = 1 << 24) -> Iterator[None]:
    """Times are milliseconds."""
    if home is Home.RELAY:
        with ExitStack() as stack:
            if "TIMEWHEEL_DIR" not in os.environ:
                command(f"create {name} --relayed")
                stack.callback(command, f"destroy {name} --force")
            stack.enter_context(relays.relay(name))
            command(f"-w {name} config --lease {lease or 3_600_000}ms --attempts {attempts} "
                    f"--backoff {backoff}ms")
            yield
            command(f"-w {name} clear")  # or the relay would wait for running jobs
        return
    command(f"create {name} {'' if is_kept else '--transient'} --lease {lease}ms "
            f"--attempts {attempts} --backoff {backoff}ms --max {max}")
    try:
        yield
    finally:
        command(f"destroy {name} --force")


def send(home: Home, name: str, text: str) -> None:
    """In the text protocol, with no process started if that can be."""
    if home is Home.DEVICE:
        Path("/dev/timewheels", name).write_text(text)
        return
    if "TIMEWHEEL_DIR" not in os.environ:  # the module refuses such a line on a relayed wheel
        command(f"-w {name} {text.replace('payload=', '--payload=')}")
        return
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(f"{os.environ['TIMEWHEEL_DIR']}/{name}.sock")
        server.sendall(text.encode())


@contextmanager
def shared_wheels(home: Home, on_module: bool) -> Iterator[None]:
    """Makes those that scenarios.py counts on. No driver may start before."""
    with ExitStack() as stack:
        os.environ.pop("TIMEWHEEL_DIR", None)
        os.environ["PATH"] = f"{os.path.abspath('build')}:{os.environ['PATH']}"
        if home is not Home.PROCESS and not on_module:
            os.environ["TIMEWHEEL_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        if home is Home.RELAY:
            relays.prepare_database()
        if home is not Home.PROCESS:
            stack.enter_context(named_wheel(home, "shop", is_kept=False, lease=3_600_000))
            stack.enter_context(named_wheel(home, "kept", is_kept=True))
        yield
