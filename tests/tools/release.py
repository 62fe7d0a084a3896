# SPDX-License-Identifier: MIT
"""The release and today's tree, mixed, under the release's own tests.

tests/abi/build-release builds it. Its tests that are left out here take long, demand a
refusal or an exact text where a later version may add something, or demand a least size of a timer.
"""
import os
import re
from pathlib import Path

from guest import TOP, GuestTest

RELEASE = TOP / "build/release"
DEVICE_SUITES = "rules io text queries leases library"
FORBID_ADDITIONS = """
    malformed_lines_change_nothing a_refused_line_is_dropped_whole settings_are_checked_and_rounded
    bad_ioctls_are_refused counters_and_fdinfo_tell_the_story tracepoints_follow_a_timer
    malformed_records_change_nothing opening_gives_the_wheel_asked_for_or_an_error""".split()
FORBID_SMALLER_TIMERS = ["only_leased_wheels_pay_for_leases",
                         "clear_and_cancel_give_the_memory_back"]
EVERY_VERB = ["command.Command.test_set_get_list_cancel_clear",
              "command.Command.test_create_wheels_set_max_destroy",
              "command.Command.test_acknowledging",
              "command.Command.test_status_has_counters_and_a_histogram",
              "watch.Watch.test_it_takes_no_more_than_count",
              "watch.Watch.test_only_success_is_acknowledged",
              "load.Load.test_room_is_checked_first",
              "saving.Saving.test_version_1_opens_whole",
              # Last, because it loads today's module between the save and the restore.
              "saving.Saving.test_a_wheel_comes_through_a_reload"]


def device_tests(suites):
    source = "".join((RELEASE / f"tests/device/{suite}.c").read_text() for suite in suites.split())
    return [name for name in re.findall(r"^TEST\((\w+)\)", source, re.M)
            if name not in FORBID_ADDITIONS + FORBID_SMALLER_TIMERS]


class Release(GuestTest):
    def passes(self, program, tests, **variables):
        output = self.run_program([*program, *tests], env={**os.environ, **variables}).stdout
        self.assertEqual(len(re.findall(r"^ok \d+", output, re.M)), len(tests), output)

    def command_passes(self, folder, tests, **variables):
        self.passes(["python3", RELEASE / "tests/tools/tap.py"], tests,
                    PATH=f"{folder}:{os.environ['PATH']}", **variables)

    def load_its_module(self):
        self.addCleanup(self.shell, "rmmod timewheel && insmod /run/timewheel.ko")
        self.addCleanup(self.remove_wheels)
        self.shell(f"rmmod timewheel && insmod {RELEASE}/timewheel.ko")

    def test_its_command_on_todays_module(self):
        self.command_passes(RELEASE / "build", [*EVERY_VERB, "doctor.Doctor.test_all_is_well"])

    def test_its_save_fails_at_a_series_or_a_realtime_wheel(self):
        self.tool("create a --clock realtime")
        self.tool("set 1 --cron @daily --zone UTC")
        for wheel in [], ["-w", "a"]:
            self.run_program([RELEASE / "build/timewheel", *wheel, "save", "f"], 1)
            self.assertFalse(Path("f").exists())

    def test_its_library_on_todays_module(self):
        self.passes([RELEASE / "dynamic/device"], device_tests(DEVICE_SUITES),
                    LD_LIBRARY_PATH=RELEASE / "build")

    def test_its_programs_on_todays_shared_library(self):
        today = {"LD_LIBRARY_PATH": TOP / "build", "LD_BIND_NOW": "1"}
        self.assertIn(f"=> {TOP}/build/libtimewheel.so.1",
                      self.shell(f"ldd {RELEASE}/dynamic/device", env={**os.environ, **today}))
        self.passes([RELEASE / "dynamic/device"], device_tests("library"), **today)
        self.command_passes(RELEASE / "dynamic", EVERY_VERB[:1], **today)

    def test_todays_command_on_its_module(self):
        self.load_its_module()
        self.command_passes(TOP / "build", EVERY_VERB)

    def test_its_module_gets_no_part_of_a_file_with_keys(self):
        self.load_its_module()
        self.assertIn("too old", self.refusal("load -", 1, input="id,when\n1,1h\na,2h\n"))
        self.assertIn("too old", self.refusal(f"restore {TOP}/tests/fixtures/version-2.wheel", 1))
        self.assertEqual(self.report("list"), [])

    def test_todays_unit_carries_a_wheel_from_its_module_to_todays(self):
        self.load_its_module()
        self.shell(f"STATE_DIRECTORY=. LEASE=1m PATH={RELEASE}/build:$PATH "
                   f"{RELEASE}/packaging/timewheel-unit start a")
        Path("/dev/timewheels/a").write_text("set 1 1h every=1d data=5\n")
        unit = f"STATE_DIRECTORY=. LEASE=1m {TOP}/packaging/timewheel-unit"
        self.shell(f"{unit} stop a && rmmod timewheel && insmod /run/timewheel.ko && "
                   f"{unit} start a")
        self.assertEqual([(timer["id"], timer["period_ns"], timer["data"])
                          for timer in self.report("-w a list")], [(1, 86400 * 10**9, 5)])
