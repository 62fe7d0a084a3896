# SPDX-License-Identifier: MIT
"""Series and realtime wheels through the command. The clock is stepped, in place of waiting."""
import ctypes
import fcntl
import json
import os
import sqlite3
import struct
import subprocess
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from guest import DEVICE, TOP, GuestTest

FIXTURE = TOP / "tests/fixtures/series.wheel"
DAILY = "--cron '0 9 * * *' --zone Europe/Berlin"
IOC_SUBMIT, OP_SET = 0x4018D708, 1
SECOND = 10**9


def step_to(moment):
    time.clock_settime(time.CLOCK_REALTIME, datetime.fromisoformat(moment).timestamp())


def set_raw_series(number, rule):
    """As a program without the library may. It is due at once."""
    now = time.time_ns()
    series = ctypes.create_string_buffer(struct.pack("qqqQII", now, now, 0, 1, 0, len(rule)) + rule)
    request = ctypes.create_string_buffer(
        struct.pack("H6xQ72xQ16x", OP_SET, number, ctypes.addressof(series)))
    submit = bytearray(struct.pack("QI12x", ctypes.addressof(request), 1))
    with open(DEVICE, "wb", buffering=0) as wheel:
        fcntl.ioctl(wheel, IOC_SUBMIT, submit)


def timers_in_text(path):
    lines = Path(path).read_text().splitlines()
    timers = [dict(word.split("=", 1) for word in line.split()[1:])
              for line in lines if line.startswith("timer ")]
    return {timer["key"]: timer for timer in timers}


def timers_in(path):
    """The rows of a database, with the names and the encoding of saved format 2."""
    with closing(sqlite3.connect(path)) as database:
        database.row_factory, database.text_factory = sqlite3.Row, bytes
        rows = database.execute("""SELECT key, deadline_ns, data, NOT on_wall AS delay, cron, zone,
            series_due_ns AS until_ns, series_count AS occurrences, series_next_ns AS next_ns,
            CASE series_flags WHEN 1 THEN 'open' WHEN 2 THEN 'last' END AS series, due_ns, count,
            attempt, nullif(state, 'pending') AS state, payload FROM stored_timers""").fetchall()
    return {row["key"].decode(): {name: quote(value, "*/") if type(value) is bytes else str(value)
                                  for name, value in dict(row).items() if value} for row in rows}


