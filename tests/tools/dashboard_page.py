# SPDX-License-Identifier: MIT
# Runs: test on host
"""The dashboard's page in Chromium, on a served wheel."""
import os
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from dashboards import HOSTILE_KEYS, DashboardTest
from guest import TOP
from named import OnServers

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# It may reach only this machine.
FLAGS = ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
VIEWS = "", "a", "a/jobs", "a/dead", "a/schedules"


class PageTest(DashboardTest, OnServers):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in FLAGS:
            options.add_argument(flag)
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)
        cls.browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})

    def setUp(self):
        super().setUp()
        self.tool("create a")
        self.resize(1100)
        self.browser.get_log("browser")

    def tearDown(self):
        """A refusal by the program is logged too, but no script's error or broken policy is."""
        logged = self.browser.get_log("browser")
        self.browser.get("about:blank")
        self.assertEqual([entry for entry in logged if entry["source"] != "network"], [])

    def resize(self, width):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False})

    def script(self, text, *arguments):
        return self.browser.execute_script(text, *arguments)

    def open(self, *options):
        self.start_dashboard(*options)
        self.browser.get(self.address)
        self.expect("Named wheels")

    def go(self, view, **query):
        """Loads the address afresh, as for a link that was shared."""
        self.browser.get("about:blank")
        self.browser.get(f"http://127.0.0.1:{self.port}/#/{view}?{urlencode(query)}")
        self.wait_until(lambda: self.texts(".stack"))

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".map((each) => each.textContent)", selector)

    def expect(self, text, selector="body"):
        try:
            self.wait_until(lambda: any(text in each for each in self.texts(selector)))
        except AssertionError:
            self.fail(f"{text!r} is not in {self.texts(selector)}")

    def click(self, label, within="main"):
        def find():
            return self.script("return [...document.querySelectorAll(arguments[0])]"
                               ".find((each) => each.textContent === arguments[1])",
                               f"{within} :is(a, button)", label)
        self.wait_until(find)
        find().click()

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)

    def focused(self):
        return self.script("return document.activeElement.textContent")

    def tab_to(self, label):
        for _ in range(30):
            if self.focused() == label:
                return
            self.press(Keys.TAB)
        self.fail(f"the keyboard does not reach {label}")

    def test_hostile_keys_errors_and_payloads_stay_text(self):
        for key in HOSTILE_KEYS:
            self.finish("bury", key, "--error", MARKUP)
        self.run_on_a("set", HOSTILE_KEYS[0] + "\u202e", "--every", "1h", "--payload", MARKUP)
        self.open()
        for view, text in (("a/dead", MARKUP), ("a/schedules", HOSTILE_KEYS[0] + "\\u{202e}"),
                           ("a/jobs", HOSTILE_KEYS[1])):
            self.go(view)
            self.expect(text, "td")
            self.assertEqual(self.texts("main :is(img, script, b)"), [])
        for key in HOSTILE_KEYS:
            self.click(key)
            self.expect(MARKUP, "pre")
            self.assertEqual(self.texts("h2 .literal"), [key])
            self.click("Cancel")
            self.expect(key, "dialog")
            self.click("Cancel the job", "dialog")
            self.expect("This job has left the wheel")
            self.assertNotIn(key, self.states())
            self.assertEqual(self.texts("body :is(main img, script, b)"), [])
            self.browser.back()
        self.click(HOSTILE_KEYS[0] + "\\u{202e}")
        self.expect(MARKUP, "pre.text")

    def test_payloads_are_shown_as_what_they_are(self):
        self.open()
        for payload, kind, shown in (
                (b'{"id":12345678901234567890,"a":[1.10,{}],"t":"x, {\\" :"}', "JSON",
                 '{\n  "id": 12345678901234567890,\n  "a": [\n    1.10,\n    {}\n  ],\n'
                 '  "t": "x, {\\" :"\n}'),
                (b"\xff\0<b>", "Binary", "0000  ff 00 3c 62 3e" + " " * 35 + "..<b>"),
                ("é\x1b[2J\n".encode(), "Text", "é\\u{1b}[2J\n"),
                (b"[" * 32768 + b"]" * 32768, "JSON", None)):
            Path("payload").write_bytes(payload)
            self.tool("-w a set k 1h --payload-file payload")
            self.go("a/job", key="k")
            self.expect(f"{kind}, {len(payload):,} bytes")
            if shown:
                self.assertEqual(self.texts("pre"), [shown])

    def test_a_confirmation_gives_the_count_and_back_changes_nothing(self):
        for key, error in ("x:1", "declined"), ("x:2", "declined"), ("y", "timed out"):
            self.finish("bury", key, "--error", error)
        self.open()
        self.go("a/dead")
        self.click("Cancel all")
        self.expect("Cancel 3 jobs?", "dialog")
        self.assertEqual(self.focused(), "Back")
        self.press(Keys.ENTER)
        self.click("Revive")
        self.click("Revive 2 jobs", "dialog")
        self.expect("Revived 2 jobs.", "#toast")
        self.wait_until(lambda: self.states() == {"x:1": "due", "x:2": "due", "y": "dead"})
        self.click("Jobs")
        self.wait_until(lambda: self.texts("form"))
        self.browser.find_element("name", "prefix").send_keys("x:", Keys.ENTER)
        self.expect("2 jobs", "h2")
        self.click("Cancel all")
        self.click("Cancel 2 jobs", "dialog")
        self.expect("No job matches")
        self.assertEqual(self.states(), {"y": "dead"})

    def test_a_question_stays_about_what_the_reader_chose(self):
        self.load([{"key": key, "when": "1h"} for key in ("x", "y")])
        self.open()
        self.click("a")
        self.click("Jobs")
        self.expect("2 jobs", "h2")
        # Both clicks come before the count can.
        self.script("for (const id of ['Cancel all', 'Cancel']) "
                    "document.querySelector(`[data-id='${id}']`).click()")
        self.tool("-w a set z 1h")
        self.expect("3 jobs", "main h2")
        self.assertEqual(self.texts("dialog[open] h2"), ["Cancel 1 job?"])
        self.browser.back()
        self.expect("Falls due")
        self.assertEqual(self.texts("dialog[open]"), [])

    def test_a_job_is_moved_in_the_readers_zone_run_and_found_when_done(self):
        self.tool("-w a set k 2090-01-01T00:00:00.5Z")
        self.open()
        self.expect("Times are in Asia/Tokyo", "header")
        self.go("a/job", key="k")
        self.expect("2090-01-01 09:00:00", "time")
        self.click("Move")
        self.script("document.getElementById('time').value = '2091-06-01T08:00'")
        self.click("Move", "dialog")
        self.expect("The job is moved", "#toast")
        self.assertIn("2091-05-31T23:00:00", self.tool("-w a get k --zone UTC"))
        self.click("Run now")
        self.tool("-w a watch -n 1 -- true")
        self.click("Jobs")
        self.expect("The wheel is empty")
        self.browser.find_element("name", "prefix").send_keys("k")
        self.click("Find key")
        self.expect("done", "td .badge")

    def test_the_keyboard_pauses_and_changes_settings(self):
        self.tool("-w a set k 1h")
        self.open()
        self.tab_to("a")
        self.press(Keys.ENTER)
        self.expect("Falls due")
        self.tab_to("Pause")
        self.press(Keys.ENTER)
        self.wait_until(lambda: self.focused() == "Resume")
        self.assertEqual(self.report("-w a status")["paused"], 1)
        self.tab_to("Change")
        self.press(Keys.ENTER)
        self.tool("-w a config --attempts 9")
        self.press(Keys.CONTROL, "a", Keys.NULL, "0.000001", Keys.ENTER)
        self.expect("does not take those settings", "dialog")
        self.press(Keys.CONTROL, "a", Keys.NULL, "1.5", Keys.ENTER)
        self.expect("1.5 s", "dd")
        settings = self.report("-w a config")
        self.assertEqual((settings["lease_ns"], settings["attempts"]), (1500000000, 9))

    def test_the_charts_have_the_wheels_figures(self):
        self.finish("ack", "done")
        self.finish("bury", "dead")
        self.load([{"key": str(n), "when": when} for n, when in enumerate(["9m", "9h", "3d"])])
        self.open()
        self.go("a")
        for span, runs in ("Hour", "1 run "), ("Day", "2 runs"), ("Week", "3 runs"):
            self.click(span)
            self.expect(runs, ".remark")
        self.browser.refresh()
        self.expect("3 runs in the next week")
        self.assertEqual(self.script(
            "return Object.values(Chart.instances).slice(0, 2).flatMap((chart) => "
            "chart.data.datasets.map(({ data }) => data.reduce((sum, each) => sum + each)))"),
            [3, 1, 1])

    def test_the_charts_say_when_history_went_unread(self):
        self.tool("-w a config --history-rows 1")
        self.finish("ack", "seen")
        self.open()
        self.go("a")
        self.expect("1 done", ".remark")
        self.assertNotIn("missing", self.texts("main")[0])
        self.browser.get("about:blank")
        for key in "x", "y", "z":
            self.finish("ack", key)
        self.go("a")
        self.expect("Some may be missing before", ".remark")

    def test_back_returns_to_the_place_in_a_list(self):
        self.load([{"key": f"k{n}", "when": f"{100 + n}m"} for n in range(50)])
        self.open()
        self.go("a/jobs")
        self.script("scrollTo(0, 1e6)")
        top = self.script("return scrollY")
        self.click("k49")
        self.expect("Details")
        self.browser.back()
        self.expect("50 jobs", "h2")
        self.assertAlmostEqual(self.script("return scrollY"), top, delta=2)
        self.assertGreater(top, 700)

    def test_an_update_keeps_the_readers_place(self):
        self.load([{"key": f"k{n}", "when": f"{100 + n}m"} for n in range(120)])
        self.open()
        self.go("a/jobs", page=2)
        self.browser.find_element("name", "prefix").send_keys("half typed")
        link = self.browser.find_element("link text", "k80")
        self.script("arguments[0].focus(); getSelection().selectAllChildren(arguments[0])", link)
        top = link.rect["y"] - self.script("return scrollY")
        self.tool("-w a set first 1m")
        self.expect("k49", "td")
        self.assertEqual((self.focused(), self.script("return String(getSelection())"),
                          self.script("return document.forms[0].prefix.value")),
                         ("k80", "k80", "half typed"))
        self.assertAlmostEqual(link.rect["y"] - self.script("return scrollY"), top, delta=2)

    def test_it_says_when_it_is_out_of_date_and_recovers(self):
        self.tool("-w a set k 1h")
        self.open()
        self.go("a/jobs")
        self.dashboard.send_signal(signal.SIGSTOP)
        self.expect("Out of date since", "#alert")
        self.expect("k", "td")
        self.dashboard.send_signal(signal.SIGCONT)
        self.wait_until(lambda: self.texts("#alert") == [""])
        self.go("b")
        self.expect("This cannot be shown")

    def test_a_stuck_server_does_not_hide_the_other_wheels(self):
        server = self.start(["timewheel", "serve", "b"])
        self.wait_until(self.node("b").exists)
        server.send_signal(signal.SIGSTOP)
        self.addCleanup(server.send_signal, signal.SIGCONT)
        self.open()
        self.expect("server does not answer", "tr[data-id=b]")
        self.expect("current", "tr[data-id=a]")

    def test_a_shared_address_shows_nothing_until_it_has_the_token(self):
        self.tool("-w a set secret 1h")
        self.open("--read-only")
        self.assertNotIn(self.token, self.browser.current_url)
        self.script("localStorage.clear()")
        self.go("a/jobs")
        self.expect("needs its token")
        self.assertNotIn("secret", self.browser.page_source)
        self.browser.find_element("tag name", "input").send_keys(self.address, Keys.ENTER)
        self.expect("secret", "td")
        self.assertEqual(self.texts("button"), ["Filter", "Find key"])

    def test_every_view_fits_a_phone_and_follows_the_scheme(self):
        self.finish("bury", HOSTILE_KEYS[-1], "--error", "e" * 1000)
        self.tool("-w a set daily --cron '0 9 * * *' --zone America/Argentina/Buenos_Aires")
        self.resize(360)
        self.open()
        for view, query in *((view, {}) for view in VIEWS), ("a/job", {"key": HOSTILE_KEYS[-1]}):
            self.go(view, **query)
            self.assertLessEqual(self.script("return document.documentElement.scrollWidth"), 360)
        shades = []
        for scheme in "dark", "light":
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
                "features": [{"name": "prefers-color-scheme", "value": scheme}]})
            color = self.script("return getComputedStyle(document.body).backgroundColor")
            shades.append(int(color[4:].split(",")[0]) > 128)
        self.assertEqual(shades, [False, True])

    def test_the_demo_is_a_shop_at_work_and_leaves_nothing(self):
        demo = self.start([TOP / "examples/dashboard/demo.py", "--listen", "127.0.0.1:0"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          env={**os.environ, "TMPDIR": os.getcwd()})
        self.addCleanup(demo.wait)
        self.addCleanup(demo.terminate)
        self.browser.get(demo.stdout.readline())
        self.click("orders")
        self.click("Dead")
        self.expect("the bank declined the card", "td")
        demo.terminate()
        self.assertEqual((demo.wait(), os.listdir()), (0, []))
