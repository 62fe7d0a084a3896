# SPDX-License-Identifier: MIT
"""For tests that hold for any named wheel: a served one on the host, the module's in a guest."""
import os
import select
import socket
import tempfile
from pathlib import Path
from unittest.mock import patch

from guest import IN_A_GUEST, TOP, GuestTest, ProgramTest


class OnTheModule(GuestTest):
    def node(self, name="a"):
        return Path("/dev/timewheels", name)

    def send(self, text, name="a"):
        self.node(name).write_text(text)

    def take_line(self, name="a"):
        with self.node(name).open("rb", 0) as node:
            line = b""
            while not line.endswith(b"\n"):
                self.assertTrue(select.select([node], [], [], 60)[0], line)
                line += node.read(1)
        return line.decode()


class OnServers(ProgramTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(patch.dict(os.environ, TIMEWHEEL_DIR=str(self.folder),
                                     PATH=f"{TOP}/build:{os.environ['PATH']}"))
        self.addCleanup(self.remove_wheels)

    def remove_wheels(self):
        for node in self.folder.glob("*.sock"):
            self.tool(f"destroy {node.stem} --force")

    def node(self, name="a"):
        return self.folder / f"{name}.sock"

    def converse(self, text, name):
        with socket.socket(socket.AF_UNIX) as server:
            server.settimeout(60)
            server.connect(str(self.node(name)))
            server.sendall(text.encode())
            server.shutdown(socket.SHUT_WR)
            with server.makefile(encoding="utf-8") as answers:
                return answers.read()

    def send(self, text, name="a"):
        self.assertEqual(self.converse(text, name), "")

    def take_line(self, name="a"):
        return self.converse("take\n", name)


class AnyWheelTest(OnTheModule if IN_A_GUEST else OnServers):
    """A command with no -w gets the wheel "own", which has the user wheel's settings."""

    def setUp(self):
        super().setUp()
        self.create("own")
        self.enterContext(patch.dict(os.environ, TIMEWHEEL_WHEEL="own"))

    def take(self):
        """The words of the next event of "a", by the text protocol."""
        key, *words = self.take_line().split()
        return {"key": key, **dict(word.split("=", 1) for word in words)}

    def counters(self, *names):
        status = self.report("-w a status")
        return [status[name] for name in names]
