# SPDX-License-Identifier: MIT
# Runs: check on host; all on stock
"""The command with keys, payloads, retries, dead timers and pauses."""
import base64
import json
import subprocess
from pathlib import Path

from named import AnyWheelTest

HOUR = 3600 * 10**9


class Jobs(AnyWheelTest):
    def keys(self, line="list"):
        return [timer["key"] for timer in self.report(line)]

    def test_keys_are_text_unless_they_are_numbers(self):
        for key in ("007", "7", "1" * 24, "'Zoë 100%'", "k" * 255):
            self.tool(f"set {key} 2100-01-01")
        self.tool("set -- -x 2101-01-01")
        self.assertCountEqual([(timer["key"], timer.get("id")) for timer in self.report("list")],
                              [("7", 7), ("007", None), ("1" * 24, None), ("Zoë 100%", None),
                               ("k" * 255, None), ("-x", None)])
        self.assertEqual(self.report("get 007")["key"], "007")
        self.tool("cancel --existing 007")
        self.assertIn("no timer 007", self.refusal("get 007 --text-key", 3))
        self.assertEqual(self.report("get 7")["id"], 7)

    def test_watch_gives_a_key_as_it_was_typed(self):
        self.tool("set 001001 0")
        self.assertEqual(self.tool("watch -n 1 -- sh -c 'echo $TIMEWHEEL_KEY/$TIMEWHEEL_ID'"),
                         "001001/\n")
        self.tool("load -", input="001001,0\n")
        self.assertRegex(self.tool("list"), r"\n001001 ")
        self.assertRegex(self.tool("watch -n 1"), r"^001001 ")

    def test_a_period_needs_no_time_and_keeps_its_phase(self):
        self.tool("set sweep --every 1h")
        first = self.report("get sweep")
        self.assertAlmostEqual(first["in_ns"] / 10**9, 3570, delta=30)
        self.tool("set sweep 20m --every 1h")
        for again in "--every 1h", "1h --every 1h":
            self.tool(f"set sweep {again} --payload '{again}'")
            timer = self.report("get sweep")
            self.assertAlmostEqual(timer["in_ns"] / 10**9, 1170, delta=30)
            self.assertEqual(timer["payload"], again)
        self.tool("set sweep --every 2h")
        self.assertAlmostEqual(self.report("get sweep")["in_ns"] / 10**9, 7170, delta=30)
        self.assertIn("too few", self.refusal("set sweep --every 0", 2))

    def test_payloads_come_back_byte_for_byte(self):
        noise = bytes(range(256)) * 256
        Path("noise").write_bytes(noise)
        self.tool("set binary 1h --payload-file noise")
        self.tool("set piped 2h --payload-file -", input="é\0\r\n")
        self.tool("""set 3 3h --payload '{"sku":"A 1"}'""")
        self.tool("set none 4h")
        binary, *others = self.report("list")
        self.assertEqual(base64.b64decode(binary["payload_base64"]), noise)
        self.assertNotIn("payload", binary)
        self.assertEqual([timer["payload"] for timer in others], ["é\0\r\n", '{"sku":"A 1"}', ""])
        self.assertEqual(self.report("get binary")["payload_base64"], binary["payload_base64"])
        self.assertTrue(self.tool("get binary").endswith("%FD%FE%FF\n"))
        self.assertRegex(self.tool("list"), r"\nbinary .* %00%01\S+'\.\.\.\n(.*\n){2}none .* -\n$")

    def test_bad_input_changes_nothing(self):
        self.tool("set a 1h --payload old")
        Path("long").write_bytes(bytes(65537))
        for line, words in [
            ("set a 1s --payload-file long", "longer than 65536"),
            ("set a 1s --payload-file /dev/zero", "longer than 65536"),
            ("set a 1s --payload " + "x" * 65537, "longer than 65536"),
            ("set a 1s --payload-file none", "No such file"),
            ("set a 1s --payload-file .", "Is a directory"),
            ("set a 1s --payload x --payload-file long", "one payload"),
            (f"cancel a {'k' * 256}", "255 bytes"), ("cancel a ''", "empty"),
            ("cancel a 'b\nc'", "control"), ("cancel a \udcff", "not UTF-8"),
            ("cancel a -x", "put -- before"), ("snooze a 1", "too few"),
            ("retry a 1 5", "no unit"), ("extend a 1 40000d", "100 years"),
            ("bury a 1 1s", "too many"), ("revive", "or --all"), ("revive a --all", "or --all"),
            ("list --state gone", "pending, due"), ("list -n 0", "out of range"),
            ("set-max a", "--max-bytes"), ("create a --lease 0 --attempts 3", "need a lease"),
        ]:
            self.assertIn(words, self.refusal(line, 2), line[:60])
        self.assertEqual(self.report("get a")["payload"], "old")

    def test_strangers_text_forges_no_line_or_escape(self):
        key = "a b\u2028\u202e%"
        payload = "\x1b[2J\n9 due\r\x7f\x9b\x85"
        self.tool(f"set '{key}' 1h --payload '{payload}'")
        table, report = self.tool("list"), self.tool("list --json")
        self.assertEqual([len(line.split()) for line in table.splitlines()], [7, 7])
        self.assertIn("\na%20b%E2%80%A8%E2%80%AE%25 ", table)
        self.assertEqual([(timer["key"], timer["payload"]) for timer in json.loads(report)],
                         [(key, payload)])
        messages = [self.refusal(f"set '{key}' 1h --new", 1), self.refusal(f"get '{key}x'", 3),
                    self.refusal(f"cancel '--{key}{payload}'", 2),
                    self.refusal(f"ack '{key}' 1 --existing", 3)]
        for text in (table, report.replace("\u202e", ""), self.tool(f"get '{key}'"), *messages):
            self.assertTrue(text.replace("\n", "").isprintable(), ascii(text))
        self.assertEqual([text.count("\n") for text in messages], [1] * 4)

    def test_cancel_tries_every_key(self):
        self.create("a --lease 1h")
        self.send("set taken 0\nset b 1h\nset c 1h\nset d 1h\nset 5 1h\n")
        self.take()
        self.assertIn("no timer gone", self.refusal("-w a cancel gone b --existing", 3))
        self.assertRegex(self.refusal("-w a cancel taken gone c --existing", 1),
                         "timer taken has been with a reader.*\n.*no timer gone")
        self.tool("-w a cancel gone 5 taken")
        self.assertEqual(self.keys("-w a list"), ["d"])

    def test_the_answers_to_an_event(self):
        def state():
            timer = self.report("-w a get job")
            return timer["state"], timer["attempt"]

        self.create("a --lease 1h --attempts 2")
        self.tool("-w a set job 0 --payload p")
        receipt = self.take()["receipt"]
        first_end = self.report("-w a get job")["due"]
        self.tool(f"-w a extend job {receipt} 2d --existing")
        later_end = self.report("-w a get job")["due"]
        self.tool(f"-w a extend job {receipt} --existing")
        self.assertTrue(first_end < self.report("-w a get job")["due"] < later_end)
        self.tool(f"-w a snooze job {receipt} 0")
        self.assertEqual(state(), ("due", 0))
        self.assertIn("stale", self.refusal(f"-w a bury job {receipt} --existing", 3))
        self.tool(f"-w a bury job {receipt}")
        self.tool(f"-w a retry job {self.take()['receipt']} 0")
        self.assertEqual(state(), ("due", 1))
        self.tool(f"-w a retry job {self.take()['receipt']}")
        self.assertEqual(state(), ("dead", 2))
        self.tool("-w a revive job")
        self.assertIn("no dead timer job", self.refusal("-w a revive job", 0))
        self.assertIn("no dead timer job", self.refusal("-w a revive job --existing", 3))
        self.tool(f"-w a bury job {self.take()['receipt']}")
        self.assertEqual(state(), ("dead", 1))
        self.tool("-w a revive job --existing")
        event = self.take()
        self.assertEqual((event["attempt"], event["payload"]), ("1", "p"))
        self.tool(f"-w a ack job {event['receipt']} --existing")
        self.assertEqual(self.keys("-w a list"), [])

    def test_a_retry_is_listed_by_when_it_comes(self):
        self.create("a --lease 1m --backoff 4h --backoff-max 1d")
        self.send("set failed 0\nset next 30m\n")
        self.tool(f"-w a retry failed {self.take()['receipt']}")
        self.assertRegex(self.tool("-w a list"),
                         r"^KEY .* ATTEMPTS\nnext .* 0\nfailed +pending +\S+ +[1-4]h\S* +- +0 +1\n")
        status = self.report("-w a status")
        self.assertEqual([row["timers"] for row in status["histogram"]],
                         [0, 0, 0, 0, 1, 1, 0, 0, 0])
        self.assertEqual([status[name] for name in ("retried", "backoff_ns", "backoff_max_ns")],
                         [1, 4 * HOUR, 24 * HOUR])
        self.assertIn("raise --backoff-max",
                      self.refusal("create b --backoff 4h --backoff-max 1h", 2))

    def test_list_by_state_and_count(self):
        self.create("a --lease 1h")
        self.send("set dead 0\nset leased 0\nset due 0\n" +
                  "".join(f"set k{n * 7 % 600} {n * 7 % 600 + 1}h\n" for n in range(600)))
        self.send(f"bury dead receipt={self.take()['receipt']}\n")
        self.take()
        for state in ("dead", "leased", "due"):
            self.assertEqual(self.keys(f"-w a list --state {state}"), [state])
        pending = [f"k{n}" for n in range(600)]
        self.assertEqual(self.keys("-w a list --state pending -n 5"), pending[:5])
        self.assertEqual(self.keys("-w a list"), ["dead", "leased", "due", *pending])

    def test_revive_all_goes_oldest_first(self):
        self.create("a --lease 1h")
        for key, day in (("c", 3), ("a", 1), ("9", 4), ("b", 2)):
            self.tool(f"-w a set {key} 2020-01-0{day}")
            self.send(f"bury {key} receipt={self.take()['receipt']}\n")
        self.send("set alive 1h\n")
        self.assertEqual(self.report("wheels")[0]["dead"], 4)
        self.assertEqual(self.tool("-w a revive --all"), "revived 4 timers\n")
        self.assertEqual([self.take()["key"] for _ in range(4)], ["a", "b", "c", "9"])
        self.assertEqual(self.counters("due"), [0])
        self.assertEqual(self.report("-w a revive --all"), {"timers": 0})
        self.assertIn("no dead timer", self.refusal("-w a revive --all --existing", 3))

    def test_pause_and_resume(self):
        self.create("a")
        self.tool("-w a pause")
        self.tool("-w a set job 0")
        watch = self.start("timewheel -w a watch -n 1".split(), stdout=subprocess.PIPE)
        self.assertRaises(subprocess.TimeoutExpired, watch.wait, 1)
        self.assertRegex(self.tool("-w a status"), r"\npaused +1\n(.*\n)*oldest_due_ns [1-9]")
        self.assertRegex(self.tool("wheels"), r"DEAD PAUSED\nnamed a .* 0 yes\n")
        self.tool("-w a resume")
        self.assertEqual(watch.communicate(timeout=60)[0], "job data=0 count=1\n")

    def test_max_bytes_can_be_changed(self):
        def limits():
            status = self.report("-w a status")
            return status["max"], status["max_bytes"], status["stored_bytes"]

        self.create("a --max 5 --max-bytes 4")
        self.assertIn("max_bytes", self.refusal("-w a set job 1h --payload 12", 1))
        self.tool("set-max a --max-bytes 5")
        self.tool("-w a set job 1h --payload 12")
        self.assertEqual(limits(), (5, 5, 5))
        self.tool("set-max a 6 --max-bytes 7")
        self.assertEqual(limits(), (6, 7, 5))
