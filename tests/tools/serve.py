# SPDX-License-Identifier: MIT
# Runs: test on host
# Needs: python-package
"""A server's life: starting, stopping and being killed, and what its clients see of that."""
import os
import re
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess
import time
from contextlib import closing
from pathlib import Path

from serving import COMMAND, TUNE, ServerTest, frame

WORKER = """
import sys, timewheel
def handle(event):
    print("began", event.key, event.attempt)
    sys.stdin.readline()
timewheel.Worker(timewheel.open("orders"), handle).run()
"""


class Life(ServerTest):
    def files(self):
        return sorted(path.name for path in self.wheels.iterdir())

    def test_create_starts_a_server_and_destroy_leaves_only_the_old_database(self):
        self.tool("create orders")
        status = self.report("-w orders status")
        self.assertEqual([status[name] for name in ("lease_ns", "attempts", "keeper")],
                         [30 * 10**9, 25, "current"])
        self.assertEqual({path.stat().st_mode & 0o777 for path in self.wheels.iterdir()}, {0o600})
        self.assertIn("exists already", self.refusal("create orders", 1))
        self.tool("-w orders set a 1h")
        self.assertIn("--force", self.refusal("destroy orders", 1))
        self.tool("destroy orders --force")
        self.assertEqual(self.files(), ["orders.db.old"])
        self.assertIn("there is no wheel 'orders'", self.refusal("-w orders list", 3))
        self.tool("-w orders restore wheels/orders.db.old")
        self.assertEqual((self.keys(), self.report("-w orders status")["keeper"]),
                         (["a"], "current"))

    def test_a_create_that_fails_leaves_nothing(self):
        self.assertIn("shorter than a tick", self.refusal("create orders --lease 1us", 2))
        self.assertEqual(self.files(), [])

    def test_a_log_whose_database_is_missing_is_refused_and_stays(self):
        self.wheels.mkdir()
        (self.wheels / "orders.db-wal").write_text("jobs")
        self.assertIn("its log", self.refusal("create orders", 2))
        self.assertEqual((self.wheels / "orders.db-wal").read_text(), "jobs")

    def test_a_transient_wheel_has_no_database_and_leaves_a_stored_one_alone(self):
        self.tool("create orders")
        self.tool("-w orders set stored 1h")
        self.tool("destroy orders --unload")
        self.assertEqual(self.files(), ["orders.db"])
        self.tool("create orders --transient")
        self.assertEqual(self.keys(), [])
        self.assertIn("never kept", self.refusal("-w orders set a 1h --sync", 1))
        self.tool("destroy orders --force")
        self.tool("create orders")
        self.assertEqual(self.keys(), ["stored"])

    def test_a_call_with_no_name_is_refused(self):
        self.assertIn("add -w NAME", self.refusal("set 1 1h", 2))
        program = self.python("import timewheel\ntry: timewheel.open()\n"
                              "except OSError as error: print(error)")
        self.assertIn("only named wheels", program.stdout.read())

    def test_serve_needs_a_folder(self):
        del self.environment["TIMEWHEEL_DIR"]
        self.assertIn("TIMEWHEEL_DIR", self.refusal("serve orders", 2))

    def test_the_folder_may_be_relative_or_too_long_for_an_address(self):
        self.environment["TIMEWHEEL_DIR"] = name = "wheels of a/" + "long " * 40
        self.wheels = self.folder / name
        self.tool("create orders")
        self.tool("-w orders set a 1h")
        self.assertEqual((self.keys(), self.files()[0]), (["a"], "orders.db"))

    def test_a_second_server_refuses_and_a_stale_socket_is_no_obstacle(self):
        self.serve()
        for second in "serve orders", "serve orders --transient", "-w orders keep other.db":
            self.assertIn("has a server already", self.refusal(second, 1))
        self.tool("-w orders set a 1h")
        self.kill()
        self.assertTrue((self.wheels / "orders.sock").is_socket())
        self.serve()
        self.assertEqual(self.keys(), ["a"])

    def test_every_command_says_that_the_server_is_away(self):
        self.serve()
        self.assertEqual(self.kill(signal.SIGTERM), 0)
        self.assertEqual(self.files(), ["orders.db", "orders.lock", "orders.sock"])
        self.assertIn("not running", self.refusal("-w orders set a 1h", 4))
        self.assertIn("not running", self.refusal("doctor", 1))
        self.assertIn("not running", self.report("wheels")[0]["error"])
        self.assertIn('timewheel_keeper{wheel="orders",state="gone"} 1', self.tool("metrics"))
        self.assertIn("--force", self.refusal("destroy orders", 1))
        self.tool("destroy orders --force")
        self.assertEqual(self.files(), ["orders.db.old"])

    def test_one_stuck_server_does_not_hide_the_others(self):
        self.serve()
        self.tool("create other")
        self.server.send_signal(signal.SIGSTOP)
        wheels = self.report("wheels")
        self.server.send_signal(signal.SIGCONT)
        self.assertIn("does not answer", wheels[0]["error"])
        self.assertEqual(wheels[1]["pending"], 0)


