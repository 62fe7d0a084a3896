# SPDX-License-Identifier: MIT
# Runs: test on host; all on stock
"""The page "On call" as it stands, and the commands on it."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from guest import IN_A_GUEST, TOP
from named import AnyWheelTest

SECOND = 10**9
HOSTILE = "a b\n\x1b[2J\udcff\u202e100%"
SHIP = """#!/bin/sh
[ -e partner-is-up ] || { echo the partner says 503 >&2; exit 22; }
echo "$TIMEWHEEL_KEY" >>shipped
"""


def program(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)


class OnCallTest(AnyWheelTest):
    def setUp(self):
        super().setUp()
        os.environ["TIMEWHEEL_WHEEL"] = "a"

    def answer(self, verb, *options):
        """Takes the next event of "a", and answers it."""
        event = self.take()
        return self.run_program(["timewheel", verb, event["key"], event["receipt"], *options])

    def keys(self, options=""):
        return [job["key"] for job in self.report(f"list {options}")]

    def fates(self, options=""):
        return [(entry["key"], entry["outcome"]) for entry in self.report(f"history {options}")]

    def kill_keeper(self):
        """Or the server. It is the one process that has the database open."""
        def has_database(process):
            try:
                return any(os.readlink(fd) == str(database) for fd in (process / "fd").iterdir())
            except OSError:
                return False

        database = Path(os.environ.get("TIMEWHEEL_DIR", "/var/lib/timewheel"), "a.db").resolve()
        keeper, = filter(has_database, Path("/proc").glob("[0-9]*"))
        os.kill(int(keeper.name), signal.SIGKILL)
        self.wait_until(lambda: not has_database(keeper) and
                        'state="gone"} 1' in self.tool("metrics"))


class Page(OnCallTest):
    def outage(self):
        """Leaves a worker running."""
        program("ship", SHIP)
        program("mail", "#!/bin/sh\necho no such address >&2; exit 67\n")
        self.tool("create orders --attempts 2 --backoff 1ms")
        self.send("set mail:1000 0\n", "orders")
        self.send("".join(f"set ship:{number} 0\n" for number in range(1001, 1031)), "orders")
        self.tool("-w orders set ship:tracking 0 --every 1d")
        self.tool("-w orders set ship:2000 1h")
        self.start("timewheel -w orders watch --jobs 8 --handler ship:=./ship --handler "
                   "mail:=./mail".split(), stderr=subprocess.DEVNULL)
        self.wait_until(lambda: [self.report("-w orders status")[name]
                                 for name in ("dead", "abandoned")] == [31, 1])

    def test_a_partners_outage(self):
        def outline(text):
            """Without times, and the attempts, which the test cuts short."""
            return [re.sub(r"\S+Z|\b(25|2|0|(\d+(h|ms|m|s))+)\b", "", line).split()
                    for line in text.splitlines()]

        page = (TOP / "docs/on-call.md").read_text()
        steps = re.findall(r"```sh\n(.*?)```\n(?:```\n(.*?)```)?", page, re.S)
        self.assertEqual(len(steps), 9)
        self.outage()
        said = ""
        for script, printed in steps:
            if "--rate 10/s" in script:
                Path("partner-is-up").touch()
            if "--follow" in script:
                follower = self.start(["bash", "-c", f"exec {script}"], stdout=subprocess.PIPE)
                self.assertIn("OUTCOME", follower.stdout.readline())
                self.wait_until(lambda: self.report("-w orders status")["acked"] == 30)
                follower.terminate()
                continue
            output = self.shell(script, shell="bash -e")
            said += output
            if printed:
                self.assertEqual(outline(output), outline(printed))

        self.assertRegex(said, r"\nship:tracking .* failing +exit status 22: the partner says 503")
        self.assertCountEqual(Path("shipped").read_text().split(),
                              ["ship:tracking", *(f"ship:{n}" for n in range(1001, 1030))])
        self.assertEqual([(job["key"], job["state"], job["failing"])
                          for job in self.report("-w orders list")],
                         [("mail:1000", "dead", False), ("ship:tracking", "pending", False),
                          ("ship:2000", "pending", False)])
        self.assertEqual(re.findall(r"^rate +(.*)", said, re.M), ["10/s", "0"])


class Errors(OnCallTest):
    def setUp(self):
        super().setUp()
        self.tool("create a")

    def test_an_error_stays_text(self):
        self.tool("set k 0")
        self.answer("bury", "--error", HOSTILE)
        for command in "get k", "list", "history":
            self.assertRegex(self.tool(command), r"ERROR\n.* a b%0A%1B\[2J%FF%E2%80%AE100%25\n$")
        for report in self.report("get k"), *self.report("list"), *self.report("history"):
            self.assertEqual(report["error"], HOSTILE.replace("\udcff", "\ufffd"))
        self.assertNotIn("a b", self.tool("metrics"))

    def test_list_cuts_it_at_a_character_and_get_does_not(self):
        self.tool("set k 0")
        self.answer("retry", "1h", "--error", "€" * 400)
        self.assertRegex(self.tool("list"), " €{26}[.]{3}\n")
        self.assertRegex(self.tool("get k"), " €{341}\n")

    def test_json_says_whether_an_answer_counted(self):
        self.tool("set k 0")
        self.assertIsNone(self.report("get k")["error"])
        receipt = self.take()["receipt"]
        self.assertEqual(self.report(f"retry k {receipt} 1h"), {"key": "k", "applied": True})
        self.assertEqual(self.report(f"bury k {receipt}"), {"key": "k", "applied": False})
        self.assertIn("stale", self.refusal(f"bury k {receipt} --json --existing", 3))
        self.assertEqual(self.report("get k")["error"], "")

    def test_a_repeating_job_shows_that_it_fails_until_it_succeeds(self):
        self.tool("set k 0 --every 1d")
        self.answer("bury", "--error", "no")
        self.assertRegex(self.tool("list"), r"NOTE +ERROR\nk .* failing +no\n")
        self.assertIn('\ntimewheel_failing{wheel="a"} 1\n', self.tool("metrics"))
        self.assertIn("0 dead and 1 failing", self.tool("doctor"))
        self.tool("run-now k")
        self.answer("ack")
        self.tool("run-now k")
        self.assertRegex(self.tool("get k"), r"NOTE\nk +due .* extra\n")
        self.answer("ack")
        job = self.report("get k")
        self.assertEqual((job["failing"], job["extra"], job["error"]), (False, False, None))
        self.assertGreater(job["in_ns"], 23 * 3600 * SECOND)


class History(OnCallTest):
    def test_by_key_count_and_time(self):
        self.tool("create a")
        self.assertEqual(self.report("history"), [])
        self.send("set x 0\nset y 0\nset z 1h\n")
        self.answer("retry", "0", "--error", "first")
        self.answer("bury")
        self.answer("ack")
        self.tool("cancel z")
        whole = [("x", "failed"), ("y", "dead"), ("x", "done"), ("z", "cancelled")]
        for options, expected in [
            ("", whole), ("x", whole[::2]), ("x -n 1", whole[2:3]), ("-n 3", whole[1:]),
            ("-n 4", whole), ("-n 5", whole), ("-n 0", []), ("none", []), ("--since 1h", whole),
            ("--since 0", []), ("--since 2020-01-01 -n 1", whole[3:]), ("--since 2100-01-01", []),
        ]:
            self.assertEqual(self.fates(options), expected, options)
        first, second = self.report("history x")
        self.assertEqual((first["attempt"], first["error"], second["attempt"], second["error"]),
                         (1, "first", 2, None))
        self.assertGreater(second["late_ns"], first["late_ns"] + first["ran_ns"] // 2)
        self.assertRegex(self.tool("history z --zone +02:00"), r"\+02:00 z +cancelled( +-){4}\n")

    def test_the_last_entries_of_many(self):
        self.tool("create a")
        self.send("".join(f"set {n} 1h\ncancel {n}\n" for n in range(3000)))
        self.assertEqual(self.fates("-n 2500"), [(str(n), "cancelled") for n in range(500, 3000)])

    def test_following_outlasts_a_killed_keeper_and_an_unloaded_wheel(self):
        def next_key():
            while (entry := json.loads(follower.stdout.readline()))["outcome"] == "gap":
                self.assertIsNone(entry["key"])
            return entry["key"]

        self.tool("create a")
        self.send("set old 1h\nset 1 1h\nset 2 1h\nset 3 1h\ncancel old\ncancel 1\n")
        follower = self.start("timeout 100 timewheel history --follow --json -n 1".split(),
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertEqual(next_key(), "1")
        self.kill_keeper()
        self.assertIn("waiting", follower.stderr.readline())
        self.assertRegex(self.refusal("history", 1 if IN_A_GUEST else 4), "keeper|server")
        self.tool("create a")
        self.tool("cancel 2")
        self.assertEqual(next_key(), "2")
        self.tool("destroy a --unload")
        self.tool("create a")
        self.tool("cancel 3")
        self.assertEqual(next_key(), "3")
        follower.stdout.close()
        self.assertEqual(follower.wait(60), 0)

    def test_a_follower_that_falls_behind_sees_a_gap(self):
        self.tool("create a --history-rows 2")
        self.send("set 0 1h\ncancel 0\n")
        follower = self.start("timewheel history --follow".split(), stdout=subprocess.PIPE)
        self.assertIn("cancelled", follower.stdout.readline() + follower.stdout.readline())
        follower.send_signal(signal.SIGSTOP)
        self.send("".join(f"set {n} 1h\ncancel {n}\n" for n in range(1, 9)))
        self.assertEqual(len(self.fates()), 2)
        follower.send_signal(signal.SIGCONT)
        self.assertRegex(follower.stdout.readline(), r"Z - +gap .*may be missing")

    def test_a_wheel_without_one_says_why(self):
        self.assertIn("no database", self.refusal("-w own history", 1))
        self.assertIn("no database", self.refusal("-w own config --history 1d", 2))
        self.assertIn("no database", self.refusal("create b --transient --history-rows 5", 2))
        self.tool("create a --history 0")
        self.assertIn("history is off", self.refusal("history", 0))


class Moving(OnCallTest):
    def test_only_the_time_changes(self):
        self.tool("create a")
        self.tool("set k 1h --payload hello --data 7")
        self.assertEqual(self.report("move k 2100-01-01T01:00 --zone +01:00"),
                         {"key": "k", "applied": True})
        self.assertEqual(self.counters("unsaved"), [0])
        self.assertRegex(self.tool("get k"), r"pending +2100-01-01T00:00:00.* 7 +0 +hello\n")
        self.assertEqual(self.tool("run-now k"), "")
        self.assertEqual(self.take()["payload"], "hello")
        self.tool("set daily --every 1d")
        for line, status, words in [
            ("move k 1h", 1, "running or dead"), ("run-now k", 1, "running or dead"),
            ("move daily 1h", 1, "repeats"), ("move none 1h", 3, "no timer none"),
            ("run-now none --json", 3, "no timer none"), ("move k 5", 2, "no unit"),
        ]:
            self.assertIn(words, self.refusal(line, status), line)


class Settings(OnCallTest):
    TUNED = "--rate 600/m --max-running 3 --history 1d --history-rows 50"

    def tuning(self, line="config"):
        report = self.report(line)
        return [report[name]
                for name in ("rate", "rate_ns", "max_running", "history_ns", "history_rows")]

    def assert_tuned(self, line="config"):
        self.assertEqual(self.tuning(line), [600, 60 * SECOND, 3, 86400 * SECOND, 50], line)

    def test_a_change_is_stored_and_saved(self):
        self.tool("create a")
        self.tool("set k 1h")
        self.assertEqual(self.tuning(), [0, 0, 0, 7 * 86400 * SECOND, 10**6])
        self.assert_tuned(f"config {self.TUNED} --lease 1m --backoff 2h --max 9 --max-bytes 99")
        self.kill_keeper()
        self.tool("create a")
        self.tool("destroy a --unload")
        self.tool("create a")
        self.tool("save copy")
        self.tool("-w b restore copy")
        for line in "config", "status", "-w b config":
            self.assert_tuned(line)
            self.assertIn("max          9\nlease        1m\nmax_bytes    99\nattempts     25\n"
                          "backoff      2h\nbackoff_max  2h\nrate         600/m\n", self.tool(line))
        self.assertEqual(self.tuning("config --rate 0 --max-running 0")[:3], [0, 0, 0])
        self.assertIn("rate 600/m", self.refusal("restore copy", 0))
        self.assertIn("timewheel config", self.refusal("restore copy --rate 1/s", 2))

    def test_a_wheel_is_made_with_them_and_a_stored_one_takes_new_ones(self):
        self.tool(f"create a {self.TUNED}")
        self.assert_tuned()
        self.tool("destroy a --unload")
        self.tool("create a --rate 5/10s")
        self.assertEqual(self.tuning(), [5, 10 * SECOND, 3, 86400 * SECOND, 50])
        self.assertIn("\nrate         5/10s\n", self.tool("config"))
        self.create("b --rate 2/h")
        self.assertEqual(self.tuning("-w b config")[:2], [2, 3600 * SECOND])
        keeper = self.start(f"timewheel -w c keep c.db {self.TUNED}".split(),
                            stderr=subprocess.DEVNULL)
        self.wait_until(lambda: 'wheel="c",state="current"} 1' in self.tool("metrics"))
        self.assert_tuned("-w c config")
        self.tool("destroy c --force")
        keeper.wait(60)

    def test_a_lease_comes_and_goes_with_its_retries(self):
        def retries(options):
            report = self.report(f"-w own config {options}")
            return report["lease_ns"] // SECOND, report["attempts"], report["backoff_ns"] // SECOND

        self.assertEqual(retries("--lease 1m --backoff-max 5m"), (60, 25, 10))
        self.assertEqual(retries("--attempts 0"), (60, 0, 10))
        self.assertEqual(retries("--lease 2m"), (120, 0, 10))
        self.assertEqual(retries("--lease 0"), (0, 0, 0))

    def test_a_refusal_changes_nothing(self):
        before = self.report("-w own config")
        for options, words in [
            ("--tick 1s", "cannot change"), ("--slots 8", "cannot change"),
            ("--clock boottime", "cannot change"), ("--attempts 3", "need a lease"),
            ("--lease 1us", "a tick"), ("--max 0", "range"), ("--max-running 4294967296", "range"),
            *((f"--rate='{rate}'", "10/s") for rate in
              ("", "10", "0/s", "/s", "10/", "1.5/s", "10/0", "10/M", "10/x", "4294967296/s")),
        ]:
            self.assertIn(words, self.refusal(f"-w own config --max-bytes 5 {options}", 2), options)
        self.assertEqual(self.report("-w own config"), before)

    def test_jobs_that_are_held_back_show(self):
        self.tool("create a --max-running 1")
        self.send("set 1 0\nset 2 0\n")
        self.take()
        self.wait_until(lambda: self.counters("oldest_running_ms") > [100])
        metrics = self.tool("metrics")
        self.assertIn('\ntimewheel_throttled{wheel="a"} 1\n', metrics)
        self.assertTrue(0.1 < float(re.search(r'running_seconds{wheel="a"} (.*)', metrics)[1]) < 99)
        self.assertIn("wait for its rate or max_running", self.tool("doctor"))


class Selecting(OnCallTest):
    def test_by_prefix_and_state(self):
        self.tool("create a")
        for key in "ship:1", "ship:2", "mail:1":
            self.tool(f"set {key} 0")
            self.answer("bury")
        self.send("set ship:3 1h\nset ship 2h\nset 12 3h\n")
        self.assertEqual(self.keys("--prefix ship:"), ["ship:1", "ship:2", "ship:3"])
        self.assertEqual(self.keys("--prefix ship --state pending"), ["ship:3", "ship"])
        self.assertEqual(self.keys("--prefix 1"), ["12"])
        for line, words in [
            ("cancel --all --prefix ''", "empty"), ("cancel --prefix ship", "a key or --all"),
            ("cancel ship --prefix s", "only with --all"), ("cancel ship --dry-run", "only with"),
            ("cancel --all ship", "a key or --all"), ("revive --all --state due", "only dead"),
            ("cancel --all --prefix a --prefix b", "twice"), ("cancel --all --existing", "--state"),
        ]:
            self.assertIn(words, self.refusal(line, 2), line)
        self.assertEqual(self.tool("cancel --all --dry-run"), "would cancel 6 timers\n")
        self.assertEqual(self.report("revive --all --prefix ship --dry-run"), {"timers": 2})
        self.assertEqual(self.tool("revive --all --prefix mail:"), "revived 1 timer\n")
        self.assertEqual(self.tool("cancel --all --prefix ship --state dead"),
                         "cancelled 2 timers\n")
        self.assertEqual((self.keys(), self.counters("unsaved")),
                         (["mail:1", "ship:3", "ship", "12"], [0]))

    def test_many_are_listed_in_order(self):
        self.create("a --clock realtime")
        ties = ["0", "9", "10", str(2**63), str(2**64 - 1), "007", "a", "é"]
        times = {f"k{n}": 4102444801 + n * 7919 % 5000 for n in range(5000)}
        self.tool("load - --text-key", input="key,when\n" + "".join(
            f"{key},@{times.get(key, 4102444800)}\n" for key in [*ties[::-1], *times]))
        expected = ties + sorted(times, key=times.get)
        self.assertEqual(self.keys(), expected)
        self.assertEqual(self.keys("-n 20"), expected[:20])


class Watching(OnCallTest):
    def setUp(self):
        super().setUp()
        self.create("a --lease 1h --attempts 1")

    def fail_with(self, script, options=""):
        """Returns the job's error, and the standard error of watch."""
        self.tool("set k 0")
        done = subprocess.run(["timewheel", "watch", "-n1", *options.split(), "--", "sh", "-c",
                               script], stderr=subprocess.PIPE, timeout=200)
        self.assertEqual(done.returncode, 1)
        return self.report("get k")["error"], done.stderr

    def test_the_error_is_how_the_program_ended_and_what_it_last_said(self):
        for script, error in [
            ("exit 3", "exit status 3"), ("echo a >&2; kill -9 $$", "signal 9 (Killed): a"),
            (r"printf 'a\0b\377\nc\n' >&2; exit 1", "exit status 1: a\ufffdb\ufffd\nc"),
        ]:
            self.assertEqual(self.fail_with(script)[0], error)

    def test_a_time_limit_keeps_what_the_program_last_said(self):
        Path("said").write_text("€" * 999 + "end")
        for script, rest in [
            ("echo stuck >&2; exec sleep 99", r"signal 15 \(Terminated\): stuck"),
            ("trap 'exit 0' TERM; cat said >&2; sleep 99 & wait", r"\.\.\.€{320,}end"),
        ]:
            self.assertRegex(self.fail_with(script, "--timeout 1s")[0],
                             f"^the handler passed its time limit of 1 s: {rest}$")

    def test_much_output_passes_unchanged_and_its_end_is_kept(self):
        said = os.urandom(1 << 20) + ("€" * 999 + "end").encode()
        Path("said").write_bytes(said)
        error, output = self.fail_with("cat said >&2; exit 1")
        self.assertTrue(output.startswith(said + b"timewheel: 'sh' ended"))
        self.assertEqual(error, "exit status 1: ..." + "€" * 334 + "end")

    def test_what_the_program_leaves_running_holds_nothing_up_and_can_still_write(self):
        os.mkfifo("go")
        self.tool("set k 0")
        watch = self.start(["timewheel", "watch", "-n1", "--", "sh", "-c",
                            "(read x <go; echo later >&2) & echo now >&2; exit 1"],
                           stderr=subprocess.PIPE)
        self.assertEqual(watch.wait(60), 1)
        self.assertEqual(self.report("get k")["error"], "exit status 1: now")
        self.tool("cancel k")
        self.tool("destroy a")
        Path("go").write_text("\n")
        self.assertRegex(watch.stderr.read(), "^now\ntimewheel: .*\nlater\n$")

    def test_the_longest_prefix_wins(self):
        for name in "short", "long":
            program(name, f'#!/bin/sh\necho {name} "$TIMEWHEEL_KEY"\n')
        watch = "watch --handler a=./short --handler a=b:=./long"
        self.send("set a=b:1 0\nset a=b 0\nset other 0\n")
        self.assertEqual(self.tool(f"{watch} -n 3", status=1), "long a=b:1\nshort a=b\n")
        self.assertEqual(self.report("get other")["error"],
                         "this worker has no handler for the key")
        self.tool("revive other")
        self.tool("set a1 0")
        self.assertEqual(self.tool(f"{watch} -n 2 -- echo fallback"), "fallback\nshort a1\n")
        for option, words in [("a=./long", "two handlers"), ("./long", "mail:=./"),
                              ("=./long", "after --"), ("b=./none", "no such program")]:
            self.assertIn(words, self.refusal(f"{watch} --handler {option}", 2))
