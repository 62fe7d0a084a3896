# SPDX-License-Identifier: MIT
# Runs: all on host
# Needs: build/node/timewheel.node
"""The packages on other versions of Python and Node than Debian's, from conda-forge.

This needs micromamba. Remove the folder "runtimes" of the cache to get the latest versions.
"""
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from guest import TOP

CACHE = Path(os.environ.get("TIMEWHEEL_CACHE", Path.home() / ".cache/timewheel"), "runtimes")


class Runtimes(unittest.TestCase):
    def shell(self, script: str, **variables: object) -> None:
        environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
        done = subprocess.run(["bash", "-ec", script], cwd=TOP, env=environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=1800)
        self.assertEqual(done.returncode, 0, done.stdout[-8000:])

    def programs_of(self, name: str, packages: str) -> Path:
        if not (CACHE / name / "bin").exists():
            self.shell(f'micromamba create -qy -p "$PLACE" -c conda-forge {packages}',
                       PLACE=CACHE / name)
        return CACHE / name / "bin"

    def python_passes(self, name: str, packages: str) -> None:
        """Warnings of setuptools are errors, as they come before it drops what they name."""
        python = self.programs_of(name, f"{packages} setuptools") / "python"
        self.shell(f"""
            (cd bindings/python
             "$PYTHON" -W error::Warning:setuptools setup.py -q egg_info -e "$BUILT" \\
                build -b "$BUILT" --build-lib "$BUILT" 2>&1 | tee "$BUILT/log")
            if grep -i 'warning: \\|deprecat' "$BUILT/log" | grep -v byte-compiling; then exit 1; fi
            bindings/python/test values waiting working interpreters test_shop
            {sys.executable} bindings/tests/run python""",
                   PYTHON=python, BUILT=self.enterContext(tempfile.TemporaryDirectory()),
                   CFLAGS="-O1 -g0")

    def node_passes(self, *folders: Path) -> None:
        self.shell(f"""
            for suite in wheel worker exit install; do node bindings/node/tests/$suite.test.js; done
            {sys.executable} bindings/tests/run node""",
                   PATH=":".join([*map(str, folders), os.environ["PATH"]]))

    def test_the_newest_python(self) -> None:
        self.python_passes("python", "python")

    def test_python_without_the_gil(self) -> None:
        self.python_passes("python-freethreading", "python-freethreading")

    def test_the_oldest_node(self) -> None:
        self.node_passes(self.programs_of("node-18", "nodejs=18"))

    def test_the_newest_node_and_npm(self) -> None:
        node, npm = self.programs_of("node", "nodejs"), CACHE / "npm"
        if not npm.exists():
            self.shell('npm install --prefix "$PLACE" npm@latest', PLACE=npm,
                       PATH=f"{node}:{os.environ['PATH']}")
        self.node_passes(npm / "node_modules/.bin", node)