class Kills(ServerTest):
    def kill_before_commit(self, text):
        """Holding the database's write lock keeps the keeper from committing."""
        with closing(sqlite3.connect(self.wheels / "orders.db")) as database:
            database.execute("BEGIN IMMEDIATE")
            answer = self.say(text)
            self.kill()
            copy = self.folder / "killed"
            shutil.copytree(self.wheels, copy, ignore=shutil.ignore_patterns("*.sock"))
        return answer, copy

    def take(self):
        return re.search(r"receipt=\d+", self.say("take\n"))[0]

    def test_what_was_answered_and_not_yet_committed_comes_back(self):
        self.serve()
        self.tool("-w orders set cancelled 1h")
        self.tool("set-max orders 77")
        self.kill_before_commit(f"set a 1h payload={'x' * 60000}\ncancel cancelled\npause\n")
        self.serve()
        status = self.report("-w orders status")
        self.assertEqual((self.keys(), status["paused"], status["max"]), (["a"], 1, 77))
        self.assertEqual(self.report("-w orders get a")["payload"], "x" * 60000)

    def test_restore_reads_the_spool_of_a_killed_server_and_leaves_its_files(self):
        self.serve()
        _, copy = self.kill_before_commit("set a 1h\n")
        before = {path: path.read_bytes() for path in copy.iterdir()}
        self.tool("-w other restore killed/orders.db")
        self.assertEqual(self.keys("other"), ["a"])
        self.assertEqual({path: path.read_bytes() for path in copy.iterdir()}, before)

    def test_a_spool_that_a_power_cut_tore_gives_the_changes_before_the_tear(self):
        self.serve()
        self.kill_before_commit("set a 1h\nset b 1h payload=torn\nset c 1h\n")
        spool = self.wheels / "orders.db-spool"
        spool.write_bytes(spool.read_bytes().replace(b"torn", b"tore"))
        self.serve()
        self.assertEqual(self.keys(), ["a"])

    def test_a_spool_is_not_laid_over_a_backup(self):
        self.serve()
        self.tool("-w orders set a 1h")
        self.tool("-w orders save backup.db")
        self.kill_before_commit("cancel a\n")
        for log in self.wheels.glob("orders.db-[ws][ah][lm]"):
            log.unlink()
        os.replace(self.folder / "backup.db", self.wheels / "orders.db")
        self.serve()
        self.assertEqual(self.keys(), ["a"])

    def test_the_spool_keeps_no_payload_that_is_committed(self):
        self.serve()
        self.tool("-w orders set a 1h --payload private-words")
        self.assertNotIn(b"private-words", (self.wheels / "orders.db-spool").read_bytes())

    def test_a_receipt_survives_also_at_the_last_attempt(self):
        self.serve("--attempts 1")
        self.tool("-w orders set a 0")
        receipt = self.take()
        for _ in range(2):
            self.kill()
            self.serve()
        job = self.report("-w orders get a")
        self.assertEqual((job["state"], job["attempt"]), ("leased", 1))
        self.assertEqual(self.say(f"ack a {receipt} existing\n"), "")
        self.assertEqual(self.keys(), [])

    def test_a_key_that_was_set_while_it_ran_still_waits_for_that_run(self):
        self.serve()
        self.tool("-w orders set a 0")
        receipt = self.take()
        self.tool("-w orders set a 0 --payload again")
        self.kill()
        self.serve()
        self.assertEqual(self.report("-w orders status")["due"], 0)
        self.assertRegex(self.say(f"ack a {receipt} existing\ntake\n"), "attempt=1 payload=again")

    def test_a_worker_keeps_its_job_through_an_absence_longer_than_the_lease(self):
        self.serve("--lease 3s")
        worker = self.python(WORKER)
        self.tool("-w orders set a 0")
        self.assertEqual(worker.stdout.readline(), "began a 1\n")
        self.kill()
        time.sleep(4)
        self.serve()
        time.sleep(4)
        job = self.report("-w orders get a")
        self.assertEqual((job["state"], job["attempt"]), ("leased", 1))

    def test_a_job_that_ends_while_the_server_is_away_is_acknowledged_later(self):
        self.serve("--lease 1h")
        worker = self.python(WORKER)
        self.tool("-w orders set a 0")
        self.assertEqual(worker.stdout.readline(), "began a 1\n")
        self.kill()
        print(file=worker.stdin, flush=True)
        time.sleep(0.5)
        self.serve()
        self.tool("-w orders set b 0")
        self.assertEqual(worker.stdout.readline(), "began b 1\n")
        self.assertEqual(self.keys(), ["b"])

    def test_watch_waits_for_a_new_server_and_ends_with_its_wheel(self):
        self.serve()
        watch = self.start(COMMAND, "-w", "orders", "watch", "--", "cat", stdout=subprocess.PIPE,
                           stderr=subprocess.PIPE)
        for word in "one", "two":
            self.tool(f"-w orders set {word} 0 --payload '{word}\n'")
            self.assertEqual(watch.stdout.readline(), f"{word}\n")
            self.kill()
            self.serve()
        self.tool("destroy orders --force")
        self.assertEqual((watch.wait(60), self.server.wait(60)), (3, 0))

    def test_a_request_fails_at_once_and_the_same_handle_works_again(self):
        self.serve()
        program = self.python("""
import sys, timewheel
wheel = timewheel.open("orders")
for key in sys.stdin:
    try: print(wheel.set(key.strip(), 3600) or "set")
    except OSError as error: print(type(error).__name__, error.strerror)
""")

        def set_key(key):
            print(key, file=program.stdin, flush=True)
            return program.stdout.readline()

        self.assertEqual(set_key("before"), "set\n")
        self.kill()
        self.assertRegex(set_key("away"), "^ConnectionRefusedError .*not running")
        self.serve()
        self.assertEqual(set_key("after"), "set\n")
        self.assertEqual(self.keys(), ["after", "before"])

    def test_a_request_that_was_cut_off_is_not_sent_again(self):
        self.serve()
        program = self.python("""
import sys, timewheel
wheel = timewheel.open("orders")
print("open"); sys.stdin.readline()
try: wheel.set("a", 3600)
except OSError as error: print(type(error).__name__, error.strerror)
""")
        self.assertEqual(program.stdout.readline(), "open\n")
        self.server.send_signal(signal.SIGSTOP)
        print(file=program.stdin, flush=True)
        waits_in = Path(f"/proc/{program.pid}/wchan")
        self.wait_until(lambda: "unix_stream" in waits_in.read_text())
        self.kill()
        self.serve()
        self.assertRegex(program.stdout.readline(), "^ConnectionResetError .*may or may not")
        self.assertEqual(self.keys(), [])


