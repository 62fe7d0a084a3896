# SPDX-License-Identifier: MIT
# Runs: test on stock+postgres
"""One relay on a real wheel, with the least privileges. The test is its worker."""
import contextlib
import errno
import os
import select
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from guest import GuestTest
from postgres import PROGRAM, DatabaseTest

NODE = Path("/dev/timewheels/a")
SYSFS = Path("/sys/class/timewheel/wheel-a")
RELAY = [PROGRAM, "relay", "q", "-w", "a"]
BACKENDS = "FROM pg_stat_activity WHERE application_name = 'timewheel-postgres'"


def sysfs(name):
    return (SYSFS / name).read_text().strip()


def held():
    return sum(int(sysfs(state)) for state in ("pending", "due", "leased", "dead"))


def take():
    with NODE.open("rb", 0) as node:
        assert select.select([node], [], [], 60)[0]
        line = b""
        while not line.endswith(b"\n"):
            line += node.read(1)
    key, *words = line.decode().split()
    return {"key": unquote(key), "word": key, **dict(word.split("=", 1) for word in words)}


def answer(verb, job, rest=""):
    NODE.write_text(f"{verb} {job['word']} receipt={job['receipt']} {rest} existing\n")


def sync():
    with NODE.open("rb", 0) as node:
        os.fsync(node)


class Proxy:
    """Between the relay and the test's server. It can fall silent, or drop notifications."""

    def __init__(self, deaf=False):
        self.deaf, self.silenced, self.connections = deaf, set(), []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.environment = {"PGHOST": "127.0.0.1", "PGPORT": str(self.listener.getsockname()[1])}
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client = self.listener.accept()[0]
            server = socket.create_connection((os.environ["PGHOST"], os.environ["PGPORT"]))
            self.connections += client, server
            for ends in (client, server, False), (server, client, self.deaf):
                threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target, deaf):
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            while data := stream.read(5) if deaf else source.recv(1 << 16):
                if deaf:
                    data += stream.read(int.from_bytes(data[1:], "big") - 4)
                if source not in self.silenced and not (deaf and data.startswith(b"A")):
                    target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def silence(self):
        self.silenced.update(self.connections)


