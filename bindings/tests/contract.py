# SPDX-License-Identifier: MIT
"""What every worker must do: watch, and those of the packages. rig.py has the handlers."""
import itertools
import json
import math
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rig import WHEEL, Rig
from scenarios import HOUR, config, do, event, status
from wheels import PATIENCE, Home, command, send

LEASE = 2000  # short, but a busy guest can still renew it in time

Scenario = Callable[[Rig], None]
ANYWHERE: list[Scenario] = []
IN_PACKAGES: list[Scenario] = []  # anywhere, but not for watch
ON_PRIVATE_WHEELS: list[Scenario] = []
ON_NAMED_WHEELS: list[Scenario] = []
ON_THE_DEVICE: list[Scenario] = []
# Enough to show that a worker takes, renews, answers and sleeps on the device too.
FEW: list[Scenario] = []


def scenario(*tables: list[Scenario]) -> Callable[[Scenario], None]:
    def add(function: Scenario) -> None:
        for table in tables:
            table.append(function)
    return add


def outlast_a_lease() -> None:
    time.sleep(1.2 * LEASE / 1000)


@scenario(ANYWHERE)
def only_success_is_acknowledged_and_no_failure_costs_a_place(rig: Rig) -> None:
    rig.open(attempts=2, backoff=1)
    rig.set(a="ok", b="fail", c="crash", d="unfinished")
    rig.work(concurrency=2)
    rig.await_answer(status(dead=3))
    rig.take(do("list").gives([{"key": key, "attempt": 2} for key in "bcd"]))
    rig.set(e="wait", f="wait", g="ok")
    rig.await_notes("start e 1", "start f 1")
    rig.await_answer(status(dead=3, leased=2, due=1))
    rig.open_gate()
    rig.await_answer(status(dead=3))
    rig.stop()


@scenario(ANYWHERE)
def leases_are_renewed_while_handlers_wait_or_block(rig: Rig) -> None:
    rig.open(lease=LEASE)
    rig.set(slow="wait", **dict.fromkeys("abcdefgh", "block"))
    rig.work(concurrency=20)
    rig.await_answer(status(leased=1))
    rig.open_gate()
    rig.await_answer(status())
    rig.stop()
    starts = sorted(note for note in rig.notes() if note != "ended")
    rig.expect(starts == [f"start {key} 1" for key in [*"abcdefgh", "slow"]], "each ran once")
    rig.expect(not rig.log(), "nothing is logged")


@scenario(ANYWHERE)
def the_time_limit_fails_an_attempt_however_the_handler_takes_it(rig: Rig) -> None:
    rig.open(attempts=1)
    rig.set(a="wait", b="deaf", c="ok")
    rig.work(time_limit=1500)
    rig.await_notes("told a", "start c 1")
    rig.await_answer(status(dead=2))
    rig.expect(len(re.findall("time limit|timed out|deadline exceeded", rig.log())) >= 2,
               "both are logged")
    rig.expect(all(re.search("time limit|timed out|deadline exceeded", error)
                   for error in errors(rig).values()), "both say why")
    rig.open_gate()
    rig.stop()
    rig.take(status(dead=2))


@scenario(ANYWHERE)
def a_cancel_is_logged_and_the_result_is_ignored(rig: Rig) -> None:
    rig.open(lease=LEASE)
    rig.set(a="wait")
    rig.work()
    rig.await_notes("start a 1")
    rig.take(do("cancel", "a"))
    rig.take(do("set", "a", delay=HOUR))
    rig.until(lambda: "lost the lease" in rig.log(), "the loss is logged")
    if rig.is_told_of_a_cancel:
        rig.await_notes("told a")
    rig.open_gate()
    rig.stop()
    rig.take(status(pending=1))
    rig.expect(rig.log().count("lost the lease") == 1, "it is logged once")


@scenario(ANYWHERE)
def a_loss_just_before_the_end_is_logged_too(rig: Rig) -> None:
    rig.open()
    rig.set(a="wait")
    rig.work()
    rig.await_notes("start a 1")
    rig.take(do("cancel", "a"))
    rig.open_gate()
    rig.stop()
    rig.expect("lost the lease" in rig.log(), "the loss is logged")


@scenario(ANYWHERE)
def its_own_answer_is_no_loss(rig: Rig) -> None:
    rig.open(lease=LEASE)
    rig.set(a="bury")
    rig.work()
    rig.await_job("a", state="dead")
    outlast_a_lease()
    rig.open_gate()
    rig.stop()
    rig.take(status(dead=1))
    rig.expect("told a" not in rig.notes() and not rig.log(), "nobody is told")


@scenario(ANYWHERE, FEW)
def a_key_that_is_set_again_waits_for_its_handler(rig: Rig) -> None:
    rig.open(lease=LEASE)
    rig.set(a="again")
    rig.work(concurrency=2)
    rig.await_notes("set a")
    outlast_a_lease()
    rig.expect(rig.notes() == ["start a 1", "set a"], "it runs alone")
    rig.open_gate()
    rig.await_answer(status())
    rig.stop()
    rig.expect(rig.notes().count("start a 1") == 2 and not rig.log(), "the new job has run")


