# SPDX-License-Identifier: MIT
"""What every language's package must do, as requests to a driver and their answers.

A driver holds one wheel. It reads one JSON object a line, {"op": NAME, ...}, and answers with
{"ok": VALUE} or {"error": NAME}. That name is an errno's, "invalid" for an argument that the
package itself refuses, or "closed". Times are milliseconds, payloads are base64, and data is a
decimal string. ack and its kin act on the latest event that the driver read for that key.
"follow" reads history in the background until "unfollow", and "followed" shows what it has.
"""
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

MINUTE = 60_000
HOUR = 60 * MINUTE
LONG_AGO = 1_000_000_000_000
SPRING_2027 = 1_806_148_800_000  # noon UTC on the day before Berlin's clocks go forward
UUID = "0b9f2c1e-7a44-4d5b-9c3e-5f6a7b8c9d0e"
LARGEST = str(2**64 - 1)


@dataclass
class Step:
    """An object in the answer needs only the fields that are expected."""
    request: dict[str, Any]
    expected: Any = None
    errors: tuple[str, ...] = ()

    def gives(self, expected: Any) -> "Step":
        return Step(self.request, expected)

    def fails(self, *errors: str) -> "Step":
        return Step(self.request, errors=errors)


@dataclass
class Scenario:
    steps: list[Step]
    settings: dict[str, Any] = field(default_factory=dict)


def do(op: str, key: str | None = None, **fields: Any) -> Step:
    return Step({"op": op, **({} if key is None else {"key": key}), **fields})


def due(key: str, **fields: Any) -> Step:
    return do("set", key, at=LONG_AGO, **fields)


def events(*expected: dict[str, Any]) -> Step:
    return do("read", timeout=20_000).gives(list(expected))


def event(key: str, **fields: Any) -> Step:
    return events({"key": key, **fields})


def status(**levels: int) -> Step:
    return do("status").gives({"pending": 0, "due": 0, "leased": 0, "dead": 0, **levels})


def config(**changes: Any) -> Step:
    return do("config", changes=changes).gives(changes)


def jobs(*keys: str, **selection: str) -> Step:
    return do("list", None, **selection).gives([{"key": key} for key in keys])


def encoded(payload: bytes) -> str:
    return b64encode(payload).decode()


NOTHING = do("read", timeout=0).gives([])
EVERY_BYTE = encoded(bytes(range(256)))
LONGEST = encoded(bytes(range(256)) * 256)
KEYS = [UUID, "42", "007", "0", LARGEST, str(2**64), "a b%20#c", "заказ-注文-🕰", "k" * 255]
LEASED = {"lease": HOUR}
CHANGES = {"lease": MINUTE, "attempts": 7, "backoff": 20, "backoff_max": 30, "max": 40,
           "max_bytes": 5000, "rate": "60/m", "max_running": 8, "history": HOUR, "history_rows": 90}

