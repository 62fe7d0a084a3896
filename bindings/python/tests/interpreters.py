# SPDX-License-Identifier: MIT
"""Sub-interpreters, threads that run at once, and a process that is short of memory."""
import sys
import sysconfig
from contextlib import suppress

import timewheel
from common import PATIENCE, WheelTest

WORK = """
import asyncio, datetime, timewheel
with timewheel.in_process(lease=60) as wheel:
    long_ago = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    wheel.set("a", long_ago)
    timewheel.Worker(wheel, lambda event: None).drain()
    wheel.set("b", long_ago)
    asyncio.run(timewheel.AsyncWorker(wheel, lambda event: asyncio.sleep(0)).drain())
    print(wheel.status().acked, flush=True)
try:
    wheel.status()
except timewheel.ClosedError:
    print("closed", flush=True)
import threading
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
"""

IN_SUB_INTERPRETER = """
from concurrent import interpreters
for _ in range(2):
    other = interpreters.create()
    other.exec(WORK)
    other.close()
""" if sys.version_info >= (3, 14) else """
import _xxsubinterpreters as interpreters
for _ in range(2):
    other = interpreters.create(isolated=False)
    interpreters.run_string(other, WORK)
    interpreters.destroy(other)
"""

SHORT_OF_MEMORY = """
import errno, itertools, resource, timewheel
wheel = timewheel.in_process(lease=60, max_bytes=2**40)
payload, refusals = bytes(60_000), []
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used + 2**25, limits[1]))

def fill(payload):
    for number in itertools.count(wheel.status().set):
        wheel.set(f"k{number}", 0, payload)

for call in [lambda: fill(payload), lambda: fill(payload[:500]), lambda: list(wheel.jobs()),
             lambda: wheel.set("series", cron="@daily", zone="UTC", payload=payload),
             lambda: timewheel.in_process(slots=65536), lambda: timewheel.open("missing"),
             timewheel.Worker(wheel, lambda event: None).drain]:
    try:
        call()
    except (MemoryError, OSError, RuntimeError) as error:
        refusals.append(type(error))
resource.setrlimit(resource.RLIMIT_AS, limits)
status = wheel.status()
print(len(refusals) >= 2, status.set == status.pending + status.due + status.acked > 100)
"""


class Interpreters(WheelTest):
    def output_of(self, source: str) -> str:
        process = self.start(sys.executable, "-W", "error", "-c", source)
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, errors), (0, ""))
        return output

    def test_workers_run_in_sub_interpreters(self) -> None:
        self.assertEqual(self.output_of(f"WORK = {WORK!r}\n{IN_SUB_INTERPRETER}\nexec(WORK)"),
                         "2\nclosed\n" * 3)

    def test_the_import_does_not_turn_the_gil_on(self) -> None:
        self.assertEqual(getattr(sys, "_is_gil_enabled", lambda: True)(),
                         not sysconfig.get_config_var("Py_GIL_DISABLED"))

    def test_a_close_may_come_amid_any_calls(self) -> None:
        def use(wheel: timewheel.Wheel) -> None:
            with suppress(timewheel.ClosedError):
                while True:
                    wheel.set_many((key, 0) for key in "abc")
                    wheel.ack_many(wheel.read(0))
                    list(wheel.jobs())

        for _ in range(20):
            wheel = self.open(lease=600)
            worker = timewheel.Worker(wheel, lambda event: None, concurrency=4)
            users = [self.in_thread(worker.run)]
            self.wait_until(lambda: worker._native)
            users += [self.in_thread(lambda: use(wheel)) for _ in range(3)]
            self.wait_until(lambda: wheel.status().acked > 20)
            users.append(self.in_thread(wheel.close))
            wheel.close()
            self.assertEqual([user.exception(PATIENCE) for user in users], [None] * 5)

    def test_a_lack_of_memory_is_an_exception_and_loses_no_job(self) -> None:
        self.assertEqual(self.output_of(SHORT_OF_MEMORY), "True True\n")
