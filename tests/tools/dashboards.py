# SPDX-License-Identifier: MIT
"""What the tests of timewheel-dashboard share."""
import http.client
import json
import re
import subprocess
from urllib.parse import urlencode

from guest import TOP, ProgramTest

PROGRAM = TOP / "build/timewheel-dashboard"
HOSTILE_KEYS = [
    "<img src=x onerror=\"document.title='hacked'\">", "</a></td><script>alert(1)</script>",
    "a&key=b#c?d=%41+ %00", "../../api/cancel-all", "javascript:alert(1)", "'\"\\`${1}", "007",
    "__proto__", "é😀 " + "w" * 240,
]


class DashboardTest(ProgramTest):
    """Its calls are for the wheel "a"."""

    def start_dashboard(self, *options, **how):
        self.dashboard = self.start([PROGRAM, "--listen", "127.0.0.1:0", *options],
                                    stdout=subprocess.PIPE, **how)
        self.address = self.dashboard.stdout.readline().strip()
        self.port, self.token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/(?:#token=(.{32}))?",
                                             self.address).groups()

    def request(self, path, method="GET", body=None, **headers):
        """Returns the response, with its body. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, {
                name.replace("_", "-"): value for name, value in headers.items() if value})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def look(self, call, status=200, method="GET", **parameters):
        response = self.request(f"/api/{call}?{urlencode({'wheel': 'a', **parameters})}", method)
        self.assertEqual(response.status, status, response.body)
        return json.loads(response.body)

    def change(self, call, status=200, **parameters):
        return self.look(call, status, "POST", **parameters)

    def await_reply(self, call, condition):
        """For what a survey finds, which may come a little later."""
        replies = []
        self.wait_until(lambda: replies.append(self.look(call)) or
                        ("made" in replies[-1].get("survey", ["made"]) and condition(replies[-1])))
        return replies[-1]

    def load(self, jobs):
        self.tool("-w a load -", input=json.dumps(jobs))

    def run_on_a(self, *words):
        return self.run_program(["timewheel", "-w", "a", *words]).stdout

    def finish(self, verb, key, *options):
        """Sets a job that is due, takes it and answers it."""
        self.run_on_a("set", "--", key, "0s")
        self.run_on_a(verb, *options, "--", key, str(self.report("-w a watch -n 1")["receipt"]))

    def states(self):
        return {job["key"]: job["state"] for job in self.report("-w a list")}

    def check_every_view_and_action(self):
        """On a wheel that is empty and has a history."""
        self.finish("ack", "done")
        for key, error in ("x:1", "declined"), ("x:2", "declined"), ("y", "timed out"):
            self.finish("bury", key, "--error", error)
        self.load([{"key": f"later:{n}", "when": "30m"} for n in range(3)])
        self.tool("-w a set daily --cron '0 9 * * *' --zone Europe/Berlin")
        self.start_dashboard()

        self.change("pause")
        wheel, = (each for each in self.await_reply(
            "wheels", lambda reply: reply["wheels"])["wheels"] if each["name"] == "a")
        self.assertEqual((wheel["keeper"], wheel["is_paused"], wheel["counts"]["dead"]),
                         ("current", True, 3))
        reply = self.await_reply("wheel", lambda reply: sum(reply["last"]["day"]["failed"]) == 3)
        self.assertEqual(sum(reply["last"]["hour"]["done"]), 1)
        self.assertIn(sum(reply["next"]["week"]["runs"]), (3 + 6, 3 + 7, 3 + 8))
        self.assertEqual(self.look("dead")["groups"],
                         [{"error": "declined", "count": 2}, {"error": "timed out", "count": 1}])
        self.assertEqual([(each["key"], each["zone"], len(each["next"]))
                          for each in self.look("schedules")["schedules"]],
                         [("daily", "Europe/Berlin", 3)])
        finished = self.look("job", key="done")
        self.assertEqual((finished.get("job"), finished["history"][0]["outcome"]), (None, "done"))

        self.change("settings", attempts=7)
        self.change("run-now", key="later:0")
        self.change("move", key="later:1", time=4102444800000)
        self.change("cancel", key="later:2")
        self.assertEqual(self.look("count", state="dead", error="declined")["count"], 2)
        self.assertEqual(self.change("revive-all", state="dead", error="declined")["count"], 2)
        self.assertEqual(self.change("cancel-all", prefix="x:1")["count"], 1)
        self.wait_until(lambda: self.states() == {
            "later:0": "due", "later:1": "pending", "x:2": "due", "y": "dead", "daily": "pending"})
        self.assertAlmostEqual(self.look("job", key="later:1")["job"]["deadline"], 4102444800000,
                               delta=1)
        self.assertEqual(self.report("-w a config")["attempts"], 7)