class FullDisk(ServerTest):
    def limit_files(self, size):
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def fill_spool(self):
        """Until every request is refused. Returns the keys that were set."""
        self.limit_files(1 << 20)
        answer = self.say("".join(f"set {id} 1h payload={'x' * 10000}\n" for id in range(1000)))
        self.assertIn("# error 105", self.say("resume\n" * 50000))
        return range(int(re.match(r"# error 105: line (\d+)", answer)[1]) - 1)

    def test_a_worker_gives_up_a_job_whose_lease_it_cannot_renew(self):
        self.serve("--lease 3s")
        worker = self.python("""
import asyncio, timewheel
async def handle(event):
    print("began")
    try: await asyncio.sleep(30)
    except asyncio.CancelledError: print("stopped")
    else: print("ran on")
asyncio.run(timewheel.AsyncWorker(timewheel.open("orders"), handle).run())
""")
        self.tool("-w orders set a 0")
        self.assertEqual(worker.stdout.readline(), "began\n")
        self.fill_spool()
        self.wait_until(lambda: self.report("-w orders get a")["state"] == "due")
        self.assertEqual(worker.stdout.readline(), "stopped\n")

    def has_committed_part_of_a_copy(self):
        """A round of copying ends after half a second, however little it has done."""
        self.server.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        self.server.send_signal(signal.SIGCONT)
        with closing(sqlite3.connect(f"file:{self.wheels}/orders.db?mode=ro", uri=True)) as reader:
            return reader.execute("SELECT copying FROM wheel").fetchone()[0]

    def test_a_spool_that_overflowed_is_replayed_after_a_kill_amid_the_copy(self):
        self.serve()
        keys, connection = self.fill_spool(), self.greet()
        # These changes are never refused, and nor are the ends of leases.
        for _ in range(12000):
            connection.sendall(frame(TUNE, struct.pack("I28xQ88x", 0x10, 5000)))
            connection.recv(999)
        self.limit_files(5 << 20)
        self.assertTrue(any(self.has_committed_part_of_a_copy() for _ in range(200)))
        self.kill()
        self.serve()
        self.assertEqual(self.report("-w orders status")["pending"], len(keys))

    def test_a_create_that_cannot_write_its_log_still_says_something(self):
        self.serve()
        self.kill()
        create = self.start("prlimit", "--fsize=0", COMMAND, "create", "orders",
                            stderr=subprocess.PIPE)
        self.assertIn("disk may be full", create.stderr.read())
        self.assertEqual(create.wait(60), 1)


