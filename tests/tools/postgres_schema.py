# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
"""The schema and install, on the host. The tests call exchange() as a relay would."""
import itertools
import os
import select
import subprocess

from postgres import EXAMPLES, PROGRAM, TOP, DatabaseTest, install_afresh
from psycopg2 import errors

VERSIONS = itertools.count(1000, 1000)
MINUTE = 60 * 10**6


class Schema(DatabaseTest):
    def setUp(self):
        super().setUp()
        self.relay = self.session("timewheel_relay")

    def exchange(self, wanted=0, verdicts=(), term=MINUTE, attempts=0, relay=None):
        """A verdict is (key, version, verb, attempts, delay)."""
        columns = [[verdict[i] for verdict in verdicts] for i in range(5)]
        return (relay or self.relay)(
            "SELECT kind, number, attempts, key FROM timewheel.exchange(1, 'q', 'h', %s, %s, %s,"
            ' %s, %s::text[], %s::bigint[], %s::"char"[], %s::integer[], %s::bigint[])',
            wanted, next(VERSIONS), term, attempts, *columns)

    def claim(self, wanted=100, **options):
        return {key: version for kind, version, _, key in self.exchange(wanted, **options)
                if kind == "job"}

    def settle(self, *verdicts):
        return [(kind, place) for kind, place, _, _ in self.exchange(verdicts=verdicts)
                if kind in ("busy", "lost")]

    def program(self, *arguments, status=0, **environment):
        done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True,
                              env={**os.environ, **environment})
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_installing_again_keeps_the_timers_and_a_newer_schema_is_refused(self):
        self.application.set("a")
        self.assertIn("already", self.program("install", PGUSER="owner"))
        self.admin("UPDATE timewheel.installed SET version = 2")
        self.assertIn("newer", self.program("install", status=2))
        self.assertRaisesRegex(errors.RaiseException, "version", self.claim)
        self.assertEqual(self.rows(), [("a", "pending", 0)])

    def test_hosts_may_install_at_once(self):
        self.addCleanup(install_afresh)
        self.admin("DROP SCHEMA timewheel CASCADE")
        installs = [subprocess.Popen([PROGRAM, "install"], stdout=subprocess.PIPE, text=True)
                    for _ in range(4)]
        self.assertEqual(sorted(install.communicate()[0] for install in installs),
                         ["schema version 1 installed\n",
                          *["schema version 1 was installed already\n"] * 3])

    def test_install_refuses_another_encoding_and_a_strangers_schema(self):
        self.admin("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
        self.assertIn("UTF8", self.program("install", status=2, PGDATABASE="latin"))
        self.addCleanup(install_afresh)
        self.admin("DROP SCHEMA timewheel CASCADE; CREATE SCHEMA timewheel")
        self.assertIn("already exists", self.program("install", status=1))

    def test_bad_arguments_are_refused_and_no_password_is_repeated(self):
        uri = "postgresql://shop:sesame@/shop"
        for line in ("", "relay q", "relay -w a", f"install {uri}", f"install --dbname={uri}",
                     "relay q -w a --claims 0", "relay q -w a --claims 10001", "relay \a -w a"):
            self.assertNotIn("sesame", self.program(*line.split(), status=2))
        self.assertNotIn("sesame", self.program("install", status=2, PGDATABASE=uri))
        self.assertNotIn("sesame", self.program("install", status=1, PGUSER="nobody",
                                                PGPASSWORD="sesame"))

    def test_a_timer_commits_or_rolls_back_with_its_transaction(self):
        self.application.set("kept")
        self.application("BEGIN")
        self.application.set("undone")
        self.assertTrue(self.application.cancel("kept"))
        self.assertEqual(self.claim(), {})
        self.application("ROLLBACK")
        self.assertEqual(list(self.claim()), ["kept"])

    def test_setting_replaces_and_cancelling_removes_within_one_queue(self):
        self.application.set("a", 0, b"\0\xff")
        self.application.set("a", 0, queue="other")
        self.application.set("a", 3600, "é\\x00")
        self.assertEqual(self.claim(), {})
        self.assertEqual([self.application.cancel("a", "other") for _ in "12"], [True, False])
        self.assertEqual(bytes(self.operator.one("SELECT payload FROM timewheel.timers")),
                         "é\\x00".encode())

    def test_set_refuses_what_a_wheel_would(self):
        for bad in None, "", "k" * 256, "é" * 128, "a\n", "\x7f", "\x85":
            self.assertRaises(errors.InvalidParameterValue, self.application.set, bad)
            self.assertRaises(errors.InvalidParameterValue, self.application.set, "a", queue=bad)
        for payload in None, bytes(65537), "é" * 32769:
            self.assertRaises(errors.InvalidParameterValue, self.application.set, "a", 0, payload)
        for time in None, "infinity", "-infinity":
            self.assertRaises(errors.InvalidParameterValue, self.application,
                              "SELECT timewheel.set('q', 'a', %s)", time)
        self.application.set("\xa0" + "k" * 253, 0, bytes(65536))
        self.assertEqual(len(self.rows()), 1)

    def test_claims_take_the_oldest_that_are_due_and_never_the_same(self):
        for key, delay in ("c", -1), ("a", -3), ("b", -2), ("later", 30):
            self.application.set(key, delay)
        self.relay("BEGIN")
        self.assertEqual(list(self.claim(2)), ["a", "b"])
        self.assertEqual(list(self.claim(relay=self.session("timewheel_relay"))), ["c"])
        self.relay("COMMIT")
        self.assertEqual(self.claim(), {})

    def test_a_batch_is_bounded_in_bytes(self):
        for key in range(40):
            self.application.set(str(key), 0, bytes(65536))
        self.assertEqual([len(self.claim()) for _ in "123"], [32, 8, 0])

    def test_an_old_version_changes_nothing(self):
        self.application.set("a")
        old = self.claim()["a"]
        self.application.set("a")
        self.assertEqual(self.settle(("a", old, "c", 1, 0)), [("lost", 1)])
        new = self.claim()["a"]
        for verb in "hwcrb":
            self.assertEqual(self.settle(("a", old, verb, 1, 0)), [("lost", 1)])
        self.assertEqual(self.rows(), [("a", "claimed", 0)])
        self.assertEqual(self.settle(("a", new, "c", 1, 0)), [])
        self.assertEqual(self.rows(), [])

    def test_a_released_job_keeps_its_place_in_the_line(self):
        self.application.set("a", -2)
        self.application.set("b", -1)
        self.settle(("a", self.claim(1)["a"], "r", 0, 0))
        self.assertEqual(list(self.claim()), ["a", "b"])

    def test_a_locked_row_holds_up_no_other(self):
        for key in "ab":
            self.application.set(key)
        verdicts = [(key, version, "c", 1, 0) for key, version in self.claim().items()]
        self.application("BEGIN")
        self.application.cancel("a")
        self.assertEqual(self.settle(*verdicts), [("busy", 1)])
        self.application("ROLLBACK")
        self.assertEqual(self.rows(), [("a", "claimed", 0)])

    def test_a_lost_claim_is_an_attempt_but_spares_the_last_once(self):
        self.application.set("a")
        history = []
        for _ in range(5):
            self.claim(term=0, attempts=3)
            history.append(self.rows()[0][1:])
        self.assertEqual(history, [*(("pending", made) for made in (0, 1, 2, 2)), ("dead", 3)])
        self.assertEqual([self.operator.one("SELECT timewheel.revive('q', 'a')") for _ in "12"],
                         [True, False])
        self.assertEqual(self.rows(), [("a", "pending", 0)])

    def test_a_delivery_that_was_recorded_counts_once(self):
        self.application.set("a")
        for attempt in 1, 2:
            version = self.claim(attempts=2)["a"]
            self.assertEqual(self.rows(), [("a", "claimed", attempt - 1)])
            self.settle(("a", version, "w", attempt, 0))
        self.assertEqual(self.claim(attempts=2), {})
        self.assertEqual(self.rows(), [("a", "dead", 2)])

    def test_only_a_transactions_earliest_timers_of_the_next_minute_are_announced(self):
        channel = self.relay.one("SELECT timewheel.channel('q')")
        self.relay(f"LISTEN {channel}")
        self.application.set("far", 90)
        self.application.set("elsewhere", queue="other")
        self.application("SELECT timewheel.set('q', i::text, to_timestamp(i))"
                         " FROM generate_series(1, 100) i")
        self.application("BEGIN")
        self.application.set("near by its commit", 60.2)
        self.application("SELECT pg_sleep(0.3); COMMIT")
        self.admin(f"NOTIFY {channel}, 'end'")
        heard = self.relay.connection.notifies
        while not heard or heard[-1].payload != "end":
            self.assertTrue(select.select([self.relay.connection], [], [], 60)[0])
            self.relay.connection.poll()
        self.assertEqual((len(heard), heard[0].payload), (3, "1000000"))

    def test_far_off_rows_are_not_read_though_the_statistics_are_stale(self):
        self.admin("ANALYZE timewheel.jobs")
        self.application.set("a")
        self.settle(("a", self.claim()["a"], "c", 1, 0))
        self.admin("INSERT INTO timewheel.jobs (queue, key, due_at, ready_at) SELECT 'q', i,"
                   " now() + '2d', now() + '2d' FROM generate_series(1, 20000) i")
        self.application.set("a")
        count = ("SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
                 " WHERE relnamespace = 'timewheel'::regnamespace")
        self.relay("BEGIN")
        before = self.relay.one(count)
        self.settle(("a", self.claim()["a"], "c", 1, 0), ("b", 1, "c", 1, 0))
        self.assertIn(self.relay.one(count) - before, range(1, 500))
        self.relay("COMMIT")

    def test_far_off_rows_are_not_read_while_their_transaction_is_open(self):
        self.application("BEGIN; SELECT timewheel.set('q', i::text, now() + '2d')"
                         " FROM generate_series(1, 2000) i")
        count = "SELECT pg_stat_get_xact_tuples_returned('timewheel.jobs_ready'::regclass)"
        self.relay("BEGIN")
        before = self.relay.one(count)
        self.claim()
        read = self.relay.one(count) - before
        self.relay("COMMIT")
        self.application("ROLLBACK")
        self.assertLess(read, 100)

    def test_each_role_may_do_its_own_work_and_no_more(self):
        self.admin("CREATE ROLE stranger LOGIN; GRANT USAGE ON SCHEMA timewheel TO stranger")
        sessions = {"application": self.application, "relay": self.relay,
                    "operator": self.operator, "stranger": self.session("stranger")}
        for sql, allowed in {
            "SELECT timewheel.set('q', 'a', now())": "application",
            "SELECT timewheel.set('q', 'a', now(), 'text')": "application",
            "SELECT timewheel.cancel('q', 'a')": "application operator",
            "SELECT timewheel.revive('q', 'a')": "operator",
            "TABLE timewheel.timers": "operator",
            "SELECT timewheel.exchange(1, 'q', '', 0, 0, 0, 0, '{}', '{}', '{}', '{}', '{}')":
                "relay",
            "SELECT timewheel.claim('q', '', now(), 1, 1, 1, 1)": "",
            "TABLE timewheel.jobs": "",
            "DELETE FROM timewheel.timers": "",
            "UPDATE timewheel.installed SET version = 0": "",
        }.items():
            for role, session in sessions.items():
                if role in allowed:
                    session(sql)
                else:
                    self.assertRaises(errors.InsufficientPrivilege, session, sql)

    def test_a_callers_objects_do_not_stand_in_for_ours(self):
        self.assertEqual(self.admin("""SELECT DISTINCT proconfig[1] FROM pg_proc
            WHERE pronamespace = 'timewheel'::regnamespace AND prosecdef"""),
                         [("search_path=pg_catalog, pg_temp",)])
        self.admin("CREATE SCHEMA own AUTHORIZATION timewheel_application")
        self.addCleanup(self.admin, "DROP SCHEMA own CASCADE")
        caller = self.session("timewheel_application")
        caller("""CREATE FUNCTION own.octet_length(text) RETURNS integer RETURN 0;
            CREATE FUNCTION own.pg_notify(text, text) RETURNS void
                LANGUAGE plpgsql AS $$ BEGIN RAISE 'called'; END $$;
            CREATE TEMP TABLE jobs (); CREATE DOMAIN pg_temp.text AS integer;
            SET search_path = own, pg_catalog""")
        caller.set("a")
        self.assertEqual(self.rows(), [("a", "pending", 0)])

    def test_the_trigger_gives_orders_their_timers(self):
        self.admin("CREATE TABLE t_order (oid text PRIMARY KEY, status text, stars integer);"
                   "CREATE ROLE shop LOGIN; GRANT ALL ON t_order TO shop")
        self.admin((EXAMPLES / "orders.sql").read_text())
        shop = self.session("shop")
        for sql, timers in [
            ("BEGIN; INSERT INTO t_order VALUES ('A', 'unpaid'); ROLLBACK", []),
            ("INSERT INTO t_order VALUES ('A', 'unpaid')", [("unpaid:A", 30)]),
            ("UPDATE t_order SET status = 'paid'", []),
            ("UPDATE t_order SET status = 'finished'", [("finished:A", 48 * 60)]),
            ("UPDATE t_order SET status = 'rated', stars = 4", []),
            ("INSERT INTO t_order VALUES ('B', 'unpaid'); DELETE FROM t_order", []),
        ]:
            shop(sql)
            self.assertEqual(self.operator("SELECT key, round(extract(epoch FROM due_at - now())"
                                           " / 60) FROM timewheel.timers"), timers)
        shop("INSERT INTO t_order VALUES ('C', 'unpaid')")
        before = self.operator("TABLE timewheel.timers")
        shop("UPDATE t_order SET status = status")
        self.assertEqual(self.operator("TABLE timewheel.timers"), before)

    def test_the_manual_shows_the_examples_as_they_are(self):
        manual = (TOP / "docs/postgres.md").read_text()
        for name in "orders.sql", "roles.sql":
            text = (EXAMPLES / name).read_text()
            self.assertTrue(text[text.index("CREATE"):] in manual, name)
