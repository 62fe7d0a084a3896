# SPDX-License-Identifier: MIT
# Needs: go-programs
"""The Go package's example, on the module and without it."""
import re
import subprocess

from go_package import check_the_shop
from guest import TOP, GuestTest

SHOP = [TOP / "build/go/shop", "go-shop"]


class GoOnDevice(GuestTest):
    def test_go_shop_runs_on_a_named_wheel(self) -> None:
        self.create("go-shop --lease 1s --attempts 3 --backoff 100ms")
        check_the_shop(self, self.run_program(SHOP).stdout)

    def test_go_explains_a_missing_module(self) -> None:
        self.shell("rmmod timewheel")
        self.addCleanup(self.shell, "insmod /run/timewheel.ko")
        shop = subprocess.run(SHOP, capture_output=True, text=True)
        self.assertNotEqual(shop.returncode, 0)
        self.assertIn("module", shop.stderr)
        remedies = re.findall(r"^Remedy: *(.+)", self.shell("timewheel doctor || true"), re.M)
        self.assertTrue(any(remedy in shop.stderr for remedy in remedies), (remedies, shop.stderr))
