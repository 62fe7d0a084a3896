# SPDX-License-Identifier: MIT
# Runs: all on host+postgres
# Needs: python-package
"""A relay whose database is away, silent, behind a pool, or waiting for its standby."""
import contextlib
import errno
import os
import socket
import threading
import time
from pathlib import Path

from postgres import drop_schema, install_afresh
from relays import BACKENDS, RelayTest

SOCKET = ".s.PGSQL.5432"
POOL = """[databases]
postgres = host={server}
[pgbouncer]
listen_addr =
listen_port = 5432
unix_socket_dir = {folder}
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = {size}
"""
SESSION_STATE = """SELECT name || '=' || setting FROM pg_settings WHERE source = 'session'
    UNION ALL SELECT 'listens' FROM pg_listening_channels()
    UNION ALL SELECT 'a lock' FROM pg_locks WHERE locktype = 'advisory'
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT 'a role' WHERE current_user <> session_user"""


class Proxy:
    """Between the relay and the test's server. It can fall silent, or drop notifications."""

    def __init__(self, deaf=False):
        self.deaf, self.silenced, self.connections = deaf, set(), []
        self.listener = socket.create_server(SOCKET, family=socket.AF_UNIX)
        self.environment = {"PGHOST": os.getcwd()}
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, server = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
            server.connect(f"{os.environ['PGHOST']}/{SOCKET}")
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
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def silence(self):
        self.silenced.update(self.connections)


def lease_is_lost(event):
    """In the text protocol, since the library's answer would wait for the database."""
    with socket.socket(socket.AF_UNIX) as wheel:
        wheel.connect("a.sock")
        wheel.sendall(f"extend {event.key} receipt={event.receipt} 1h existing\n".encode())
        wheel.shutdown(socket.SHUT_WR)
        return wheel.recv(1024).startswith(b"# error %d:" % errno.ENOENT)


class Connections(RelayTest):
    def start_pool(self, size):
        folder = Path(f"pool-{size}").absolute()
        folder.mkdir()
        folder.chmod(0o777)
        (folder / "users").write_text('"postgres" ""\n')
        (folder / "ini").write_text(POOL.format(server=os.environ["PGHOST"], folder=folder,
                                                size=size))
        self.start(["/usr/sbin/pgbouncer", "-q", folder / "ini"],
                   user=os.getuid() or "nobody")
        self.wait_until((folder / SOCKET).exists)
        return {"PGHOST": str(folder), "PGUSER": "postgres"}

    def require_standby(self, names):
        self.admin("ALTER SYSTEM SET synchronous_standby_names = %s", names)
        self.admin("SELECT pg_reload_conf()")

    def test_acks_and_timers_of_a_time_without_a_connection_are_not_missed(self):
        host = self.host()
        event = self.take_new(host)
        self.addCleanup(self.admin, "ALTER ROLE timewheel_relay LOGIN")
        self.admin("ALTER ROLE timewheel_relay NOLOGIN")
        self.admin(f"SELECT pg_terminate_backend(pid) {BACKENDS}")
        self.wait_until(lambda: host.wheel.status().keeper == "failing")
        event.ack()
        self.assertRaises(OSError, host.wheel.sync)
        with self.assertRaises(OSError) as failure:
            host.wheel.set("refused", 0)
        self.assertEqual(failure.exception.errno, errno.ENOTCONN)
        self.application.set("b")
        self.admin("ALTER ROLE timewheel_relay LOGIN")
        self.assertEqual(host.take().key, "b")
        self.await_rows(("b", "claimed", 1))

    def test_a_silent_connection_has_jobs_withdrawn_before_their_claims_end(self):
        proxy = Proxy()
        host = self.host(**proxy.environment)
        host.wheel.config(lease=1)
        event = self.take_new(host)
        event.extend(3600)
        proxy.silence()
        self.addCleanup(self.admin, "ALTER ROLE timewheel_relay LOGIN")
        self.admin("ALTER ROLE timewheel_relay NOLOGIN")
        self.wait_until(lambda: lease_is_lost(event))
        self.assertEqual(self.rows(), [("a", "claimed", 1)])
        self.admin("ALTER ROLE timewheel_relay LOGIN")
        self.assertEqual(host.take().attempt, 2)

    def test_while_a_standby_is_away_syncs_fail_and_no_attempt_is_used(self):
        host = self.host()
        host.wheel.config(lease=1, attempts=1)
        self.application.set_many(100, "now() + '1s'")
        self.addCleanup(self.require_standby, "")
        self.require_standby("absent")
        waiting, seen = f"SELECT pid {BACKENDS} AND wait_event = 'SyncRep'", set()
        # The third try comes long after the claims of the first would have run out.
        while len(seen) < 3:
            seen.update(self.admin(waiting))
            self.assertEqual(host.wheel.read(0.1), [])
            if len(seen) > 1:
                self.assertRaises(OSError, host.wheel.sync)
        self.wait_until(lambda: len(self.admin(waiting)) == 1)
        self.assertEqual({row[1:] for row in self.rows()}, {("pending", 0)})
        self.require_standby("")
        self.assertEqual([host.take().attempt for _ in range(100)], [1] * 100)
        host.wheel.sync()

    def test_a_connection_that_drops_notifications_is_reported_and_polled(self):
        host = self.host(**Proxy(deaf=True).environment)
        self.take_new(host).ack()
        self.assertIn("LISTEN does not work", self.stop(host))

    def test_nothing_stays_in_a_pool_in_transaction_mode(self):
        self.addCleanup(install_afresh)
        self.admin("ALTER ROLE postgres SET default_transaction_isolation = serializable")
        self.addCleanup(self.admin, "ALTER ROLE postgres RESET default_transaction_isolation")
        for size in 1, 3:
            drop_schema(self.admin)
            pool = self.start_pool(size)
            self.program("install", **pool)
            host = self.host(**pool)
            users = [self.session("postgres", host=pool["PGHOST"]) for _ in range(size)]
            users[0].set("in SQL")
            host.wheel.set("by the library", 0)
            host.wheel.ack_many([host.take(), host.take()])
            self.assertIn("LISTEN does not work", self.stop(host))
            # Open transactions get the pool's sessions, one each.
            for user in users:
                self.assertEqual([row for row in user(f"BEGIN; {SESSION_STATE}")
                                  if not row[0].startswith(("transaction_", "application_name",
                                                            "client_encoding"))], [])
                self.assertEqual(user.one("SHOW transaction_isolation"), "serializable")
                self.assertEqual(user("TABLE timewheel.jobs"), [])
            for user in users:
                user("COMMIT")

    def test_an_idle_queue_costs_one_round_in_thirty_seconds(self):
        host = self.host(PGAPPNAME="idle")
        time.sleep(1)
        starts, end = set(), time.monotonic() + 32
        while time.monotonic() < end:
            starts.update(self.admin("SELECT query_start FROM pg_stat_activity"
                                     " WHERE application_name = 'idle' AND state = 'idle'"))
            self.application.set("far off", 90)
            time.sleep(1)
        (first,), (second,) = sorted(starts)
        self.assertGreaterEqual((second - first).total_seconds(), 29)
        self.assertNotIn("LISTEN", self.stop(host))
