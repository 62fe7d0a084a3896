# SPDX-License-Identifier: MIT
"""A database and three hosts, each with the wheel "orders" and its relay."""
import argparse
import contextlib
import subprocess
import tempfile
from pathlib import Path

from guests import Guest
from links import Link
from machines import Machine, Served
from server import TOP, Server

NAMES = "ash", "birch", "cedar"
QUEUE = "orders"
CLAIMS = 4
PYTHON = f"PYTHONPATH={TOP}/build/python /usr/bin/python3"


def install(server: Server) -> None:
    subprocess.run([TOP / "build/timewheel-postgres", "install"], env=server.environment,
                   check=True, stdout=subprocess.DEVNULL)


def add_layouts(parser: argparse.ArgumentParser) -> None:
    """They set `guests`. By default the first host is one, and the others have no module."""
    parser.add_argument("--separate", dest="guests", action="store_const", const=len(NAMES),
                        default=1, help="a guest with the module for each host")
    parser.add_argument("--served", dest="guests", action="store_const", const=0,
                        help="no guest and no module")


class Host:
    def __init__(self, machine: Machine, link: Link) -> None:
        self.name, self.machine, self.link = machine.name, machine, link

    def start(self) -> None:
        if self.machine.has_module:
            self.machine.run(f"timewheel create {QUEUE} --relayed")
        self.start_relay()

    def start_relay(self) -> None:
        self.relay = self.machine.start_relay(QUEUE, QUEUE, CLAIMS)
        self.machine.await_relay(QUEUE)

    def command(self, words: str) -> str:
        return self.machine.run(f"timewheel -w {QUEUE} {words}")


class Hosts(contextlib.ExitStack):
    def start_hosts(self, guests: int, logs: Path, *sockets: Path) -> None:
        """Guests can reach `sockets` too. No relay runs yet."""
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.server = self.enter_context(Server())
        install(self.server)
        self.hosts = []
        for place, name in enumerate(NAMES):
            (folder / name).mkdir()
            link = Link(folder / name / self.server.socket.name, self.server.socket)
            machine = (Guest(name, [link.path, *sockets], logs) if place < guests else
                       Served(name, link.path, logs))
            self.hosts.append(Host(self.enter_context(machine), link))
