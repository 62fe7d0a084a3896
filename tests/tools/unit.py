# SPDX-License-Identifier: MIT
"""The script of timewheel@.service, on its failure paths."""
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

from guest import TOP, GuestTest
from records import destroy, jobs_in

SCRIPT = TOP / "packaging/timewheel-unit"
NODE = Path("/dev/timewheels/a")
SYSFS = Path("/sys/class/timewheel/wheel-a")
SAVED, RESTORED = Path("state/a.wheel"), Path("state/a.wheel.restored")
DATABASE = Path("state/a.db")
# Its mkdir, mv, rm and sync need no exec, which is what takes the time under emulation.
QUICK_SHELL = [shutil.which("busybox"), "sh"]
# Runs the script, but dies before the command of number STEP among those that change things.
KILLER = """step() {
    read -r taken <steps; echo $((taken + 1)) >steps; [ $((taken + 1)) != $STEP ] || kill -9 0; }
for tool in timewheel mkdir mv rm sync; do eval "$tool() { step; command $tool \\"\\$@\\"; }"; done
alias :='step; :'
. "$0"
"""


class UnitTest(GuestTest):
    def setUp(self):
        super().setUp()
        os.mkdir("state")
        self.addCleanup(self.crash)

    def unit(self, verb, status=0, shell=QUICK_SHELL, **settings):
        return self.run_program([*shell, SCRIPT, verb, "a"], status,
                                env={**os.environ, "STATE_DIRECTORY": "state", **settings}).stderr

    def was_killed(self, verb, step, **settings):
        Path("steps").write_text("0\n")
        status = subprocess.call([*QUICK_SHELL, "-c", KILLER, SCRIPT, verb, "a"],
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                 start_new_session=True,
                                 env={**os.environ, "STATE_DIRECTORY": "state", "STEP": str(step),
                                      **settings})
        self.assertIn(status, (0, -signal.SIGKILL))
        return bool(status)

    def quickly(self, script):
        self.run_program([*QUICK_SHELL, "-c", script])

    def mount_state(self, size):
        self.quickly(f"mount -t tmpfs -o size={size} tmp state")
        self.addCleanup(self.quickly, "umount state")

    def fill(self, count):
        NODE.write_text("".join(f"set {n} 1h\n" for n in range(count)))

    def value(self, name):
        return int((SYSFS / name).read_text())

    def crash(self):
        if SYSFS.exists():
            destroy("a")
        shutil.rmtree("/run/timewheel", ignore_errors=True)

    def saved_wheel(self, count, options="--lease 30s"):
        self.tool(f"create a {options}")
        self.fill(count)
        self.tool(f"-w a save {SAVED}")
        self.crash()
        return SAVED.read_bytes()