class Clients(ServerTest):
    def test_parent_and_child_of_a_fork_both_use_the_wheel(self):
        self.serve()
        program = self.python("""
import os, select, timewheel
wheel = timewheel.open("orders")
fd = wheel.fileno()
child = os.fork()
for number in range(500):
    wheel.set(f"{os.getpid()}:{number}", 3600, payload=b"%d" % os.getpid())
    assert wheel.get(f"{os.getpid()}:{number}").payload == b"%d" % os.getpid()
if child:
    wheel.set("due", 0.5)
    wheel.close()
    print(os.waitpid(child, 0)[1])
else:
    while select.select([fd], [], [], 60)[0] and not (events := wheel.read(0)):
        pass
    print(events[0].key)
""")
        self.assertEqual(program.stdout.read(), "due\n0\n")
        self.assertEqual(len(self.keys()), 1001)

    def test_other_python_threads_run_while_one_waits_for_the_server(self):
        self.serve()
        program = self.python("""
import sys, threading, time, timewheel
wheel = timewheel.open("orders")
print("open"); sys.stdin.readline()
setter = threading.Thread(target=wheel.set, args=("a", 3600))
setter.start(); time.sleep(0.5)
print(setter.is_alive())
""")
        self.assertEqual(program.stdout.readline(), "open\n")
        self.server.send_signal(signal.SIGSTOP)
        self.addCleanup(self.server.send_signal, signal.SIGCONT)
        print(file=program.stdin, flush=True)
        self.assertEqual(program.stdout.readline(), "True\n")

    def test_the_socket_speaks_text_and_gives_an_event_only_when_asked(self):
        self.serve("--lease 0")
        self.assertEqual(self.say("set 42 0 data=7\r\n# note\n\nset a%20b 10ms payload=x%0A\n"), "")
        self.assertEqual(self.say("take\ntake\nsync\n"),
                         "42 data=7 count=1\na%20b data=0 count=1 payload=x%0A\n# synced\n")
        self.assertEqual(self.say("set 43 1h"), "")
        self.assertRegex(self.say("set 44 1h\nset 45 1m"), "^# error 22: line 2: .*no newline")
        self.assertRegex(self.say("config max=5\n"), "^# error 1: line 1: ")
        self.assertEqual(self.keys(), ["43", "44"])

    def test_text_still_counts_when_its_writer_hangs_up_at_once(self):
        self.serve()
        with self.connect() as connection:
            connection.sendall(b"".join(b"set %d 1h\nsync\n" % id for id in range(20)) +
                               b"".join(b"set %d 1h\n" % id for id in range(20, 100000)))
        self.wait_until(lambda: self.report("wheels")[0]["pending"] == 100000)

    def test_no_event_goes_to_a_client_that_has_gone(self):
        self.serve("--lease 0")
        with self.connect() as connection:
            connection.sendall(b"take\n")
        self.tool("-w orders set a 0")
        self.assertEqual(self.keys(), ["a"])
