# SPDX-License-Identifier: MIT
# Runs: test on host
"""The rows of a database, when people change them by hand and when pages go bad."""
import re
import signal
import sqlite3
from contextlib import closing

from serving import ServerTest

PAGE = 4096
JOBS = [f"job:{number:03}" for number in range(300)]


class StoredRows(ServerTest):
    def sql(self, query):
        with closing(sqlite3.connect(self.wheels / "orders.db", isolation_level=None)) as database:
            return database.execute(query).fetchall()

    def store(self, cancelled=()):
        self.serve()
        self.say("".join(f"set {key} 1h payload=of-{key}-{'x' * 90}\n" for key in JOBS) + "sync\n")
        self.say("".join(f"cancel {key}\n" for key in cancelled) + "sync\n")
        self.kill(signal.SIGTERM)

    def damaged_files(self):
        return list(self.wheels.glob("*.damaged-*"))

    def test_the_jobs_of_a_lost_page_are_named_and_cancelled_ones_are_not(self):
        cancelled = JOBS[1::2] + JOBS[100:200:4]
        self.store(cancelled)
        path = self.wheels / "orders.db"
        content = bytearray(path.read_bytes())
        page = content.index(b"of-job:150-") // PAGE * PAGE
        lost = {key.decode() for key in re.findall(rb"of-(job:\d+)-", content[page:page + PAGE])}
        content[page:page + PAGE] = bytes(PAGE)
        path.write_bytes(content)
        said = self.refusal(f"-w copy restore {path}", 1)
        self.assertEqual(set(re.findall(r"'(job:\d+)' is damaged", said)), lost - set(cancelled))
        self.serve()
        self.assertEqual(set(self.keys()), set(JOBS) - set(cancelled) - lost)

    def test_a_row_that_vanishes_from_a_sound_page_is_named(self):
        self.store()
        self.sql("DROP TRIGGER deleted_by_hand")
        self.sql("DELETE FROM stored_timers WHERE key = 'job:299'")
        self.assertIn("'job:299' is damaged",
                      self.refusal(f"-w copy restore {self.wheels / 'orders.db'}", 1))

    def test_names_go_with_their_jobs(self):
        self.store([key for key in JOBS if key != "job:150"])
        self.assertEqual([names[1:] for names, in self.sql("SELECT names FROM roster_names")],
                         ["job:150\n"])

    def test_rows_may_be_deleted_by_hand_and_the_file_vacuumed(self):
        self.store(JOBS[:10])
        self.sql("DELETE FROM stored_timers WHERE key > 'job:011' AND key < 'job:299'")
        self.sql("VACUUM")
        self.serve()
        self.assertEqual(self.keys(), ["job:010", "job:011", "job:299"])
        self.assertEqual(self.damaged_files(), [])

    def test_of_two_rows_with_one_key_the_later_counts(self):
        self.store(JOBS[2:])
        self.sql("UPDATE stored_timers SET key = 'job:000', checksum = NULL")
        self.serve()
        self.assertIn("of-job:001-", self.report("-w orders get job:000")["payload"])
        self.say("cancel job:000\nsync\n")
        self.assertEqual(self.sql("SELECT key FROM timers"), [])

    def test_a_payload_that_has_lost_its_checksum_is_not_believed(self):
        """One bit makes that column NULL, and the payload then begins with its bytes."""
        self.store(JOBS[2:])
        self.sql("UPDATE stored_timers SET payload = CAST(payload_checksum || payload AS BLOB), "
                 "payload_checksum = NULL WHERE key = 'job:000'")
        self.serve()
        self.assertEqual((self.keys(), len(self.damaged_files())), (["job:001"], 1))

    def test_a_row_that_was_changed_by_hand_stays_sound_when_its_job_changes(self):
        self.store(JOBS[2:])
        self.sql("UPDATE stored_timers SET payload = x'21', checksum = NULL, "
                 "payload_checksum = NULL")
        self.serve()
        self.tool("-w orders move job:000 2h")
        self.say("set job:001 2h payload=new\nsync\n")
        self.kill(signal.SIGTERM)
        self.assertEqual(self.sql("SELECT key FROM stored_timers WHERE checksum"), [("job:001",)])
        self.serve()
        self.assertEqual((self.keys(), self.damaged_files()), (JOBS[:2], []))

    def test_a_step_of_the_clock_gives_no_damaged_row_a_new_checksum(self):
        self.store(JOBS[2:])
        self.sql("UPDATE wheel SET step_ns = step_ns + 1000, checksum = NULL")
        self.sql("UPDATE stored_timers SET deadline_ns = 0 WHERE key = 'job:000'")
        self.serve()
        self.assertEqual(self.keys(), ["job:001"])
        self.assertEqual(len(self.damaged_files()), 1)

    def test_restarts_do_not_make_a_roster_grow(self):
        self.store(JOBS[1:])
        for _ in range(3):
            self.serve()
            self.say("set brief 1h\nsync\ncancel brief\nsync\n")
            self.kill(signal.SIGTERM)
        self.assertEqual([names[1:] for names, in self.sql("SELECT names FROM roster_names")],
                         ["job:000\n"])

    def test_a_row_that_is_too_long_to_read_is_left_out(self):
        self.store(JOBS[2:])
        self.sql("UPDATE stored_timers SET payload = zeroblob(200000) WHERE key = 'job:000'")
        self.serve()
        self.assertEqual(self.keys(), ["job:001"])

    def test_a_row_that_is_added_by_hand_gets_its_place_in_a_roster(self):
        self.store(JOBS[1:])
        self.sql("INSERT INTO stored_timers (key, state, deadline_ns, period_ns, data, count, "
                 "attempt, epoch, on_wall, payload) VALUES ('mine', 'pending', 1, 0, 0, 0, 0, 0, "
                 "1, x'')")
        self.serve()
        self.assertEqual((self.keys(), self.damaged_files()), (["job:000", "mine"], []))
        self.assertIn("mine", str(self.sql("SELECT names FROM roster_names")))
