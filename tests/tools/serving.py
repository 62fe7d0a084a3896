# SPDX-License-Identifier: MIT
"""What the tests of the server share. Each has a folder of its own, and runs on the host."""
import json
import os
import shlex
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
COMMAND = str(TOP / "build/timewheel")
SUBMIT, WRITE, READ, TAKE, FIND, WALK, WAIT, SYNC, CLEAR, DESCRIBE, LATENESS, TUNE = range(1, 13)


def frame(kind, body=b"", size=None):
    return struct.pack("IIq", len(body) if size is None else size, kind, 0) + body


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


class ServerTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        self.wheels = self.folder / "wheels"
        self.environment = {**os.environ, "TIMEWHEEL_DIR": str(self.wheels),
                            "PYTHONPATH": str(TOP / "build/python")}
        self.addCleanup(self.end_background_servers)

    def end_background_servers(self):
        for path in self.wheels.glob("*.sock"):
            self.run_tool(f"destroy {path.stem} --force")

    def run_tool(self, line, **options):
        return subprocess.run([COMMAND, *shlex.split(line)], capture_output=True, text=True,
                              env=self.environment, cwd=self.folder, timeout=120, **options)

    def tool(self, line, **options):
        done = self.run_tool(line, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refusal(self, line, status, **options):
        done = self.run_tool(line, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def report(self, line):
        return json.loads(self.tool(f"--json {line}"))

    def keys(self, name="orders"):
        return sorted(str(job["key"]) for job in self.report(f"-w {name} list"))

    def start(self, *arguments, **options):
        process = subprocess.Popen(arguments, env=self.environment, cwd=self.folder, text=True,
                                   **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def serve(self, options="", before=()):
        """Starts the server of "orders", and returns when it listens."""
        self.server = self.start(*before, COMMAND, "serve", "orders", *options.split(),
                                 stderr=subprocess.PIPE)
        said = ""
        while "serving at" not in said:
            line = self.server.stderr.readline()
            self.assertTrue(line, said)
            said += line

    def kill(self, number=signal.SIGKILL):
        self.server.send_signal(number)
        return self.server.wait(60)

    def python(self, script):
        return self.start(sys.executable, "-u", "-c", script, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE)

    def connect(self):
        connection = self.enterContext(socket.socket(socket.AF_UNIX))
        connection.connect(str(self.wheels / "orders.sock"))
        connection.settimeout(60)
        return connection

    def greet(self):
        connection = self.connect()
        connection.sendall(b"binary 2 3\n")
        self.assertRegex(connection.recv(256), rb"^# ok 0 \d+\n$")
        return connection

    def say(self, text):
        """As "socat", with the text as its input."""
        with self.connect() as connection:
            connection.sendall(text.encode() if isinstance(text, str) else text)
            connection.shutdown(socket.SHUT_WR)
            return read_to_end(connection).decode()

    def wait_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        self.fail("waited a minute in vain")
