# SPDX-License-Identifier: MIT
"""What every language's package must do, as requests to a driver and their answers.

A driver holds one wheel. It reads one JSON object a line, {"op": NAME, ...}, and answers with
{"ok": VALUE} or {"error": NAME}. That name is an errno's, "invalid" for an argument that the
package itself refuses, or "closed". Times are milliseconds, payloads are base64, and data is a
decimal string. ack and its kin act on the latest event that the driver read for that key.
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


def encoded(payload: bytes) -> str:
    return b64encode(payload).decode()


NOTHING = do("read", timeout=0).gives([])
EVERY_BYTE = encoded(bytes(range(256)))
LONGEST = encoded(bytes(range(256)) * 256)
KEYS = [UUID, "42", "007", "0", LARGEST, str(2**64), "a b%20#c", "заказ-注文-🕰", "k" * 255]
LEASED = {"lease": HOUR}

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
    "a_closed_wheel_refuses": Scenario([
        due("a"), event("a"), do("close"),
        *(step.fails("closed") for step in (due("b"), do("ack", "a"), do("read", timeout=0),
                                            do("status"), do("get", "a"), do("list"), do("sync"))),
    ], LEASED),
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