class Unit(UnitTest):
    def test_a_crash_is_told_even_if_it_is_the_first(self):
        self.assertEqual(self.unit("start"), "")
        self.crash()
        self.assertIn("starts empty", self.unit("start"))
        self.unit("stop")
        self.assertEqual(self.unit("start"), "")

    def test_saved_settings_hold_but_for_those_that_are_named(self):
        def settings():
            node = NODE.stat()
            return (self.value("lease_ns") // 10**9, self.value("max"), self.value("tick_ns"),
                    node.st_uid, node.st_gid, node.st_mode & 0o777)

        self.tool("create a --lease 30s --max 77 --tick 2ms --owner 1001 --group 1002 --mode 640")
        self.unit("stop")
        self.unit("start")
        self.assertEqual(settings(), (30, 77, 2000000, 1001, 1002, 0o640))
        self.fill(2)
        self.unit("stop")
        self.assertIn("shorter than a tick", self.unit("start", 1, TICK="1m"))
        self.unit("start", MAX="5", GROUP="7")
        self.assertEqual(settings(), (30, 5, 2000000, 1001, 7, 0o640))
        self.crash()
        self.unit("start", LEASE="0")
        self.assertEqual(settings(), (0, 77, 2000000, 1001, 1002, 0o640))
        self.assertEqual(self.value("pending"), 0)

    def test_jobs_and_their_settings_are_kept(self):
        """This one runs the script as systemd does, with the system's shell and tools."""
        def settings():
            return [self.value(name) for name in
                    ("max_bytes", "attempts", "backoff_ns", "backoff_max_ns", "paused")]

        self.unit("start", shell=(), LEASE="1m", MAX_BYTES="99", ATTEMPTS="3", BACKOFF="1s",
                  BACKOFF_MAX="2s")
        NODE.write_text("set order:1 1h payload=hello\npause\n")
        self.unit("stop", shell=())
        self.unit("start", shell=(), MAX_BYTES="5", ATTEMPTS="4")
        self.assertEqual(settings(), [5, 4, 10**9, 2 * 10**9, 1])
        self.assertEqual(jobs_in("a")["order:1"].payload, b"hello")
        self.crash()
        self.unit("start")
        self.assertEqual(settings(), [99, 3, 10**9, 2 * 10**9, 0])

    def test_the_old_copy_gives_way(self):
        self.mount_state("64k")
        self.unit("start")
        self.fill(1300)
        for verb in "stop", "start", "stop", "start":
            self.unit(verb)
        self.assertGreater(RESTORED.stat().st_size, 32768)
        self.assertEqual(self.value("pending"), 1300)
        self.fill(3000)
        self.assertIn("No space", self.unit("stop", 1))
        self.assertEqual(self.value("pending"), 3000)

    def test_a_read_only_folder_brings_no_timer_back(self):
        self.mount_state("64k")
        self.saved_wheel(2)
        self.quickly("mount -o remount,ro state")
        self.assertIn("writable", self.unit("start"))
        NODE.write_text("cancel 0\n")
        self.unit("start")
        self.unit("stop", 1)
        self.unit("start")
        self.assertEqual(self.value("pending"), 1)
        self.quickly("mount -o remount,rw state")
        self.unit("stop")
        self.unit("start")
        self.assertEqual(self.value("pending"), 1)

    def test_a_damaged_save_leaves_the_max_and_the_file(self):
        damaged = self.saved_wheel(2) + b"\n"
        SAVED.write_bytes(damaged)
        self.tool("create a --max 100")
        self.assertIn("damaged", self.unit("start", 1, MAX="100"))
        self.assertEqual(self.value("max"), 100)
        self.unit("stop", 1)
        self.assertEqual(SAVED.read_bytes(), damaged)

    def test_start_may_be_killed_at_every_step(self):
        content = self.saved_wheel(3)
        for following in ["start"], ["stop", "start"]:
            for step in itertools.count(1):
                self.crash()
                RESTORED.unlink(missing_ok=True)
                SAVED.write_bytes(content)
                if not self.was_killed("start", step, MAX="100"):
                    break
                if SYSFS.exists():
                    self.assertEqual(self.value("max"), 100)
                for verb in following:
                    self.unit(verb, MAX="100")
                self.assertEqual((self.value("pending"), self.value("max"), SAVED.exists()),
                                 (3, 100, False), step)
            self.assertGreater(step, 5)

    def test_stop_may_be_killed_at_every_step(self):
        self.mount_state("4k")
        content = self.saved_wheel(0)
        self.unit("start")
        for step in itertools.count(1):
            RESTORED.write_bytes(content)
            self.fill(3)
            killed, left = self.was_killed("stop", step), 3
            if SYSFS.exists():
                NODE.write_text("cancel 0\n")
                left = 2
            self.unit("start")
            self.assertEqual((self.value("pending"), self.value("lease_ns"), SAVED.exists()),
                             (left, 30 * 10**9, False), step)
            if not killed:
                break
        self.assertGreater(step, 5)

    def test_a_restore_that_was_killed_midway_is_finished(self):
        content = self.saved_wheel(600)
        for following in ["start"], ["stop", "start"]:
            self.crash()
            SAVED.write_bytes(content)
            # The script and its command die as one, as under systemd.
            os.makedirs("bin", exist_ok=True)
            Path("bin/timewheel").write_text(f"""#!/bin/sh
                case "$*" in *restore*) ;; *) exec {TOP}/build/timewheel "$@" ;; esac
                strace -o /dev/null -e inject=write:signal=KILL:when=2 {TOP}/build/timewheel "$@"
                kill -9 $PPID""")
            os.chmod("bin/timewheel", 0o755)
            self.unit("start", -signal.SIGKILL, MAX="100", PATH="bin:" + os.environ["PATH"])
            self.assertIn(self.value("pending"), range(1, 600))
            for verb in following:
                self.unit(verb, MAX="100")
            self.assertEqual((self.value("pending"), self.value("max")), (600, 100))

    def test_a_wheel_that_it_did_not_start(self):
        """An earlier release's script leaves no marks, and neither does create."""
        self.saved_wheel(2)
        self.tool("create a")
        NODE.write_text("set 9 1h\n")
        self.unit("start")
        self.assertEqual(self.value("pending"), 3)
        shutil.rmtree("/run/timewheel", ignore_errors=True)
        self.tool(f"-w a save {SAVED}")
        NODE.write_text("cancel 9\n")
        self.unit("stop")
        self.unit("start")
        self.assertEqual(self.value("pending"), 2)

    def test_a_file_in_place_of_the_node_is_refused(self):
        self.saved_wheel(2)
        self.quickly(f"mkdir -p {NODE.parent}; echo 'set 1 30m' >{NODE}")
        self.addCleanup(NODE.unlink)
        self.assertIn("doctor", self.unit("start", 1))
        self.assertIn("doctor", self.refusal(f"-w a restore {SAVED}", 1))
        SAVED.unlink()
        self.assertIn("doctor", self.unit("start", 1))
        self.assertIn("doctor", self.refusal("create a", 1))
        self.assertEqual((NODE.read_text(), SYSFS.exists()), ("set 1 30m\n", False))


