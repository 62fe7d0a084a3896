# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
"""The command on a wheel that its relay serves."""
import os
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

from guest import TOP
from postgres import Session
from relaying import RelayedTest

ROWS = """SELECT key, state, date_trunc('milliseconds', due_at + '500 us'), payload, attempts,
    period, cron, zone, error FROM timewheel.timers WHERE queue = %s ORDER BY key"""


class Served(RelayedTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, TIMEWHEEL_DIR=os.path.abspath("wheels"),
                                          PATH=f"{TOP}/build:{os.environ['PATH']}"))


class Figures(Served):
    def test_each_host_shows_the_queue_and_nothing_of_its_own_as_the_queues(self):
        self.start_relay("a")
        self.start_relay("b")
        self.make_trouble()
        for wheel in "ab":
            self.assert_trouble_shows(self.metrics(wheel))
            status = self.report(f"-w {wheel} status")
            self.assertEqual([status[name] for name in ("relayed", "relay", "dead", "due")],
                             [1, "current", 1, 2])
            self.assertFalse({"histogram", "max", "max_bytes", "bytes", "unsaved"} & set(status))
        self.assertNotIn("fall due", self.tool("-w a status"))
        self.assertRegex(self.tool("wheels"), r"\nqueue a +1ms +30s +3 +2 +0 +- +1 yes\n")
        said = self.tool("doctor")
        self.assertRegex(said, "'b' is relayed, .* 2 due, the oldest for")
        self.assertIn("'b' has 1 dead", said)
        self.assertNotIn("disk", said)

    def test_no_figure_outlasts_a_relay_or_its_database(self):
        relay = self.start_relay()
        self.make_trouble()
        self.check_a_stopped_relay(relay)
        relay.kill()
        relay.wait()
        self.assert_nothing_stale_shows("gone")
        self.start_relay_without_database()
        self.assert_nothing_stale_shows("no_database")
        status = self.report("-w a status")
        self.assertEqual((status["relay"], status.get("dead")), ("no_database", None))


class Requests(Served):
    def test_without_a_database_each_says_that_nothing_was_done(self):
        relay = self.start_relay()
        self.fill("k", 1)
        self.tool("-w a save saved.db")
        relay.terminate()
        relay.wait()
        self.start_relay_without_database()
        Path("jobs.csv").write_text("key,when\nk,1h\n")
        for line in ("set k 1h", "cancel k", "get k", "list", "clear", "pause", "config", "history",
                     "config --rate 1/s", "move k 1h", "run-now k", "revive --all", "cancel --all",
                     "save saved.db", "restore saved.db", "load jobs.csv"):
            with self.subTest(line):
                self.assertIn("no database, so nothing was done", self.refusal(f"-w a {line}", 4))

    def test_a_locked_row_is_named(self):
        self.start_relay()
        self.fill("k", 1)
        with closing((application := Session()).connection):
            application("BEGIN")
            application.set("k1", 60, queue=self.queue)
            self.assertIn("row locked, so nothing was done", self.refusal("-w a cancel k1", 1))
        self.assertEqual(self.keys_in_table(), ["k1"])

    def test_what_a_queue_cannot_have_is_refused(self):
        self.start_relay()
        self.tool("-w a save saved.db")
        for line in ("set-max a 5", "-w a config --max 5", "-w a config --max-bytes 5",
                     "-w a restore saved.db --force --max 5"):
            self.assertIn("a queue has no max", self.refusal(line, 2))
        self.assertIn("without a lease", self.refusal("-w a config --lease 0", 2))
        settings = self.report("-w a config --attempts 3 --history 1h")
        self.assertEqual((settings["attempts"], settings.get("max")), (3, None))

    def test_list_and_save_have_each_row_once(self):
        self.start_relay()
        self.tool("-w a pause")
        self.fill("big", 40, size=65536)
        self.fill("many", 21000)
        self.fill("overdue", 3, "-1 min")
        keys = self.keys_in_table()
        self.assertEqual(sorted(job["key"] for job in self.report("-w a list")), keys)
        self.assertEqual(len(self.report("-w a list --state due")), 3)
        self.assertEqual(self.report("-w a save saved.db"), {"timers": len(keys)})
        with closing(sqlite3.connect("saved.db")) as saved:
            self.assertEqual(sorted(key for key, in saved.execute("SELECT key FROM timers")), keys)
        self.tool("-w a clear")
        self.assertEqual(self.keys_in_table(), [])

    def test_a_save_brings_every_kind_of_job_back(self):
        self.start_relay()
        self.make_trouble()
        Path("jobs.csv").write_text("key,when,payload\n7,2090-01-01T00:00Z,seven\n")
        self.tool("-w a load jobs.csv")
        self.tool("-w a set sweep --every 1h")
        self.tool("-w a set report --cron '0 9 1 1 *' --zone Europe/Berlin")
        self.sql("UPDATE timewheel.jobs SET due_at = date_trunc('second', due_at) WHERE queue = %s",
                 self.queue)
        before = self.sql(ROWS, self.queue)
        self.tool("-w a save saved.db")
        self.tool("-w a clear")
        for options in "", "--force":
            self.assertEqual(self.report(f"-w a restore saved.db {options}")["timers"], 9)
            self.assertEqual(self.sql(ROWS, self.queue), before)


class Names(Served):
    def test_no_other_wheel_takes_the_name_while_the_relay_is_down(self):
        relay = self.start_relay()
        self.fill("k", 1)
        relay.terminate()
        relay.wait()
        for line in ("create a", "create a --transient", "serve a", "serve a --transient",
                     "-w a keep a.db"):
            self.assertIn("it is relayed", self.refusal(line, 2))
        self.assertIn("makes its own wheel", self.refusal("create b --relayed", 2))
        self.assertIn("timewheel-postgres relay", self.refusal("-w a set k 1h", 4))
        self.tool("destroy a")
        self.assertEqual((os.listdir("wheels"), self.keys_in_table()), ([], ["k1"]))

    def test_destroy_ends_the_relay_and_leaves_the_jobs(self):
        relay = self.start_relay()
        self.fill("k", 1)
        self.enterContext(socket.socket(socket.AF_UNIX)).connect("wheels/a.sock")
        self.assertIn("leaves the queue's jobs", self.refusal("destroy a", 1))
        self.assertIn("stay in the table", self.refusal("destroy a --force", 0))
        self.assertEqual(relay.wait(60), 3)
        self.assertEqual((os.listdir("wheels"), self.keys_in_table()), ([], ["k1"]))

    def test_the_advice_for_a_kept_wheel_moves_its_jobs(self):
        self.tool("create a")
        try:
            self.tool("-w a set k 1h")
        finally:
            self.tool("destroy a --unload")
        destroy, restore = self.refusal_of_relay().split("'timewheel ")[1:]
        self.tool(destroy.split("'")[0])
        self.start_relay()
        self.tool(restore.split("'")[0])
        self.assertEqual(self.keys_in_table(), ["k"])
