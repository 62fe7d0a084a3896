# SPDX-License-Identifier: MIT
# Runs: check on host
"""The library's manual and its example of a unit test. These run on the host."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


class Library(unittest.TestCase):
    def test_the_manual_describes_each_exported_function(self):
        exported = re.findall(r"^(\w+)@", (TOP / "tests/abi/symbols").read_text(), re.M)
        described = re.findall(r"^\.It Ft .* Fn (\w+)", (TOP / "man/timewheel.3").read_text(), re.M)
        self.assertEqual(sorted(described), sorted(exported))

    def test_an_ordinary_user_tests_the_order_timeout(self):
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o755)
            program = shutil.copy(TOP / "build/examples/order-timeout", folder)
            os.chmod(program, 0o755)
            output = subprocess.check_output([program], text=True, timeout=10,
                                             **(NOBODY if os.geteuid() == 0 else {}))
        self.assertIn("at 30 minutes, the unpaid one is cancelled\n", output)
