# SPDX-License-Identifier: MIT
# Runs: test on host; all on stock
"""timewheel watch, with keys, payloads, retries, --jobs and --timeout."""
import base64
import os
import pty
import resource
import signal
import time
from pathlib import Path
from urllib.parse import quote

from named import AnyWheelTest

EVERY_BYTE = bytes(range(256)) * 256
# Says its key, and ends with the status that it is then sent.
OBEDIENT = "echo $TIMEWHEEL_KEY; read status; exit $status"


def text_if_any(path):
    try:
        return path.read_text()
    except OSError:
        return ""


def broken_script():
    Path("script").write_text("#!/no/such/shell\n")
    Path("script").chmod(0o755)


class Workers(AnyWheelTest):
    def wheel(self, settings, requests):
        self.create(f"a {settings}")
        self.send(requests)

    def watch(self, options, script, **how):
        return self.start(["timewheel", "-w", "a", "watch", *options.split(), "--", "sh", "-c",
                           script], stdin=-1, stdout=-1, stderr=-1, **how)

    def test_it_prints_what_the_text_protocol_does(self):
        requests = (f"set %3007 0\nset é%20%23 0 data=3 payload={quote(EVERY_BYTE)}\n"
                    "set 7 0 payload=a%0A8%20data=0\n")
        self.wheel("", requests)
        lines = [self.take_line() for _ in range(3)]
        self.send(requests)
        self.assertEqual(self.tool("-w a watch -n 3"), "".join(lines))
        self.send(requests)
        events = [self.report("-w a watch -n 1") for _ in range(3)]
        self.assertEqual([tuple(map(event.get, ["key", "id", "payload"])) for event in events],
                         [("007", None, ""), ("é #", None, None), ("7", 7, "a\n8 data=0")])
        self.assertEqual(base64.b64decode(events[1]["payload_base64"]), EVERY_BYTE)

    def test_the_command_gets_the_key_and_an_id_only_for_a_number(self):
        self.send("set $(id);%20é 0\nset 007 0\nset 7 0\n", "own")
        script = 'echo "$TIMEWHEEL_KEY,${TIMEWHEEL_ID-no}"'
        self.assertEqual(self.tool(f"watch -n 3 -- sh -c '{script}'",
                                   env={**os.environ, "TIMEWHEEL_ID": "1"}),
                         "$(id); é,no\n007,no\n7,7\n")

    def test_a_payload_is_standard_input_which_is_otherwise_inherited(self):
        large = quote(EVERY_BYTE)
        self.send(f"set unread 0 payload={large}\nset 1 0 payload={large}\nset b 0\n", "own")
        self.tool("watch -n 3 -- sh -c '[ $TIMEWHEEL_KEY = unread ] || cat >$TIMEWHEEL_KEY'",
                  input="ours")
        self.assertEqual(Path("1").read_bytes(), EVERY_BYTE)
        self.assertEqual(Path("b").read_text(), "ours")

    def test_a_failure_backs_off_and_at_last_is_dead(self):
        self.wheel("--lease 1h --attempts 3 --backoff 200ms", "set k 0 payload=p\n")
        done = self.run_program(["timewheel", "-w", "a", "watch", "-n", "3", "--", "sh", "-c",
                                 "echo $TIMEWHEEL_ATTEMPT; cat; exit 9"], 1)
        self.assertEqual(done.stdout, "1\np2\np3\np")
        self.assertRegex(done.stderr, r"^(.*status 9 for timer k .*back-off\n){2}.*now dead\n$")
        self.assertEqual(self.counters("retried", "dead"), [3, 1])

    def test_a_periodic_timer_is_not_called_dead(self):
        self.wheel("--lease 1h --attempts 1", "set k 0 every=1h\n")
        self.assertIn("its next period", self.refusal("-w a watch -n 1 -- false", 1))
        self.assertEqual(self.counters("abandoned", "dead"), [1, 0])

    def test_a_command_may_answer_for_itself(self):
        self.wheel("--lease 1h --backoff 1h", "set %3007 0\nset -x 0\n")
        script = ('timewheel -w a bury --text-key -- "$TIMEWHEEL_KEY" "$TIMEWHEEL_RECEIPT"; '
                  '[ $TIMEWHEEL_KEY = 007 ]')
        self.assertRegex(self.refusal(f"-w a watch -n 2 -- sh -c '{script}'", 1),
                         r"^.*timer -x .*no longer had\n$")
        self.assertEqual(self.counters("dead", "acked", "retried"), [2, 0, 0])

    def test_with_no_backoff_a_failure_waits_for_the_end_of_its_lease(self):
        self.wheel("--lease 1h", "set 1 0\n")
        self.refusal("-w a watch -n 1 -- false", 1)
        self.assertEqual(self.counters("pending", "retried"), [1, 1])

    def test_jobs_run_together_and_the_rest_stay_in_the_wheel(self):
        self.wheel("--lease 1h", "".join(f"set k{number} 0\n" for number in range(6)))
        watch = self.watch("--jobs 3", OBEDIENT)
        self.assertEqual({watch.stdout.readline() for _ in range(3)}, {"k0\n", "k1\n", "k2\n"})
        self.assertEqual(self.counters("leased", "due"), [3, 3])
        print(0, file=watch.stdin, flush=True)
        self.assertEqual(watch.stdout.readline(), "k3\n")
        watch.terminate()
        self.assertEqual(watch.communicate("\n\n\n", 60), ("", ""))
        self.assertEqual((watch.returncode, self.counters("acked", "due")), (0, [4, 2]))

    def test_each_of_several_jobs_gets_its_own_answer_and_count_holds(self):
        self.wheel("--lease 1h --attempts 1", "".join(f"set {n} 0\n" for n in range(9)))
        self.refusal("-w a watch --jobs 4 -n 8 -- sh -c 'exit $((TIMEWHEEL_ID % 2))'", 1)
        self.send("".join(f"revive {n} existing\n" for n in [1, 3, 5, 7]))
        self.assertEqual(self.counters("delivered", "acked", "dead"), [8, 4, 0])

    def test_the_lease_is_kept_from_a_second_watcher(self):
        self.wheel("--lease 2s", "set k 0\n")
        watch = self.watch("-n 1", OBEDIENT)
        watch.stdout.readline()
        self.watch("", "true")
        time.sleep(4.5)
        self.assertEqual(watch.communicate("0\n", 60), ("", ""))
        self.assertEqual((watch.returncode, self.counters("delivered", "acked")), (0, [1, 1]))

    def test_a_killed_watch_leaves_nothing_running(self):
        """Whatever survived would hold the pipes open."""
        def by_name(watch):
            children = [int(status.parent.name) for status in Path("/proc").glob("*/status")
                        if f"PPid:\t{watch.pid}\n" in text_if_any(status)]
            self.assertEqual(len(children), 2)
            for child in children:
                self.assertNotIn("timewheel", text_if_any(Path(f"/proc/{child}/comm"))
                                 + text_if_any(Path(f"/proc/{child}/cmdline")))
            watch.kill()

        self.wheel("--lease 1h", "")
        script = """trap '' TERM HUP; sleep 999 & (setsid sh -c 'echo; sleep 999; :' &)
                    read line && kill -9 $PPID; sleep 999"""
        for kill in [by_name, lambda watch: os.killpg(watch.pid, signal.SIGKILL),
                     lambda watch: print(file=watch.stdin, flush=True)]:
            self.send("clear\nset k 0\nset l 0\n")
            watch = self.watch("--jobs 2", script, start_new_session=True)
            self.assertEqual([watch.stdout.readline() for _ in "kl"], ["\n"] * 2)
            kill(watch)
            self.assertEqual(watch.wait(60), -signal.SIGKILL)
            watch.communicate(timeout=60)
            self.assertEqual(self.counters("leased", "acked"), [2, 0])

    def test_a_command_can_stop_watch_but_not_by_signalling_its_own_group(self):
        self.wheel("--lease 1h", "set 1 0\nset 2 0\nset 3 0\n")
        watch = self.watch("", "trap : TERM; kill 0; [ $TIMEWHEEL_ID = 1 ] || kill $PPID; sleep 1")
        self.assertEqual((watch.wait(60), self.counters("acked", "due")), (0, [2, 1]))

    def test_a_command_that_a_service_manager_ends_with_watch_costs_no_attempt(self):
        self.wheel("--lease 1h --attempts 1", "set k 0\n")
        watch = self.watch("", "echo $$; exec sleep 999")
        program = int(watch.stdout.readline())
        watch.terminate()
        os.kill(program, signal.SIGTERM)
        self.assertIn("back in the wheel", watch.communicate(timeout=60)[1])
        self.assertEqual(self.report("-w a watch -n 1")["attempt"], 1)

    def test_a_timeout_ends_the_command_and_all_that_it_started_and_retries(self):
        self.wheel("--lease 3s --backoff 1h", "set polite 0\nset deaf 0\n")
        watch = self.watch("-n 2 --jobs 2 --timeout 3s", """
            [ $TIMEWHEEL_KEY = polite ] || trap '' TERM
            sleep 1000 &
            trap 'echo cleaned; exit 0' TERM
            wait""")
        # A sleep that survived would hold the pipes open.
        output, messages = watch.communicate(timeout=60)
        self.assertEqual((watch.returncode, output), (1, "cleaned\n" * 2))
        self.assertRegex(messages, r"^.*timed out after 3s for timer polite .*back-off\n"
                                   r".*timed out after 3s for timer deaf .*back-off\n$")
        self.assertEqual(self.counters("pending", "retried", "acked"), [2, 2, 0])

    def test_the_command_reads_the_terminal_and_only_a_second_ctrl_c_stops_it(self):
        self.wheel("--lease 1h", "set k 0\n")
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        watch = self.start(["setsid", "--ctty", "timewheel", "-w", "a", "watch", "--grace", "1h",
                            "--", "sh", "-c", "while read x; do echo $x; done"],
                           stdin=terminal, stdout=-1, stderr=-1)
        os.write(keyboard, b"typed\n")
        self.assertEqual(watch.stdout.readline(), "typed\n")
        os.write(keyboard, b"\x03")
        time.sleep(1)
        os.write(keyboard, b"more\n")
        self.assertEqual(watch.stdout.readline(), "more\n")
        os.write(keyboard, b"\x03")
        self.assertIn("back in the wheel", watch.communicate(timeout=60)[1])

    def test_a_destroyed_wheel_leaves_no_command_behind(self):
        self.wheel("--lease 1h", "set k 0\n")
        watch = self.watch("--jobs 2", OBEDIENT)
        watch.stdout.readline()
        self.tool("destroy a --force")
        self.assertIn("cannot read events", watch.stderr.readline())
        self.assertIn("status 5 for timer k", watch.communicate("5\n", 60)[1])
        self.assertEqual(watch.returncode, 3)

    def test_a_command_that_cannot_start_costs_no_attempt(self):
        broken_script()
        self.wheel("--lease 1h --attempts 1", "set k 0\nset l 0\n")
        self.assertIn("back in the wheel", self.refusal("-w a watch --jobs 2 -- ./script", 1))
        self.assertEqual(self.counters("delivered"), [1])
        self.assertEqual(self.tool("-w a watch -n 2 -- printenv TIMEWHEEL_ATTEMPT"), "1\n1\n")

    def test_with_no_lease_no_fault_loses_a_payload(self):
        broken_script()
        self.send(f"set a%20b 0 payload=%1B{'x' * 5000}\n", "own")
        self.assertIn("back in the wheel", self.refusal("watch -- ./script", 1))
        self.assertIn("back in the wheel", self.refusal(
            "watch -- true", 1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))))
        self.assertRegex(self.refusal("watch -n 1 --timeout 1ms -- sleep 1000", 1),
                         r"timed out .* timer a%20b .*the back-off\n$")
        self.assertEqual(self.report("get 'a b'")["payload"], "\x1b" + "x" * 5000)

    def test_bad_options_take_no_event(self):
        self.wheel("", "set k 0\n")
        for options, words in [("--jobs 0 true", "1 to 1024"), ("--jobs 1025 true", "1 to 1024"),
                               ("--timeout 0 true", "range"), ("--timeout 5 true", "unit"),
                               ("--timeout 99999d true", "100 years"),
                               ("--grace 5 true", "unit"), ("--grace 1s", "need a command"),
                               ("--jobs 2", "need a command"), ("--timeout 1s", "need a command")]:
            self.assertIn(words, self.refusal(f"-w a watch {options}", 2))
        self.assertEqual(self.counters("delivered"), [0])
