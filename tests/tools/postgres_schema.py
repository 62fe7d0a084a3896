# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
"""The schema's functions. The tests call exchange() as a relay would."""
import itertools
import json
import select

from postgres import EXAMPLES, DatabaseTest
from psycopg2 import errors

VERSIONS = itertools.count(1)
SETTINGS = {"lease_ns": 60 * 10**9, "attempts": 0, "backoff_ns": 0, "backoff_max_ns": 0,
            "max_running": 0, "rate": 0, "rate_ns": 0, "history_ns": 10**15, "history_rows": 1000}
IDLE = {"session": 1, "wheel": 1, "change": 0, "host": "h", "revision": 0, "wanted": 0,
        "waiting": 0, "running": 0, "delivered": 0, "redelivered": 0, "against_rate": 0,
        "lateness": [], "settings": SETTINGS}
ROWS_READ = ("SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
             " WHERE relnamespace = 'timewheel'::regnamespace")


def verdict(verb, key, version, attempts=1):
    return {"verb": verb, "key": key, "version": version, "attempts": attempts}


class Schema(DatabaseTest):
    def setUp(self):
        super().setUp()
        self.relay = self.session("timewheel_relay")
        self.settle()

    def claim(self, wanted=100, relay=None, **more):
        """Returns the version of each key."""
        version = next(VERSIONS)
        return {key: version for key, in (relay or self.relay)(
            "SELECT key FROM timewheel.exchange(2, 'claim', 'q', %s) WHERE kind = 'j'"
            " ORDER BY ready_at", json.dumps(IDLE | more | {"wanted": wanted, "version": version}))}

    def settle(self, *verdicts, done={}, **more):
        """Returns the places of those that were not applied. `done` go the quick way."""
        ones = [1] * len(done)
        return json.loads(self.relay.one(
            "SELECT more FROM timewheel.exchange(2, 'settle', 'q', %s, %s::text[], %s::bigint[],"
            " %s::bigint[], %s::bigint[], %s::bigint[])",
            json.dumps(IDLE | more | {"verdicts": verdicts}), list(done), list(done.values()),
            ones, ones, ones))["unapplied"] or {}

    def lose_the_host(self):
        self.admin("UPDATE timewheel.jobs SET ready_at = now() WHERE version IS NOT NULL")
        self.assertEqual(self.claim(), {})

    def rows_read_by(self, session, action):
        session("BEGIN")
        before = session.one(ROWS_READ)
        action()
        read = session.one(ROWS_READ) - before
        session("COMMIT")
        return read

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

    def test_bad_periods_and_rules_are_refused(self):
        for period in None, "0", "-1s", "1 month", "1 year", "36526 days":
            self.assertRaises(errors.InvalidParameterValue, self.application,
                              "SELECT timewheel.set_every('q', 'a', %s)", period)
        for rule, zone in [(None, "UTC"), ("* * *", "UTC"), ("1," * 130 + "1 * * * *", "UTC"),
                           ("@daily", None), ("@daily", ""), ("@daily", "Europe/Nowhere")]:
            self.assertRaises(errors.InvalidParameterValue, self.application,
                              "SELECT timewheel.set_cron('q', 'a', %s, %s)", rule, zone)
        self.assertEqual(self.rows(), [])

    def test_claims_take_the_oldest_that_are_due_and_never_the_same(self):
        for key, delay in ("c", -1), ("a", -3), ("b", -2), ("later", 30):
            self.application.set(key, delay)
        self.relay("BEGIN")
        self.assertEqual(list(self.claim(2)), ["a", "b"])
        self.assertEqual(list(self.claim(relay=self.session("timewheel_relay"), session=2)), ["c"])
        self.relay("COMMIT")
        self.assertEqual(self.claim(), {})

    def test_a_batch_is_bounded_in_bytes(self):
        for key in range(40):
            self.application.set(str(key), 0, bytes(65536))
        self.assertEqual([len(self.claim()) for _ in "123"], [32, 8, 0])

    def test_an_old_version_changes_nothing(self):
        self.application.set("a")
        old = self.claim()["a"]
        self.application.cancel("a")
        self.application.set("a")
        self.assertEqual(self.settle(done={"a": old}), {"lost": [1]})
        new = self.claim()
        for verb in "hold", "complete", "retry", "give up", "snooze", "leave", "give back":
            self.assertEqual(self.settle(verdict(verb, "a", old)), {"lost": [1]})
        self.assertEqual(self.rows(), [("a", "claimed", 0)])
        self.assertEqual((self.settle(done=new), self.rows()), ({}, []))

    def test_a_job_that_is_given_back_keeps_its_place_in_the_line(self):
        self.application.set("a", -2)
        self.application.set("b", -1)
        self.settle(verdict("give back", "a", self.claim(1)["a"]))
        self.assertEqual(list(self.claim()), ["a", "b"])

    def test_a_locked_row_holds_up_no_other(self):
        for key in "ab":
            self.application.set(key)
        claimed = self.claim()
        self.application("BEGIN")
        self.application.cancel("a")
        self.assertEqual(self.settle(done=claimed), {"busy": [1]})
        self.application("ROLLBACK")
        self.assertEqual(self.rows(), [("a", "claimed", 0)])
        self.assert_counts_are_true()

    def test_a_lost_claim_is_an_attempt_but_spares_the_last_once(self):
        self.admin("UPDATE timewheel.queues SET attempts = 3")
        self.application.set("a")
        history = []
        for _ in range(4):
            self.claim()
            self.lose_the_host()
            history.append(self.rows()[0][1:])
        self.assertEqual(history, [*(("pending", made) for made in (1, 2, 2)), ("dead", 3)])
        self.assert_counts_are_true()
        self.assertEqual([self.operator.one("SELECT timewheel.revive('q', 'a')") for _ in "12"],
                         [True, False])
        self.assertEqual(self.rows(), [("a", "pending", 0)])

    def test_a_delivery_that_was_recorded_counts_once(self):
        self.admin("UPDATE timewheel.queues SET attempts = 2")
        self.application.set("a")
        for attempt, state in (1, "pending"), (2, "dead"):
            self.settle(verdict("hold", "a", self.claim()["a"], attempt))
            self.lose_the_host()
            self.assertEqual(self.rows(), [("a", state, attempt)])

    def test_a_lost_host_costs_the_job_that_replaced_its_own_nothing(self):
        self.application.set("a")
        self.settle(verdict("hold", "a", self.claim()["a"]))
        self.application.set("a")
        self.assertEqual(self.claim(), {})
        self.lose_the_host()
        self.assertEqual((self.rows(), list(self.claim())), ([("a", "pending", 0)], ["a"]))

    def test_counts_follow_rollbacks_and_savepoints(self):
        steps = {"q": "SELECT timewheel.set('q', gen_random_uuid()::text, now())",
                 "r": "SELECT timewheel.set('r', gen_random_uuid()::text, now())",
                 "k": "SELECT timewheel.set('q', 'k', now())",
                 "x": "SELECT timewheel.cancel('q', 'k')", "(": "SAVEPOINT s",
                 ")": "RELEASE s", "]": "ROLLBACK TO s", "!": "SET CONSTRAINTS ALL IMMEDIATE",
                 ".": "COMMIT", "-": "ROLLBACK"}
        for script in ("qqq. qqq- q(q]q. (qq]qq. qq(qq]. qq(q)q. qrqrrq. qq(rr]rq. kxkxk. (x]k. "
                       "!qqq. qq!qq. qq(!q]q. qq(!rr]r.").split():
            with self.subTest(script):
                self.application("; ".join(["BEGIN", *(steps[letter] for letter in script)]))
                self.assert_counts_are_true()

    def test_a_recount_mends_the_counts_and_is_not_misled_by_its_own_round(self):
        self.application.set_many(5)
        self.admin("DELETE FROM timewheel.jobs WHERE key = '5'")
        self.settle(done=self.claim(2), tidies=True)
        self.assertEqual(self.admin("SELECT jobs, acked FROM timewheel.queues"), [(2, 2)])
        self.assert_counts_are_true()

    def test_at_repeatable_read_a_row_that_was_claimed_since_takes_a_retry(self):
        for change in self.application.set, self.application.cancel:
            self.admin("DELETE FROM timewheel.jobs")
            self.application.set("a")
            self.application("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            self.settle(verdict("hold", "a", self.claim()["a"]))
            # The queue's own row has changed too, and that troubles nobody.
            self.application.set("other", 60)
            self.assertRaises(errors.SerializationFailure, change, "a")
            self.application("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ")
            change("a")
            self.application("COMMIT")
        self.assertEqual(self.rows(), [])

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

    def test_requests_and_rounds_go_by_the_index_though_the_statistics_are_stale(self):
        def requests():
            self.application.set("a")
            self.application.set("a")
            self.application.cancel("a")

        def rounds():
            self.settle(verdict("complete", "missing", 1), done=self.claim(1))
            self.settle(verdict("retry", "c", self.claim(1)["c"]))
            self.claim(0, looks=[{"kind": "find", "key": "c", "with_payloads": True},
                                 {"kind": "walk", "prefix": "c", "after": "", "states": 0,
                                  "most": 10, "with_payloads": True}])

        def set_due():
            self.application.cancel("c")
            self.application.set("b", -2)
            self.application.set("c", -1)

        self.admin("ALTER TABLE timewheel.jobs SET (autovacuum_enabled = false)")
        self.application.set("a")
        self.admin("VACUUM ANALYZE")
        for _ in range(10):  # until the sessions keep their plans
            requests()
            set_due()
            rounds()
        self.admin("INSERT INTO timewheel.jobs (queue, key, due_at, ready_at) SELECT 'q', i,"
                   " now() + '2d', now() + '2d' FROM generate_series(1, 20000) i")
        set_due()
        self.assertIn(self.rows_read_by(self.application, requests), range(1, 100))
        self.assertIn(self.rows_read_by(self.relay, rounds), range(1, 500))

    def test_far_off_rows_are_not_read_while_their_transaction_is_open(self):
        self.application("BEGIN; SELECT timewheel.set('q', i::text, now() + '2d')"
                         " FROM generate_series(1, 2000) i")
        read = self.rows_read_by(self.relay, self.claim)
        self.application("ROLLBACK")
        self.assertLess(read, 100)

    def test_each_role_may_do_its_own_work_and_no_more(self):
        self.admin("CREATE ROLE stranger LOGIN; GRANT USAGE ON SCHEMA timewheel TO stranger")
        sessions = {"application": self.application, "relay": self.relay,
                    "operator": self.operator, "stranger": self.session("stranger")}
        for sql, allowed in {
            "SELECT timewheel.set('q', 'a', now())": "application",
            "SELECT timewheel.set('q', 'a', now(), 'text')": "application",
            "SELECT timewheel.set_every('q', 'a', '1h')": "application",
            "SELECT timewheel.set_every('q', 'a', '1h', 'text', now())": "application",
            "SELECT timewheel.set_cron('q', 'a', '@daily', 'UTC')": "application",
            "SELECT timewheel.set_cron('q', 'a', '@daily', 'UTC', 'text')": "application",
            "SELECT timewheel.cancel('q', 'a')": "application operator",
            "SELECT timewheel.revive('q', 'a')": "operator",
            "TABLE timewheel.timers": "operator",
            "TABLE timewheel.history": "operator",
            "SELECT timewheel.exchange(2, 'claim', 'q', '{}')": "relay",
            "TABLE timewheel.jobs": "",
            "DELETE FROM timewheel.timers": "",
            "UPDATE timewheel.queues SET paused = true": "",
        }.items():
            for role, session in sessions.items():
                if role in allowed:
                    session(sql)
                else:
                    self.assertRaises(errors.InsufficientPrivilege, session, sql)
        self.assertEqual(self.admin("""SELECT proname FROM pg_proc
            WHERE pronamespace = 'timewheel'::regnamespace
              AND has_function_privilege('stranger', oid, 'EXECUTE') ORDER BY 1"""),
                         [("channel",), ("schema_version",)])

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
