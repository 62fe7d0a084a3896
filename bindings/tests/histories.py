# SPDX-License-Identifier: MIT
"""What every package's history must do, on a wheel whose keeper or server the scenario runs."""
import json
import signal
import subprocess
import time
from typing import Any

from contract import FEW, Scenario, scenario
from relays import sql
from rig import WHEEL, Rig
from scenarios import HOUR, Step, config, do, due, event
from wheels import Home, command, named_wheel

ALL: list[Scenario] = []
WITH_A_KEEPER: list[Scenario] = []  # which they stop


def open_with_history(rig: Rig) -> None:
    if rig.home is Home.RELAY:
        rig.open(lease=HOUR)
    else:
        open_kept(rig)


def historys_now_ms(rig: Rig) -> float:
    """A relayed wheel's history goes by the database's clock, which a guest does not share."""
    if rig.home is Home.RELAY:
        return float(sql("SELECT extract(epoch FROM clock_timestamp())")) * 1000
    return time.time() * 1000


def start_keeper(rig: Rig) -> subprocess.Popen[bytes]:
    words = (["serve", WHEEL, "--lease", "1h"] if rig.home is Home.SERVER else
             ["-w", WHEEL, "keep", f"{rig.folder}/kept.db"])
    keeper = subprocess.Popen(["timewheel", *words], stderr=rig.driver.log)
    rig.keepers.append(keeper)
    rig.until(lambda: subprocess.run(["timewheel", "-w", WHEEL, "resume", "--sync"],
                                     capture_output=True).returncode == 0, "it keeps the wheel")
    return keeper


def open_kept(rig: Rig) -> subprocess.Popen[bytes]:
    rig.stack.callback(rig.end_keepers)
    if rig.home is Home.DEVICE:
        rig.stack.enter_context(named_wheel(rig.home, WHEEL, is_kept=False, lease=HOUR))
    else:
        rig.stack.callback(command, f"destroy {WHEEL} --force")
    keeper = start_keeper(rig)
    rig.take(do("open", kind="named", name=WHEEL))
    return keeper


def run_job(rig: Rig, key: str) -> None:
    for step in due(key), event(key), do("ack", key), do("sync"):
        rig.take(step)


def done(*keys: str) -> list[dict[str, Any]]:
    return [{"key": key, "outcome": "done"} for key in keys]


def followed(**fields: Any) -> Step:
    return do("followed").gives(fields)


@scenario(ALL, FEW)
def it_tells_what_became_of_jobs(rig: Rig) -> None:
    open_with_history(rig)
    began = historys_now_ms(rig)
    for step in (do("set", "a", delay=0), event("a"), do("retry", "a", delay=0, error="否\n"),
                 event("a"), do("bury", "a", error="no"), do("set", "b", delay=HOUR),
                 do("cancel", "b"), do("set", "c", delay=0), event("c")):
        rig.take(step)
    time.sleep(0.2)
    rig.take(do("ack", "c"))
    rig.take(do("sync"))
    of_a = [{"key": "a", "outcome": "failed", "attempt": 1, "error": "否\n"},
            {"key": "a", "outcome": "dead", "attempt": 2, "error": "no"}]
    rig.take(do("history").gives([
        *of_a, {"key": "b", "outcome": "cancelled", "attempt": None, "ran": None, "error": None},
        *done("c")]))
    rig.take(do("history", "a").gives(of_a))
    rig.take(do("history", "k" * 256).fails("EMSGSIZE"))
    last = rig.driver.ask({"op": "history"})["ok"][-1]
    rig.expect(last["ran"] >= 190 and last["late"] >= 0
               and began + last["late"] + last["ran"] - 20 <= last["time"] <= historys_now_ms(rig),
               f"the times fit in {last}")
    rig.take(do("history", since=last["time"] - 100).gives(done("c")))


@scenario(ALL)
def an_error_that_is_no_utf_8_can_be_read(rig: Rig) -> None:
    open_with_history(rig)
    rig.take(due("a"))
    receipt = json.loads(command(f"-w {WHEEL} watch -n 1 --json"))["receipt"]
    command(f"-w {WHEEL} bury a {receipt} --error a\udcffb")
    for op in "list", "history":
        rig.take(do(op).gives([{"error": "a\ufffdb"}]))


@scenario(ALL)
def it_spans_many_pages_and_shows_a_gap(rig: Rig) -> None:
    open_with_history(rig)
    rig.take(config(history=0))
    run_job(rig, "forgotten")
    rig.take(config(history=HOUR))
    rig.take(do("set_many", jobs=[{"key": f"k{n}", "delay": HOUR} for n in range(2500)]))
    rig.take(do("cancel_all").gives(2500))
    rig.take(do("sync"))
    gap = {"outcome": "gap", "key": None, "attempt": None, "late": None, "error": None}
    rig.take(do("history").gives([gap, *[{"outcome": "cancelled"}] * 2500]))
    rig.take(do("history", "forgotten").gives([gap]))


@scenario(WITH_A_KEEPER, FEW)
def following_outlasts_a_restart_and_ends_with_a_close(rig: Rig) -> None:
    keeper = open_kept(rig)
    run_job(rig, "a")
    rig.take(do("follow"))
    run_job(rig, "b")
    rig.await_answer(followed(entries=done("a", "b")))
    keeper.terminate()
    keeper.wait()
    rig.take(do("history").fails("ECONNREFUSED"))
    time.sleep(0.6)
    start_keeper(rig)
    run_job(rig, "c")

    def keys() -> list[str]:
        return [entry["key"] for entry in rig.driver.ask({"op": "followed"})["ok"]["entries"]
                if entry["outcome"] != "gap"]

    rig.until(lambda: keys() == ["a", "b", "c"], "each has come once")
    rig.take(followed(ended=False))
    rig.take(do("close"))
    rig.await_answer(followed(ended=True))


@scenario(WITH_A_KEEPER)
def following_can_be_cancelled_while_the_keeper_hangs(rig: Rig) -> None:
    """A question waits for 30 s. Only a thread of Python's has to sit that out."""
    keeper = open_kept(rig)
    run_job(rig, "a")
    rig.take(do("follow"))
    rig.await_answer(followed(entries=done("a")))
    if rig.form != "python":
        keeper.send_signal(signal.SIGSTOP)
    began = time.monotonic()
    try:
        time.sleep(0.6)
        rig.take(do("unfollow"))
        rig.await_answer(followed(ended=True))
    finally:
        keeper.send_signal(signal.SIGCONT)
    rig.expect(time.monotonic() - began < 25, "it did not wait for the answer")
