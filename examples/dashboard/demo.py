#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: demo.py [timewheel-dashboard's options]

Runs a small shop on served wheels in a folder of its own, and the dashboard on that.
"""
import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable

# By the order's last digits, some are refused for good, and some only at first.
CHARGE = """
sleep 0.05
case $TIMEWHEEL_KEY:$TIMEWHEEL_ATTEMPT in
*13:*) echo "the bank declined the card" >&2; exit 1 ;;
*77:*) echo "the address is not in a country that we ship to" >&2; exit 1 ;;
*[05]:1) echo "the bank did not answer in time" >&2; exit 1 ;;
esac
"""
SCHEDULES = {
    "stock:count": ["--every", "20s"],
    "rates:fetch": ["--cron", "*/5 * * * *", "--zone", "UTC"],
    "report:daily": ["--cron", "0 9 * * *", "--zone", "Europe/Berlin"],
    "invoices:weekly": ["--cron", "30 6 * * mon", "--zone", "America/New_York"],
}
numbers = itertools.count(10000)


def timewheel(*words: str, text: str | None = None) -> None:
    subprocess.run(["timewheel", *words], input=text, text=True, check=True,
                   stdout=subprocess.DEVNULL)


def set_jobs(wheel: str, kind: str, delays: Iterable[float]) -> None:
    jobs = [{"key": f"{kind}:{number}", "when": f"{delay:.1f}s",
             "payload": json.dumps({"order": number, "total": random.randint(5, 300),
                                    "items": [{"sku": "A 1", "count": random.randint(1, 4)}]})}
            for delay, number in zip(delays, numbers)]
    timewheel("-w", wheel, "load", "-", text=json.dumps(jobs))


def start(stack: contextlib.ExitStack, *command: str,
          is_quiet: bool = False) -> "subprocess.Popen[bytes]":
    process = stack.enter_context(
        subprocess.Popen(command, stderr=subprocess.DEVNULL if is_quiet else None))
    stack.callback(process.terminate)
    return process


def open_shop(stack: contextlib.ExitStack) -> None:
    os.environ["TIMEWHEEL_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
    for wheel in "orders", "mail":
        timewheel("create", wheel, "--attempts", "3", "--backoff", "1s")
        stack.callback(timewheel, "destroy", wheel, "--force")
        start(stack, "timewheel", "-w", wheel, "watch", "--jobs", "4", "--", "sh", "-c", CHARGE,
              is_quiet=True)
    for key, rule in SCHEDULES.items():
        timewheel("-w", "orders", "set", key, *rule)
    set_jobs("orders", "unpaid", [0] * 100 + [random.triangular(0, 3600) for _ in range(3000)])
    set_jobs("orders", "rating", [86400 * (random.randrange(7) + random.triangular())
                                  for _ in range(9000)])
    set_jobs("mail", "reminder", [random.uniform(0, 86400) for _ in range(2000)])


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        open_shop(stack)
        print("The shop is open until Ctrl-C. Its dashboard is at", file=sys.stderr)
        dashboard = start(stack, "timewheel-dashboard", *sys.argv[1:])
        while dashboard.poll() is None:
            orders = range(random.randint(1, 9))
            set_jobs("orders", "unpaid", [random.uniform(1, 90) for _ in orders])
            set_jobs("mail", "receipt", [random.uniform(0, 5)])
            time.sleep(1)
        return dashboard.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