@scenario(ANYWHERE)
def a_shutdown_takes_no_more_and_lets_handlers_finish(rig: Rig) -> None:
    rig.open()
    rig.set(a="wait", b="ok")
    rig.work()
    rig.await_notes("start a 1")
    rig.signal()
    time.sleep(1)
    rig.expect(not rig.has_ended(), "it waits")
    rig.open_gate()
    rig.until(rig.has_ended, "it ends")
    rig.take(do("list").gives([{"key": "b", "attempt": 0}]))


@scenario(ANYWHERE)
def after_the_grace_jobs_are_handed_back(rig: Rig) -> None:
    rig.open(lease=HOUR, attempts=1)
    rig.set(a="wait", b="deaf")
    rig.work(concurrency=2, grace=100)
    rig.await_notes("start a 1", "start b 1")
    rig.stop()
    rig.await_notes("told a")
    rig.open_gate()
    rig.await_answer(status(due=2))
    taken: list[dict[str, object]] = []

    def has_both() -> bool:
        taken.extend(rig.driver.ask({"op": "read", "timeout": 0})["ok"])
        return len(taken) == 2

    if rig.home is Home.RELAY:  # CLAIMED_IN_ROUNDS
        rig.until(has_both, "both come again")
    else:
        rig.expect(has_both(), "both are there")
    rig.expect([each["attempt"] for each in taken] == [1, 1], "no attempt was used")


@scenario(ANYWHERE)
def a_second_signal_ends_the_grace(rig: Rig) -> None:
    rig.open(lease=HOUR, attempts=1)
    rig.set(a="wait")
    rig.work(grace=HOUR)
    rig.await_notes("start a 1")
    rig.signal()
    time.sleep(1)
    rig.stop()
    rig.await_notes("told a")
    rig.take(event("a", attempt=1))


def errors(rig: Rig) -> dict[str, str]:
    return {job["key"]: job["error"] for job in rig.driver.ask({"op": "list"})["ok"]}


@scenario(IN_PACKAGES, FEW)
def a_failure_is_the_error_of_its_job(rig: Rig) -> None:
    rig.open(attempts=1)
    rig.set(a="fail", b="crash", c="garbled", d="unprintable")
    rig.work()
    rig.await_answer(status(dead=4))
    rig.stop()
    failed, crashed, place = {
        "go": (r"\*errors.errorString: failed$", r"panic: string: crashed\n +at .*/worker.go:", ""),
        "java": (r"java.io.IOException: failed\n", "java.lang.StackOverflowError: crashed\n",
                 r" +at \S+handle\(DrivenWorker.java:\d+"),
        "node": (r"Error: failed\n", "thrown: undefined", r" +at handle .*driven-worker.js:\d+"),
    }.get(rig.form, (r"KeyError: 'a'\n", "SystemExit\n", r" +at \S+ .*driven_worker.py:\d+"))
    found = errors(rig)
    rig.expect(re.match(failed + place, found["a"]), "it has the type, the message and the place")
    rig.expect(re.match(crashed, found["b"]), "so has a crash")
    rig.expect(re.fullmatch(r"\S+: a\ufffdb\ufffdcé{490,}", found["c"]), "bad text is mended")
    rig.expect("cannot be shown" in found["d"], "a failure with no text is recorded")


@scenario(ANYWHERE)
def the_longest_prefix_picks_the_handler(rig: Rig) -> None:
    rig.open(backoff=HOUR)
    rig.set(**dict.fromkeys(["a:1", "a:b:1", "a:b", "__proto__1", "constructor", "toString"], "ok"))
    rig.work(prefixes=["a:", "a:b:", "a", "__proto__", "constructor"])
    rig.await_answer(status(pending=1))
    rig.stop()
    rig.expect([note for note in rig.notes() if note.startswith("by ")] == [
        "by a: a:1", "by a:b: a:b:1", "by a: a:b", "by __proto__ __proto__1",
        "by constructor constructor"], "each has had its own")
    reason = "this worker has no handler for the key"
    rig.take(do("list").gives([{"key": "toString", "attempt": 1, "error": reason}]))
    rig.expect(re.search("no (--)?handler", rig.log()) and "toString" in rig.log(),
               "the one with none is logged")


@scenario(IN_PACKAGES)
def it_refuses_an_empty_map_of_handlers(rig: Rig) -> None:
    rig.open()
    rig.set(a="ok")
    rig.work(prefixes=[])
    rig.until(rig.notes, "it returns")
    rig.expect(re.match("refused .*[Hh]andler", rig.notes()[0]), "it says why")
    rig.take(status(due=1))


