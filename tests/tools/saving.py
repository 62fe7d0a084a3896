# SPDX-License-Identifier: MIT
"""timewheel save and restore."""
import os
import time
import zlib
from pathlib import Path

from guest import TOP, GuestTest

VERSION_1 = TOP / "tests/fixtures/version-1.wheel"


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
            (whole.replace(b"save 1", b"save 2"), "later timewheel"),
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
