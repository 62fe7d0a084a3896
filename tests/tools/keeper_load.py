# SPDX-License-Identifier: MIT
"""The keeper under writers that are faster than SQLite, and on a disk that is full."""
import errno
import os
import re
import signal
import subprocess
from pathlib import Path

from keeping import FLOOD, KeeperTest, query, send, sync, sysfs, take
from records import destroy, jobs_in

LIVE = 10


def bytes_used():
    return sum(path.stat().st_blocks * 512 for path in Path("disk").iterdir())


class KeeperLoad(KeeperTest):
    def fill_disk(self):
        with self.assertRaises(OSError):
            Path("disk/filler").write_bytes(bytes(2 << 20))

    def test_a_flood_neither_swells_the_file_nor_stops_the_syncs(self):
        self.mount_disk("8m")
        self.keep("disk/a.db")
        # However fast the machine is, the feed overflows during every commit.
        strace = self.start(["strace", "-p", str(self.keeper.pid), "-e", "trace=/sync$", "-P",
                             Path("disk/a.db-wal").resolve(), "-e", "inject=/sync$:signal=STOP"],
                            stderr=subprocess.PIPE)
        self.assertIn("attached", strace.stderr.readline())
        send("set 0 1h\n")
        syncer, syncs = None, 0
        for lap in range(100):
            next(line for line in strace.stderr if "stopped by" in line)
            send(FLOOD + "".join(f"set {lap + 1}:{n} 1h\ncancel {lap}:{n}\n" for n in range(LIVE)))
            self.assertLess(query("SELECT count(*) FROM timers", "disk/a.db")[0][0], 3 * LIVE)
            if not syncer or syncer.poll() is not None:
                self.assertFalse(syncer and syncer.returncode)
                syncs += bool(syncer)
                syncer = self.start(["sh", "-c", "echo sync >/dev/timewheels/a"])
            if syncs == 2:
                break
            self.keeper.send_signal(signal.SIGCONT)
        self.assertEqual(syncs, 2)
        memory = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.keeper.pid}/status").read_text())
        self.assertLess(int(memory[1]), 64 << 10)
        strace.terminate()
        strace.wait()
        self.keeper.send_signal(signal.SIGCONT)
        self.assert_exact_copy("disk/a.db")

    def test_a_disk_that_the_wheel_has_filled_is_freed_by_clearing_it(self):
        self.mount_disk("6m")
        self.keep("disk/a.db")
        for lap in range(20):
            send("".join(f"set {lap}:{n} 1h payload={'x' * 20000}\n" for n in range(25)))
            if sync():
                break
        self.assertEqual(sysfs("keeper_error"), str(errno.ENOSPC))
        self.wait_until(lambda: bytes_used() > 5 << 20)
        send("clear\nset last 1h\n")
        self.await_state("current")
        self.assertEqual(sync(), 0)
        self.wait_until(lambda: bytes_used() < 5 << 20)
        self.stop()
        destroy("a")
        self.keep("disk/a.db")
        self.assertEqual(list(jobs_in("a")), ["last"])

    def test_a_full_disk_fails_syncs_until_there_is_room(self):
        self.mount_disk("1m")
        self.keep("disk/a.db --lease 0")
        send("set 1 1h\nset 2 1h\nsync\n")
        self.fill_disk()
        send(f"cancel 1\nset 3 1h payload={'x' * 60000}\nset 4 10ms\n")
        self.assertEqual((sync(), sysfs("keeper"), sysfs("keeper_error")),
                         (errno.EIO, "failing", str(errno.ENOSPC)))
        self.assertEqual(take()[0]["key"], "4")
        os.remove("disk/filler")
        self.await_state("current")
        self.assert_exact_copy("disk/a.db")
        self.assertRegex(self.stop(), "No space left on device.*\n.*caught up")

        destroy("a")
        self.fill_disk()
        self.keep("disk/a.db")
        send("cancel 2\nsync\n")
        self.assertIn("3", self.timers())
        self.assert_exact_copy("disk/a.db")

    def test_a_keeper_that_cannot_make_its_file_leaves_no_wheel(self):
        self.mount_disk("1m")
        self.fill_disk()
        self.assertIn("No space", self.refusal("-w a keep disk/a.db", 1))
        self.assertEqual((sysfs("keeper"), os.listdir("disk")), (None, ["filler"]))
