# SPDX-License-Identifier: MIT
# Runs: all on stock
"""The script of the two units, in systemd's order. tests/install has systemd itself.

Each folder in tests/fixtures/state is a state folder as a release's own script left it. Its wheel
has LEASE=30s, MAX=77, GROUP=1002 and MODE=640.

  first     de7f174, after a stop. 1 and 2 were set, and 3; 9 was cancelled since the last start
  saved     508c54c, after a stop. The same with "key" for 3 and "gone" for 9
  kept      508c54c with DURABLE=yes, after a stop. It has "stored" and "gone"
  crashed   then after a crash. Only the log says that "logged" was set and "gone" cancelled
"""
import contextlib
import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

from guest import STATE, TOP, GuestTest
from records import destroy, jobs_in

SCRIPT = TOP / "packaging/timewheel-unit"
FIXTURES = TOP / "tests/fixtures/state"
NODE = Path("/dev/timewheels/a")
SYSFS = Path("/sys/class/timewheel/wheel-a")
MARKS = Path("/run/timewheel/unit-a")
SAVED, SPENT, DATABASE = STATE / "a.wheel", STATE / "a.wheel.restored", STATE / "a.db"
FIXTURE_SETTINGS = (30 * 10**9, 77, 1002, 0o640)
RELAY = {"OWNER": "timewheel-postgres"}
# Its mkdir, mv, rm and sync need no exec, which is what takes the time under emulation.
QUICK_SHELL = [shutil.which("busybox"), "sh"]
# Runs the script, but dies before the command of number STEP among those that change things.
KILLER = """step() { taken=$((${taken:-0} + 1)); [ $taken != $STEP ] || kill -9 $$; }
for tool in timewheel mkdir ln mv rm; do eval "$tool() { step; command $tool \\"\\$@\\"; }"; done
. "$0"
"""


class UnitTest(GuestTest):
    keeper = None

    def setUp(self):
        super().setUp()
        self.addCleanup(self.crash)

    def environment(self, settings):
        return {**os.environ, **settings}

    def unit(self, verb, status=0, shell=QUICK_SHELL, **settings):
        return self.run_program([*shell, SCRIPT, verb, "a"], status,
                                env=self.environment(settings)).stderr

    def start_keeper(self, shell=QUICK_SHELL, **settings):
        with open("journal", "w") as journal:
            self.keeper = self.start([*shell, SCRIPT, "keep", "a"], stdout=journal, stderr=journal,
                                     env=self.environment(settings))
        self.wait_until(lambda: self.keeper.poll() is not None or
                        NODE.exists() and self.value("keeper") == "current")
        self.assertIsNone(self.keeper.poll(), self.journal())
        self.unit("start", shell=shell)

    def journal(self):
        return Path("journal").read_text()

    def was_killed(self, verb, step):
        status = subprocess.call([*QUICK_SHELL, "-c", KILLER, SCRIPT, verb, "a"], timeout=200,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                 env=self.environment({"STEP": str(step)}))
        self.assertIn(status, (0, -signal.SIGKILL))
        return bool(status)

    def takeover_was_killed(self, step):
        """At the command's rename of that number, or else when the keeper is about to run."""
        self.run_program(["strace", "-o", "trace", "-e", "trace=/^rename,signalfd4",
                          "-e", f"inject=/^rename:signal=KILL:when={step}",
                          "-e", "inject=signalfd4:signal=KILL", *QUICK_SHELL, SCRIPT, "keep", "a"],
                         -signal.SIGKILL)
        return "signalfd4" not in Path("trace").read_text()

    def kill_keeper(self):
        if self.keeper:
            self.keeper.kill()
            self.keeper.wait()

    def crash(self):
        self.kill_keeper()
        for name in self.wheels():
            destroy(name)
        shutil.rmtree(MARKS, ignore_errors=True)

    def begin_with(self, *fixtures):
        self.crash()
        for path in STATE.iterdir():
            path.unlink()
        for fixture in fixtures:
            shutil.copytree(FIXTURES / fixture, STATE, dirs_exist_ok=True)

    def run_wheel_from(self, path):
        self.tool(f"-w a restore {path}")

    def mark(self, name=None):
        """As 508c54c's script did: "restoring" before a restore, and the instance after it."""
        MARKS.mkdir(parents=True, exist_ok=True)
        (MARKS / (name or self.value("instance"))).touch()

    def quickly(self, script):
        self.run_program([*QUICK_SHELL, "-c", script])

    def mount(self, folder, options=""):
        self.quickly(f"mount -t tmpfs {options} tmp {folder}")
        self.addCleanup(self.quickly, f"umount -l {folder}")

    def wheels(self):
        return [path.name.removeprefix("wheel-") for path in SYSFS.parent.glob("wheel-*")]

    def value(self, name):
        return (SYSFS / name).read_text().strip()

    def keys(self):
        return " ".join(sorted(jobs_in("a")))

    def files(self):
        return " ".join(sorted(path.name for path in STATE.iterdir()))

    def settings(self):
        node = NODE.stat()
        return (int(self.value("lease_ns")), int(self.value("max")), node.st_gid,
                node.st_mode & 0o777)

    def assert_starts_with(self, keys):
        """And that the database, with nothing that could override it, has the same."""
        self.start_keeper()
        self.assertEqual((self.keys(), self.settings(), self.wheels()),
                         (keys, FIXTURE_SETTINGS, ["a"]))
        self.assertFalse(SAVED.exists() or SPENT.exists() or (STATE / "a.wheel.started").exists())
        self.assertEqual(self.stored_keys(), keys)

    def stored_keys(self):
        database = sqlite3.connect(f"file:{DATABASE}?mode=ro", uri=True)
        with contextlib.closing(database):
            return " ".join(sorted(key for key, in database.execute("SELECT key FROM timers")))