# On an in-process wheel with a real clock, on a private one, and on a transient one with a server.
ANY_WHEEL = {
    "keys_come_back_as_set": Scenario([
        *(due(key) for key in KEYS),
        events(*({"key": key, "payload": "", "data": "0", "count": 1, "attempt": 1}
                 for key in KEYS)),
        status()]),
    "payloads_and_data_come_back_as_set": Scenario([
        due("a", payload=EVERY_BYTE, data=LARGEST), due("b", payload=LONGEST),
        events({"key": "a", "payload": EVERY_BYTE, "data": LARGEST},
               {"key": "b", "payload": LONGEST})]),
    "a_read_waits": Scenario([
        do("set", "late", delay=HOUR), NOTHING, do("read", timeout=30).gives([]),
        do("set", "soon", delay=50), event("soon"), status(pending=1)]),
    "replacing_and_cancelling": Scenario([
        due("a"), do("set", "a", delay=HOUR, payload=EVERY_BYTE), NOTHING,
        do("get", "a").gives({"key": "a", "payload": EVERY_BYTE, "state": "pending"}),
        do("set", "a", delay=0, new=True).fails("EEXIST"),
        do("set", "b", delay=0, existing=True).fails("ENOENT"),
        do("cancel", "a", existing=True), do("cancel", "a"),
        do("cancel", "a", existing=True).fails("ENOENT"), do("get", "a"), status()]),
    "bad_requests_change_nothing": Scenario([
        do("set", "a", delay=HOUR),
        *(do("set", key, delay=0).fails("EINVAL", "invalid") for key in ("", "a\n", "a\0b")),
        do("cancel", "a\0b").fails("EINVAL", "invalid"),
        do("set", "k" * 256, delay=0).fails("EMSGSIZE", "invalid"),
        do("set", "a", delay=0, payload=encoded(bytes(65537))).fails("EMSGSIZE", "invalid"),
        do("set", "a", delay=101 * 366 * 24 * HOUR).fails("ERANGE", "invalid"),
        do("set", "a", cron="0 0 30 2 *", zone="UTC").fails("EINVAL", "invalid"),
        do("set", "a", cron="@daily", zone="Mars/Olympus").fails("EINVAL", "invalid"),
        do("sync").fails("EINVAL"), do("advance", by=1).fails("EINVAL"),
        NOTHING, status(pending=1)]),
    "a_batch_is_listed_and_cleared": Scenario([
        do("set_many", jobs=[{"key": f"k{n:03}", "delay": HOUR, "payload": encoded(b"%d" % n)}
                             for n in range(600)]),
        do("list").gives([{"key": f"k{n:03}", "payload": encoded(b"%d" % n)} for n in range(600)]),
        do("clear"), do("list").gives([])]),
    "a_batch_stops_at_a_refusal": Scenario([
        do("set_many", jobs=[{"key": key, "delay": HOUR} for key in "abc"]).fails("ENOSPC"),
        do("list").gives([{"key": "a"}, {"key": "b"}])], {"max": 2}),
    "a_receipt_is_used_once": Scenario([
        due("a"), event("a"), status(leased=1), do("cancel", "a", existing=True).fails("EBUSY"),
        do("extend", "a", existing=True), do("ack", "a", existing=True), do("ack", "a"),
        *(do(op, "a", existing=True).fails("ENOENT") for op in ("ack", "extend", "retry", "bury")),
        status()], LEASED),
    "failures_end_in_death": Scenario([
        due("a"), event("a", attempt=1), do("snooze", "a", delay=0), event("a", attempt=1),
        do("retry", "a"), event("a", attempt=2), do("extend", "a", delay=1), event("a", attempt=3),
        do("retry", "a", delay=0), NOTHING, do("get", "a").gives({"state": "dead", "attempt": 3}),
        do("revive", "a", existing=True), event("a", attempt=1),
        do("revive", "a", existing=True).fails("ENOENT"), do("bury", "a"), status(dead=1),
    ], {**LEASED, "attempts": 3, "backoff": 2}),
    "an_event_with_no_lease_cannot_be_kept": Scenario([
        due("a"), event("a"), do("retry", "a").fails("ENOLCK"), do("bury", "a").fails("ENOLCK"),
        do("snooze", "a", delay=MINUTE).fails("ENOLCK"), do("ack", "a"), status()]),
    "pausing": Scenario([
        do("pause"), due("a"), NOTHING, do("status").gives({"paused": True}),
        do("resume"), event("a"), do("status").gives({"paused": False})]),
    "a_series_goes_on": Scenario([
        do("set", "a", cron="* * * * * *", zone="UTC", payload=EVERY_BYTE),
        event("a", payload=EVERY_BYTE), do("get", "a").gives({"cron": "* * * * * *", "zone": "UTC"})
    ]),
    "a_job_keeps_its_last_error": Scenario([
        due("a"), do("get", "a").gives({"error": None}), event("a"),
        do("retry", "a", delay=0, error="503\n\x1b[2J \"否\""), event("a"),
        do("list").gives([{"error": "503\n\x1b[2J \"否\"", "failing": False}]),
        do("retry", "a", delay=0), event("a"), do("get", "a").gives({"error": ""}),
        do("retry", "a", error="a\0b\udc80c"), event("a"),
        do("get", "a").gives({"error": "a\ufffdb\ufffdc"}),
        do("bury", "a", error="x" + "🕰" * 99_999),
        do("get", "a").gives({"state": "dead", "error": "x" + "🕰" * 255}),
        do("set", "a", delay=HOUR), do("get", "a").gives({"error": None}),
    ], {**LEASED, "attempts": 9, "backoff": 1}),
    "a_repeating_job_is_failing_until_it_succeeds": Scenario([
        do("set", "a", every=HOUR), do("run_now", "a"), event("a"), do("bury", "a", error="no"),
        do("get", "a").gives({"error": "no", "failing": True}), status(pending=1, failing=1),
        do("run_now", "a"), event("a"), do("ack", "a"),
        do("get", "a").gives({"error": None, "failing": False}), status(pending=1, failing=0),
    ], LEASED),
    "moving_and_running_now_keep_the_payload": Scenario([
        due("a", payload=EVERY_BYTE), do("move", "a", delay=HOUR), NOTHING,
        do("move", "a", at=LONG_AGO), event("a", payload=EVERY_BYTE),
        do("move", "a", delay=0).fails("EBUSY"), do("run_now", "a").fails("EBUSY"),
        do("set", "b", delay=HOUR, payload=EVERY_BYTE), do("run_now", "b", existing=True),
        event("b", payload=EVERY_BYTE),
        do("set", "c", every=HOUR), do("move", "c", delay=0).fails("EDOM"),
        do("move", "d", delay=0), do("move", "d", delay=0, existing=True).fails("ENOENT"),
        do("run_now", "d"), do("run_now", "d", existing=True).fails("ENOENT")], LEASED),
    "settings_change_on_a_wheel_that_holds_jobs": Scenario([
        due("a"), event("a"),
        config().gives({"lease": HOUR, "rate": 0, "max_running": 0, "history": 7 * 24 * HOUR}),
        config(**CHANGES),
        *(config(attempts=1, rate=rate).fails("EINVAL", "invalid")
          for rate in ("0/s", "10", "1/y")),
        config(attempts=1, max=0).fails("EINVAL"), config().gives(CHANGES),
        config(rate="1/h"), config(rate="10/s"), config(rate=0, max_running=0),
        do("ack", "a", existing=True)], LEASED),
    "max_running_holds_jobs_back": Scenario([
        config(max_running=1), due("a"), due("b"), event("a"), NOTHING,
        do("status").gives({"due": 1, "throttled": True}), do("ack", "a"), event("b", attempt=1),
        do("status").gives({"throttled": False})], LEASED),
    "jobs_are_selected_by_prefix_and_state": Scenario([
        *(due(key) for key in ("é:1", "é:2", "b:1")), events({}, {}, {}),
        *(do("bury", key) for key in ("é:1", "é:2", "b:1")),
        do("set_many", jobs=[{"key": key, "delay": HOUR} for key in ("é:3", "é", "12", "21")]),
        jobs("é:1", "é:2", "é:3", prefix="é:"), jobs("é:3", prefix="é:", state="pending"),
        jobs("b:1", "é:1", "é:2", state="dead"), jobs("12", prefix="1"), jobs(prefix="%"),
        do("cancel_all", state="buried").fails("EINVAL", "invalid"),
        do("count").gives(7), do("count", prefix="é:", state="dead").gives(2),
        do("revive_all", state="pending").gives(0), do("revive_all", prefix="é:").gives(2),
        events({"attempt": 1}, {"attempt": 1}),
        do("cancel_all", prefix="é", state="pending").gives(2),
        jobs("12", "21", "b:1", "é:1", "é:2"), do("cancel_all").gives(5), status()], LEASED),
    "a_selection_spans_many_pages": Scenario([
        do("set_many", jobs=[{"key": f"{n:04}:", "delay": HOUR} for n in range(5000)]),
        jobs(*(f"{n:04}:" for n in range(1000)), prefix="0"), jobs("4321:", prefix="4321"),
        do("cancel_all", prefix="1").gives(1000), do("count").gives(4000)]),
    "the_status_says_whether_it_is_relayed": Scenario([do("status").gives({"relayed": False})]),
    "history_needs_a_database": Scenario([do("history").fails("ENODATA")]),
    "a_closed_wheel_refuses": Scenario([
        due("a"), event("a"), do("close"),
        *(step.fails("closed") for step in (due("b"), do("ack", "a"), do("read", timeout=0),
                                            do("status"), do("get", "a"), do("list"), do("sync"),
                                            config(), do("cancel_all"), do("history"))),
    ], LEASED),
}

