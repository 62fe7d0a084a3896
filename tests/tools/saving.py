# SPDX-License-Identifier: MIT
# Runs: check on host; all on stock
"""timewheel save and restore."""
import base64
import os
import signal
from datetime import datetime
from pathlib import Path

from named import AnyWheelTest
from saved_files import VERSION_1, VERSION_2, copy_killed_keepers_files, query

LIMITS = "max_bytes", "attempts", "backoff_ns", "backoff_max_ns", "paused"


def payload_of(job):
    return job["payload"].encode() if "payload" in job else base64.b64decode(job["payload_base64"])


def seconds(moment):
    return datetime.fromisoformat(moment).timestamp()


class Saving(AnyWheelTest):
    def jobs(self):
        return {job["key"]: job for job in self.report("-w a list")}

    def settle(self, verb, rest=""):
        event = self.take()
        self.send(f"{verb} {event['key']} receipt={event['receipt']} {rest}\n")

    def test_version_2_opens_whole(self):
        self.assertIn("paused", self.refusal(f"-w a restore {VERSION_2}", 0))
        status, jobs = self.report("-w a status"), self.jobs()
        self.assertEqual(self.counters(*LIMITS), [4096, 5, 10**10, 6 * 10**11, 1])
        self.assertEqual((status["slots"], status["clock"]), (64, "boottime"))
        self.assertEqual(
            {key: (job["state"], job["attempt"], job["data"], payload_of(job))
             for key, job in jobs.items()},
            {"poison": ("dead", 5, 0, b"\0\xff\n"), "007": ("due", 2, 2, b""),
             "café 1": ("pending", 3, 0, b""), "42": ("pending", 0, 3, b'{"sku":"A 1"}')})
        self.assertAlmostEqual(seconds(jobs["42"]["due"]) - seconds(jobs["café 1"]["due"]),
                               365 * 86400, delta=0.1)
        self.assertEqual(jobs["42"]["period_ns"], 86400 * 10**9)
        self.send("resume\n")
        event = self.take()
        self.assertEqual((event["key"], event["attempt"]), ("007", "3"))

    def test_jobs_in_every_state_come_back(self):
        self.create("a --lease 1h --attempts 2 --backoff 1m --backoff-max 2m")
        self.send("set dead 0 payload=x\nset waits 0\nset 5 0 every=1d\nset leased 0\n")
        self.settle("bury")
        self.settle("retry", "2h")
        self.settle("bury")
        self.take()
        self.send("set last 0\n")
        self.settle("retry", "0")
        self.take()
        large = "".join(f"%{byte:02X}" for byte in range(256)) * 256
        self.send(f"set {'%23' * 255} 1h data=9 payload={large}\npause\n")
        self.tool("-w a save file")
        before = self.jobs()
        self.tool("destroy a --force")
        self.tool("-w a restore file --max-bytes 10")

        after = self.jobs()
        self.assertEqual({key: (job["state"], job["attempt"]) for key, job in after.items()},
                         {"dead": ("dead", 1), "waits": ("pending", 1), "5": ("pending", 0),
                          "leased": ("due", 1), "last": ("dead", 2), "#" * 255: ("pending", 0)})
        self.assertEqual(payload_of(after["#" * 255]), bytes(range(256)) * 256)
        for key, job in after.items():
            old = before[key]
            self.assertEqual((job["data"], job["period_ns"], payload_of(job)),
                             (old["data"], old["period_ns"], payload_of(old)))
            for moment in ["deadline"] + ["due"] * (job["state"] == "pending"):
                self.assertAlmostEqual(seconds(job[moment]), seconds(old[moment]), delta=1)
        self.assertEqual(self.counters(*LIMITS), [10, 2, 6 * 10**10, 12 * 10**10, 1])

    def test_a_save_leaves_no_log_of_the_earlier_file(self):
        self.tool("set 1 1h")
        for spoil in "true", "rm file", "echo spoilt >file":
            copy_killed_keepers_files()
            self.shell(f"{spoil}; timewheel save file")
            self.assertEqual((os.listdir(), query("SELECT key FROM timers")), (["file"], [("1",)]))

    def test_rows_of_schema_1_that_no_wheel_would_take_cost_no_others(self):
        copy_killed_keepers_files()
        query("UPDATE stored_timers SET key = char(7) WHERE key = '007'")
        query("UPDATE stored_timers SET period_ns = -1 WHERE key = '7'")
        self.assertIn("the timer '7'", self.refusal("-w a restore file", 1))
        self.assertEqual(len(self.jobs()), 5)

    def test_timers_of_one_tick_keep_their_order_through_a_pipe(self):
        self.create("a --clock realtime")
        keys = [str(n * 37 % 1009) for n in range(600)]
        self.send("".join(f"set {key} @1600000000\n" for key in keys))
        self.assertEqual(self.shell("timewheel -w a save - | timewheel -w b restore -"),
                         "restored 600 timers\n")
        self.assertEqual([line.split()[0] for line in self.tool("-w b watch -n 600").splitlines()],
                         keys)

    def test_timers_from_another_clock_follow_a_realtime_one(self):
        self.shell("timewheel set 1 1h && timewheel save file && "
                   "timewheel -w a restore file --clock realtime && timewheel -w a save file")
        self.assertEqual(query("SELECT on_wall FROM stored_timers"), [(1,)])

    def test_a_timer_that_is_replaced_needs_no_room(self):
        self.create("a --max 2 --max-bytes 4")
        self.send("set k 1h payload=ab\nset 1 1h payload=c\n")
        self.tool("-w a save file")
        self.assertEqual(self.tool("-w a restore file"), "restored 2 timers\n")
        self.send("cancel 1\nset 2 1h\n")
        self.assertIn("would hold 3 timers", self.refusal("-w a restore file", 1))

    def test_a_save_flushes_the_file_and_then_its_name(self):
        trace = self.run_program("strace -e trace=fsync,/^rename timewheel save file".split())
        self.assertRegex(trace.stderr, r"fsync.*= 0\nrename.*= 0\nfsync.*= 0\n")

    def test_force_makes_room_for_bytes(self):
        self.create("a --lease 1s --max-bytes 5")
        self.assertIn("its max_bytes is 5", self.refusal(f"-w a restore {VERSION_2}", 1))
        self.assertEqual((self.jobs(), self.counters("paused")), ({}, [0]))
        self.tool(f"-w a restore {VERSION_2} --force --max-bytes 7")
        self.assertEqual((len(self.jobs()), self.counters("max_bytes", "paused")), (4, [7, 1]))

    def test_a_damaged_file_is_refused_whole(self):
        self.tool("save file")
        whole, database = VERSION_1.read_bytes(), Path("file").read_bytes()
        for content, words in [
            (b"", "not a file"), (b"1,30m\n", "not a file"), (whole[:-1], "cut short"),
            (whole[:whole.index(b"end")], "cut short"), (whole + b"\n", "damaged"),
            (whole.replace(b"timer 20", b"timer 21"), "checksum"),
            (whole.replace(b"mode 640", b"mode 666"), "checksum"),
            (whole.replace(b"timer 20", b"timer\0\0\0"), "line 11"),
            (whole.replace(b"save 1", b"save 3"), "later timewheel"),
            (database[:-100], "damaged"), (database[:8192], "damaged"), (b"S" * 999, "no SQLite"),
        ]:
            Path("file").write_bytes(content)
            self.assertIn(words, self.refusal("-w a restore file", 2))
        self.shell("head -c 8192 <(timewheel save -) | timewheel -w a restore -", status=2)
        self.assertEqual([wheel["name"] for wheel in self.report("wheels")], ["own"])

    def test_a_killed_save_keeps_the_earlier_file(self):
        def signal_at(calls, how):
            self.run_program(["strace", "-o", "/dev/null", "-e", f"inject={calls}:signal={how:d}",
                              "timewheel", "save", "file"], -how)

        self.tool("set 1 1h")
        copy_killed_keepers_files()
        for calls in "pwrite64", "fsync", "/^rename":
            signal_at(calls, signal.SIGKILL)
            self.assertEqual(self.tool("-w a restore file"), "restored 7 timers\n")
        self.shell("rm file*")
        signal_at("fsync", signal.SIGINT)
        self.assertEqual((os.listdir(), query("SELECT key FROM timers")), (["file"], [("1",)]))

    def test_saves_may_overlap(self):
        self.tool("set 1 1h")
        for _ in "a new file", "over the old one":
            self.assertEqual(self.shell("for n in 1 2 3 4; do timewheel save file & done; wait"),
                             "saved 1 timer\n" * 4)
            self.assertEqual(os.listdir(), ["file"])
            self.assertEqual(self.tool("restore file"), "restored 1 timer\n")

    def test_options_override_the_file_only_for_a_new_wheel(self):
        self.tool(f"-w a restore {VERSION_1} --no-timers --max 2 --lease 1m")
        self.assertIn("its max is 2", self.refusal(f"-w a restore {VERSION_1}", 1))
        self.assertIn("cannot take effect", self.refusal(f"-w a restore {VERSION_1} --max 5", 2))
        self.assertIn("keeps its own", self.refusal(f"-w a restore {VERSION_1} --force --max 1", 0))
        status = self.report("-w a status")
        self.assertEqual([status[key] for key in ("slots", "max", "lease_ns")], [64, 1, 6 * 10**10])
        self.assertEqual(len(self.report("-w a list")), 3)