class AfterABoot(UnitTest):
    """What an earlier release left when the host went down."""

    def test_a_file_of_the_first_release(self):
        self.begin_with("first")
        self.assert_starts_with("1 2 3")

    def test_a_file_of_the_second_release(self):
        self.begin_with("saved")
        self.assert_starts_with("1 2 key")
        self.assertEqual(jobs_in("a")["key"].payload, b"hello")
        self.assertEqual((STATE / "a.wheel.old").read_bytes(),
                         (FIXTURES / "saved/a.wheel").read_bytes())

    def test_a_spent_file_gives_its_settings_and_no_timer(self):
        for fixture in "first", "saved":
            self.begin_with(fixture)
            SAVED.unlink()
            self.assert_starts_with("")
            self.assertIn("starts empty", self.journal())

    def test_a_wheel_that_was_never_saved_is_said_to_be_lost(self):
        (STATE / "a.wheel.started").touch()
        self.start_keeper()
        self.assertIn("starts empty", self.journal())

    def test_a_database_after_a_stop(self):
        self.begin_with("kept")
        self.assert_starts_with("gone stored")

    def test_a_database_with_its_log_wins_over_a_spent_file_and_an_old_database(self):
        self.begin_with("saved", "crashed")
        SAVED.unlink()
        shutil.copy(FIXTURES / "kept/a.db", STATE / "a.db.old")
        self.assert_starts_with("logged stored")
        self.assertNotIn("starts empty", self.journal())

    def test_a_file_wins_over_a_database_that_was_half_set_aside(self):
        self.begin_with("saved", "crashed")
        DATABASE.rename(STATE / "a.db.old")
        self.assert_starts_with("1 2 key")
        self.assertEqual((STATE / "a.db.old-wal").read_bytes(),
                         (FIXTURES / "crashed/a.db-wal").read_bytes())

    def test_a_damaged_file_changes_nothing(self):
        for size in 0, 300:
            self.begin_with("saved", "kept")
            os.truncate(SAVED, size)
            files = self.files()
            self.unit("keep", 2)
            self.assertEqual((self.files(), SAVED.stat().st_size, self.wheels()), (files, size, []))
        self.assertIn("did not start", self.unit("start", 1))

    def test_a_takeover_may_be_killed_at_every_step(self):
        for step in itertools.count(1):
            self.begin_with("saved", "crashed")
            killed = self.takeover_was_killed(step)
            # So nothing can have been delivered or cancelled.
            self.assertEqual(SYSFS.exists(), not killed)
            self.assert_starts_with("1 2 key")
            self.assertEqual((STATE / "a.db.old-wal").read_bytes(),
                             (FIXTURES / "crashed/a.db-wal").read_bytes())
            self.assertEqual((STATE / "a.wheel.old").read_bytes(),
                             (FIXTURES / "saved/a.wheel").read_bytes())
            if not killed:
                break
        # The conversion, the three parts of the old database, and the new one.
        self.assertEqual(step, 6)


