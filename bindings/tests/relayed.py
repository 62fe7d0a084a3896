# SPDX-License-Identifier: MIT
"""What is otherwise on a relayed wheel. tests/rules/differences.h has the reasons, by name."""
from contract import FEW, LEASE, Scenario as WorkerScenario, scenario
from drivers import Driver
from histories import done, followed, run_job
from relays import locked_row, no_database
from rig import Rig
from scenarios import ANY_WHEEL, HOUR, Scenario, Step, config, do, due, jobs, status

TROUBLES: list[WorkerScenario] = []


def take_and_acknowledge(driver: Driver, step: Step) -> None:
    """ALWAYS_LEASED: for a scenario that asked for no lease."""
    driver.take(step)
    if step.request["op"] == "read":
        for taken in step.expected or []:
            driver.take(do("ack", taken["key"], existing=True))


def changed(name: str, **replacements: list[Step]) -> Scenario:
    """Each step with such an op gives way to those steps."""
    usual = ANY_WHEEL[name]
    return Scenario([new for step in usual.steps
                     for new in replacements.get(step.request["op"], [step])], usual.settings)


def without_limits(step: Step) -> Step:
    if step.request["op"] != "config" or step.errors:
        return step
    changes, expected = ({name: value for name, value in each.items() if name not in LIMITS}
                         for each in (step.request["changes"], step.expected))
    return config(**changes).gives(expected)


LIMITS = "max", "max_bytes"
TUNING = ANY_WHEEL["settings_change_on_a_wheel_that_holds_jobs"]

INSTEAD = {
    # ALWAYS_LEASED
    "an_event_with_no_lease_cannot_be_kept": Scenario([config(lease=0).fails("EINVAL")]),
    # NO_LIMITS
    "a_batch_stops_at_a_refusal": Scenario([
        do("set_many", jobs=[{"key": key, "delay": HOUR, "new": True} for key in "abac"])
        .fails("EEXIST"), jobs("a", "b")]),
    "settings_change_on_a_wheel_that_holds_jobs": Scenario([
        *(config(**{limit: 40}).fails("EINVAL") for limit in LIMITS),
        *map(without_limits, TUNING.steps)], TUNING.settings),
    # The others run on a transient wheel, and the table is as a kept one.
    "bad_requests_change_nothing": changed("bad_requests_change_nothing", sync=[do("sync")]),
    "history_needs_a_database": Scenario([do("history").gives([])]),
    "the_status_says_whether_it_is_relayed": Scenario([do("status").gives({"relayed": True})]),
}


def start_a_request_that_waits(rig: Rig, **options: int) -> None:
    rig.set(a="other")
    rig.work(concurrency=2, **options)
    rig.await_notes("start a 1")


@scenario(TROUBLES, FEW)
def other_jobs_run_while_a_request_waits(rig: Rig) -> None:
    rig.open()
    rig.take(do("set", "other", delay=HOUR))
    with locked_row("other"):
        start_a_request_that_waits(rig)
        rig.set(b="ok")
        rig.await_answer(status(pending=1, leased=1))
        rig.expect(rig.notes() == ["start a 1", "start b 1"], "only the request waits")
    rig.await_notes("set a", "start other 1")
    rig.await_answer(status())
    rig.stop()


@scenario(TROUBLES, FEW)
def a_stop_and_a_close_do_not_wait_for_a_request(rig: Rig) -> None:
    rig.open()
    rig.take(do("set", "other", delay=HOUR))
    with locked_row("other"):
        start_a_request_that_waits(rig, grace=100)
        rig.stop()
        rig.take(do("close"))
    rig.take(do("open", kind="named", name=rig.name))
    rig.await_job("other", state="due")  # so it was still waiting, and has not failed


@scenario(TROUBLES)
def a_row_that_stays_locked_is_an_error(rig: Rig) -> None:
    rig.open()
    rig.take(do("set", "other", delay=HOUR))
    with locked_row("other"):
        rig.take(do("cancel", "other").fails("EDEADLK"))
    rig.take(status(pending=1))


@scenario(TROUBLES, FEW)
def requests_fail_with_no_database_and_followers_wait(rig: Rig) -> None:
    rig.open()
    run_job(rig, "a")
    rig.take(do("follow"))
    with no_database():
        for step in do("get", "b"), due("b"), do("list"), do("cancel_all"), config(), do("history"):
            rig.take(step.fails("ENOTCONN"))
        rig.take(do("read", timeout=600).gives([]))
    rig.await_answer(jobs())
    run_job(rig, "c")
    rig.await_answer(followed(entries=done("a", "c"), ended=False))


@scenario(TROUBLES, FEW)
def a_handler_is_stopped_when_its_host_is_cut_off(rig: Rig) -> None:
    rig.open(lease=LEASE)
    rig.set(a="wait")
    rig.work()
    rig.await_notes("start a 1")
    with no_database():
        rig.await_notes("told a")
        rig.stop()
    rig.expect("lost the lease" in rig.log(), "the loss is logged")
    rig.await_job("a", state="due")
