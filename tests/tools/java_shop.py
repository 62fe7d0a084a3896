# SPDX-License-Identifier: MIT
# Runs: test on host stock
# Needs: java-programs
"""The Java package's example, on a served wheel and on the module."""
from go_package import check_the_shop
from guest import TOP
from named import AnyWheelTest

JAVA = ["java", "-Xcheck:jni", "-Xint", "-XX:+UseSerialGC", "-XX:-UsePerfData",
        "-cp", f"{TOP}/build/java/timewheel.jar:{TOP}/build/java/tests"]


class JavaShop(AnyWheelTest):
    def test_java_shop_runs_on_a_named_wheel(self) -> None:
        self.create("shop --lease 1s --attempts 3 --backoff 100ms")
        output = self.run_program([*JAVA, "Shop", "shop"]).stdout
        check_the_shop(self, output)
        self.assertNotIn("WARNING", output)
        self.assertIn("java.io.IOException: the poison order failed",
                      self.tool("-w shop get order:1003"))