class WithALiveWheel(UnitTest):
    """What an earlier release left running, or left when its script was killed."""

    def run_unkept(self):
        self.begin_with("saved")
        self.run_wheel_from(SAVED)
        self.mark()
        NODE.write_text("cancel 1\nset new 1h\n")

    def half_restore(self):
        self.run_program(["strace", "-o", "/dev/null", "-e", "inject=signalfd4:signal=KILL",
                          "timewheel", "-w", "a", "keep", DATABASE], -signal.SIGKILL)
        self.assertEqual(self.value("keeper"), "half_restored")

    def test_an_unkept_wheel_gets_a_keeper(self):
        self.run_unkept()
        SAVED.rename(SPENT)
        instance = self.value("instance")
        self.assert_starts_with("2 key new")
        self.assertEqual(self.value("instance"), instance)

    def test_an_unkept_wheel_is_saved_at_its_stop(self):
        self.run_unkept()
        SAVED.rename(SPENT)
        self.unit("stop")
        self.assertEqual((self.wheels(), MARKS.exists()), ([], False))
        self.assert_starts_with("2 key new")

    def test_a_wheel_that_is_newer_than_the_file_wins_wherever_it_is_killed(self):
        kills = [(self.was_killed, "keep", 1), (self.was_killed, "keep", 2),
                 *((self.takeover_was_killed, step) for step in (1, 2, 3))]
        for kill, *arguments in kills:
            self.run_unkept()
            shutil.copy(FIXTURES / "kept/a.db", DATABASE)
            self.assertEqual(kill(*arguments), arguments != [3])
            NODE.write_text("cancel 2\n")
            self.assert_starts_with("key new")

    def test_a_wheel_that_has_a_part_of_the_file_gets_the_rest(self):
        for verbs in [], ["stop"]:
            self.begin_with("saved")
            self.mark("restoring")
            self.tool(f"-w a restore --no-timers --max 1000 {SAVED}")
            NODE.write_text("set 1 1h\nset new 1h\n")
            for verb in verbs:
                self.unit(verb)
            self.assert_starts_with("1 2 key new")

    def test_a_wheel_that_is_older_than_the_file_keeps_the_timers_of_both(self):
        self.begin_with("saved")
        self.run_wheel_from(FIXTURES / "first/a.wheel")
        self.assert_starts_with("1 2 3 key")

    def test_a_kept_wheel_wins_over_a_file_that_was_not_yet_retired(self):
        self.begin_with("kept")
        self.start_keeper()
        self.kill_keeper()
        shutil.rmtree(MARKS)
        shutil.copy(FIXTURES / "saved/a.wheel", SAVED)
        NODE.write_text("cancel gone\n")
        self.assert_starts_with("stored")

    def test_half_a_wheel_is_not_saved_over_its_database(self):
        self.begin_with("crashed")
        self.half_restore()
        self.assertIn("not fully restored", self.unit("stop", 1))
        self.assertIn("being restored", self.refusal("-w a clear", 1))
        self.assertEqual(self.report("doctor", status=1)["problems"][0]["problem"], "half-restored")
        NODE.write_text("set new 1h\ncancel stored\n")
        with self.assertRaises(OSError), open(NODE, "wb", buffering=0) as wheel:
            while wheel.write(b"cancel %s\n" % (b"k" * 255) * 100):
                pass
        self.assertIn("was not cancelled", self.refusal("-w a cancel " + "k" * 255, 1))
        self.assert_starts_with("logged new")

    def test_a_file_wins_over_half_a_wheel(self):
        self.begin_with("saved", "crashed")
        self.half_restore()
        self.assert_starts_with("1 2 key")


