# SPDX-License-Identifier: MIT
"""What the tests of programs share, and what those in a guest do besides."""
import json
import os
import shlex
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
DEVICE = "/dev/timewheel"
STATE = Path("/var/lib/timewheel")
IN_A_GUEST = os.path.exists("/run/job")


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chmod(folder.name, 0o755)
        os.chdir(folder.name)
        self.addCleanup(os.chdir, TOP)

    def run_program(self, arguments, status=0, **options):
        done = subprocess.run(arguments, capture_output=True, text=True, errors="replace",
                              timeout=200, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def shell(self, script, shell="bash", **options):
        return self.run_program([*shell.split(), "-c", script], **options).stdout

    def tool(self, line, **options):
        return self.run_program(["timewheel", *shlex.split(line)], **options).stdout

    def create(self, line, **options):
        """Makes a transient wheel, with a lease, attempts or a back-off only if given."""
        off = [f"{name} 0" for name in ("--lease", "--attempts", "--backoff")
               if name not in line.split()]
        return self.tool(" ".join(["create --transient", *off, line]), **options)

    def report(self, line, **options):
        return json.loads(self.tool("--json " + line, **options))

    def refusal(self, line, status, **options):
        return self.run_program(["timewheel", *shlex.split(line)], status, **options).stderr

    def start(self, arguments, **options):
        process = subprocess.Popen(arguments, text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        self.fail("waited a minute in vain")


class GuestTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.remove_wheels)

    def remove_wheels(self):
        for node in Path("/dev/timewheels").glob("*"):
            self.tool(f"destroy {node.name} --force")
        if os.path.exists(DEVICE):
            Path(DEVICE).write_text("clear\n")
        # Only there is the folder the tests' own.
        if IN_A_GUEST:
            for path in STATE.glob("*"):
                path.unlink()
