# SPDX-License-Identifier: MIT
"""keep: a wheel in a SQLite database."""
import errno
import json
import os
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from keeping import (FLOOD, HOUR, NODE, SECOND, KeeperTest, make_database, overdue_rows, query,
                     send, settings, sync, sysfs, take)


class Keeper(KeeperTest):
    def test_everything_is_kept(self):
        noise = bytes(range(256)) * 256
        self.keep("a.db --tick 2ms --slots 64 --lease 1h --attempts 5 --backoff 1m --clock "
                  "boottime --backoff-max 2h --owner 1000 --group 1001 --mode 640")
        for answer in "retry", "bury", "extend", "ack":
            send(f"set {answer} 0 payload=for%20{answer}\n")
            send(f"{answer} {answer} receipt={take()[0]['receipt']}\n")
        send(f"pause\nset long 0 payload={quote(noise)}\nset %3007 1h every=7m data=9\n"
             f"set {2**64 - 1} 2h data={2**64 - 1}\nset Zo%C3%AB'%22 3h\nset gone 1h\n"
             "cancel gone\n")
        self.tool("set-max a 2 --max-bytes 10")
        self.assertEqual(sync(), 0)
        before, settings_before = self.timers(), settings()
        self.crash()

        self.keep()
        after = self.timers()
        self.assertEqual(settings(), settings_before)
        self.assertEqual(len(after), 7)
        before["extend"]["state"] = "due"
        for key, timer in before.items():
            for field in "state", "deadline", "period_ns", "data", "attempt", "payload":
                self.assertEqual(after[key].get(field), timer.get(field), (key, field))
        self.assertEqual(after["retry"]["due"][:16], before["retry"]["due"][:16])
        send("resume\n")
        again, long = take(2)
        self.assertEqual((again["key"], again["attempt"]), ("extend", "2"))
        self.assertEqual(unquote_to_bytes(long["payload"]), noise)
        self.assertIn("restored and keeping 'a', with 7 timers", self.stop(signal.SIGTERM))
        self.assertEqual((self.keeper.returncode, sync()), (0, errno.EIO))

    def test_a_database_of_version_1_opens_whole(self):
        make_database()
        self.keep()
        self.assertEqual(settings(), [*"10000000 512 5000 1000000 30000000000 3 2000000000 "
                                      "60000000000 boottime 1".split(), 1000, 1001, 0o660])
        timers = json.loads(self.tool("-w a --json list", env={**os.environ, "TZ": "UTC"}))
        self.assertCountEqual(
            [(timer["key"], timer["state"], timer["deadline"][:19], timer["period_ns"],
              timer["data"], timer["attempt"], timer["payload"]) for timer in timers],
            [(str(2**64 - 1), "pending", "2100-01-01T00:00:00", 60 * SECOND, 2**64 - 1, 0, ""),
             ("007", "pending", "2023-11-14T22:13:20", 0, 2, 2, "\0é"),
             ("order:1", "due", "2023-11-14T22:13:20", 0, 3, 1, "{}"),
             ("Zoë", "dead", "2023-11-14T22:13:20", 0, 4, 3, "x")])

    def test_overdue_timers_come_in_the_order_of_their_deadlines(self):
        make_database(overdue_rows(300))
        self.keep()
        self.assertEqual([int(event["key"]) for event in take(300)],
                         sorted(range(1, 301), key=lambda key: key * 37 % 101))

    def test_which_of_wheel_and_file_is_trusted(self):
        self.create("a")
        send("set 1 1h\nset 2 1h\n")
        self.keep()
        self.assertIn("has a keeper already", self.refusal("-w a keep b.db", 1))
        self.assertIn("another keeper has it", self.refusal("-w b keep a.db", 1))
        self.assertFalse(Path("b.db").exists())
        self.stop()
        send("cancel 1\nset 3 1h\n")
        self.keep()
        send("set 4 1h\n")
        self.tool("destroy a --force")
        self.assertIn("was destroyed", self.keeper.communicate(timeout=60)[1])
        self.assertEqual(query("SELECT key FROM timers ORDER BY key"), [("2",), ("3",), ("4",)])

        self.create("a")
        send("set 5 1h\n")
        before = Path("a.db").read_bytes()
        self.assertIn("is not the wheel that a.db records", self.refusal("-w a keep a.db", 2))
        self.assertEqual((Path("a.db").read_bytes(), sysfs("pending"), sysfs("paused")),
                         (before, "1", "0"))
        send("cancel 5\n")
        self.keep()
        self.assertCountEqual(self.timers(), ["2", "3", "4"])

    def test_a_stopped_or_killed_keeper_catches_up(self):
        self.keep("a.db --lease 0")
        for lap, how in enumerate([signal.SIGSTOP, signal.SIGKILL]):
            send("".join(f"set k{key} 1h payload=old{lap}\n" for key in range(600)))
            self.assertEqual(sync(), 0)
            send("".join(f"set {key} 1h data={lap}\n" for key in range(300)))
            self.keeper.send_signal(how)
            send(FLOOD + "".join(f"cancel k{key}\nset k{key + 1} 2h payload=new\n"
                                 for key in range(lap, 600, 3)) + "set k5 0\n")
            self.assertEqual(take()[0]["key"], "k5")
            if how == signal.SIGSTOP:
                self.keeper.send_signal(signal.SIGCONT)
            else:
                self.keeper.wait()
                self.assertEqual(sync(), errno.EIO)
                self.keep()
            self.assert_exact_copy()

    def test_requests_amid_a_restore_hold_even_if_the_keeper_is_killed(self):
        count = 20000
        make_database(overdue_rows(count))
        self.launch()
        while sysfs("due") in (None, "0"):
            self.assertIsNone(self.keeper.poll())
        self.stop()
        self.assertEqual((sysfs("keeper"), sysfs("paused"), sync()),
                         ("half_restored", "1", errno.EIO))
        self.assertLess(int(sysfs("due")), count)
        send("".join(f"cancel {key}\nset {key + 1} 1h data=1\n" for key in range(1, 200, 2)))

        self.launch()
        last = 200
        with NODE.open("wb", 0) as node:
            while sysfs("keeper") != "current" and last < count - 200:
                if sysfs("keeper") == "restoring":
                    node.write(f"cancel {last + 1}\nset {last + 2} 1h data=1\n".encode())
                    last += 2
                self.assertIsNone(self.keeper.poll())
        self.await_state("current")
        self.assertGreater(last, 200)
        self.assertEqual(sync(), 0)
        self.assertEqual((int(sysfs("pending")), int(sysfs("due"))), (last // 2, count - last))
        self.assertEqual(query("SELECT data, count(*) FROM timers GROUP BY data"),
                         [(0, count - last), (1, last // 2)])

    def test_the_last_change_before_a_quiet_spell_is_stored(self):
        self.keep()
        for key in range(3):
            send(f"set {key} 1h\n")
            self.wait_until(lambda: len(query("SELECT key FROM timers")) == key + 1)
        self.wait_until(lambda: sysfs("unsaved") == "0")

    def test_deadlines_stay_right_when_the_clock_is_stepped(self):
        def is_an_hour_ahead():
            return abs(query("SELECT deadline_ns FROM timers")[0][0] - time.time_ns() - HOUR) < \
                120 * SECOND

        self.keep()
        send("set 1 1h\nsync\n")
        for step in 24 * HOUR, -48 * HOUR:
            self.step_clock(step)
            self.wait_until(is_an_hour_ahead)
        self.crash()
        self.keep()
        self.assertAlmostEqual(self.timers()["1"]["in_ns"], HOUR, delta=120 * SECOND)

    def test_series_and_times_that_follow_the_clock_are_kept(self):
        def deadlines():
            return {key: deadline // SECOND for key, deadline in
                    query("SELECT key, deadline_ns FROM timers")}

        self.keep("a.db --clock realtime --lease 1h")
        self.tool("-w a set daily --cron '0 9 * * *' --zone Asia/Kolkata --payload x")
        send(f"set time @{int(time.time()) + 200 * 3600}\nset delay 100h\nsync\n")
        before = deadlines()
        self.step_clock(48 * HOUR)
        self.assertIn("count=2", self.tool("-w a watch -n 1"))
        self.assertEqual(sync(), 0)
        self.crash()

        self.keep()
        send("set other 1h\ncancel other\nsync\n")
        self.assertEqual(deadlines() | {"delay": 0}, before | {"delay": 0})
        self.assertAlmostEqual(deadlines()["delay"] - before["delay"], 48 * 3600, delta=60)
        event = take()[0]
        self.assertEqual((event["key"], event["count"], event["attempt"]), ("daily", "2", "2"))
        send(f"ack daily receipt={event['receipt']}\nsync\n")
        self.assertEqual(
            query("SELECT cron, zone, deadline_ns / 1000000000 FROM timers WHERE key = 'daily'"),
            [("0 9 * * *", "Asia/Kolkata", before["daily"] + 48 * 3600)])
        send("cancel daily\n")
        self.step_clock(160 * HOUR)
        self.assertEqual([event["key"] for event in take(2)], ["delay", "time"])

    def test_stored_times_may_be_negative(self):
        """As they are once a clock has been stepped from 1970 to the present."""
        make_database(overdue_rows(1) + f"""UPDATE wheel SET step_ns = {time.time_ns() + HOUR};
            UPDATE stored_timers SET deadline_ns = {-2 * HOUR};""")
        self.keep()
        self.assertEqual(sysfs("due"), "1")

    def test_a_backup_taken_while_it_runs_can_be_restored(self):
        self.keep()
        send("set order:1 1h payload=first\nsync\n")
        self.assertEqual(self.run_program(["sqlite3", "a.db", ".backup b.db",
                                           "SELECT key, state, payload FROM timers"]).stdout,
                         "order:1|pending|first\n")
        with closing(sqlite3.connect("a.db")) as reader:
            reader.executescript("BEGIN; SELECT * FROM timers")
            send("cancel order:1\nset order:2 1h\nsync\n")
        self.crash()
        self.keep("b.db")
        self.assertEqual(list(self.timers()), ["order:1"])
        self.assert_exact_copy("b.db")

    def test_the_owner_needs_no_root(self):
        os.chmod(".", 0o777)
        self.create("a --owner 1000 --mode 666")
        self.assertIn("takes its owner", self.refusal("-w a keep b.db", 1, user=1001))
        self.keep(user=1000)
        send("set 1 1h\nsync\n")
        self.assertEqual(Path("a.db").stat().st_mode & 0o777, 0o600)
        self.crash()
        self.create("a --owner 1000")
        self.keep(user=1000)
        self.assertEqual(list(self.timers()), ["1"])
