# SPDX-License-Identifier: MIT
"""What the tests of timewheel-postgres share. They run under tests/hosts/server.py."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import psycopg2

TOP = Path(__file__).resolve().parents[2]
PROGRAM = TOP / "build/timewheel-postgres"
EXAMPLES = TOP / "postgres/examples"
ROLES = "application", "relay", "operator"
# These tests drop the schema, so they take only a throwaway server.
TEST_SERVERS = "10.0.2.100", f"{tempfile.gettempdir()}/timewheel-postgres-"


class Session:
    """Calling it runs a statement, and returns any rows."""

    def __init__(self, user="postgres"):
        assert os.environ.get("PGHOST", "").startswith(TEST_SERVERS), \
            "run this under tests/hosts/server.py"
        self.connection = psycopg2.connect(user=user, client_encoding="UTF8")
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

    def cancel(self, key, queue="q"):
        return self.one("SELECT timewheel.cancel(%s, %s)", queue, key)


def install_afresh():
    """As an owner who is no superuser, and with the documented roles."""
    admin = Session()
    admin("DROP SCHEMA IF EXISTS timewheel CASCADE")
    is_new = not admin("SELECT 1 FROM pg_roles WHERE rolname = 'owner'")
    if is_new:
        admin("CREATE ROLE owner LOGIN; GRANT CREATE ON DATABASE postgres TO owner")
    subprocess.run([PROGRAM, "install"], env={**os.environ, "PGUSER": "owner"}, check=True,
                   stdout=subprocess.DEVNULL)
    roles = (EXAMPLES / "roles.sql").read_text()
    admin(roles if is_new else roles[roles.index("GRANT"):])
    admin("".join(f"ALTER ROLE timewheel_{role} LOGIN;" for role in ROLES))
    admin.connection.close()


class DatabaseTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        install_afresh()
        cls.admin, cls.application = Session(), Session("timewheel_application")
        cls.operator = Session("timewheel_operator")

    def setUp(self):
        super().setUp()
        self.admin("DELETE FROM timewheel.jobs; UPDATE timewheel.installed SET version = 1")

    def session(self, user):
        session = Session(user)
        self.addCleanup(session.connection.close)
        return session

    def rows(self):
        return self.operator("SELECT key, state, attempts FROM timewheel.timers ORDER BY key")
