# SPDX-License-Identifier: MIT
"""What the command does only with the module: user wheels, and the rights to a node."""
import os
import re
from pathlib import Path

from guest import DEVICE, TOP, GuestTest


class UserWheel(GuestTest):
    def test_a_command_that_names_no_wheel_gets_the_users(self):
        Path(DEVICE).write_text("set 1 0 data=9\nset 2 30m\n")
        self.tool("load -", input="key,when,payload\nlast,1h,x\n")
        status = self.report("status")
        self.assertEqual((status["pending"], status["due"], status["kind"]), (2, 1, "user"))
        self.assertIn("-w", self.refusal("pause", 1))
        self.assertEqual(self.tool("watch -n 1"), "1 data=9 count=1\n")
        self.tool("cancel 2 --existing")
        self.assertEqual([(timer["key"], timer["payload"]) for timer in self.report("list")],
                         [("last", "x")])

    def test_a_job_whose_command_fails_stays_on_the_user_wheel(self):
        self.tool("set 7 @1600000000.5 --data 5")
        self.assertRegex(self.refusal("watch -n 1 -- env no-such-program", 1),
                         r"127 for timer 7 \(data=5 count=1 deadline=2020-09-13T.*the back-off")
        self.assertEqual(self.report("get 7")["attempt"], 1)


class Nodes(GuestTest):
    def test_create_wheels_set_max_destroy(self):
        self.create("a --tick 10ms --slots 20 --clock boottime --max 1 --lease 1m "
                    "--owner nobody --group 77 --mode 640")
        node = os.stat("/dev/timewheels/a")
        self.assertEqual((node.st_uid, node.st_gid, node.st_mode & 0o777), (65534, 77, 0o640))
        status = self.report("-w a status")
        self.assertEqual([status[key] for key in ("tick_ns", "slots", "clock", "lease_ns")],
                         [10**7, 32, "boottime", 60 * 10**9])
        self.tool("-w a set 1 1h")
        self.assertIn("full", self.refusal("-w a set 2 1h", 1))
        self.tool("set-max a 2")
        self.tool("-w a set 2 1h")
        self.tool("set 1 1h")
        self.assertEqual([(row["name"], row["pending"]) for row in self.report("wheels")],
                         [("a", 2), ("0", 1)])
        self.assertNotIn("\nuser", self.tool("wheels", user=1000))
        self.assertIn("exists already", self.refusal("create a", 1))
        self.assertIn("--force", self.refusal("destroy a", 1))
        self.tool("destroy a --force")
        self.tool("destroy --user root --force")
        self.assertEqual(self.report("wheels"), [])

    def test_refusals_for_an_ordinary_user(self):
        self.create("a")
        self.assertIn("group 'timewheel'", self.refusal("list", 1, user=1000))
        self.assertIn("sudo", self.refusal("create b", 1, user=1000))
        self.assertIn("its mode", self.refusal("-w a list", 1, user=1000, group=1000))

    def test_one_who_could_not_answer_takes_no_job(self):
        self.create("a --mode 644")
        self.tool("-w a set 7 0")
        self.assertIn("write access", self.refusal("-w a watch -- true", 1, user=1000, group=1000))
        self.assertEqual(self.report("-w a get 7")["attempt"], 0)

    def test_the_queue_of_the_readme(self):
        """As it stands, but sooner, and watch stops after its first event."""
        Path("cancel-order").write_text('#!/bin/sh\necho "$TIMEWHEEL_KEY $(cat)"\n')
        Path("cancel-order").chmod(0o755)
        script = re.search(r"```sh\n(sudo .*?)```", (TOP / "README.md").read_text(), re.S)[1]
        for old, new in (("sudo ", ""), (" 30m ", " 0 "), (" watch ", " watch -n 1 ")):
            script = script.replace(old, new)
        output = self.shell(f"USER=root PATH=.:$PATH\n{script}timewheel destroy orders",
                            shell="bash -e")
        self.assertIn('order:1001 {"sku":"A 1"}\n', output)
