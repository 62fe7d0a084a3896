# SPDX-License-Identifier: MIT
# Runs: test on host
"""The README's lines for the module, with no option added."""
import os
import re
import signal
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
DEVICE, _, _, QUEUE = re.findall(r"```sh\n(.*?)```", (TOP / "README.md").read_text(), re.S)
CREATE, SET, CANCEL, WATCH = QUEUE.splitlines()
WATCH = WATCH.partition("#")[0]
# It fails once for one key, and for another takes longer than the lease and the back-off.
HANDLER = r"""cat >/tmp/cancel-order <<'END'
#!/bin/sh
echo "$TIMEWHEEL_KEY $TIMEWHEEL_ATTEMPT" >>/tmp/runs
case $TIMEWHEEL_KEY:$TIMEWHEEL_ATTEMPT in failing:1) exit 1 ;; slow:*) sleep 45 ;; esac
END
chmod +x /tmp/cancel-order; PATH=/tmp:$PATH"""


def in_guest(script):
    """Its clock skips the waits. Returns the lines that it printed."""
    return subprocess.run(["tests/guest/run", "--kernel", os.environ.get("KERNEL", "stock"),
                           "--icount", "bash", "-ec", script], cwd=TOP, text=True,
                          stdout=subprocess.PIPE, check=True).stdout.splitlines()


class Shell:
    """Leaving it cuts the power."""

    def __init__(self, disk):
        self.make = subprocess.Popen(
            ["make", "-s", "shell", f"SHELL_DISK={disk}"], cwd=TOP, text=True, errors="replace",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            start_new_session=True)
        self.watchdog = threading.Timer(900, self.cut_power)
        self.seen = ""

    def __enter__(self):
        self.watchdog.start()
        self.await_prompt("guest# ")
        self.type("bind 'set enable-bracketed-paste off'; stty -echo; PS2= PS1='$? ready'$'\\x3e'")
        return self

    def __exit__(self, *_):
        self.watchdog.cancel()
        self.cut_power()
        self.make.communicate()

    def cut_power(self):
        children = subprocess.run(["pgrep", "-s", str(self.make.pid), "qemu"], text=True,
                                  stdout=subprocess.PIPE).stdout.split()
        for qemu in children:
            os.kill(int(qemu), signal.SIGKILL)

    def await_prompt(self, prompt):
        start = len(self.seen)
        while not self.seen[start:].endswith(prompt):
            letter = self.make.stdout.read(1)
            assert letter, self.seen
            self.seen += letter
        return self.seen[start:-len(prompt)]

    def type(self, *lines):
        """Each must succeed. Returns the words that the last printed."""
        for line in lines:
            print("{", line, "\n}", file=self.make.stdin, flush=True)
            *words, status = self.await_prompt(" ready>").split()
            assert status.endswith("0") and not status[:-1].isdigit(), self.seen
        return words


class Readme(unittest.TestCase):
    def test_in_make_shell_jobs_survive_a_failure_a_slow_program_and_a_power_cut(self):
        self.assertEqual(re.findall(r"--\w+", CREATE + WATCH), ["--owner"])
        disk = Path(self.enterContext(tempfile.TemporaryDirectory())) / "disk"
        with Shell(disk) as shell:
            shell.type(CREATE, "command -v cancel-order", HANDLER, f"{WATCH} &", f"{WATCH} &",
                       "timewheel -w orders set failing 0", "timewheel -w orders set slow 0",
                       "for _ in {1..120}; do sleep 1; read n </sys/class/timewheel/wheel-orders/"
                       "acked; [ $n != 2 ] || break; done")
            self.assertEqual(shell.type("sort /tmp/runs"), "failing 1 failing 2 slow 1".split())
            shell.type("timewheel -w orders set order:1002 30m", SET, CANCEL)
        with Shell(disk) as shell:
            listing = " ".join(shell.type(CREATE, "timewheel -w orders list --json"))
            self.assertEqual(re.findall(r'"key": ?"(.*?)"', listing), ["order:1001"])
            self.assertIn("A 1", listing)

    def test_the_device_gives_what_the_comment_says(self):
        echo, cat = DEVICE.splitlines()
        command, said = cat.split("# two seconds later: ")
        script = f"""{echo}
            {command} >/tmp/events &
            sleep 1.9; cat /tmp/events; echo later
            sleep 0.2; cat /tmp/events; kill $!"""
        self.assertEqual(in_guest(script), ["later", said])

    def test_jobs_outlast_five_minutes_with_no_mail_server(self):
        script = f"""USER=0; sudo() {{ "$@"; }}; cd /tmp; PATH=/tmp:$PATH
            printf '%s\\n' '#!/bin/sh' '[ -e mail-is-up ]' >cancel-order
            chmod +x cancel-order
            {CREATE}
            for key in a b; do timewheel -w orders set $key 0; done
            {WATCH} 2>log &
            count() {{ (cd /sys/class/timewheel/wheel-orders; echo $1 $(cat acked dead)); }}
            sleep 5m; count outage; : >mail-is-up
            sleep 6m; count mended"""
        self.assertEqual(in_guest(script), ["outage 0 0", "mended 2 0"])
