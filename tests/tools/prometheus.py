# SPDX-License-Identifier: MIT
# Runs: test on host
# Needs: build/prometheus
"""What promtool says of the metrics and the alerts. These run on the host."""
import os
import re
import subprocess
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PROMTOOL = "build/prometheus/usr/bin/promtool"
ALERTS = TOP / "packaging/prometheus/alerts.yml"
ALERT_TESTS = ALERTS.with_name("alerts-test.yml")
SCENE = """timewheel create a --lease 0 --transient &&
    timewheel create b-2 --lease 0 --transient && echo set k 0 >/dev/timewheels/a &&
    timewheel -w a watch -n 1 >/dev/null && timewheel metrics"""


def names_in(text):
    return set(re.findall(r"\btimewheel_\w+", text))


class Prometheus(unittest.TestCase):
    def output_of(self, *arguments, **options):
        done = subprocess.run(arguments, cwd=TOP, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_promtool_accepts_the_metrics_and_alerts_and_manual_name_them(self):
        metrics = self.output_of("tests/guest/run", "--kernel", os.environ.get("KERNEL", "stock"),
                                 "--icount", "bash", "-c", SCENE)
        self.assertIn('\ntimewheel_lateness_seconds_count{wheel="a"} 1\n', metrics)
        self.output_of(PROMTOOL, "check", "metrics", input=metrics)
        self.assertLess(names_in(ALERTS.read_text()), names_in(metrics))
        self.assertEqual(names_in((TOP / "docs/monitoring.md").read_text()),
                         set(re.findall(r"^# TYPE (\w+)", metrics, re.M)))

    def test_a_host_without_the_module_says_so(self):
        metrics = self.output_of("build/timewheel", "metrics")
        self.assertIn(f"\ntimewheel_module_loaded {Path('/sys/module/timewheel').exists():d}\n",
                      metrics)
        self.output_of(PROMTOOL, "check", "metrics", input=metrics)

    def test_every_alert_fires_when_it_should(self):
        self.output_of(PROMTOOL, "check", "rules", "--lint-fatal", ALERTS)
        self.output_of(PROMTOOL, "test", "rules", ALERT_TESTS)
        self.assertEqual(re.findall(r"- alertname: (\w+)", ALERT_TESTS.read_text()),
                         re.findall(r"- alert: (\w+)", ALERTS.read_text()))