class Stopping(UnitTest):
    def test_settings_hold_but_for_those_that_are_named(self):
        """This one runs the script as systemd does, with the system's shell and tools."""
        def settings():
            return [self.value(name) for name in
                    "tick_ns slots clock max max_bytes lease_ns attempts backoff_ns backoff_max_ns "
                    "paused".split()], NODE.stat().st_uid, NODE.stat().st_gid, NODE.stat().st_mode

        self.unit("needs-keeper", shell=(), DURABLE="no")
        self.start_keeper((), TICK="1s", SLOTS="64", CLOCK="realtime", MAX="9", MAX_BYTES="99",
                          LEASE="1m", ATTEMPTS="3", BACKOFF="1s", BACKOFF_MAX="2s", OWNER="1001",
                          GROUP="1002", MODE="640")
        self.assertNotIn("starts empty", self.journal())
        NODE.write_text("set a 1h\nset b 1h\npause\n")
        self.assertEqual(self.unit("stop", shell=()), "")
        self.assertEqual((self.keeper.wait(60), self.files()), (3, "a.conf.applied a.db"))
        self.start_keeper(MAX="1", GROUP="7")
        self.assertEqual(self.keys(), "a b")
        self.assertEqual(settings(), (
            "1000000000 64 realtime 1 99 60000000000 3 1000000000 2000000000 1".split(),
            1001, 7, 0o20640))

    def test_a_new_wheel_has_the_defaults_and_a_stored_one_its_own(self):
        def retries():
            return " ".join(map(self.value, ("lease_ns", "attempts", "backoff_ns")))

        self.start_keeper()
        self.assertEqual(retries(), "30000000000 25 10000000000")
        self.unit("stop")
        self.start_keeper(LEASE="0")
        self.assertEqual(retries(), "0 0 0")
        for fixture in "saved", "kept":
            self.begin_with(fixture)
            self.start_keeper(LEASE="30s")
            self.assertEqual(retries(), "30000000000 0 0")

    def test_a_restart_undoes_config_only_where_a_line_was_edited(self):
        def settings():
            report = self.report("-w a config")
            return [report[name] for name in ("lease_ns", "attempts", "rate", "max_running")]

        lines = {"LEASE": "1m", "ATTEMPTS": "3", "RATE": "10/s", "MAX_RUNNING": "2"}
        self.start_keeper(**lines)
        self.assertEqual(settings(), [60 * 10**9, 3, 10, 2])
        self.tool("-w a config --lease 0 --rate 5/s --max-running 4")
        self.crash()
        self.start_keeper(**lines)
        self.assertEqual(settings(), [0, 0, 5, 4])
        self.unit("stop")
        self.start_keeper(**{**lines, "RATE": "20/s"})
        self.assertEqual(settings(), [0, 0, 20, 4])
        self.assertIn("--rate 20/s replaces the stored setting", self.journal())
        self.tool("destroy a --force")
        self.start_keeper(**lines)
        self.assertEqual(settings(), [60 * 10**9, 3, 10, 2])

    def test_a_keeper_is_started_again_although_the_settings_were_edited(self):
        self.start_keeper(LEASE="1m")
        self.kill_keeper()
        self.start_keeper(LEASE="2m")
        self.assertEqual(self.value("lease_ns"), str(60 * 10**9))

    def test_a_stop_with_no_keeper_may_be_killed_at_every_step(self):
        self.begin_with("kept")
        self.start_keeper()
        for step in itertools.count(1):
            self.kill_keeper()
            NODE.write_text(f"clear\nset stays{step} 1h\nset goes 1h\n")
            killed, left = self.was_killed("stop", step), f"goes stays{step}"
            if SYSFS.exists():
                NODE.write_text("cancel goes\n")
                left = f"stays{step}"
            self.assert_starts_with(left)
            if not killed:
                break
        self.assertGreater(step, 4)

    def test_a_stop_on_a_full_disk_loses_nothing(self):
        self.mount(STATE, "-o size=256k")
        self.begin_with("kept")
        self.start_keeper()
        with self.assertRaises(OSError):
            (STATE / "filler").write_bytes(bytes(1 << 20))
        NODE.write_text("cancel gone\nset new 1h\n")
        self.wait_until(lambda: self.value("keeper") == "failing")
        self.assertIn("saving it instead", self.unit("stop", 1))
        self.assertEqual(self.keys(), "new stored")

        self.kill_keeper()
        (STATE / "filler").rename(STATE / "a.wheel.old")
        self.assertIn("make room", self.unit("stop"))
        self.assert_starts_with("new stored")

    def test_a_file_in_place_of_the_node_is_refused(self):
        self.begin_with("saved")
        NODE.parent.mkdir(exist_ok=True)
        NODE.write_text("set 1 30m\n")
        self.addCleanup(NODE.unlink, missing_ok=True)
        self.assertIn("doctor", self.unit("keep", 1))
        self.assertIn("doctor", self.refusal(f"-w a restore {DATABASE}", 1))
        self.assertIn("doctor", self.refusal("create a", 1))
        self.assertEqual((NODE.read_text(), SYSFS.exists()), ("set 1 30m\n", False))
        NODE.unlink()
        self.assert_starts_with("1 2 key")


