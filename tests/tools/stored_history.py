# SPDX-License-Identifier: MIT
# Runs: test on host
# Needs: python-package
"""What the database keeps for someone on call, through restarts, kills, limits and damage."""
import shutil
import signal
import sqlite3
import time
from contextlib import closing

from serving import TOP, ServerTest

CHURN = """
import timewheel
wheel = timewheel.open("orders")
for n in range({}):
    wheel.set(f"job:{{n}}", 3600)
    wheel.cancel(f"job:{{n}}")
wheel.sync()
"""


class StoredHistory(ServerTest):
    def sql(self, query):
        with closing(sqlite3.connect(self.wheels / "orders.db")) as database, database:
            return database.execute(query).fetchall()

    def history(self, words=""):
        return [(entry["key"], entry["outcome"])
                for entry in self.report(f"-w orders history {words}")]

    def take(self):
        return self.say("take\n").split("receipt=")[1].split()[0]

    def churn(self, count):
        self.assertEqual(self.python(CHURN.format(count)).wait(), 0)

    def test_a_killed_server_loses_and_repeats_nothing(self):
        self.serve()
        for number in range(5):
            self.say("set a 0\n")
            self.say(f"bury a receipt={self.take()} error=try%20{number}\n")
            self.kill(signal.SIGKILL if number % 2 else signal.SIGTERM)
            self.serve()
            self.assertEqual(self.report("-w orders get a")["error"], f"try {number}")
        self.assertEqual(self.history(), [("a", "dead")] * 5)

    def test_a_wheel_that_ended_unseen_leaves_a_gap(self):
        self.serve()
        self.churn(1)
        self.kill()
        (self.wheels / "orders.db-spool").unlink()
        self.serve()
        self.churn(1)
        self.assertEqual(self.history("job:0"),
                         [("job:0", "cancelled"), (None, "gap"), ("job:0", "cancelled")])

    def test_the_time_without_history_is_a_gap(self):
        self.serve("--history 0")
        self.churn(2)
        self.assertEqual(self.sql("SELECT * FROM history"), [])
        self.tool("-w orders config --history 1d")
        self.churn(1)
        self.assertEqual(self.history(), [(None, "gap"), ("job:0", "cancelled")])

    def test_only_the_newest_rows_stay_and_each_is_found_by_its_key(self):
        self.serve("--history-rows 3000")
        self.churn(9000)
        self.assertEqual(self.history(), [(f"job:{n}", "cancelled") for n in range(6000, 9000)])
        self.assertLess(self.sql("SELECT count(*) FROM history")[0][0], 3300)
        self.assertEqual(self.sql("SELECT rowid FROM history_spans"), [(5,), (6,), (7,)])
        for number in 6000, 6142, 6143, 7167, 8191, 8999:
            self.assertEqual(self.history(f"job:{number}"), [(f"job:{number}", "cancelled")])
        self.assertEqual(self.history("job:5999"), [])

    def test_old_rows_go_from_an_idle_wheel(self):
        self.serve()
        self.churn(3)
        self.kill(signal.SIGTERM)
        self.sql("UPDATE stored_history SET time_ns = time_ns - 8 * 86400000000000, "
                 "checksum = NULL WHERE rowid < 3")
        self.serve()
        self.assertEqual(self.history(), [("job:2", "cancelled")])
        self.assertEqual(self.sql("SELECT key FROM history"), [("job:2",)])

    def test_damage_shows_as_a_gap_and_hides_no_other_row(self):
        self.serve()
        self.churn(1100)
        self.kill(signal.SIGTERM)
        self.sql("UPDATE stored_history SET outcome = 'done' WHERE key = 'job:7'")
        self.sql("UPDATE history_spans SET keys = zeroblob(2048)")
        self.serve()
        self.assertEqual(self.history("job:7"), [(None, "gap")])
        self.assertEqual(self.history("job:8"), [("job:8", "cancelled")])

    def test_rebuilding_a_damaged_file_keeps_its_history(self):
        self.serve()
        self.churn(2)
        self.tool("-w orders set a 1h")
        self.kill(signal.SIGTERM)
        self.sql("UPDATE stored_timers SET data = 1")
        self.serve()
        self.assertEqual(self.keys(), [])
        self.assertEqual(self.history(), [("job:0", "cancelled"), ("job:1", "cancelled")])

    def test_a_restart_does_not_renew_the_rate(self):
        self.serve("--rate 2/h")
        self.say("set a 0\nset b 0\nset c 0\n")
        for stop in signal.SIGKILL, signal.SIGTERM:
            self.assertEqual(self.report("-w orders status")["throttled"], 0)
            self.take()
            self.kill(stop)
            self.serve()
        status = self.report("-w orders status")
        self.assertEqual((status["due"], status["throttled"]), (1, 1))

    def test_restarts_do_not_keep_the_rate_used_up(self):
        self.serve("--rate 1/2s")
        self.say("set a 0\nset b 0\n")
        self.take()
        taken = time.monotonic()
        while time.monotonic() < taken + 2.1:
            self.kill(signal.SIGTERM)
            self.serve()
        status = self.report("-w orders status")
        self.assertEqual((status["due"], status["throttled"]), (1, 0))

    def test_a_retry_of_an_extra_run_and_a_moved_one_still_wait_after_a_restart(self):
        self.serve()
        self.tool("-w orders set a --cron '0 9 1 1 *' --zone UTC")
        self.tool("-w orders set b --every 1000h")
        self.tool("-w orders set c 1h")
        for key in "abc":
            self.say(f"run_now {key}\n")
            self.say(f"retry {key} 1h receipt={self.take()} error=no\n")
        self.say("move c 2h\n")
        for stop in signal.SIGKILL, signal.SIGTERM:
            self.kill(stop)
            self.serve()
            self.assertEqual([(job["state"], job["attempt"], job["error"])
                              for job in self.report("-w orders list")], [("pending", 1, "no")] * 3)
        self.say("run_now a\nrun_now b\nrun_now c\n")
        self.tool("-w orders watch -n 3 -- true")
        self.assertEqual([(job["state"], job["error"]) for job in self.report("-w orders list")],
                         [("pending", None)] * 2)

    def test_an_extra_run_outlasts_a_restart_and_leaves_the_schedule(self):
        self.serve()
        self.tool("-w orders set a --cron '0 9 1 1 *' --zone UTC")
        self.tool("-w orders set b --every 1000h")
        before = [job["deadline"] for job in self.report("-w orders list")]
        self.say("run_now a\nrun_now b\n")
        self.kill()
        self.serve()
        self.tool("-w orders watch -n 2 -- true")
        self.assertEqual(sorted(self.history()), [("a", "done"), ("b", "done")])
        after = self.report("-w orders list")
        self.assertEqual([job["deadline"][:21] for job in after], [time[:21] for time in before])
        self.assertEqual([job["state"] for job in after], ["pending"] * 2)

    def test_schema_2_opens_whole(self):
        self.wheels.mkdir()
        shutil.copy(TOP / "tests/fixtures/released/schema-2.db", self.wheels / "orders.db")
        self.serve()
        status = self.report("-w orders status")
        self.assertEqual([status[name] for name in ("attempts", "max", "paused")], [3, 1000, 1])
        self.assertEqual(self.keys(), ["dead", "far", "retrying", "series"])
        self.assertEqual(self.report("-w orders get dead")["state"], "dead")
        self.assertEqual(self.report("-w orders get retrying")["attempt"], 1)
        self.assertEqual(self.report("-w orders get far")["payload"], '{"sku":"A 1"}')
        self.assertEqual(self.history(), [])
        self.assertEqual(self.sql("PRAGMA user_version"), [(4,)])

    def test_schema_3_opens_whole(self):
        self.wheels.mkdir()
        shutil.copy(TOP / "tests/fixtures/released/schema-3.db", self.wheels / "orders.db")
        self.serve()
        self.assertEqual(self.report("-w orders get dead")["error"], "refused")
        self.assertEqual(self.report("-w orders get far")["payload"], '{"sku":"A 1"}')
        self.assertEqual(self.history(), [("dead", "dead")])

    def test_a_vacuum_hides_no_row_from_a_search(self):
        self.serve()
        self.tool("-w orders config --history-rows 2500")
        self.churn(5000)
        self.kill(signal.SIGTERM)
        self.sql("VACUUM")
        self.serve()
        self.assertEqual(self.history("job:3000"), [("job:3000", "cancelled")])
