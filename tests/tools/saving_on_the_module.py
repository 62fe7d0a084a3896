# SPDX-License-Identifier: MIT
"""Save and restore with what takes a guest: the keeper, user wheels, owners, disks and clocks."""
import os
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

from guest import GuestTest
from records import destroy, jobs_in
from saved_files import RELEASED, VERSION_1, VERSION_2, copy_killed_keepers_files, query

NODE = Path("/dev/timewheels/a")


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def sysfs(*names):
    return [int(Path(f"/sys/class/timewheel/wheel-a/{name}").read_text()) for name in names]


class Released(GuestTest):
    """Files that the releases wrote, on the morning on which they did."""

    def setUp(self):
        super().setUp()
        offset = time.time() - time.monotonic()
        self.addCleanup(lambda: time.clock_settime(time.CLOCK_REALTIME, time.monotonic() + offset))
        time.clock_settime(time.CLOCK_REALTIME,
                           datetime.fromisoformat("2027-03-27T06:10Z").timestamp())

    def listed(self, *fields):
        return {timer["key"]: (timer["state"], timer["deadline"][:19], *map(timer.get, fields))
                for timer in self.report("-w a list")}

    def assert_settings(self, clock):
        node = NODE.stat()
        self.assertEqual((node.st_uid, node.st_gid, node.st_mode & 0o777), (1001, 1002, 0o640))
        self.assertEqual(sysfs("tick_ns", "slots", "max", "lease_ns"),
                         [10**7, 64, 1000, 3600 * 10**9])
        self.assertEqual(Path("/sys/class/timewheel/wheel-a/clock").read_text(), clock + "\n")

    def assert_second_release_is_whole(self):
        self.assert_settings("realtime")
        self.assertEqual(sysfs("max_bytes", "attempts", "backoff_ns", "backoff_max_ns", "paused"),
                         [4096, 3, 60 * 10**9, 120 * 10**9, 1])
        self.assertEqual(self.listed("attempt", "period_ns", "data", "cron", "zone"), {
            "dead": ("dead", "2027-03-27T01:00:00", 1, 0, 0, None, None),
            "retrying": ("pending", "2027-03-27T02:00:00", 1, 0, 2, None, None),
            "leased": ("due", "2027-03-27T03:00:00", 1, 0, 0, None, None),
            "series": ("pending", "2027-03-27T08:00:00", 0, 0, 0, "0 9 * * *", "Europe/Berlin"),
            "Zoë 100%": ("pending", "2027-03-27T11:00:05", 0, 0, 0, None, None),
            "7": ("pending", "2027-03-28T12:00:00", 0, 86400 * 10**9, 2**64 - 1, None, None),
            "007": ("pending", "2027-03-29T12:00:00", 0, 0, 0, None, None)})
        jobs = jobs_in("a")
        self.assertEqual({key: job.payload for key, job in jobs.items() if job.payload},
                         {"dead": bytes(range(256)), "leased": b'{"sku":"A 1"}',
                          "series": b"report"})
        self.assertEqual(jobs["retrying"].due_ns // 10**9, 1806138003)
        self.tool("-w a save again")
        self.assertEqual(query("SELECT key FROM stored_timers WHERE NOT on_wall", "again"), [])

    def test_saved_format_1(self):
        self.tool(f"-w a restore {RELEASED}/saved-1.wheel")
        self.assert_settings("boottime")
        self.assertEqual(self.listed("period_ns", "data"), {
            "1": ("due", "2027-03-27T05:00:00", 0, 1),
            "2": ("pending", "2027-03-28T12:00:00", 86400 * 10**9, 2),
            str(2**64 - 1): ("pending", "2100-01-01T00:00:00", 0, 2**64 - 1)})

    def test_saved_format_2_and_a_save_of_that(self):
        for file in RELEASED / "saved-2.wheel", "again":
            self.tool(f"-w a restore {file}")
            self.assert_second_release_is_whole()
            destroy("a")

    def test_schema_1_is_restored_with_its_log_and_left_as_it_is(self):
        os.mkdir("input")
        os.chdir("input")
        copy_killed_keepers_files()
        os.chdir("..")
        before = files_in("input")
        self.tool("-w a restore input/file")
        self.assertEqual(files_in("input"), before)
        self.assert_second_release_is_whole()

    def test_schema_1_is_restored_from_a_read_only_disk(self):
        copy_killed_keepers_files()
        query("VACUUM INTO 'stopped'")
        query("PRAGMA journal_mode = WAL", "stopped")
        copy_killed_keepers_files()
        self.shell("mkdir disk && mount --bind -o ro . disk")
        self.addCleanup(self.shell, f"umount {os.getcwd()}/disk")
        for file in "disk/file", "disk/stopped", "- <stopped":
            self.shell(f"timewheel -w a restore {file}")
            self.assert_second_release_is_whole()
            destroy("a")

    def test_schema_1_is_kept(self):
        copy_killed_keepers_files()
        self.start("timewheel -w a keep file".split(), stderr=subprocess.PIPE).stderr.readline()
        self.assert_second_release_is_whole()

    def test_keep_names_the_step_for_a_text_file(self):
        shutil.copy(RELEASED / "saved-2.wheel", "file")
        before = files_in(".")
        self.assertIn("'timewheel -w a restore file'", self.refusal("-w a keep file", 2))
        self.assertEqual((files_in("."), NODE.exists()), (before, False))


class Saving(GuestTest):
    def keep(self, file):
        keeper = self.start(["timewheel", "-w", "a", "keep", file], stderr=subprocess.PIPE)
        self.assertIn("keeping 'a'", keeper.stderr.readline())
        return keeper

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

    def test_a_keeper_takes_a_saved_file(self):
        self.create("a")
        NODE.write_text("set 1 1h\nset 2 1h\n")
        self.tool("-w a save file")
        shutil.copy("file", "backup")
        NODE.write_text("cancel 1\nset 3 1h\n")
        keeper = self.keep("file")
        self.assertCountEqual(query("SELECT key FROM timers"), [("2",), ("3",)])
        before = jobs_in("a")["2"].deadline_ns
        destroy("a")
        keeper.wait()
        self.keep("backup")
        self.assertCountEqual(jobs_in("a"), ["1", "2"])
        self.assertAlmostEqual(jobs_in("a")["2"].deadline_ns, before, delta=10**8)

    def test_a_keepers_file_is_restored_but_not_replaced_while_it_runs(self):
        self.keep("file")
        NODE.write_text("set 1 1h\nsync\n")
        os.symlink("file", "link")
        for name in "file", "link":
            self.assertIn("a keeper has it", self.refusal(f"save {name}", 1))
        NODE.write_text("set 2 1h\nsync\n")
        self.assertEqual(self.tool("-w b restore link"), "restored 2 timers\n")

    def test_a_busy_wheel_is_saved(self):
        self.create("a")
        NODE.write_text("".join(f"set stays{n} 1h\n" for n in range(3000)))
        with NODE.open("wb") as node:
            writer = self.start(["seq", "-f", "set %.0f 1h", "10000000"], stdout=node)
        self.wait_until(lambda: sysfs("pending")[0] > 3000)
        self.tool("-w a save file")
        self.assertIsNone(writer.poll())
        self.assertEqual(query("SELECT count(*) FROM timers WHERE key LIKE 'stays%'"), [(3000,)])

    def test_a_half_restored_wheel_is_not_saved(self):
        copy_killed_keepers_files()
        self.run_program(["strace", "-o", "/dev/null", "-e", "inject=fallocate:signal=9",
                          "timewheel", "-w", "a", "keep", "file"], -9)
        self.assertIn("only some of its timers", self.refusal("-w a save file", 1))
        self.assertEqual(query("SELECT count(*) FROM timers"), [(7,)])

    def test_a_new_file_is_private_and_an_old_one_keeps_its_owner_and_mode(self):
        self.tool("save file")
        self.assertEqual(os.stat("file").st_mode & 0o777, 0o600)
        self.shell("chown 1001:1002 file; chmod 660 file; ln -s file link; timewheel save link")
        file = os.stat("file")
        self.assertEqual((file.st_uid, file.st_gid, file.st_mode & 0o777, os.readlink("link")),
                         (1001, 1002, 0o660, "file"))

    def test_a_wheel_comes_through_a_reload(self):
        self.create("a --lease 1h --mode 660")
        Path("/dev/timewheels/a").write_text(
            "set 9 0\nset 8 @1600000000\nset 7 @1500000000\nset 6 @4102444800.5 every=1d data=5\n")
        self.assertEqual(self.report("-w a watch -n 1")["id"], 9)
        self.tool("set-max a 2")
        self.assertEqual(self.tool("-w a save file"), "saved 4 timers\n")

        self.shell("timewheel destroy a --force && rmmod timewheel && insmod /run/timewheel.ko")
        self.tool("-w a restore file")
        self.assertEqual(self.tool("-w a watch -n 3 -- printenv TIMEWHEEL_ID"), "7\n8\n9\n")
        timer = self.report("-w a get 6")
        self.assertEqual((timer["deadline"][:21], timer["data"]), ("2100-01-01T00:00:00.5", 5))
        self.assertEqual(self.report("-w a status")["max"], 2)

    def test_a_user_wheel_is_saved_too(self):
        self.tool("set 1 1h")
        self.tool("save file")
        self.tool("clear")
        self.assertEqual(self.tool("restore file"), "restored 1 timer\n")
        Path("copy").write_bytes(VERSION_1.read_bytes().replace(b"\n", b"\r\n"))
        self.assertIn("keeps its own", self.refusal("restore copy", 0))
        self.assertEqual(len(self.report("list")), 4)
        self.assertIn("user wheel cannot", self.refusal(f"restore {VERSION_2}", 0))
        self.assertIn("-w NAME", self.refusal(f"restore {VERSION_1} --max 5", 2))

    def test_a_failed_save_keeps_the_earlier_file(self):
        self.shell("mkdir small && mount -t tmpfs -o size=40k tmp small")
        self.addCleanup(self.shell, "umount small")
        self.tool("save small/file")
        earlier = Path("small/file").read_bytes()
        self.tool("load -", input="".join(f"{n},1h\n" for n in range(1000)))
        self.assertIn("untouched", self.refusal("save small/file", 1))
        self.assertEqual(os.listdir("small"), ["file"])
        self.assertEqual(Path("small/file").read_bytes(), earlier)
        self.assertIn("not an ordinary file", self.refusal("save /dev/null", 2))
