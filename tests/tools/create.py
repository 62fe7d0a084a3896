# SPDX-License-Identifier: MIT
"""Named wheels with no option given, and no systemd. tests/install has that."""
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from guest import STATE, TOP, GuestTest
from records import destroy, jobs_in

NODE = Path("/dev/timewheels/a")
SYSFS = Path("/sys/class/timewheel/wheel-a")
DATABASE = STATE / "a.db"
FIXTURES = TOP / "tests/fixtures/state"
SECOND = 10**9
DEFAULTS = [30 * SECOND, 25, 10 * SECOND]
CAP_DAC_OVERRIDE = 1


def value(name):
    return (SYSFS / name).read_text().strip()


def retries():
    return [int(value(name)) for name in ("lease_ns", "attempts", "backoff_ns")]


def files():
    return sorted(path.name for path in STATE.iterdir())


def query(sql, path=DATABASE):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return [row[0] for row in database.execute(sql)]


def keepers():
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(DATABASE) in (process / "cmdline").read_text():
                found.append(int(process.name))
        except OSError:
            pass
    return found


class NamedTest(GuestTest):
    def kill_keeper(self):
        os.kill(*keepers(), signal.SIGKILL)
        self.wait_until(lambda: value("keeper") == "gone" and not keepers())

    def crash(self):
        self.kill_keeper()
        destroy("a")


class Creating(NamedTest):
    def test_each_default_holds_unless_it_is_given(self):
        for options, expected in [
            ("", DEFAULTS), ("--lease 1m", [60 * SECOND, 25, 10 * SECOND]),
            ("--attempts 0", [30 * SECOND, 0, 10 * SECOND]), ("--lease 0", [0, 0, 0]),
            ("--backoff 0", [30 * SECOND, 25, 0]), ("--tick 1m", [60 * SECOND, 25, 10 * SECOND]),
        ]:
            self.tool(f"create a --transient {options}")
            self.assertEqual((retries(), value("keeper"), files()), (expected, "none", []), options)
            destroy("a")

    def test_a_job_that_always_fails_ends_dead(self):
        self.tool("create a --lease 30s")
        NODE.write_text("set job 0\n")
        with NODE.open("r+b", 0) as node:
            for _ in range(25):
                self.assertEqual(value("dead"), "0")
                receipt = node.read(4096).partition(b"receipt=")[2].split()[0]
                node.write(b"retry job 0 receipt=%s\n" % receipt)
        self.assertEqual(value("dead"), "1")

    def test_the_same_create_brings_back_the_jobs_and_the_settings(self):
        self.tool("create a --owner 1000 --attempts 3")
        self.assertEqual(value("keeper"), "current")
        self.tool("-w a set order:1 30m --payload x", user=1000)
        self.tool("set-max a 7")
        self.crash()
        self.tool("create a --owner 1000 --attempts 3")
        self.assertEqual((list(jobs_in("a")), value("max"), value("attempts"), NODE.stat().st_uid),
                         (["order:1"], "7", "3", 1000))
        self.assertIn("exists already", self.refusal("create a", 1))
        self.tool("destroy a --unload")
        self.tool("create a --lease 1m")
        self.assertEqual((list(jobs_in("a")), retries()),
                         (["order:1"], [60 * SECOND, 3, 10 * SECOND]))

    def test_what_the_last_release_stored_keeps_its_settings(self):
        for fixture, keys in ("saved", ["1", "2", "key"]), ("crashed", ["logged", "stored"]):
            shutil.copytree(FIXTURES / fixture, STATE, dirs_exist_ok=True)
            self.tool("create a")
            self.assertEqual((sorted(jobs_in("a")), retries(), value("max")),
                             (keys, [30 * SECOND, 0, 0], "77"))
            self.tool("destroy a --force")

    def test_an_unload_stores_a_chmod_of_the_node(self):
        self.tool("create orders --mode 666")
        self.shell("chmod 640 /dev/timewheels/orders")
        self.tool("destroy orders --unload")
        self.tool("create orders")
        self.assertEqual(self.shell("stat -c %a /dev/timewheels/orders"), "640\n")

    def test_a_lost_keeper_is_replaced(self):
        self.tool("create a")
        self.assertEqual(retries(), DEFAULTS)
        self.kill_keeper()
        self.assertIn("timewheel create", self.refusal("-w a set 1 1h", 1))
        self.assertIn("--lease 1m cannot take effect", self.refusal("create a --lease 1m", 2))
        self.tool("create a --lease 30s")
        self.assertEqual(query("SELECT key FROM timers"), ["1"])

    def test_nothing_is_created_where_nothing_can_be_kept(self):
        for options in "ro", "size=4k", "size=40k":
            self.shell(f"mount -t tmpfs -o {options} tmp {STATE}")
            try:
                self.assertIn("--transient", self.refusal("create a", 1))
                self.assertEqual((SYSFS.exists(), files(), keepers()), (False, [], []))
            finally:
                self.shell(f"umount -l {STATE}")
        NODE.parent.mkdir(exist_ok=True)
        NODE.touch()
        self.assertIn("in the way", self.refusal("create a", 1))
        NODE.unlink()
        self.assertEqual((SYSFS.exists(), files()), (False, []))
        DATABASE.write_text("no database")
        self.assertIn("--transient", self.refusal("create a", 2))
        self.assertEqual((SYSFS.exists(), DATABASE.read_text()), (False, "no database"))

    def test_options_that_cannot_take_effect_are_errors(self):
        for options in ("--lease 0 --attempts 3", "--lease 0 --backoff-max 1m",
                        "--backoff 2m --backoff-max 1m", "--lease 200000d"):
            self.refusal(f"create a {options}", 2)
        self.assertEqual((SYSFS.exists(), files()), (False, []))
        self.tool("create a --transient --slots 20 --backoff 4h")
        self.assertEqual(int(value("backoff_max_ns")), 4 * 3600 * SECOND)
        self.tool("-w a save file")
        for option in ("--tick 1s", "--slots 64", "--clock boottime", "--max 5", "--max-bytes 5",
                       "--lease 0", "--attempts 1", "--backoff 1s", "--backoff-max 5h",
                       "--owner 7", "--group 7", "--mode 666"):
            self.assertIn(f"{option} cannot take", self.refusal(f"-w a keep new {option}", 2))
        for options in "--lease 1m", "--max 5", "--force --mode 666", "--no-timers":
            self.assertIn("cannot take", self.refusal(f"-w a restore file {options}", 2))
        self.assertIn("contradict", self.refusal("-w a set 1 1h --sync --no-sync", 2))
        self.assertEqual((os.listdir(), value("set")), (["file"], "0"))
        self.tool("-w a restore file --slots 20 --lease 30s --owner root")

    def test_keep_has_the_defaults_says_when_it_is_ready_and_gives_up_its_rights(self):
        systemd = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind("notify")
        systemd.settimeout(60)
        keeper = self.start("timewheel -w a keep a.db".split(), stderr=subprocess.DEVNULL,
                            env={**os.environ, "NOTIFY_SOCKET": os.path.abspath("notify")})
        before = list(iter(lambda: systemd.recv(99), b"READY=1"))
        self.assertEqual((value("keeper"), retries()), ("current", DEFAULTS))
        self.assertEqual(set(before), {b"EXTEND_TIMEOUT_USEC=60000000"})
        self.assertIn(f"CapPrm:\t{1 << CAP_DAC_OVERRIDE:016x}",
                      Path(f"/proc/{keeper.pid}/status").read_text())