class Durable(UnitTest):
    """The steps of both units, in systemd's order. tests/install has systemd itself."""
    keeper = None

    def crash(self):
        self.kill_keeper()
        super().crash()

    def kill_keeper(self):
        if self.keeper:
            self.keeper.kill()
            self.keeper.wait()

    def start_keeper(self):
        self.keeper = self.start([*QUICK_SHELL, SCRIPT, "keep", "a"], stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL,
                                 env={**os.environ, "STATE_DIRECTORY": "state"})
        self.unit("await-keeper", MAINPID=str(self.keeper.pid))

    def start_units(self, durable="yes"):
        if not subprocess.call([*QUICK_SHELL, SCRIPT, "needs-keeper", "a"],
                               env={**os.environ, "STATE_DIRECTORY": "state", "DURABLE": durable}):
            self.start_keeper()
        self.unit("start", DURABLE=durable)

    def keys(self):
        return sorted(jobs_in("a"))

    def crashed_database(self):
        """Returns the files, of which the log has the timer "old"."""
        self.start_units()
        NODE.write_text("set old 1h\nsync\n")
        self.crash()
        return {path: path.read_bytes() for path in Path("state").iterdir()}

    def put_back(self, files):
        self.crash()
        for path in Path("state").iterdir():
            path.unlink()
        for path, content in files.items():
            path.write_bytes(content)

    def test_spellings(self):
        for status, words in (0, "yes Y TRUE On 1"), (1, "no N False OFF 0"):
            for word in words.split():
                self.unit("needs-keeper", status, DURABLE=word)
        for word in "yess", "yes # kept", "2":
            self.assertIn("write yes or no", self.unit("start", 2, DURABLE=word))
        self.assertIn("did not start", self.unit("start", 1, DURABLE="yes"))
        self.assertFalse(SYSFS.exists())

    def test_a_takeover_may_be_killed_at_every_step(self):
        files = self.crashed_database()
        files[SAVED] = self.saved_wheel(2)
        for step in itertools.count(1):
            self.put_back(files)
            self.assertTrue(self.was_killed("keep", step))
            was_last = not any(Path("state").glob("a.db-*")) and SYSFS.exists()
            self.start_units()
            self.assertEqual((self.keys(), SAVED.exists()), (["0", "1"], False), step)
            self.assertEqual(Path("state/a.db.old-wal").read_bytes(), files[Path("state/a.db-wal")])
            if was_last:
                break
        self.assertGreater(step, 5)
        self.crash()
        self.start_units()
        self.assertEqual(self.keys(), ["0", "1"])

    def test_switching_off_may_be_killed_at_every_step(self):
        files = self.crashed_database()
        for step in itertools.count(1):
            self.put_back(files)
            self.start_keeper()
            killed = self.was_killed("start", step, DURABLE="no")
            self.kill_keeper()
            self.start_units("no")
            self.assertEqual((self.keys(), (SYSFS / "keeper").read_text(), DATABASE.exists()),
                             (["old"], "none\n", False), step)
            if not killed:
                break
        self.assertGreater(step, 8)

    def test_stop_syncs_or_else_saves(self):
        self.start_units()
        NODE.write_text("set a 1h\n")
        self.unit("stop", DURABLE="no")
        self.assertEqual((self.keeper.wait(60), SAVED.exists()), (3, False))
        self.start_units()
        self.kill_keeper()
        NODE.write_text("set b 1h\n")
        self.assertIn("saving it instead", self.unit("stop", DURABLE="yes"))
        self.start_units()
        self.assertEqual(self.keys(), ["a", "b"])

    def test_half_a_wheel_is_not_saved_over_its_database(self):
        self.crashed_database()
        self.run_program(["strace", "-o", "/dev/null", "-e", "inject=signalfd4:signal=KILL",
                          "timewheel", "-w", "a", "keep", DATABASE], -signal.SIGKILL)
        self.assertIn("not fully restored", self.unit("stop", 1))
        self.assertIn("being restored", self.refusal("-w a clear", 1))
        self.assertEqual(self.report("doctor", status=1)["problems"][0]["problem"], "half-restored")
        NODE.write_text("set new 1h\n")
        with self.assertRaises(OSError), open(NODE, "wb", buffering=0) as wheel:
            while wheel.write(b"cancel %s\n" % (b"k" * 255) * 100):
                pass
        self.assertIn("was not cancelled", self.refusal("-w a cancel " + "k" * 255, 1))
        self.start_units()
        self.assertEqual(self.keys(), ["new", "old"])