# The same, for the drivers that await. "set_and_cancel" begins all its calls before it awaits any.
AWAITED = {
    "calls_for_a_key_keep_their_order": Scenario([
        do("set_and_cancel", keys=[f"k{n % 40}" for n in range(120)]),
        do("status").gives({"pending": 0, "cancelled": 120})]),
}

MANUAL_CLOCK = {
    "never_early": Scenario([
        do("set", "a", delay=30 * MINUTE), do("advance", by=30 * MINUTE - 1), NOTHING,
        do("advance", by=1), event("a")]),
    "missed_periods_are_counted": Scenario([
        do("set", "a", delay=MINUTE, every=MINUTE), do("advance", by=5 * MINUTE),
        event("a", count=5), status(pending=1)]),
    "a_period_keeps_its_phase": Scenario([
        do("set", "a", every=HOUR), do("advance", by=HOUR - 2), do("set", "a", every=HOUR),
        do("advance", by=1), do("set", "a", delay=HOUR, every=HOUR, payload=EVERY_BYTE), NOTHING,
        do("advance", by=1), event("a", payload=EVERY_BYTE),
        do("set", "a", every=MINUTE), do("advance", by=MINUTE), event("a")]),
    "delays_of_answers": Scenario([
        due("a"), event("a"), do("extend", "a", delay=2 * HOUR), do("advance", by=2 * HOUR - 1),
        NOTHING, do("retry", "a", delay=MINUTE), do("advance", by=MINUTE - 1), NOTHING,
        do("advance", by=1), event("a", attempt=2), do("snooze", "a", delay=MINUTE),
        do("advance", by=MINUTE - 1), NOTHING, do("advance", by=1), event("a", attempt=2)], LEASED),
    "a_new_wheel_takes_a_rate_and_max_running": Scenario([
        *(due(key) for key in "abcde"), events({"key": "a"}, {"key": "b"}), do("ack", "a"),
        do("advance", by=MINUTE // 2), event("c"), do("ack", "b"), do("ack", "c"),
        do("advance", by=MINUTE // 2 - 1), NOTHING, do("advance", by=MINUTE // 10),
        events({"key": "d", "attempt": 1}, {"key": "e", "attempt": 1}),
    ], {**LEASED, "rate": "3/m", "max_running": 2}),
    "a_skipped_hour": Scenario([
        do("set_wall_time", at=SPRING_2027),
        do("set", "a", cron="30 2 * * *", zone="Europe/Berlin"), do("advance", by=13 * HOUR - 1),
        NOTHING, do("advance", by=1), event("a", count=1)]),
    "a_step_of_the_clock": Scenario([
        do("set_wall_time", at=SPRING_2027), do("set", "time", at=SPRING_2027 + HOUR),
        do("set", "delay", delay=HOUR), do("set_wall_time", at=SPRING_2027 + 2 * HOUR),
        event("time"), status(pending=1)]),
    "a_step_back": Scenario([
        do("set_wall_time", at=SPRING_2027), do("set", "a", at=SPRING_2027 + HOUR),
        do("set_wall_time", at=SPRING_2027 - HOUR), do("advance", by=2 * HOUR - 1), NOTHING,
        do("advance", by=1), event("a")]),
}

# These open their own wheels. The runner has made "shop", with a lease, and "kept", with a keeper.
NAMED = {
    "a_missing_wheel_is_an_error": Scenario([
        do("open", kind="named", name="missing").fails("ENOENT"),
        do("open", kind="named", name="../null").fails("EINVAL", "invalid")]),
    "a_kept_wheel_syncs": Scenario([
        do("open", kind="named", name="kept"), do("set", UUID, delay=HOUR), do("sync"),
        do("clear")]),
}
DEVICE = {
    "the_user_wheel_outlives_a_close": Scenario([
        do("open", kind="user"), due(UUID, payload=EVERY_BYTE), do("pause").fails("EPERM"),
        do("close"), do("open", kind="user"), event(UUID, payload=EVERY_BYTE)]),
}

# On "shop", for each pair of languages: one sets, the other handles, and the first looks.
HANDOVER = (
    [*(due(key, payload=EVERY_BYTE, data=LARGEST) for key in KEYS),
     do("set", "nightly", cron="0 3 1 1 *", zone="Europe/Berlin")],
    [events(*({"key": key, "payload": EVERY_BYTE, "data": LARGEST} for key in KEYS)),
     do("bury", UUID, existing=True), *(do("ack", key, existing=True) for key in KEYS[1:]),
     do("get", "nightly").gives({"cron": "0 3 1 1 *", "zone": "Europe/Berlin"})],
    [status(pending=1, dead=1), do("get", UUID).gives({"state": "dead"}), do("clear")],
)
