# SPDX-License-Identifier: MIT
"""What the keeper's tests share. Destroying the wheel stands for the loss of memory."""
import os
import select
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from guest import TOP, GuestTest

NODE = Path("/dev/timewheels/a")
SYSFS = Path("/sys/class/timewheel/wheel-a")
SECOND = 10**9
HOUR = 3600 * SECOND
# More changes than the feed holds.
FLOOD = "set 0 1h\n" * 70000
SETTINGS = "tick_ns slots max max_bytes lease_ns attempts backoff_ns backoff_max_ns clock paused"


def sysfs(name):
    try:
        return (SYSFS / name).read_text().strip()
    except OSError:
        return None


def settings():
    node = NODE.stat()
    return [*map(sysfs, SETTINGS.split()), node.st_uid, node.st_gid, node.st_mode & 0o777]


def send(text):
    NODE.write_text(text)


def sync():
    """Returns the errno, or 0."""
    with NODE.open("rb", 0) as node:
        try:
            os.fsync(node)
        except OSError as error:
            return error.errno
    return 0


def take(count=1):
    """The words of so many events."""
    text = b""
    with NODE.open("rb", 0) as node:
        while text.count(b"\n") < count:
            assert select.select([node], [], [], 60)[0], text
            text += node.read(1 << 16)
    return [{"key": key, **dict(word.split("=", 1) for word in words)}
            for key, *words in map(str.split, text.decode().splitlines())]


def query(sql, path="a.db"):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def make_database(script="", path="a.db"):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((TOP / "tests/fixtures/version-1.sql").read_text() + script)


def overdue_rows(count):
    """A script for make_database(), which leaves only the keys from 1 to count."""
    return f"""DELETE FROM stored_timers; UPDATE wheel SET paused = 0, max = 1000000;
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        INSERT INTO stored_timers SELECT i, 'pending', 1700000000000000000 + i * 37 % 101 * 1e9,
            NULL, 0, 0, 0, 0, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, x'' FROM n;"""


class KeeperTest(GuestTest):
    def launch(self, line="a.db", **options):
        self.keeper = self.start(["timewheel", "-w", "a", "keep", *line.split()],
                                 stderr=subprocess.PIPE, **options)

    def await_state(self, state):
        self.wait_until(lambda: sysfs("keeper") == state or self.keeper.poll() is not None)
        if self.keeper.returncode is not None:
            self.fail(self.keeper.stderr.read())

    def keep(self, line="a.db", **options):
        self.launch(line, **options)
        self.await_state("current")

    def stop(self, how=signal.SIGKILL):
        self.keeper.send_signal(how)
        return self.keeper.communicate(timeout=60)[1]

    def crash(self):
        self.stop()
        self.tool("destroy a --force")

    def timers(self):
        return {timer["key"]: timer for timer in self.report("-w a list")}

    def assert_exact_copy(self, path="a.db"):
        self.assertEqual(sync(), 0)
        self.assertEqual(
            {key: (data, payload.decode())
             for key, data, payload in query("SELECT key, data, payload FROM timers", path)},
            {key: (timer["data"], timer["payload"]) for key, timer in self.timers().items()})

    def step_clock(self, ns):
        """It is set right again when the test ends."""
        offset = time.time_ns() - time.monotonic_ns()
        self.addCleanup(lambda: time.clock_settime_ns(time.CLOCK_REALTIME,
                                                      time.monotonic_ns() + offset))
        time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + ns)

    def mount_disk(self, size):
        self.shell(f"mkdir disk && mount -t tmpfs -o size={size} disk disk")
        self.addCleanup(self.shell, f"umount -l {os.getcwd()}/disk")
