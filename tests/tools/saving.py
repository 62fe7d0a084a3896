# SPDX-License-Identifier: MIT
"""timewheel save and restore."""
import os
import time
import zlib
from pathlib import Path

from guest import TOP, GuestTest
from records import DEAD, DUE, PENDING, destroy, jobs_in

VERSION_1 = TOP / "tests/fixtures/version-1.wheel"
VERSION_2 = TOP / "tests/fixtures/version-2.wheel"
NODE = Path("/dev/timewheels/a")


def sysfs(*names):
    return [int(Path(f"/sys/class/timewheel/wheel-a/{name}").read_text()) for name in names]


def take():
    """The key and the fields of the next event."""
    with NODE.open("rb", buffering=0) as node:
        line = b""
        while not line.endswith(b"\n"):
            line += node.read(1)
    key, *fields = line.decode().split()
    return key, dict(field.split("=", 1) for field in fields)


def settle(verb, rest=""):
    key, fields = take()
    NODE.write_text(f"{verb} {key} receipt={fields['receipt']} {rest}\n")


class Saving(GuestTest):
    def test_version_1_opens_whole(self):
        self.assertEqual(self.report(f"-w a restore {VERSION_1}"), {"timers": 3, "created": True})
        status, node = self.report("-w a status"), os.stat("/dev/timewheels/a")
        self.assertEqual([status[key] for key in ("tick_ns", "slots", "clock", "max", "lease_ns")],
                         [10**7, 64, "boottime", 1000, 30 * 10**9])
        self.assertEqual((node.st_uid, node.st_gid, node.st_mode & 0o777), (1001, 1002, 0o640))
        last = self.report(f"-w a get {2**64 - 1}")
        self.assertEqual((last["deadline"][:21], last["data"]),
                         ("2100-01-01T00:00:00.5", 2**64 - 1))

        daily = self.report("-w a watch -n 1")
        self.assertEqual((daily["id"], daily["data"]), (30, 3))
        self.assertAlmostEqual(daily["count"], (time.time() - 1577836800) / 86400 + 0.5, delta=0.51)
        self.assertEqual(self.report("-w a watch -n 1")["id"], 20)
        self.tool(f"-w a ack 30 {daily['receipt']}")
        self.assertEqual(self.report("-w a get 30")["deadline"][10:21], "T00:00:00.5")

    def test_version_2_opens_whole(self):
        self.assertIn("paused", self.refusal(f"-w a restore {VERSION_2}", 0))
        status, jobs = self.report("-w a status"), jobs_in("a")
        self.assertEqual(sysfs("max_bytes", "attempts", "backoff_ns", "backoff_max_ns", "paused"),
                         [4096, 5, 10**10, 6 * 10**11, 1])
        self.assertEqual((status["slots"], status["clock"]), (64, "boottime"))
        self.assertEqual(
            {key: (job.state, job.attempt, job.data, job.payload) for key, job in jobs.items()},
            {"poison": (DEAD, 5, 0, b"\0\xff\n"), "007": (DUE, 2, 2, b""),
             "café 1": (PENDING, 3, 0, b""), "42": (PENDING, 0, 3, b'{"sku":"A 1"}')})
        self.assertAlmostEqual(jobs["42"].due_ns - jobs["café 1"].due_ns, 365 * 86400 * 10**9,
                               delta=10**8)
        self.assertEqual(jobs["42"].period_ns, 86400 * 10**9)
        NODE.write_text("resume\n")
        key, fields = take()
        self.assertEqual((key, fields["attempt"]), ("%3007", "3"))

    def test_jobs_in_every_state_come_back(self):
        self.tool("create a --lease 1h --attempts 2 --backoff 1m --backoff-max 2m")
        NODE.write_text("set dead 0 payload=x\nset waits 0\nset 5 0 every=1d\nset leased 0\n")
        settle("bury")
        settle("retry", "2h")
        settle("bury")
        take()
        NODE.write_text("set last 0\n")
        settle("retry", "0")
        take()
        large = "".join(f"%{byte:02X}" for byte in range(256)) * 256
        NODE.write_text(f"set {'%23' * 255} 1h data=9 payload={large}\npause\n")
        self.tool("-w a save file")
        before = jobs_in("a")
        destroy("a")
        self.tool("-w a restore file --max-bytes 10")

        after = jobs_in("a")
        self.assertEqual({key: (job.state, job.attempt) for key, job in after.items()},
                         {"dead": (DEAD, 1), "waits": (PENDING, 1), "5": (PENDING, 0),
                          "leased": (DUE, 1), "last": (DEAD, 2), "#" * 255: (PENDING, 0)})
        self.assertEqual(after["#" * 255].payload, bytes(range(256)) * 256)
        for key, job in after.items():
            self.assertEqual((job.data, job.period_ns, job.payload),
                             (before[key].data, before[key].period_ns, before[key].payload))
            self.assertAlmostEqual(job.deadline_ns, before[key].deadline_ns, delta=10**9)
            if job.state == PENDING:
                self.assertAlmostEqual(job.due_ns, before[key].due_ns, delta=10**9)
        self.assertEqual(sysfs("max_bytes", "attempts", "backoff_ns", "backoff_max_ns", "paused"),
                         [10, 2, 6 * 10**10, 12 * 10**10, 1])

    def test_format_2_is_written_only_for_what_needs_it(self):
        def saved_format():
            self.tool("-w a save file")
            return int(Path("file").read_text().split()[1])

        self.tool("create a --lease 1h")
        for request in "set k 1h", "set 2 1h payload=x", "pause":
            NODE.write_text(f"clear\n{request}\n")
            self.assertEqual(saved_format(), 2, request)
        NODE.write_text("resume\nset 1 0\n")
        take()
        self.assertEqual(saved_format(), 1)
        for answer in ["bury"], ["snooze", "1h"], ["retry", "0"]:
            NODE.write_text("set 1 0\n")
            settle(*answer)
            self.assertEqual(saved_format(), 2, answer)

    def test_force_makes_room_for_bytes(self):
        self.tool("create a --lease 1s --max-bytes 5")
        self.assertIn("its max_bytes is 5", self.refusal(f"-w a restore {VERSION_2}", 1))
        self.assertEqual((jobs_in("a"), sysfs("paused")), ({}, [0]))
        self.tool(f"-w a restore {VERSION_2} --force --max-bytes 7")
        self.assertEqual((len(jobs_in("a")), sysfs("max_bytes", "paused")), (4, [7, 1]))
        self.assertIn("user wheel cannot", self.refusal(f"restore {VERSION_2}", 0))

    def test_a_wheel_comes_through_a_reload(self):
        self.tool("create a --lease 1h --mode 660")
        Path("/dev/timewheels/a").write_text(
            "set 9 0\nset 8 @1600000000\nset 7 @1500000000\nset 6 @4102444800.5 every=1d data=5\n")
        self.assertEqual(self.report("-w a watch -n 1")["id"], 9)
        self.tool("set-max a 2")
        self.assertEqual(self.tool("-w a save file"), "saved 4 timers\n")
        body, end = Path("file").read_bytes().rsplit(b"end ", 1)
        self.assertEqual(end, b"4 %d\n" % zlib.crc32(body))

        self.shell("timewheel destroy a --force && rmmod timewheel && insmod /run/timewheel.ko")
        self.tool("-w a restore file")
        self.assertEqual(self.tool("-w a watch -n 3 -- printenv TIMEWHEEL_ID"), "7\n8\n9\n")
        timer = self.report("-w a get 6")
        self.assertEqual((timer["deadline"][:21], timer["data"]), ("2100-01-01T00:00:00.5", 5))
        self.assertEqual(self.report("-w a status")["max"], 2)

    def test_the_unit_keeps_timers_beyond_its_max(self):
        unit = f"STATE_DIRECTORY=. MAX=1 {TOP}/packaging/timewheel-unit"
        self.shell(f"""set -e; {unit} start a; timewheel set-max a 2
            printf 'set 1 1h\\nset 2 1h\\n' >/dev/timewheels/a; {unit} stop a; {unit} start a""")
        self.assertEqual([(row["pending"], row["max"]) for row in self.report("wheels")], [(2, 1)])
        self.shell(f"{unit} stop a; echo >>a.wheel; {unit} start a", status=1)
        self.assertEqual(self.report("wheels"), [])
        self.assertTrue(os.path.exists("a.wheel"))

    def test_a_user_wheel_is_saved_too(self):
        self.tool("set 1 1h")
        self.tool("save file")
        self.tool("clear")
        Path("copy").write_bytes(Path("file").read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.tool("restore copy"), "restored 1 timer\n")
        self.assertIn("keeps its own", self.refusal(f"restore {VERSION_1}", 0))
        self.assertEqual(len(self.report("list")), 4)

    def test_a_damaged_file_is_refused_whole(self):
        whole = VERSION_1.read_bytes()
        for content, words in [
            (b"", "not a file"), (b"1,30m\n", "not a file"), (whole[:-1], "cut short"),
            (whole[:whole.index(b"end")], "cut short"), (whole + b"\n", "damaged"),
            (whole.replace(b"timer 20", b"timer 21"), "checksum"),
            (whole.replace(b"mode 640", b"mode 666"), "checksum"),
            (whole.replace(b"timer 20", b"timer\0\0\0"), "line 11"),
            (whole.replace(b"save 1", b"save 3"), "later timewheel"),
        ]:
            Path("file").write_bytes(content)
            self.assertIn(words, self.refusal("-w a restore file", 2))
        self.assertEqual(self.report("wheels"), [])

    def test_a_failed_save_keeps_the_earlier_file(self):
        self.shell("mkdir small && mount -t tmpfs -o size=8k tmp small")
        self.addCleanup(self.shell, "umount small")
        self.tool("save small/file")
        earlier = Path("small/file").read_bytes()
        self.tool("load -", input="".join(f"{n},1h\n" for n in range(1000)))
        self.assertIn("untouched", self.refusal("save small/file", 1))
        self.assertEqual(os.listdir("small"), ["file"])
        self.assertEqual(Path("small/file").read_bytes(), earlier)
        self.assertIn("not an ordinary file", self.refusal("save /dev/null", 2))

    def test_a_killed_save_leaves_no_draft(self):
        def kill_at(calls):
            self.run_program(["strace", "-o", "/dev/null", "-e", f"inject={calls}:signal=KILL",
                              "timewheel", "save", "file"], -9)

        self.tool("save file")
        earlier = Path("file").read_bytes()
        self.tool("set 1 1h")
        for calls in "write", "fsync", "linkat":
            kill_at(calls)
            self.assertEqual(os.listdir(), ["file"])
        # No call replaces a file with one that has no name, so here the next save tidies up.
        kill_at("/^rename")
        kill_at("/^rename")
        self.assertEqual((len(os.listdir()), Path("file").read_bytes()), (2, earlier))
        self.tool("save file")
        self.assertEqual(os.listdir(), ["file"])

    def test_saves_may_overlap_with_or_without_unnamed_files(self):
        self.tool("set 1 1h")
        saves = "for n in 1 2 3 4; do timewheel save file & done; wait"
        for script in saves, f"mount -t tmpfs none /proc; {saves}":
            self.assertEqual(self.shell(script, "unshare -m sh"), "saved 1 timer\n" * 4)
            self.assertEqual(os.listdir(), ["file"])
            self.assertEqual(self.tool("restore file"), "restored 1 timer\n")

    def test_options_override_the_file_only_for_a_new_wheel(self):
        self.assertIn("-w NAME", self.refusal(f"restore {VERSION_1} --max 5", 2))
        self.tool(f"-w a restore {VERSION_1} --no-timers --max 2 --lease 1m")
        self.assertIn("its max is 2", self.refusal(f"-w a restore {VERSION_1} --max 5", 1))
        self.assertIn("keeps its own", self.refusal(f"-w a restore {VERSION_1} --force --max 1", 0))
        status = self.report("-w a status")
        self.assertEqual([status[key] for key in ("slots", "max", "lease_ns")], [64, 1, 6 * 10**10])
        self.assertEqual(len(self.report("-w a list")), 3)
