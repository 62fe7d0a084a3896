# SPDX-License-Identifier: MIT
"""The keeper under writers that are faster than SQLite, and on a disk that is full."""
import errno
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from keeping import KeeperTest, query, send, sync, sysfs, take
from records import destroy, jobs_in

LIVE = 1000
# Each lap is a new generation of keys in place of the old, and a flood that fills the feed.
WRITER = f"""
import itertools, os
node = os.open("/dev/timewheels/a", os.O_WRONLY)
lap = "".join(f"set NEW:{{n}} 1h payload={{'x' * 300}}\\ncancel OLD:{{n}}\\n" for n in range({LIVE}))
flood = b"set 0 1h\\n" * 30000
for number in itertools.count():
    text = lap.replace("NEW", str(number + 1)).replace("OLD", str(number)).encode() + flood
    while text:
        text = text[os.write(node, text):]
    print(number + 1, flush=True)
"""


def bytes_used():
    return sum(path.stat().st_blocks * 512 for path in Path("disk").iterdir())


class KeeperLoad(KeeperTest):
    def fill_disk(self):
        with self.assertRaises(OSError):
            Path("disk/filler").write_bytes(bytes(2 << 20))

    def test_a_flood_neither_swells_the_file_nor_stops_the_syncs(self):
        self.mount_disk("8m")
        self.keep("disk/a.db")
        writer = self.start([sys.executable, "-c", WRITER], stdout=subprocess.PIPE)
        syncer = self.start(["sh", "-ec", "while :; do echo sync >/dev/timewheels/a; echo; done"],
                            stdout=subprocess.PIPE)
        os.set_blocking(syncer.stdout.fileno(), False)
        syncs = 0
        # On any machine, the writer gets three laps for each moment that the keeper gets.
        for _ in range(60):
            self.keeper.send_signal(signal.SIGSTOP)
            os.set_blocking(writer.stdout.fileno(), True)
            for _ in range(3):
                writer.stdout.readline()
            self.keeper.send_signal(signal.SIGCONT)
            writer.stdout.readline()
            self.assertLess(query("SELECT count(*) FROM timers", "disk/a.db")[0][0], 4 * LIVE)
            self.assertIsNone(syncer.poll())
            syncs += len(syncer.stdout.buffer.read() or b"")
            if syncs >= 6:
                break
        self.assertGreaterEqual(syncs, 6)
        memory = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.keeper.pid}/status").read_text())
        self.assertLess(int(memory[1]), 64 << 10)
        writer.kill()
        writer.wait()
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
