# SPDX-License-Identifier: MIT
"""pip, with no network, in a new virtual environment outside the checkout."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from common import PATIENCE, TOP, WheelTest

SOURCES = "bindings/python lib engine include LICENSES wheel.c wheel.h chardev.c".split()
PIP = "venv/bin/python -m pip --isolated install --no-index --no-build-isolation --no-cache-dir"


class Installing(WheelTest):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.folder), "CFLAGS": "-O0 -g0"}
        (self.folder / "source").mkdir()
        subprocess.run(["cp", "-r", "--parents", *SOURCES, self.folder / "source"], cwd=TOP,
                       check=True)
        self.shell(f"{sys.executable} -m venv --system-site-packages --without-pip venv")

    def shell(self, script: str, status: int = 0) -> str:
        done = subprocess.run(script, shell=True, cwd=self.folder, env=self.environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def run_the_example(self) -> None:
        shutil.rmtree(self.folder / "source")
        self.assertEqual(len(list(self.folder.glob("venv/lib/*/*/timewheel/py.typed"))), 1)
        self.assertEqual(len(list(self.folder.glob("venv/lib/*/*/timewheel/_core.pyi"))), 1)
        example = shutil.copy(TOP / "bindings/python/examples/shop.py", self.folder)
        self.assertLessEqual(len(Path(example).read_text().splitlines()), 25)
        shop = self.start("venv/bin/python", example, cwd=self.folder, env=self.environment)
        printed = self.in_thread(lambda: list(islice(shop.stdout or [], 3))).result(PATIENCE)
        shop.terminate()
        self.assertEqual(shop.wait(PATIENCE), 0)
        lines = [re.sub(r"cancelled [-\w]{36} ", "", line) for line in printed]
        self.assertEqual(sorted(lines), ["(flaky) at attempt 3\n", "(plain) at attempt 1\n",
                                         "(slow) at attempt 1\n"])

    def test_pip_installs_a_package_built_here(self) -> None:
        self.shell(f"cd source/bindings/python && {sys.executable} setup.py sdist -d ../../..")
        self.shell(f"mv source moved && {PIP} timewheel-*.tar.gz && mv moved source")
        self.run_the_example()

    def test_pip_installs_from_git(self) -> None:
        self.shell("cd source && git init -q && git add -A && "
                   "git -c user.name=test -c user.email= commit -qm test")
        self.shell(f"{PIP} 'git+file://{self.folder}/source#subdirectory=bindings/python'")
        self.run_the_example()

    def test_pip_names_a_missing_package(self) -> None:
        self.environment["PKG_CONFIG_LIBDIR"] = os.devnull
        self.assertIn("apt install libglib2.0-dev", self.shell(f"{PIP} source/bindings/python", 1))
