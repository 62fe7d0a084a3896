# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
# Needs: python-package
"""Installing, upgrading from schema 1, dumping and restoring."""
import subprocess

from postgres import PROGRAM, TOP, drop_schema, install_afresh
from relays import RelayTest

SCHEMA_1 = (TOP / "postgres/schema/1.sql").read_text()
# As the release's roles.sql has them.
GRANTS_1 = """
    GRANT USAGE ON SCHEMA timewheel TO timewheel_application, timewheel_relay, timewheel_operator;
    GRANT EXECUTE ON FUNCTION timewheel.set(text, text, timestamptz, bytea),
        timewheel.set(text, text, timestamptz, text), timewheel.cancel TO timewheel_application;
    GRANT EXECUTE ON FUNCTION timewheel.exchange TO timewheel_relay;
    GRANT EXECUTE ON FUNCTION timewheel.revive, timewheel.cancel TO timewheel_operator;
    GRANT SELECT ON timewheel.timers TO timewheel_operator"""
# The key, the seconds until ready_at, version, attempts, counted and spared. The limit is 3.
EVERY_STATE = [
    ("pending", 3600, None, 0, False, False),
    ("due", -60, None, 0, False, False),
    ("in back-off", 3600, None, 2, False, False),
    ("claimed", 3600, 1, 0, False, False),
    ("claimed and counted", 3600, 2, 1, True, False),
    ("lapsed", -1, 3, 0, False, False),
    ("lapsed and counted", -1, 4, 1, True, False),
    ("lapsed, to be spared", -1, 5, 2, False, False),
    ("lapsed and spared", -1, 6, 2, False, True),
    ("spared", -60, None, 2, False, True),
    ("dead", None, None, 3, False, False),
]


