# SPDX-License-Identifier: MIT
# Runs: test on host
"""The dashboard's program on a served wheel: its calls, and whom it refuses."""
import signal
import time
from pathlib import Path

from dashboards import HOSTILE_KEYS, PROGRAM, DashboardTest
from named import OnServers

CHANGES = "pause resume settings run-now move revive cancel revive-all cancel-all".split()
LOOKS = "wheels wheel jobs dead schedules job count".split()
EVERYTHING = "?wheel=a&key=k&state=dead&time=1&attempts=3"


class Served(DashboardTest, OnServers):
    def setUp(self):
        super().setUp()
        self.tool("create a")


class Views(Served):
    def test_every_view_and_action(self):
        self.check_every_view_and_action()

    def test_looking_takes_no_job(self):
        self.tool("-w a set k 0s")
        self.start_dashboard()
        for call in LOOKS:
            self.look(call, key="k")
        self.assertEqual((self.states(), self.report("-w a status")["delivered"]),
                         ({"k": "due"}, 0))

    def test_what_falls_due_is_in_its_step_with_every_occurrence(self):
        now = time.time()
        self.load([{"key": str(n), "when": f"{seconds}s"} for n, seconds in
                   enumerate([1500, 1500, 5 * 3600, 3 * 86400, 30 * 86400])])
        self.tool("-w a set often 45m --every 7m")
        self.tool("-w a set hourly --cron '0 * * * *' --zone UTC")
        self.finish("bury", "dead")
        self.start_dashboard()
        reply = self.await_reply("wheel", lambda reply: True)
        due = {job["key"]: job["due"] for job in self.look("jobs", state="pending")["jobs"]}
        first_hour = (reply["survey"]["made"] // 3600000 + 1) * 3600000
        runs = [*(due[str(n)] for n in range(5)), *(first_hour + 3600000 * n for n in range(200)),
                *(due["often"] + 420000 * n for n in range(2000))]
        self.assertAlmostEqual(due["0"] / 1000, now + 1500, delta=60)
        for chart in reply["next"].values():
            steps = [(run - chart["start"]) // chart["step"] for run in runs]
            self.assertEqual(chart["runs"], [steps.count(n) for n in range(len(chart["runs"]))])

    def test_pages_have_each_job_once_soonest_first(self):
        self.load([{"key": f"k{n}", "when": f"{9000 - n}m"} for n in range(120)])
        self.start_dashboard()
        pages = [self.look("jobs", page=page) for page in (1, 2, 3, 99)]
        self.assertEqual([job["key"] for page in pages[:3] for job in page["jobs"]],
                         [f"k{n}" for n in reversed(range(120))])
        self.assertEqual((pages[3]["page"], pages[3]["has_more"]), (3, False))
        self.assertEqual(self.look("jobs", prefix="k11")["total"], 11)

    def test_a_long_list_says_that_it_is_cut_and_the_count_is_whole(self):
        self.load([{"key": f"k{n}", "when": "1h"} for n in range(20001)])
        self.start_dashboard()
        reply = self.look("jobs")
        self.assertEqual((reply["total"], reply["has_more"], self.look("count")["count"]),
                         (20000, True, 20001))

    def test_a_key_names_that_job_alone(self):
        self.load([{"key": key, "when": "1h"} for key in ["7", "a", *HOSTILE_KEYS]])
        self.start_dashboard()
        for key in HOSTILE_KEYS:
            self.assertEqual(self.look("job", key=key)["job"]["key"], key)
            self.change("cancel", key=key)
        self.assertEqual(sorted(self.states()), ["7", "a"])

    def test_a_cancel_heeds_what_became_of_the_job_meanwhile(self):
        self.tool("-w a set again 1h")
        self.tool("-w a set begun 0s")
        self.tool("-w a watch -n 1")
        self.start_dashboard()
        self.assertIn("has finished", self.change("cancel", 409, key="gone")["error"])
        self.change("cancel", 409, key="again", state="dead")
        self.assertEqual(self.change("cancel", key="begun", state="due")["state"], "leased")
        self.assertEqual(self.states(), {"again": "pending"})

    def test_the_doctor_is_heard_when_a_server_is_gone(self):
        server = self.start(["timewheel", "serve", "b"])
        self.wait_until(self.node("b").exists)
        self.start_dashboard()
        self.await_reply("wheels", lambda reply: len(reply["wheels"]) == 2)
        server.kill()
        reply = self.await_reply("wheels", lambda reply: reply["problems"])
        self.assertEqual(reply["problems"], self.report("doctor", status=1)["problems"])
        self.assertIn("not running", self.look("wheel", 503, wheel="b")["error"])


class Guards(Served):
    def setUp(self):
        super().setUp()
        self.finish("bury", "k")

    def tearDown(self):
        status = self.report("-w a status")
        self.assertEqual((self.states(), status["paused"], status["attempts"]),
                         ({"k": "dead"}, 0, 25))

    def assert_all_refused(self, status, **headers):
        for call in LOOKS + CHANGES:
            response = self.request(f"/api/{call}{EVERYTHING}",
                                    "POST" if call in CHANGES else "GET", **headers)
            self.assertEqual((call, response.status), (call, status))
            self.assertNotIn(b'"k"', response.body)

    def test_nothing_works_without_the_token(self):
        self.start_dashboard()
        earlier = self.token
        self.start_dashboard()
        for given in None, "Bearer ", f"Bearer {earlier}", f"Bearer {self.token[:-1]}", self.token:
            self.assert_all_refused(401, Authorization=given, Cookie=f"token={self.token}")
        self.assertNotIn(self.token.encode(), self.request("/", Authorization=None).body)

    def test_other_names_and_other_sites_are_refused(self):
        self.start_dashboard("--host", "ops.example")
        for host in "shop.example", "localhost.shop.example", "localhost:1@x", "127.0.0.1.example":
            self.assert_all_refused(403, Host=host)
            self.assertEqual(self.request("/", Host=host).status, 403)
        for origin in "http://shop.example", "null", "http://127.0.0.1:1":
            self.assert_all_refused(403, Origin=origin)
        for site in "cross-site", "same-site":
            self.assert_all_refused(403, Sec_Fetch_Site=site)
        for host in "localhost:8000", "[::1]:8000", "OPS.example":
            self.assertEqual(self.request("/api/wheels", Host=host,
                                          Origin=f"https://{host}").status, 200)

    def test_read_only_refuses_every_change_and_so_does_a_get(self):
        self.start_dashboard("--read-only")
        for call in CHANGES:
            self.assertEqual(self.request(f"/api/{call}{EVERYTHING}", "POST").status, 403)
        self.assertTrue(self.look("jobs")["is_read_only"])
        self.start_dashboard()
        for call in CHANGES:
            self.assertEqual(self.request(f"/api/{call}{EVERYTHING}").status, 405)

    def test_bad_or_large_requests_change_nothing(self):
        self.start_dashboard()
        for call in ("cancel?wheel=a&key=k%00x", "cancel?wheel=a&key=x&key=k", "cancel?wheel=a",
                     "cancel?wheel=../a&key=k", "cancel?wheel=a&key=" + "k" * 256,
                     "cancel-all?wheel=a&prefix=%00", "cancel-all?wheel=a&prefix=%FF",
                     "cancel-all?wheel=a&state=Dead", "cancel-all?wheel=a&error=x",
                     "cancel-all?wheel=a&prefx=x", "revive-all?wheel=a", "move?wheel=a&key=k",
                     "move?wheel=a&key=k&time=-1", "settings?wheel=a&attempts=4294967299",
                     "settings?wheel=a&attempts=3&lease_ns=1",
                     "settings?wheel=a&attempts=3&rate=x"):
            self.assertEqual((call, self.request(f"/api/{call}", "POST").status), (call, 400))
        path = "/api/cancel-all?wheel=a"
        self.assertEqual(self.request(path, "POST", Content_Length=str(1 << 40)).status, 413)
        self.assertEqual(self.request(path, "POST", Filler="x" * 33000).status, 431)
        for path in "/../Makefile", "/%2e%2e/web/app.js", "/api/nothing":
            self.assertEqual(self.request(path).status, 404)
        self.look("wheel", 404, wheel="b")

    def test_every_response_forbids_foreign_and_inline_code(self):
        self.start_dashboard()
        for path in "/", "/app.js", "/api/wheels", "/nothing":
            policy = self.request(path).headers["Content-Security-Policy"]
            self.assertRegex(policy, "^default-src 'none'; script-src 'self';.*ancestors 'none'")
            self.assertNotRegex(policy, r"unsafe|\*|data:")

    def test_its_options(self):
        for options, words in ((["--listen", "0.0.0.0:0"], "not loopback"),
                               (["--listen", "7117"], "an address and a port"),
                               (["--host", "a:1"], "no port"), (["--token-file", "none"], "none")):
            self.assertIn(words, self.run_program([PROGRAM, *options], 2).stderr)
        Path("token").write_text("short\n")
        self.assertIn("20 to 256", self.run_program([PROGRAM, "--token-file", "token"], 2).stderr)
        Path("token").write_text("\ufeff" + "t" * 20 + "\r\n")
        self.start_dashboard("--token-file", "token")
        self.assertIsNone(self.token)
        self.token = "t" * 20
        self.look("wheel")
        self.assertIn("--listen", self.run_program(
            [PROGRAM, "--listen", f"127.0.0.1:{self.port}"], 1).stderr)
        self.dashboard.send_signal(signal.SIGTERM)
        self.assertEqual(self.dashboard.wait(), 0)