class Destroying(NamedTest):
    def test_destroy_undoes_create_and_leaves_the_database(self):
        self.tool("create a")
        NODE.write_text("set 1 1h\n")
        self.assertIn("--force", self.refusal("destroy a", 1))
        NODE.write_text("set 2 1h\n")
        self.tool("destroy a --force")
        self.assertEqual((SYSFS.exists(), files()), (False, ["a.db.old"]))
        self.wait_until(lambda: not keepers())
        self.assertEqual(query("SELECT key FROM timers ORDER BY 1", STATE / "a.db.old"), ["1", "2"])

        self.tool("create a")
        self.assertEqual(jobs_in("a"), {})
        with NODE.open("rb"):
            self.assertIn("is open", self.refusal("destroy a", 1))
        self.tool("destroy a")
        self.assertIn("no wheel", self.refusal("destroy a --force", 3))

    def test_a_wheel_that_is_only_stored_takes_force(self):
        self.tool("create a")
        self.tool("-w a set 1 1h")
        self.kill_keeper()
        self.assertIn("keeper is gone", self.refusal("destroy a --unload", 1))
        destroy("a")
        self.assertIn("stays there", self.refusal("create a --transient", 0))
        self.tool("destroy a --force")
        self.assertIn("--force", self.refusal("destroy a", 1))
        self.tool("destroy a --force")
        self.assertFalse(DATABASE.exists())
        self.assertEqual(query("SELECT key FROM timers", STATE / "a.db.old"), ["1"])


class Changing(NamedTest):
    def test_every_change_waits_for_the_disk_unless_told_not_to(self):
        self.tool("create a")
        Path("table").write_text("id,when\n5,1h\n")
        self.tool("-w a save file")
        keeper, = keepers()
        os.kill(keeper, signal.SIGSTOP)
        self.addCleanup(os.kill, keeper, signal.SIGCONT)
        self.tool("-w a set 1 0 --no-sync")
        watch = self.start("timewheel -w a watch -n 1 -- true".split())
        self.wait_until(lambda: value("acked") == "1")
        changes = ["set 2 1h", "cancel 1", "clear", "pause", "resume", "revive --all", "load table",
                   "restore file", "ack 1 1", "retry 1 1", "bury 1 1", "extend 1 1",
                   "snooze 1 1 1s"]
        waiting = [self.start(["timewheel", *line.split()], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT)
                   for line in ["set-max a 9", *(f"-w a {change}" for change in changes)]]
        waiting.append(watch)
        for process in waiting:
            wchan = Path(f"/proc/{process.pid}/wchan")
            self.wait_until(lambda: process.poll() is not None or "sync" in wchan.read_text())
            self.assertIsNone(process.poll(), process.args)
        os.kill(keeper, signal.SIGCONT)
        self.assertEqual({process.wait(60) for process in waiting}, {0})
        self.assertEqual((value("unsaved"), query("SELECT max FROM wheel")), ("0", [9]))

    def test_the_environment_names_the_wheel_and_an_empty_name_is_the_users(self):
        self.create("a")
        for wheel, line in (("a", "set named 1h"), ("a", "-w '' set own 1h"), ("", "set empty 1h"),
                            ("other", "-w a set given 1h"), ("other", "wheels")):
            self.tool(line, env={**os.environ, "TIMEWHEEL_WHEEL": wheel})
        self.assertEqual(sorted(jobs_in("a")), ["given", "named"])
        self.assertEqual(sorted(timer["key"] for timer in self.report("list")), ["empty", "own"])