class Relay(DatabaseTest, GuestTest):
    def launch(self, *arguments, **environment):
        self.relay = self.start([*RELAY, *arguments], stderr=subprocess.PIPE,
                                env={**os.environ, "PGUSER": "timewheel_relay", **environment})
        self.wait_until(lambda: sysfs("keeper") == "current" or self.relay.poll() is not None)
        self.assertIsNone(self.relay.returncode and self.relay.stderr.read())

    def begin(self, settings="--lease 1m", *arguments, **environment):
        self.create(f"a {settings}")
        self.launch(*arguments, **environment)

    def stop(self, status=0):
        self.relay.terminate()
        log = self.relay.communicate(timeout=60)[1]
        self.assertEqual(self.relay.returncode, status, log)
        return log

    def await_rows(self, *rows):
        self.wait_until(lambda: self.rows() == list(rows))

    def take_new(self, key="a"):
        """Returns the job once the table knows that a worker has it."""
        self.application.set(key)
        job = take()
        sync()
        return job

    def seconds_until_ready(self):
        return self.operator.one("SELECT extract(epoch FROM ready_at - clock_timestamp())"
                                 " FROM timewheel.timers")

    @contextlib.contextmanager
    def relay_stopped(self):
        self.relay.send_signal(signal.SIGSTOP)
        yield
        self.relay.send_signal(signal.SIGCONT)

    def test_keys_and_payloads_arrive_whole_and_a_synced_ack_is_in_the_table(self):
        self.begin()
        for key in "7", "007", "NULL", "'); --", '{"a\\", b} é':
            self.application.set(key, 0, bytes(range(256)))
            job = take()
            self.assertEqual((job["key"], job["attempt"], unquote_to_bytes(job["payload"])),
                             (key, "1", bytes(range(256))))
            answer("ack", job)
            sync()
            self.assertEqual(self.rows(), [])

    def test_no_job_is_early_or_cancelled_whatever_the_hosts_clock_says(self):
        self.begin("--lease 1m --clock realtime")
        for skew in 60, -120, 60:
            self.application.set("cancelled", 1)
            self.application.set("a", 1.2)
            self.application.cancel("cancelled")
            time.clock_settime(time.CLOCK_REALTIME, time.time() + skew)
            job = take()
            late = self.operator.one("SELECT extract(epoch FROM clock_timestamp() - due_at)"
                                     " FROM timewheel.timers")
            self.assertTrue(job["key"] == "a" and 0 <= late < 20, (job, late))
            answer("ack", job)
            sync()

    def test_retries_snoozes_burials_and_revivals_go_through_the_table(self):
        self.begin("--lease 1m --attempts 3")
        answer("retry", self.take_new(), "1h")
        sync()
        self.assertEqual((self.rows(), held()), ([("a", "pending", 1)], 0))
        self.assertTrue(3540 < self.seconds_until_ready() <= 3601)
        self.admin("UPDATE timewheel.jobs SET ready_at = now()")
        for verb, delay, attempt in ("snooze", "500ms", 2), ("retry", "0s", 2), ("retry", "1h", 3):
            job = take()
            self.assertEqual(int(job["attempt"]), attempt)
            answer(verb, job, delay)
        self.await_rows(("a", "dead", 3))
        self.operator("SELECT timewheel.revive('q', 'a')")
        answer("bury", take())
        self.await_rows(("a", "dead", 1))
        self.assertEqual(held(), 0)

    def test_an_extension_keeps_the_claim_but_never_for_more_than_a_lease_and_five_seconds(self):
        self.begin("--lease 2s")
        job = self.take_new()
        answer("extend", job, "1h")
        for _ in range(14):
            time.sleep(0.5)
            self.assertTrue(0 < self.seconds_until_ready() <= 7)
        answer("ack", job)
        self.await_rows()

    def test_a_lease_that_runs_out_is_an_attempt(self):
        self.begin("--lease 200ms --attempts 2")
        self.application.set("a")
        take()
        self.await_rows(("a", "pending", 1))
        self.assertEqual(take()["attempt"], "2")
        self.await_rows(("a", "dead", 2))

    def test_an_old_ack_spares_a_job_that_was_set_again(self):
        self.begin()
        job = self.take_new()
        self.application.set("a", 3600)
        answer("ack", job)
        sync()
        self.assertEqual(self.rows(), [("a", "pending", 0)])

    def test_an_ack_waits_for_a_locked_row_and_other_jobs_do_not(self):
        self.begin()
        job, locker = self.take_new(), self.session("timewheel_application")
        locker("BEGIN")
        locker.cancel("a")
        answer("ack", job)
        self.application.set("b")
        answer("ack", take())
        self.await_rows(("a", "claimed", 1))
        self.assertEqual(sysfs("keeper"), "catching_up")
        locker("ROLLBACK")
        sync()
        self.assertEqual(self.rows(), [])

    def test_a_job_that_leaves_with_no_ack_or_in_a_gap_comes_again(self):
        self.begin()
        self.take_new()
        for attempt, line in enumerate(["cancel a\n", "clear\n", "set a 1h\ncancel a\n"], 2):
            NODE.write_text(line)
            job = take()
            self.assertEqual(int(job["attempt"]), attempt)
        sync()
        with self.relay_stopped():
            NODE.write_text("set 0 1h\n" * 70000 + "cancel 0\n")
            answer("ack", job)
        answer("ack", take())
        self.await_rows()
        log = self.stop()
        self.assertIn("overflowed", log)
        self.assertIn("another program set 'a'", log)

    def test_claims_are_bounded_and_jobs_that_nobody_takes_go_back_uncounted(self):
        self.begin("--lease 1m", "--claims", "3")
        self.application("SELECT timewheel.set('q', i::text, now()) FROM generate_series(1, 5) i")
        jobs = [take() for _ in range(3)]
        sync()
        self.assertEqual((held(), sorted(row[1] for row in self.rows())),
                         (3, ["claimed"] * 3 + ["pending"] * 2))
        for job in jobs:
            answer("retry", job, "0s")
        self.wait_until(lambda: all(row[1] == "pending" for row in self.rows()))
        self.stop()
        self.assertEqual(sorted(row[1:] for row in self.rows()),
                         [("pending", 0)] * 2 + [("pending", 1)] * 3)

    def test_a_paused_wheel_gets_no_jobs(self):
        self.begin()
        NODE.write_text("pause\n")
        sync()
        self.application.set("a")
        time.sleep(0.5)
        self.assertEqual(sysfs("set"), "0")
        NODE.write_text("resume\n")
        self.assertEqual(take()["key"], "a")

    def test_a_new_relay_honours_missed_acks_and_drops_stale_timers(self):
        self.begin()
        done = self.take_new("done")
        self.take_new("stale")
        self.relay.kill()
        self.relay.wait()
        answer("ack", done)
        self.assertIn("no relay of this queue",
                      self.run_program([PROGRAM, "relay", "other", "-w", "a"], 2).stderr)
        self.launch()
        job = take()
        self.assertEqual((job["key"], job["attempt"], len(self.rows())), ("stale", "2", 1))

    def test_an_unfit_wheel_or_schema_is_refused(self):
        self.assertIn("'a'", self.run_program(RELAY, 3).stderr)
        self.create("a")
        self.assertIn("--lease", self.run_program(RELAY, 2).stderr)
        self.tool("destroy a")
        self.create("a --lease 1m")
        NODE.write_text("set theirs 1h\n")
        self.assertIn("'theirs'", self.run_program(RELAY, 2).stderr)
        self.assertEqual((held(), sysfs("keeper")), (1, "none"))
        NODE.write_text("clear\n")
        self.launch()
        self.assertIn("already", self.run_program(RELAY, 1).stderr)
        self.admin("UPDATE timewheel.installed SET version = 2")
        self.application.set("a")
        self.assertEqual(self.relay.wait(60), 2)
        self.assertIn("newer", self.relay.stderr.read())

    def test_bad_rows_die_and_those_that_do_not_fit_wait(self):
        self.begin("--lease 1m --max-bytes 1000")
        self.admin("""INSERT INTO timewheel.jobs (queue, key, due_at, ready_at, payload, attempts)
            SELECT 'q', key, '-infinity', '-infinity', convert_to(repeat('x', size), 'UTF8'), -1
            FROM (VALUES ('', 0), (E'a\\n', 0), (repeat('b', 300), 0), ('c', 70000), ('d', 2000),
                         ('good', 0)) bad(key, size)""")
        job = take()
        self.assertEqual(job["key"], "good")
        answer("ack", job)
        self.assertIn("the wheel is full", self.stop())
        self.assertEqual([row[1] for row in self.rows()], ["dead"] * 4 + ["pending"])

    def test_a_stop_lets_workers_finish_and_gives_back_the_rest(self):
        self.begin()
        finished = self.take_new("finished")
        self.take_new("unfinished")
        self.relay.terminate()
        time.sleep(0.2)
        answer("ack", finished)
        self.assertEqual((self.relay.wait(60), held()), (0, 0))
        self.assertEqual(self.rows(), [("unfinished", "pending", 1)])
        self.assertTrue(20 < self.seconds_until_ready() <= 60)

    def test_destroying_the_wheel_gives_its_jobs_back(self):
        self.begin()
        self.take_new()
        self.tool("destroy a --force")
        self.assertEqual((self.relay.wait(60), self.rows()), (3, [("a", "pending", 1)]))

    def test_acks_and_timers_of_a_time_without_a_connection_are_not_missed(self):
        self.begin()
        job = self.take_new()
        self.addCleanup(self.admin, "ALTER ROLE timewheel_relay LOGIN")
        self.admin("ALTER ROLE timewheel_relay NOLOGIN")
        self.admin(f"SELECT pg_terminate_backend(pid) {BACKENDS}")
        self.wait_until(lambda: sysfs("keeper") == "failing")
        answer("ack", job)
        with self.assertRaises(OSError) as failure:
            sync()
        self.assertEqual(failure.exception.errno, errno.EIO)
        self.application.set("b")
        self.admin("ALTER ROLE timewheel_relay LOGIN")
        self.assertEqual(take()["key"], "b")
        self.await_rows(("b", "claimed", 1))

    def test_a_silent_connection_has_jobs_withdrawn_before_their_claims_end(self):
        proxy = Proxy()
        self.begin("--lease 2s", **proxy.environment)
        answer("extend", self.take_new(), "1h")
        proxy.silence()
        self.wait_until(lambda: sysfs("leased") == "0")
        self.assertEqual(self.rows(), [("a", "claimed", 1)])
        self.assertEqual(take()["attempt"], "2")

    def test_a_statement_that_waits_for_a_standby_leaves_no_session_behind(self):
        def await_standby(names):
            self.admin("ALTER SYSTEM SET synchronous_standby_names = %s", names)
            self.admin("SELECT pg_reload_conf()")

        self.begin("--lease 2s")
        job = self.take_new()
        self.addCleanup(await_standby, "")
        await_standby("absent")
        waiting = f"SELECT pid {BACKENDS} AND wait_event = 'SyncRep'"
        self.wait_until(lambda: answer("extend", job) or self.admin(waiting))
        first = self.admin(waiting)[0]
        self.wait_until(lambda: first not in self.admin(waiting))

    def test_a_connection_that_drops_notifications_is_reported_and_polled(self):
        self.begin(**Proxy(deaf=True).environment)
        answer("ack", self.take_new())
        self.assertIn("LISTEN does not work", self.stop())

    def test_an_idle_queue_costs_one_query_in_thirty_seconds(self):
        self.begin(PGAPPNAME="idle")
        starts, end = set(), time.monotonic() + 33
        while time.monotonic() < end:
            self.application.set("far off", 90)
            starts.update(self.admin("SELECT query_start FROM pg_stat_activity"
                                     " WHERE query ~ 'exchange' AND application_name = 'idle'"
                                     " AND state = 'idle'"))
            time.sleep(1)
        (first,), (second,) = sorted(starts)
        self.assertGreaterEqual((second - first).total_seconds(), 30)
        self.assertNotIn("LISTEN", self.stop())
