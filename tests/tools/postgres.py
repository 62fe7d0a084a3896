# SPDX-License-Identifier: MIT
"""What the tests of timewheel-postgres share. They run under tests/hosts/server.py."""
import os
import subprocess
import tempfile
from pathlib import Path

import psycopg2
from guest import ProgramTest

TOP = Path(__file__).resolve().parents[2]
PROGRAM = TOP / "build/timewheel-postgres"
EXAMPLES = TOP / "postgres/examples"
ROLES = "application", "relay", "operator"
TABLES = ", ".join(f"timewheel.{name}" for name in "jobs queues notes fates hosts bursts".split())
# These tests drop the schema, so they take only a throwaway server.
TEST_SERVERS = "10.0.2.100", f"{tempfile.gettempdir()}/timewheel-postgres-"


class Session:
    """Calling it runs a statement, and returns any rows."""

    def __init__(self, user="postgres", **options):
        assert os.environ.get("PGHOST", "").startswith(TEST_SERVERS), \
            "run this under tests/hosts/server.py"
        self.connection = psycopg2.connect(user=user, client_encoding="UTF8", **options)
        self.connection.autocommit = True
        self.cursor = self.connection.cursor()

    def __call__(self, sql, *values):
        self.cursor.execute(sql, values or None)
        return self.cursor.fetchall() if self.cursor.description else None

    def one(self, sql, *values):
        return self(sql, *values)[0][0]

    def set(self, key, delay=0, payload=b"", queue="q"):
        self("SELECT timewheel.set(%s, %s, clock_timestamp() + %s * interval '1s', %s)",
             queue, key, delay, payload)

    def set_many(self, count, when="now()", prefix=""):
        self(f"SELECT count(timewheel.set('q', %s || i, {when})) FROM generate_series(1, %s) i",
             prefix, count)

    def cancel(self, key, queue="q"):
        return self.one("SELECT timewheel.cancel(%s, %s)", queue, key)


def drop_schema(admin):
    """It also makes the roles, of which the owner is no superuser."""
    admin("DROP SCHEMA IF EXISTS timewheel CASCADE")
    if not admin("SELECT 1 FROM pg_roles WHERE rolname = 'owner'"):
        admin("CREATE ROLE owner LOGIN; GRANT CREATE ON DATABASE postgres TO owner")
        admin((EXAMPLES / "roles.sql").read_text().partition("GRANT")[0])
        admin("".join(f"ALTER ROLE timewheel_{role} LOGIN;" for role in ROLES))


def install_afresh():
    admin = Session()
    drop_schema(admin)
    subprocess.run([PROGRAM, "install"], env={**os.environ, "PGUSER": "owner"}, check=True,
                   stdout=subprocess.DEVNULL)
    admin("GRANT" + (EXAMPLES / "roles.sql").read_text().partition("GRANT")[2])
    admin.connection.close()


class DatabaseTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        install_afresh()

    def setUp(self):
        super().setUp()
        self.admin = self.session("postgres")
        self.application = self.session("timewheel_application")
        self.operator = self.session("timewheel_operator")
        self.admin(f"TRUNCATE {TABLES}")

    def session(self, user, **options):
        session = Session(user, **options)
        self.addCleanup(session.connection.close)
        return session

    def program(self, *arguments, status=0, **environment):
        done = self.run_program([PROGRAM, *arguments], status, env={**os.environ, **environment})
        return done.stdout + done.stderr

    def rows(self):
        return self.operator("SELECT key, state, attempts FROM timewheel.timers ORDER BY key")

    def assert_counts_are_true(self):
        """In one snapshot, and with no recount."""
        self.assertEqual(self.admin("""
            SELECT queue, sum(jobs), sum(dead)
            FROM (SELECT queue, jobs, dead FROM timewheel.queues
                  UNION ALL SELECT queue, jobs, dead FROM timewheel.notes
                  UNION ALL SELECT queue, -1, -(ready_at IS NULL)::integer FROM timewheel.jobs) t
            GROUP BY queue HAVING sum(jobs) <> 0 OR sum(dead) <> 0"""), [])