class Install(RelayTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(install_afresh)

    def install_schema_1(self):
        drop_schema(self.admin)
        self.session("owner")(f"{SCHEMA_1}; UPDATE timewheel.installed SET version = 1;{GRANTS_1}")

    def dump(self, *options):
        return self.run_program(["pg_dump", "-n", "timewheel", *options]).stdout

    def assert_a_job_passes(self, host):
        self.tool(f"-w {host.name} set proof 0s")
        event = host.take()
        event.ack()
        self.assertEqual([event.key, *(entry.outcome for entry in host.wheel.history("proof"))],
                         ["proof", "done"])

    def leave_jobs_and_history(self):
        host = self.host()
        host.wheel.config(attempts=7)
        for key in "ab":
            self.take_new(host, key).bury(error="why")
        self.application.set_many(3, "now() + '1d'")
        return host

    def test_installing_again_keeps_the_timers_and_a_newer_schema_is_refused(self):
        self.application.set("a")
        self.assertIn("already", self.program("install", PGUSER="owner"))
        self.admin("CREATE OR REPLACE VIEW timewheel.installed AS SELECT 3 AS version")
        self.assertIn("newer", self.program("install", status=2))
        self.assertEqual(self.rows(), [("a", "pending", 0)])

    def test_hosts_may_install_or_upgrade_at_once(self):
        for prepare in lambda: drop_schema(self.admin), self.install_schema_1:
            prepare()
            installs = [self.start([PROGRAM, "install"], stdout=subprocess.PIPE) for _ in range(4)]
            self.assertEqual(sorted(install.communicate()[0] for install in installs),
                             ["schema version 2 installed\n",
                              *["schema version 2 was installed already\n"] * 3])

    def test_install_refuses_another_encoding_and_a_strangers_schema(self):
        self.admin("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
        self.assertIn("UTF8", self.program("install", status=2, PGDATABASE="latin"))
        self.admin("DROP SCHEMA timewheel CASCADE; CREATE SCHEMA timewheel")
        self.assertIn("already exists", self.program("install", status=1))

    def test_bad_arguments_are_refused_and_no_password_is_repeated(self):
        uri = "postgresql://shop:sesame@/shop"
        for line in ("", "relay q", "relay -w a", f"install {uri}", f"install --dbname={uri}",
                     "relay q -w a --claims 0", "relay q -w a --claims 10001", "relay \a -w a",
                     "relay q -w a --mode 999", "relay q -w ../a"):
            self.assertNotIn("sesame", self.program(*line.split(), status=2))
        self.assertNotIn("sesame", self.program("install", status=2, PGDATABASE=uri))
        self.assertNotIn("sesame", self.program("install", status=1, PGUSER="nobody",
                                                PGPASSWORD="sesame"))

    def test_an_upgrade_keeps_rows_in_every_state_and_they_go_on(self):
        self.install_schema_1()
        for row in EVERY_STATE:
            self.admin("INSERT INTO timewheel.jobs (queue, due_at, payload, key, ready_at, version,"
                       " attempts, counted, spared) VALUES ('q', now() - '1m'::interval, 'load',"
                       " %s, now() + %s * interval '1s', %s, %s, %s, %s)", *row)
        view = ("SELECT queue, key, state, due_at, attempts, payload::text, host, ready_at"
                " FROM timewheel.timers ORDER BY key")
        before = self.operator(view)
        self.program("install", PGUSER="owner")
        self.assertEqual(self.operator(view), before)
        self.assert_counts_are_true()

        self.admin("INSERT INTO timewheel.queues VALUES ('q', 1, false, 6e10, 3, 0, 0, 0, 0, 0,"
                   " 1e15, 100)")
        host = self.host()

        def finish(count):
            events = [host.take() for _ in range(count)]
            host.wheel.ack_many(events)
            return {event.key: event.attempt for event in events if event.payload == b"load"}

        self.assertEqual(finish(5), {"due": 1, "lapsed": 2, "lapsed and counted": 2,
                                     "lapsed, to be spared": 3, "spared": 3})
        self.assertEqual({job.key: job.state for job in host.wheel.jobs()}, {
            "pending": "pending", "in back-off": "pending", "claimed": "due",
            "claimed and counted": "leased", "lapsed and spared": "dead", "dead": "dead"})
        self.admin("UPDATE timewheel.jobs SET ready_at = now() WHERE ready_at IS NOT NULL")
        self.assertEqual(host.wheel.revive_all(), 2)
        self.assertEqual(finish(6), {"pending": 1, "in back-off": 3, "claimed": 2, "dead": 1,
                                     "claimed and counted": 2, "lapsed and spared": 1})
        self.await_rows()
        self.assert_counts_are_true()

    def test_an_upgrade_by_a_superuser_gives_what_a_new_install_does(self):
        def sorted_dump():
            return sorted(line for line in self.dump("-s").splitlines() if "restrict" not in line)

        new = sorted_dump()
        self.install_schema_1()
        self.program("install", PGUSER="postgres")
        self.assertEqual(sorted_dump(), new)

    def test_an_upgrade_keeps_what_was_granted_to_all(self):
        self.install_schema_1()
        self.admin("GRANT EXECUTE ON FUNCTION timewheel.set(text, text, timestamptz, bytea),"
                   " timewheel.revive TO PUBLIC")
        self.program("install")
        self.operator.set("a")
        self.operator("SELECT timewheel.set_every('q', 'b', '1h')")
        self.application("SELECT timewheel.revive('q', 'a')")

    def test_applications_go_on_while_an_upgrade_waits_for_a_long_transaction(self):
        self.install_schema_1()
        self.operator("BEGIN; TABLE timewheel.timers")
        install = self.start([PROGRAM, "install"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertIn("waiting for transactions", install.stderr.readline())
        self.admin("SET statement_timeout = '30s'")
        count = 0
        while install.poll() is None:
            count += 1
            self.admin(f"SELECT timewheel.set('q', '{count}', now());"
                       " SELECT pg_sleep(0.01), count(*) FROM timewheel.timers")
            if count == 100:
                self.operator("COMMIT")
        self.assertEqual((install.returncode, len(self.rows())), (0, count))
        self.assert_counts_are_true()

    def test_all_works_in_a_database_that_publishes_every_table(self):
        self.admin("SET client_min_messages = error; CREATE PUBLICATION everything FOR ALL TABLES")
        self.addCleanup(self.admin, "DROP PUBLICATION everything")
        install_afresh()
        for table, column in self.admin("""SELECT attrelid::regclass::text, attname
                FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE attnum = 1
                AND relkind = 'r' AND relnamespace = 'timewheel'::regnamespace"""):
            self.admin(f"UPDATE {table} SET {column} = {column}; DELETE FROM {table}")
        self.assert_a_job_passes(self.host())

    def test_a_dump_of_only_the_schema_works(self):
        self.stop(self.leave_jobs_and_history())
        self.dump("-s", "-Fc", "-f", "dump")
        drop_schema(self.admin)
        self.run_program(["pg_restore", "-d", "postgres", "dump"])
        self.assert_a_job_passes(self.host())
        self.assertIn("already", self.program("install"))

    def test_only_the_data_can_be_restored_after_install(self):
        self.stop(self.leave_jobs_and_history())
        before = self.rows()
        self.dump("-Fc", "-f", "dump")
        install_afresh()
        self.run_program(["pg_restore", "-a", "-d", "postgres", "dump"])
        self.assert_counts_are_true()
        host = self.host()
        self.assert_a_job_passes(host)
        self.assertEqual((self.rows(), host.wheel.config().attempts), (before, 7))

    def test_data_that_is_restored_after_a_relay_has_run_costs_only_the_settings(self):
        self.stop(self.leave_jobs_and_history())
        self.dump("-Fc", "-f", "dump")
        install_afresh()
        self.stop(self.host())
        self.assertIn("queues_pkey",
                      self.run_program(["pg_restore", "-a", "-d", "postgres", "dump"], 1).stderr)
        host = self.host()
        self.assert_a_job_passes(host)
        self.assertEqual((len(list(host.wheel.history())), host.wheel.status().dead), (3, 2))

    def test_relays_fail_during_a_clean_restore_and_then_go_on(self):
        hosts = self.leave_jobs_and_history(), self.host("b")
        before = self.rows()
        self.dump("-Fc", "-f", "dump")
        self.tool("-w a clear")
        # A restore that is slow, in two halves, and then one that is quick.
        script = self.run_program(["pg_restore", "--clean", "-f", "-", "dump"]).stdout
        self.run_program(["psql", "-Xq", "--set=ON_ERROR_STOP=1"],
                         input=script.partition("CREATE SCHEMA")[0])
        for host in hosts:
            self.assertRaises(OSError, host.wheel.set, "lost", 0)
            self.await_log(host, "no timewheel schema")
            self.assertEqual(host.wheel.status().keeper, "failing")
        self.run_program(["pg_restore", "-d", "postgres", "dump"])
        for host in hosts:
            self.await_log(host, "relaying", 2)
        self.run_program(["pg_restore", "--clean", "-d", "postgres", "dump"])
        self.assertEqual(self.rows(), before)
        self.assert_a_job_passes(hosts[1])
        self.assert_counts_are_true()
