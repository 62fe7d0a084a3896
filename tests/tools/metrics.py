# SPDX-License-Identifier: MIT
"""timewheel metrics, and node_exporter serving it."""
import re
import subprocess
from pathlib import Path

from guest import TOP, GuestTest

SCRAPE = r"""exec 3<>/dev/tcp/127.0.0.1/9100 && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 &&
    cat <&3"""


def parse(text):
    """By name and label values, with the wheel first: "timers a due"."""
    samples = {}
    for name, labels, value in re.findall(r"^timewheel_(\w+)(\S*) (\S+)$", text, re.M):
        values = [value for _, value in sorted(re.findall(r'(\w+)="(.*?)"', labels), reverse=True)]
        samples[" ".join([name, *values])] = float(value)
    return samples


class Metrics(GuestTest):
    def test_they_tell_the_story_to_a_user_who_may_not_read_the_wheel(self):
        self.create("a --lease 1h --max 99")
        self.create("idle")
        with open("/dev/timewheels/a", "r+b", buffering=0) as wheel:
            for request in b"bury w %s", b"retry x %s 1h", b"retry y %s 1h", b"ack z %s":
                wheel.write(b"set %s 0\n" % request.split()[1])
                wheel.write(request % re.search(rb"receipt=\d+", wheel.read(999))[0] + b"\n")
            wheel.write(b"set 1 0\nset 2 0\nset 3 0\nset 3 0 payload=abc\nset 4 1h\ncancel 4\n")
            self.wait_until(lambda: self.sysfs("due") == "3\n")
            wheel.write(b"pause\n")
        before = int(self.sysfs("oldest_due_ns"))
        found = parse(self.tool("metrics", user=1000, group=1000))
        self.assertTrue(0 < before / 1e9 <= found["oldest_due_seconds a"] <=
                        int(self.sysfs("oldest_due_ns")) / 1e9, found)
        expected = {"module_loaded": 1, "timers a pending": 2, "timers a due": 3,
                    "timers a leased": 0, "timers a dead": 1, "max_timers a": 99, "paused a": 1,
                    "set_total a": 9, "replaced_total a": 1, "cancelled_total a": 1,
                    "delivered_total a": 4, "acked_total a": 1, "retried_total a": 2,
                    "stored_bytes a": int(self.sysfs("stored_bytes")),
                    "max_stored_bytes a": 2**30, "memory_bytes a": int(self.sysfs("bytes")),
                    "lateness_seconds_count a": 4, "lateness_seconds_bucket a +Inf": 4,
                    "paused idle": 0, "set_total idle": 0, "oldest_due_seconds idle": 0}
        self.assertEqual({name: found.get(name) for name in expected}, expected)

        *buckets, _, (_, sum_us) = map(str.split, self.sysfs("lateness").splitlines())
        self.assertEqual(found["lateness_seconds_sum a"], int(sum_us) / 1e6)
        for index, (bound, _) in enumerate(buckets):
            self.assertEqual(found[f"lateness_seconds_bucket a {int(bound) / 1e9:g}"],
                             sum(int(events) for _, events in buckets[:index + 1]))

    def sysfs(self, name):
        return Path("/sys/class/timewheel/wheel-a", name).read_text()

    def test_a_wheel_that_comes_and_goes_is_whole_or_absent(self):
        self.create("a")
        self.create("b")
        whole = set(parse(self.tool("metrics")))
        without = {name for name in whole if name.split()[1:2] != ["b"]}
        churn = self.start(["sh", "-ec", "while [ ! -e stop ]; do timewheel destroy b; "
                            "timewheel create b --transient; done"])
        runs = self.shell("for i in {1..30}; do timewheel metrics || exit; echo ==; done; : >stop")
        self.assertEqual(churn.wait(60), 0)
        for run in runs.split("==\n")[:-1]:
            self.assertIn(set(parse(run)), [whole, without])

    def test_node_exporter_serves_what_the_unit_writes(self):
        self.create("a")
        Path("/dev/timewheels/a").write_text("set order:1 1h\nset order:2 1h\n")
        unit = (TOP / "packaging/prometheus/timewheel-metrics.service").read_text()
        self.shell(re.search(r"^ExecStart=(.*)", unit, re.M)[1])
        exporter = self.start([TOP / "build/prometheus/usr/bin/prometheus-node-exporter",
                               "--web.listen-address=127.0.0.1:9100",
                               "--web.disable-exporter-metrics", "--collector.disable-defaults",
                               "--collector.textfile", "--collector.textfile.directory=."],
                              stderr=subprocess.PIPE)
        self.assertTrue(any("Listening on" in line for line in exporter.stderr))
        served = self.shell(SCRAPE)
        self.assertIn("\nnode_textfile_scrape_error 0\n", served)
        self.assertRegex(served, r'\nnode_textfile_mtime_seconds{file="(.*/)?timewheel.prom"}')
        self.assertEqual(parse(served), parse(Path("timewheel.prom").read_text()))
        self.assertEqual(parse(served)["timers a pending"], 2)