class ForARelay(UnitTest):
    def test_its_owner_or_its_file_tells_a_relay_unless_there_is_a_database(self):
        self.unit("needs-keeper", OWNER="shop")
        self.unit("needs-keeper", 1, **RELAY)
        self.configure_relay()
        self.unit("needs-keeper", 1)
        self.begin_with("kept")
        self.unit("needs-keeper", **RELAY)

    def configure_relay(self):
        self.mount("/etc")
        Path("/etc/timewheel").mkdir()
        Path("/etc/timewheel/a.postgres").touch()

    def test_its_wheel_takes_no_job_before_the_relay_and_is_not_saved(self):
        self.configure_relay()
        for _ in range(2):
            self.unit("start", LEASE="1m", RATE="5/s")
            self.assertEqual(self.value("relayed"), "1")
        self.assertEqual(self.value("lease_ns"), str(60 * 10**9))
        self.assertIn("not running", self.refusal("-w a set k 1h", 4))
        self.unit("stop")
        self.assertEqual((self.wheels(), SAVED.exists()), ([], False))

    def test_timers_from_before_are_carried_over_a_stop_and_settings_over_a_crash(self):
        self.configure_relay()
        self.begin_with("saved")
        self.assertIn("not relayed yet", self.unit("start"))
        NODE.write_text("cancel 1\n")
        self.unit("stop")
        self.unit("start")
        self.assertEqual((self.keys(), self.value("keeper")), ("2 key", "none"))
        self.crash()
        self.unit("start")
        self.assertEqual((self.value("relayed"), self.settings(), DATABASE.exists()),
                         ("1", FIXTURE_SETTINGS, False))


class Installing(UnitTest):
    def test_only_a_module_of_version_1_is_refused(self):
        """tests/install has that module itself, and dpkg."""
        rule = [*QUICK_SHELL, TOP / "packaging/refuse-first-module"]
        self.run_program(rule)
        self.mount("/sys/module/timewheel")
        self.run_program(rule)
        Path("/sys/module/timewheel/version").write_text("10.0.0\n")
        self.run_program(rule)
        Path("/sys/module/timewheel/version").write_text("1.0.0\n")
        self.assertIn("modprobe -r", self.run_program(rule, 1).stderr)