@scenario(ANYWHERE, FEW)
def workers_share_a_rate_and_use_one_attempt_for_each_job(rig: Rig) -> None:
    """Each look is timed from outside, so a slow machine can only make a window seem longer."""
    keys = [f"k{number:02}" for number in range(35)]
    rig.open(attempts=1)
    rig.take(config(rate="10/s"))
    rig.take(do("pause"))
    rig.set(**dict.fromkeys(keys, "ok"))
    for _ in range(3 if rig.name else 1):
        rig.work(concurrency=4)
    looks = [(time.monotonic(), len(keys), time.monotonic())]
    rig.take(do("resume"))

    def has_none_due() -> bool:
        looks.append((time.monotonic(), rig.driver.ask({"op": "status"})["ok"]["due"],
                      time.monotonic()))
        return not looks[-1][1]

    rig.until(has_none_due, "all are taken")
    rig.await_answer(status())
    rig.stop()
    for (began, before, _), (_, after, ended) in itertools.combinations(looks, 2):
        rig.expect(before - after <= 10 * math.ceil(ended - began),
                   f"at most 10 a second, not {before - after} in {ended - began:.3f} s")
    starts = sorted(note for note in rig.notes() if note != "ended")
    rig.expect(starts == [f"start {key} 1" for key in keys], "each ran once")


@scenario(ANYWHERE)
def it_keeps_its_jobs_when_the_lease_is_shortened(rig: Rig) -> None:
    """At the old pace, the first renewal would run out before the second."""
    rig.open(lease=4 * LEASE)
    rig.set(a="wait")
    rig.work(concurrency=4)
    rig.await_notes("start a 1")
    rig.take(config(lease=LEASE))
    rig.set(b="wait")
    time.sleep(3 * LEASE / 1000)
    oldest = rig.driver.ask({"op": "status"})["ok"]["oldest_running"]
    rig.expect(3 * LEASE <= oldest < 2000 * PATIENCE, f"the oldest has run so long, not {oldest}")
    rig.open_gate()
    rig.await_answer(status())
    rig.stop()
    starts = [note for note in rig.notes() if note != "ended"]
    rig.expect(starts == ["start a 1", "start b 1"] and not rig.log(), "each ran once")


@scenario(ON_PRIVATE_WHEELS)
def it_refuses_a_wheel_of_its_own_that_has_no_lease(rig: Rig) -> None:
    rig.take(do("open", kind="private" if rig.home is Home.DEVICE else "in_process"))
    rig.set(a="ok")
    rig.work()
    rig.until(rig.notes, "it returns")
    rig.expect(re.match(r"refused .*\b(lease[=(]|lease: |Lease)", rig.notes()[0]), "it says how")
    rig.take(status(due=1))


def a_failed_job_waits_for_a_retry(rig: Rig) -> None:
    rig.set(a="fail", b="ok")
    rig.work()
    rig.await_notes("start b 1")
    rig.stop()
    rig.take(do("list").gives([{"key": "a", "state": "pending"}]))
    rig.take(do("clear"))


@scenario(ON_THE_DEVICE, FEW)
def it_leases_on_the_user_wheel(rig: Rig) -> None:
    rig.take(do("open", kind="user"))
    a_failed_job_waits_for_a_retry(rig)


@scenario(ON_NAMED_WHEELS)
def it_leases_on_a_named_wheel_that_has_no_lease(rig: Rig) -> None:
    rig.open(lease=0)
    a_failed_job_waits_for_a_retry(rig)


@scenario(ON_NAMED_WHEELS)
def a_handler_is_stopped_when_another_reader_has_its_job(rig: Rig) -> None:
    rig.open(lease=LEASE)
    rig.set(a="wait")
    rig.work()
    rig.await_notes("start a 1")
    rig.signal(signal.SIGSTOP)
    receipt = json.loads(command(f"-w {WHEEL} watch -n 1 --json"))["receipt"]
    command(f"-w {WHEEL} extend a {receipt} 1h --existing")
    rig.signal(signal.SIGCONT)
    rig.await_notes("told a")
    rig.stop()
    rig.expect("lost the lease" in rig.log(), "the loss is logged")
    rig.take(do("get", "a").gives({"state": "leased", "attempt": 2}))


def switches(process: int) -> set[tuple[str, str]]:
    """Of each thread, since one may end; but not those of a JVM that wake by the clock."""
    found = set()
    for path in Path(f"/proc/{process}/task").glob("*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if not re.match(r"Name:\s*(VM |Monitor Defl)", text := path.read_text()):
                found.add((path.parent.name, re.findall(r"\nvoluntary_ctxt\D*(\d+)", text)[0]))
    return found


@scenario(ON_NAMED_WHEELS, FEW)
def an_event_wakes_about_one_of_the_idle_workers(rig: Rig) -> None:
    """The quietest round counts, since a runtime also wakes for work of its own."""
    rig.open()
    for _ in range(4):
        rig.work()
    fewest = 4
    for number in range(60):
        before = [switches(worker.pid) for worker in rig.workers]
        send(rig.home, WHEEL, f"set k{number} 0 payload=ok\n")
        rig.await_notes(f"start k{number} 1")
        time.sleep(0.5)
        woken = sum(bool(switches(worker.pid) - old) for worker, old in zip(rig.workers, before))
        fewest = min(fewest, woken)
        if number >= 3 and fewest == 1:
            break
    rig.expect(fewest == 1, f"one is woken, not {fewest}")
    rig.stop()
