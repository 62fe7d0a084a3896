# SPDX-License-Identifier: MIT
"""Usage, in a guest booted with --icount: main.py SERVERS

Prints what a job's life costs the whole machine: Python, the kernel and any server.
"""
import gc
import re
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

from queues import (BATCH, LEASE, PAYLOAD, Beanstalkd, Queue, Redis, Wheel, WheelInBatches,
                    WheelWithWorker)

JOBS = 2048
BEANSTALKD, REDIS = "/tmp/beanstalkd", "/tmp/redis"


def busy_time() -> int:
    """As in bench/meter.c."""
    idle = re.findall(r"\.(?:idle|iowait)_sleeptime *: (\d+)", Path("/proc/timer_list").read_text())
    return time.monotonic_ns() - sum(map(int, idle))


def costs(queue: Queue, count: int) -> tuple[int, int]:
    keys = [str(uuid.uuid4()) for _ in range(count)]
    gc.collect()
    before = busy_time()
    queue.set(keys)
    time.sleep(0.01)
    between = busy_time()
    taken = queue.work(count)
    after = busy_time()
    if sorted(taken) != [(key, PAYLOAD) for key in sorted(keys)] or queue.held():
        sys.exit(f"{type(queue).__name__} lost jobs, or kept some")
    return (between - before) // count, (after - between) // count


def compare() -> None:
    queues: dict[str, Queue] = {
        "timewheel": Wheel(),
        "beanstalkd": Beanstalkd(BEANSTALKD),
        "redis-py": Redis(REDIS, 1),
        "timewheel, `Worker` with 8 threads": WheelWithWorker(),
        "timewheel, 256 a call": WheelInBatches(),
        "redis-py, 256 a call": Redis(REDIS, BATCH),
    }
    print("| instructions a job | set | take and acknowledge | whole life | times timewheel's |")
    print("| --- | --: | --: | --: | --: |")
    lives = {}
    for name, queue in queues.items():
        costs(queue, BATCH if name == "redis-py" else JOBS)  # warms the code and the heaps
        to_set, to_work = costs(queue, JOBS)
        lives[name] = to_set + to_work
        print(f"| {name} | {to_set:,} | {to_work:,} | {lives[name]:,} "
              f"| {lives[name] / lives['timewheel']:.2f} |", flush=True)


def main(servers: str) -> None:
    subprocess.run(["timewheel", "create", "jobs", "--lease", f"{LEASE}s", "--transient"],
                   check=True)
    with ExitStack() as stack:
        for command in ([f"{servers}/beanstalkd", "-l", f"unix:{BEANSTALKD}"],
                        [f"{servers}/redis-server", "--port", "0", "--unixsocket", REDIS,
                         "--save", "", "--logfile", "/tmp/redis.log"]):
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        time.sleep(60)  # booting leaves work behind, too
        compare()


if __name__ == "__main__":
    main(sys.argv[1])
