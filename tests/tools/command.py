# SPDX-License-Identifier: MIT
# Runs: check on host; all on stock
"""The command: wheels, requests, reports and refusals."""
import re

from guest import TOP
from named import AnyWheelTest


class Command(AnyWheelTest):
    def test_set_get_list_cancel_clear(self):
        self.tool("set 18446744073709551615 2100-01-31T09:00:00.25+01:00 --every 1d --data 7")
        self.tool("set 1 1h30m")
        self.tool("set 2 0")
        timer = self.report("get 18446744073709551615")
        self.assertRegex(timer["deadline"], r"2100-01-31T08:00:00\.25\dZ")
        self.assertEqual((timer["period_ns"], timer["data"]), (86400 * 10**9, 7))
        self.assertEqual([(timer["id"], timer["state"]) for timer in self.report("list")],
                         [(2, "due"), (1, "pending"), (2**64 - 1, "pending")])
        self.assertRegex(self.tool("get 1"), r"\n1 +pending +\S+Z +1h(30m|29m\d+s) +- +0\n")
        self.tool("cancel 1 --existing")
        self.assertIn("no timer 1", self.refusal("get 1", 3))
        self.tool("clear")
        self.assertEqual(self.report("list"), [])

    def test_status_has_counters_and_a_histogram(self):
        self.send("set 1 0\nset 2 30m\nset 3 40m\nset 4 100d\n", "own")
        status = self.report("status")
        self.assertEqual((status["pending"], status["due"], status["kind"]), (3, 1, "named"))
        self.assertEqual([row["timers"] for row in status["histogram"]],
                         [0, 0, 0, 0, 2, 0, 0, 0, 1])
        self.assertRegex(self.tool("status"), r"within 1h +2 #{40}\n(.*\n)+ +later +1 #{20}\n")

    def test_a_named_wheel_from_create_to_destroy(self):
        self.create("a --tick 10ms --slots 20 --clock boottime --max 1 --lease 1m --mode 640")
        self.assertEqual(self.node().stat().st_mode & 0o777, 0o640)
        self.assertEqual(self.counters("tick_ns", "slots", "clock", "lease_ns"),
                         [10**7, 32, "boottime", 60 * 10**9])
        self.tool("-w a set 1 1h")
        self.assertIn("full", self.refusal("-w a set 2 1h", 1))
        self.tool("set-max a 2")
        self.tool("-w a set 2 1h")
        self.assertEqual([(row["name"], row["pending"]) for row in self.report("wheels")],
                         [("a", 2), ("own", 0)])
        self.assertIn("exists already", self.refusal("create a", 1))
        self.assertIn("--force", self.refusal("destroy a", 1))
        self.tool("destroy a --force")
        self.tool("destroy own")
        self.assertEqual(self.report("wheels"), [])

    def test_acknowledging(self):
        self.create("a --lease 1h")
        self.tool("-w a set 1 0")
        receipt = self.report("-w a watch -n 1")["receipt"]
        self.assertIn("not yet acknowledged", self.refusal("-w a cancel 1 --existing", 1))
        self.tool(f"-w a ack 1 {receipt} --existing")
        self.assertIn("stale", self.refusal(f"-w a ack 1 {receipt} --existing", 3))

    def test_refusals_name_cause_and_remedy(self):
        self.tool("set 1 1h")
        for line, status, words in [
            ("", 2, "--help"), ("frob", 2, "no command 'frob'"), ("set 1", 2, "too few"),
            ("set 1 5", 2, "no unit"), ("set 1 -5s", 2, "negative"), ("ack 1 x", 2, "digits"),
            ("set 1 1800000000", 2, "take an @"), ("set 1 40000d", 2, "100 years"),
            ("set 1 2027-02-30", 2, "calendar"), ("set 1 01/02/2027", 2, "year first"),
            ("set 1 1s --every", 2, "needs a value"), ("set 1 1s --ev 1s", 2, "--every?"),
            ("set 1 1s --new", 1, "leave out --new"), ("list --force", 2, "takes no --force"),
            ("-w ../null list", 2, "a-z"), ("-w none list", 3, "timewheel create"),
            ("create a --tick 1us", 2, "10us to 1h"), ("create a --lease 1us", 2, "a tick"),
            ("create a --mode 999", 2, "octal"), ("create a --owner none", 2, "no user"),
            ("destroy none", 3, "no wheel"), ("set '\x1b[2J' 1s", 2, "'%1B[2J'"),
            ("set 1 '\x1b[2J'", 2, "'?[2J'"), ("help frob", 2, "no command 'frob'"),
        ]:
            self.assertIn(words, self.refusal(line, status), line)
        self.assertEqual(self.report("status")["set"], 1)

    def test_every_command_has_an_example(self):
        commands = re.findall(r"^  ([a-z][a-z-]*)\b.*\n(?:   .*\n)", self.tool("--help"), re.M)
        declared = re.findall(r"struct command (\w+)_command;", (TOP / "cli/command.h").read_text())
        self.assertCountEqual(commands, [name.replace("_", "-") for name in declared])
        manual = (TOP / "man/timewheel.1").read_text()
        for command in commands:
            self.assertRegex(self.tool(f"{command} --help"), f"Example: timewheel .*{command}")
            self.assertRegex(manual, rf"\n\.It (.* )?Cm {command}\s")

    def test_help_is_a_command_too(self):
        self.assertEqual(self.tool("help"), self.tool("--help"))
        self.assertEqual(self.tool("help retry"), self.tool("retry --help"))

    def options_in_help(self, command=""):
        """Each option's default, or None for one that takes no value."""
        text = re.sub(r"\n {21}", " ", self.tool(f"{command} --help"))
        found = re.findall(r"^  (?:-\w,|   ) --([a-z-]+)( [A-Z]+ (?!is))? *(.+)$", text, re.M)
        return {name: re.search(r".\(default: (.+)\)$", words)[1] if value else None
                for name, value, words in found}

    def test_help_and_manual_give_every_option_and_its_default(self):
        options = self.options_in_help()
        declared = re.findall(r"^\tOPTION_(\w+),", (TOP / "cli/options.h").read_text(), re.M)
        self.assertEqual(list(options), [name.lower().replace("_", "-") for name in declared])
        manual = re.findall(r"^\.It (?:Fl \w , )?Fl -([a-z-]+).*\n((?:(?!\.It|\.El).*\n)+)",
                            (TOP / "man/timewheel.1").read_text(), re.M)
        self.assertEqual({name: (re.findall(r"Default: (.+)\.", words) or [None])[0]
                          for name, words in manual}, options)

        explained = {"version"}
        for command in re.findall(r"^  ([a-z][a-z-]*)\b.*\n   ", self.tool("--help"), re.M):
            explained.update(self.options_in_help(command))
        self.assertEqual(explained, set(options))

    def test_the_defaults_in_the_help_are_the_real_ones(self):
        defaults = self.options_in_help("create")
        self.tool("create a --transient")
        self.create("b " + " ".join(f"--{name} {defaults[name]}" for name in
                                    ("tick", "slots", "clock", "max", "lease", "mode",
                                     "max-bytes", "attempts", "backoff", "backoff-max")))
        settings = ("SELECT clock, tick_ns, slots, max, max_bytes, lease_ns, attempts, backoff_ns, "
                    "backoff_max_ns, uid, gid, mode FROM wheel")
        self.assertEqual(*(self.shell(f"timewheel -w {name} save f && sqlite3 f '{settings}'")
                           for name in "ab"))

    def test_output_that_cannot_be_written_is_a_failure(self):
        self.shell("timewheel list > /dev/full", status=1)
