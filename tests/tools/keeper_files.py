# SPDX-License-Identifier: MIT
"""The keeper's files, when they are damaged, taken away, of an earlier schema or searched."""
import errno
import os
import shutil
import signal
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

from guest import TOP
from keeping import NODE, KeeperTest, make_database, query, send, sync, sysfs
from records import destroy, jobs_in

PAGE = 4096


def flip(text, path="a.db", table="stored_timers"):
    """Changes a bit in the last byte of the text, in a table that has one page."""
    start = (query(f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'", path)[0][0] - 1)
    with open(path, "r+b") as file:
        content = file.read()
        at = content.index(text, start * PAGE, (start + 1) * PAGE) + len(text) - 1
        file.seek(at)
        file.write(bytes([content[at] ^ 1]))


def flip_in_roster(key):
    flip(key, table="roster_names")


def files_with(text):
    return [path.name for path in Path().iterdir() if text in path.read_bytes()]


def modes():
    return {path.stat().st_mode & 0o777 for path in Path().iterdir()}


def halve(path):
    os.truncate(path, os.path.getsize(path) // 2)


def replace_by_copy(path):
    os.rename(shutil.copy(path, "copy"), path)


class KeeperFiles(KeeperTest):
    def store_three_jobs(self):
        self.keep()
        send("set job:a 1h payload=first\nset job:m 2h payload=second\nset job:z 3h\nsync\n")
        self.stop(signal.SIGTERM)
        destroy("a")

    def assert_comes_back(self, keys):
        self.stop()
        destroy("a")
        self.keep()
        self.assertCountEqual(jobs_in("a"), keys)

    def assert_refused(self, words, name="a.db"):
        before = Path(name).exists() and Path(name).read_bytes()
        self.launch(name)
        self.wait_until(lambda: self.keeper.poll() is not None or NODE.exists())
        message = self.stop()
        if NODE.exists():
            destroy("a")
            self.fail("it was accepted")
        self.assertIn(words, message)
        self.assertEqual((self.keeper.returncode, Path(name).exists() and Path(name).read_bytes()),
                         (2, before))

    def test_unsound_files_are_refused_and_left_untouched(self):
        make_database("UPDATE stored_timers SET payload = randomblob(20000) WHERE data = 4",
                      "sound")
        sound = Path("sound").read_bytes()
        for name, content in [
            ("text", b"set 1 1h\n" * 99), ("byte", b"\n"), ("half", sound[:8192]),
            ("clipped", sound[:-100]), ("pages", sound[:8192] + bytes(8192) + sound[16384:]),
            ("empty", b""), ("emptied", b""), ("emptied-wal", sound), ("missing-wal", sound),
        ]:
            Path(name).write_bytes(content)
        query("CREATE TABLE other (a)", "foreign")
        make_database("PRAGMA user_version = 1000", "newer")
        make_database("UPDATE wheel SET tick_ns = 1", "tick")
        make_database("DELETE FROM wheel", "orphans")
        query("PRAGMA journal_mode = WAL", "blank")
        for name, words in [
            ("text", "no SQLite database"), ("byte", "damaged"), ("half", "damaged"),
            ("clipped", "damaged"), ("pages", "cannot be named"), ("empty", "no bytes"),
            ("emptied", "no bytes"), ("missing", "its log"), ("blank", "no wheel"),
            ("foreign", "another program's"), ("newer", "newer timewheel"),
            ("tick", "out of range"), ("orphans", "no wheel"),
        ]:
            with self.subTest(name):
                self.assert_refused(words, name)
        self.assertEqual(Path("emptied-wal").read_bytes(), sound)

    def test_a_damaged_row_is_named_and_the_others_come_back(self):
        self.store_three_jobs()
        os.rename("a.db", "sound")
        deadline = query("SELECT deadline_ns FROM stored_timers WHERE key = 'job:m'", "sound")[0][0]
        for text in b"second", struct.pack(">q", deadline), b"job:m":
            with self.subTest(text):
                self.shell("rm -f a.db*; cp sound a.db")
                flip(text)
                damaged = query("SELECT * FROM stored_timers")
                self.assertIn("'job:m' is damaged", self.refusal("-w a restore a.db", 1))
                self.assertCountEqual(jobs_in("a"), ["job:a", "job:z"])
                destroy("a")
                self.keep()
                self.assertCountEqual(jobs_in("a"), ["job:a", "job:z"])
                self.assertIn("'job:m' is damaged", self.stop())
                self.assertEqual(query("SELECT * FROM stored_timers", "a.db.damaged-1"), damaged)
                destroy("a")

    def test_a_damaged_row_is_mended_from_a_wheel_that_lives(self):
        self.keep()
        send("set job:a 1h payload=first\nsync\n")
        self.stop(signal.SIGTERM)
        flip(b"first")
        self.keep()
        self.assertEqual(query("SELECT key, payload FROM timers"), [("job:a", b"first")])

    def test_damaged_settings_are_refused_and_the_timers_can_be_salvaged(self):
        self.store_three_jobs()
        query("UPDATE wheel SET step_ns = step_ns + 1024")
        self.assert_refused("restore --salvage")
        self.assertIn("--salvage", self.refusal("-w a restore a.db", 2))
        self.assertEqual(self.tool("-w a restore a.db --salvage"), "restored 3 timers\n")

    def test_a_row_that_people_wrote_needs_no_checksum(self):
        self.store_three_jobs()
        query("UPDATE stored_timers SET payload = x'21', checksum = NULL, payload_checksum = NULL")
        self.keep()
        self.assertEqual([job.payload for job in jobs_in("a").values()], [b"!"] * 3)

    def test_a_damaged_roster_brings_no_cancelled_job_back(self):
        self.store_three_jobs()
        flip_in_roster(b"job:m")
        self.keep()
        self.assertCountEqual(jobs_in("a"), ["job:a", "job:m", "job:z"])
        send("cancel job:m\nsync\n")
        self.assert_comes_back(["job:a", "job:z"])

    def test_nor_does_one_that_is_damaged_under_the_keeper(self):
        self.store_three_jobs()
        self.keep()
        self.wait_until(lambda: not os.path.getsize("a.db-wal"))
        self.keeper.send_signal(signal.SIGSTOP)
        before = os.stat("a.db")
        flip_in_roster(b"job:m")
        # The keeper reads its pages again after another program's commit. A disk changes no date.
        with closing(sqlite3.connect("a.db", isolation_level=None)) as database:
            database.execute("UPDATE wheel SET name = 'other'")
        os.utime("a.db", ns=(before.st_atime_ns, before.st_mtime_ns))
        self.keeper.send_signal(signal.SIGCONT)
        send("cancel job:m\n")
        if sync():
            self.await_state("current")
        self.assert_comes_back(["job:a", "job:z"])

    def test_what_befalls_the_files_under_the_keeper_loses_no_sync(self):
        for name, harm in [
            ("a.db-wal", os.remove), ("a.db-wal", replace_by_copy), ("a.db-wal", halve),
            ("a.db-wal", lambda path: os.truncate(path, 0)), ("a.db-shm", os.remove),
            ("a.db", halve), ("a.db", lambda path: os.truncate(path, 0)),
            ("a.db", lambda path: Path(path).write_bytes(bytes(os.path.getsize(path)))),
        ]:
            with self.subTest((name, harm)):
                self.keep()
                send("set before 1h\nset cancelled 1h\nsync\n")
                harm(name)
                send("set after 1h\ncancel cancelled\n")
                if sync():
                    self.await_state("current")
                self.assert_comes_back(["before", "after"])
            self.stop()
            destroy("a")
            for path in Path().iterdir():
                path.unlink()

    def test_a_log_that_is_removed_while_the_wheel_is_quiet_is_saved(self):
        self.keep()
        send("set 1 1h\nsync\n")
        os.remove("a.db-wal")
        self.wait_until(Path("a.db-wal").exists)
        self.assert_comes_back(["1"])

    def test_a_log_that_is_lost_while_no_keeper_runs_is_missed(self):
        for harm in os.remove, halve:
            self.keep()
            send("set 1 1h\nsync\n")
            self.wait_until(lambda: not os.path.getsize("a.db-wal"))
            send("set 2 1h\nsync\n")
            self.stop()
            destroy("a")
            harm("a.db-wal")
            self.assert_refused("lacks changes that were synced")
            self.assertEqual(self.tool("-w a restore a.db --salvage"), "restored 1 timer\n")
            destroy("a")
            self.shell("rm a.db*")

    def test_a_checkpoint_by_another_program_is_harmless(self):
        self.keep()
        for key, mode in enumerate(["PASSIVE", "TRUNCATE", "RESTART"]):
            query(f"PRAGMA wal_checkpoint({mode})")
            send(f"set {key} 1h\nsync\n")
        self.assertNotIn("damaged", self.stop())
        destroy("a")
        self.assertEqual(query("SELECT count(*) FROM timers"), [(3,)])
        self.keep()
        self.assertEqual(len(jobs_in("a")), 3)

    def test_a_removed_file_ends_the_keeper(self):
        self.keep()
        os.remove("a.db")
        self.assertIn("removed or renamed", self.keeper.communicate(timeout=60)[1])
        self.assertEqual(sync(), errno.EIO)

    def test_a_payload_that_is_done_with_leaves_the_files(self):
        self.keep()
        send(f"set short 1h payload=secret\nset long 1h payload={'secret' * 9999}\n"
             "set replaced 1h payload=my%20secret\nset stays 1h payload=stays\nsync\n")
        self.wait_until(lambda: files_with(b"secret") == ["a.db"])
        send("set brief 1h payload=secret\nsync\n")
        send("cancel short\ncancel long\ncancel brief\nset replaced 1h\nsync\n")
        self.wait_until(lambda: not files_with(b"secret"))
        self.assertEqual(files_with(b"stays"), ["a.db"])

    def test_backups_and_what_is_restored_from_them_are_private(self):
        self.store_three_jobs()
        self.shell("umask 22; sqlite3 a.db 'VACUUM INTO \"b.db\"'; cp b.db backup")
        self.keep("b.db")
        self.tool("-w a save backup")
        self.assertEqual(modes(), {0o600})

    def test_a_keeper_that_is_killed_as_it_makes_or_migrates_the_file_loses_nothing(self):
        def put_released_files():
            for suffix in "", "-wal":
                shutil.copy(TOP / f"tests/fixtures/released/schema-1.db{suffix}", f"a.db{suffix}")

        for prepare, count, calls in [
            (lambda: None, 0, ["pwrite64:when=1", "/^rename:when=1"]),
            (put_released_files, 7, ["pwrite64:when=12", "fsync:when=1", "unlink:when=1",
                                     "/^rename:when=1", "fallocate:when=1"]),
        ]:
            for call in calls:
                with self.subTest((count, call)):
                    prepare()
                    self.run_program(["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=9",
                                      "timewheel", "-w", "a", "keep", "a.db"], -9)
                    if NODE.exists():
                        destroy("a")
                    self.keep()
                    self.assertEqual((len(jobs_in("a")), query("PRAGMA user_version")),
                                     (count, [(4,)]))
                    self.stop(signal.SIGTERM)
                    self.assertEqual((os.listdir(), modes()), (["a.db"], {0o600}))
                    destroy("a")
                    os.remove("a.db")

    def test_a_migration_keeps_the_view_and_drops_old_payloads(self):
        make_database("""PRAGMA secure_delete = OFF;
            UPDATE stored_timers SET payload = CAST('secret' || zeroblob(99) AS BLOB)
                WHERE data = 4;
            DELETE FROM stored_timers WHERE data = 4;""")
        before = self.shell("sqlite3 -header a.db 'SELECT * FROM timers'")
        self.assertEqual(files_with(b"secret"), ["a.db"])
        self.keep()
        self.assertEqual(self.shell("sqlite3 -header a.db 'SELECT * FROM timers'"), before)
        self.assertEqual((files_with(b"secret"), sysfs("keeper")), ([], "current"))