class Series(GuestTest):
    def setUp(self):
        super().setUp()
        offset = time.time() - time.monotonic()
        self.addCleanup(lambda: time.clock_settime(time.CLOCK_REALTIME, time.monotonic() + offset))
        # Berlin's clocks go forward in the night before the 28th.
        step_to("2027-03-27T06:00Z")

    def listed(self, line, *fields):
        return {timer["key"]: tuple(timer.get(field) for field in fields)
                for timer in self.report(line)}

    def test_set_shows_its_rule_and_local_times(self):
        self.tool("set a --cron ' 0  9 * * sun' --payload 'x y' --data 4 --new",
                  env={**os.environ, "TZ": "Europe/Berlin"})
        Path(DEVICE).write_text("set 1 1000d\n")
        self.assertEqual(self.listed("list -n 1", "cron", "zone", "deadline", "data", "ran_out"), {
            "a": ("0 9 * * sun", "Europe/Berlin", "2027-03-28T07:00:00.000Z", 4, False)})
        heading, row, plain = self.tool("list --zone America/St_Johns").splitlines()
        self.assertRegex(row, r"pending +2027-03-28T04:30:00.000-02:30 .* x%20y +Europe/Berlin "
                              r"0 9 \* \* sun$")
        self.assertEqual({heading.index("CRON"), len(plain) - 1}, {row.index("0 9 *")})
        self.assertEqual(self.report("get a --zone local", env={**os.environ, "TZ": "Asia/Tokyo"})
                         ["deadline"], "2027-03-28T16:00:00.000+09:00")
        self.refusal(f"set a {DAILY} --new", 1)
        self.refusal(f"set b {DAILY} --existing", 3)

    def test_refusals_name_the_field(self):
        for line, word in [("set a --cron '0 24 * * *'", "hour"),
                           (f"set a 1h {DAILY}", "leave out"),
                           ("set a --cron @daily --zone Asia/Tokio", "zone: 'Asia/Tokio'"),
                           ("set a", "--cron"), ("list --zone Mars", "Mars")]:
            self.assertIn(word, self.refusal(line, 2))
        self.assertEqual(self.report("list"), [])

    def test_it_outlives_a_killed_worker_and_a_buried_occurrence(self):
        self.create("a --clock realtime --lease 1s")
        self.tool(f"-w a set report {DAILY}")
        step_to("2027-03-28T07:00Z")
        self.tool("-w a watch -- sh -c 'kill -9 $PPID'", status=-9)
        step_to("2027-03-28T08:00Z")
        self.assertEqual(self.tool("""-w a watch -n 1 -- sh -c '
            echo $TIMEWHEEL_COUNT $TIMEWHEEL_ATTEMPT $TIMEWHEEL_DEADLINE
            timewheel -w a bury --existing report $TIMEWHEEL_RECEIPT'"""),
                         "2 2 2027-03-27T08:00:00.000Z\n")
        self.assertEqual(self.listed("-w a list", "state", "due"),
                         {"report": ("pending", "2027-03-29T07:00:00.000Z")})
        step_to("2027-03-29T07:00Z")
        self.assertEqual(self.tool("-w a watch -n 1 -- printenv TIMEWHEEL_COUNT"), "3\n")
        self.assertEqual(self.report("-w a get report")["deadline"], "2027-03-30T07:00:00.000Z")

    def test_watch_sleeps_on_when_a_wake_up_has_no_event(self):
        """A series that has run out and is revived is due only for its reader to plan it."""
        for program in [], ["--", "echo"]:
            step_to("2027-03-27T06:00Z")
            self.tool(f"set a {DAILY}")
            step_to("2027-03-28T07:00Z")
            self.tool("watch -n 1", env={**os.environ, "TZDIR": "/nowhere"})
            step_to("2027-03-27T12:00Z")
            self.tool("revive a --existing")
            self.assertEqual(self.report("get a")["state"], "due")
            watch = self.start(["timewheel", "watch", *program], stdout=subprocess.PIPE)
            self.wait_until(lambda: self.report("get a")["state"] == "pending")
            self.wait_until(lambda: "poll" in Path(f"/proc/{watch.pid}/wchan").read_text())
            watch.terminate()
            self.assertEqual((watch.stdout.read(), watch.wait()), ("", 0))
            self.tool("clear")

    def test_a_step_does_not_time_a_command_out(self):
        self.create("a --clock realtime --lease 1m")
        Path("/dev/timewheels/a").write_text("set 1 0\n")
        done = self.run_program(["timewheel", "-w", "a", "watch", "-n", "1", "--timeout", "1h",
                                 "--", "date", "-s", "2027-06-01"])
        self.assertEqual((done.stderr, self.report("-w a list")), ("", []))

    def test_one_that_ran_out_says_so_and_is_revived(self):
        self.create("a --clock realtime")
        self.tool(f"-w a set report {DAILY}")
        step_to("2027-03-28T07:00Z")
        no_zones = {"env": {**os.environ, "TZDIR": "/nowhere"}}
        self.assertRegex(self.refusal("-w a watch -n 1", 0, **no_zones), "runs out.*Europe/Berlin")
        done = self.run_program(["timewheel", "-w", "a", "list"])
        self.assertRegex(done.stdout + done.stderr, r"(?s)dead +\S+ +ran-out.*has run out.*revive")
        self.assertTrue(self.report("-w a get report")["ran_out"])
        self.tool("-w a revive --all")
        step_to("2027-03-29T07:00Z")
        event = self.report("-w a watch -n 1")
        self.assertEqual((event["deadline"], event["count"], event["cron"]),
                         ("2027-03-28T07:00:00.000Z", 2, "0 9 * * *"))

    def test_any_bytes_of_a_rule_are_shown_and_saved(self):
        for number, rule in enumerate([b"\x1b[2J\xff\0a b\0\n", b"x" * 255, b"\0", b"y\0"]):
            set_raw_series(number, rule)
        self.assertIn(" a%20b%00%0A %1B[2J%FF\n", self.tool("list"))
        shown = self.listed("list", "cron", "cron_base64", "zone")
        self.assertEqual(shown, {"0": (None, "G1sySv8=", "a b\0\n"), "1": ("x" * 255, None, ""),
                                 "2": ("", None, ""), "3": ("y", None, "")})
        self.shell("timewheel save f && timewheel -w a restore f && timewheel -w a save g")
        self.assertEqual(timers_in("g"), timers_in("f"))
        self.assertEqual(timers_in("g")["3"]["cron"], "y%00")
        self.assertEqual(self.listed("-w a list", "cron", "cron_base64", "zone"), shown)

    def test_the_fixture_comes_back_in_every_state(self):
        self.shell(f"timewheel -w a restore {FIXTURE} && timewheel -w a save f")
        self.assertEqual(self.report("-w a status")["clock"], "realtime")
        saved, wanted = timers_in("f"), timers_in_text(FIXTURE)
        self.assertAlmostEqual(int(saved["leased"].pop("due_ns")), time.time_ns(),
                               delta=600 * SECOND)
        # A delay now follows the clock, and a death counts from the restore.
        del wanted["delay"]["delay"]
        for key, field in ("ended", "due_ns"), ("retrying", "due_ns"), ("delay", "deadline_ns"):
            self.assertAlmostEqual(int(saved[key].pop(field)), int(wanted[key].pop(field)),
                                   delta=(600 if key == "ended" else 1) * SECOND)
        self.assertEqual(saved, wanted)

        step_to("2027-03-28T07:00Z")
        events = [json.loads(line) for line in self.tool("-w a --json watch -n 6").splitlines()]
        self.assertEqual({event["key"]: (event["count"], event["attempt"]) for event in events},
                         {"leased": (2, 2), "abandoned": (3, 1), "waiting": (2, 1), "time": (1, 1),
                          "delay": (1, 1), "retrying": (1, 3)})
        self.tool("-w a save f")
        self.assertEqual([timers_in("f")["waiting"][field] for field in ("occurrences", "attempt")],
                         ["2", "1"])

    def test_load_sets_series_and_keeps_their_place(self):
        self.create("a --clock realtime")
        rows = "key,when,cron,zone,payload\na,,0 9 * * *,Asia/Tokyo,{}\n2,,@daily,\nc,9d\n"
        self.tool("-w a load - --zone UTC", input=rows.format("old"))
        step_to("2027-03-30T06:00Z")
        self.tool("-w a load - --zone UTC", input=rows.format("new"))
        self.assertEqual(self.listed("-w a list --state due", "zone", "deadline", "payload"), {
            "a": ("Asia/Tokyo", "2027-03-28T00:00:00.000Z", "new"),
            "2": ("UTC", "2027-03-28T00:00:00.000Z", "")})
        self.assertIn("line 3: minute", self.refusal("load -", 2,
                                                     input="key,cron\na,@daily\nb,61 * * * *\n"))
        self.assertEqual(self.report("list"), [])
