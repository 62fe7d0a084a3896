# SPDX-License-Identifier: MIT
# Needs: release
"""What users built from the last release, on today's module, under the release's own tests."""
import os
import re

from guest import TOP, GuestTest

RELEASE = TOP / "build/release"
TODAYS_LIBRARY = {**os.environ, "LD_LIBRARY_PATH": str(TOP / "build"), "LD_BIND_NOW": "1"}
# The changelog gives the step for each.
CHANGED_RULES = {"set_and_cancel_void_a_receipt", "attempts_and_backoff_need_a_lease",
                 "a_restored_timer_has_its_history", "plain_queries_refuse_what_they_cannot_show",
                 # These two expect version 2.
                 "the_thin_layer_reaches_the_whole_device", "a_new_wheel_has_the_default_settings"}


class Release(GuestTest):
    def assert_passed(self, output: str, tests: list[str]) -> None:
        self.assertTrue(tests)
        self.assertCountEqual(re.findall(r"^ok \d+ - (\w+)", output, re.M), tests, output)

    def package_passes(self, language: str) -> None:
        scenarios = [RELEASE / "bindings/tests/run", "--device", language]
        self.assert_passed(self.run_program(scenarios).stdout,
                           self.run_program([*scenarios, "--list"]).stdout.split())

    def on_todays_library(self, program: str, *arguments: str) -> str:
        path = RELEASE / "dynamic" / program
        self.assertIn(f"=> {TOP}/build/libtimewheel.so.1",
                      self.run_program(["ldd", path], env=TODAYS_LIBRARY).stdout)
        return str(self.run_program([path, *arguments], env=TODAYS_LIBRARY).stdout)

    def test_its_python_package(self) -> None:
        self.package_passes("python")

    def test_its_go_package(self) -> None:
        self.package_passes("go")

    def test_its_node_package(self) -> None:
        self.package_passes("node")

    def test_its_tests_of_the_rules_on_todays_shared_library(self) -> None:
        """Those are its tests that call nothing but the library."""
        tests = [test for path in RELEASE.glob("tests/rules/*.c")
                 for test in re.findall(r"^TEST\((\w+)\)", path.read_text(), re.M)
                 if test not in CHANGED_RULES]
        self.assert_passed(self.on_todays_library("device", *tests), tests)

    def test_its_example_on_todays_shared_library(self) -> None:
        self.assertIn("at 30 minutes, the unpaid one is cancelled\n",
                      self.on_todays_library("order-timeout"))
