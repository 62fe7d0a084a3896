# SPDX-License-Identifier: MIT
"""The library's calendars, and a naive cron to hold them against. Times are seconds since 1970."""
import calendar
import ctypes
import functools
import itertools
import random
import unittest
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

TOP = Path(__file__).resolve().parents[2]
NS, HOUR, DAY = 10**9, 3600, 86400
MINUTE = timedelta(minutes=1)
LIMITS = (0, 59), (0, 59), (0, 23), (1, 31), (1, 12), (0, 7)
NAMES = {4: "- jan feb mar apr may jun jul aug sep oct nov dec".split(),
         5: "sun mon tue wed thu fri sat".split()}

library = ctypes.CDLL(str(TOP / "build/libtimewheel.so"))
library.timewheel_calendar_next.restype = library.timewheel_calendar_count.restype = ctypes.c_int64


class Calendar:
    def __init__(self, rule: str, zone: str) -> None:
        self.handle, reason = ctypes.c_void_p(), ctypes.create_string_buffer(160)
        if library.timewheel_calendar_new(ctypes.byref(self.handle), rule.encode(), zone.encode(),
                                          reason):
            raise ValueError(reason.value.decode())

    def __del__(self) -> None:
        library.timewheel_calendar_free(self.handle)

    def after(self, time: int) -> Iterator[int]:
        while (ns := library.timewheel_calendar_next(self.handle, ctypes.c_int64(time * NS))) >= 0:
            time = ns // NS
            yield time

    def count(self, after: int, until: int) -> int:
        return library.timewheel_calendar_count(self.handle, ctypes.c_int64(after * NS),
                                                ctypes.c_int64(until * NS))


def values(field: int, text: str) -> set[int]:
    found: set[int] = set()
    for item in text.lower().split(","):
        span, _, step = item.partition("/")
        if span != "l":
            ends = LIMITS[field] if span == "*" else [
                int(end) if end.isdigit() else NAMES[field].index(end) for end in span.split("-")]
            found.update(range(ends[0], ends[-1] + 1, int(step or 1)))
    return {value % 7 for value in found} if field == 5 else found


@functools.lru_cache(maxsize=4096)
def clock(zone: str, time: int) -> datetime:
    return datetime.fromtimestamp(time, ZoneInfo(zone)).replace(tzinfo=None)


class NaiveCron:
    """Wakes each minute and looks at the clock, as the daemon does."""

    def __init__(self, rule: str, zone: str) -> None:
        fields = ["0", *rule.split()][-6:]
        self.zone = zone
        self.fields = [values(*field) for field in enumerate(fields)]
        self.last_day = "L" in fields[3]
        self.either_day = fields[3][0] != "*" and fields[5][0] != "*"
        self.follows_clock = "*" in fields[1] + fields[2]

    def is_day(self, shown: datetime) -> bool:
        by_date = shown.day in self.fields[3] or (
            self.last_day and shown.day == calendar.monthrange(shown.year, shown.month)[1])
        by_weekday = shown.isoweekday() % 7 in self.fields[5]
        return shown.month in self.fields[4] and (
            by_date or by_weekday if self.either_day else by_date and by_weekday)

    def is_minute(self, shown: datetime) -> bool:
        return (shown.minute in self.fields[1] and shown.hour in self.fields[2] and
                self.is_day(shown))

    def between(self, after: int, until: int) -> Iterator[int]:
        time = after // 60 * 60
        latest = max(clock(self.zone, time - 60 * ago) for ago in range(1, 200))
        while time <= until:
            shown, seconds = clock(self.zone, time), set()
            if self.is_minute(shown) and (self.follows_clock or shown > latest):
                seconds |= self.fields[0]
            while (latest := latest + MINUTE) < shown:
                if self.is_minute(latest) and not self.follows_clock:
                    seconds.add(0)
            latest = max(latest - MINUTE, shown)
            yield from (time + at for at in sorted(seconds) if after < time + at <= until)
            if shown.minute == 0 and not any(self.is_day(shown + timedelta(days))
                                             for days in (-1, 0, 1, 2)):
                time += DAY
                latest = clock(self.zone, time)
            time += 60


def random_field(chance: random.Random, field: int, plain: bool) -> str:
    least, most = LIMITS[field]

    def spell(value: int) -> str:
        names = NAMES.get(field, [])
        named = value < len(names) and chance.random() < 0.3
        return chance.choice([str.lower, str.upper])(names[value]) if named else str(value)

    def item() -> str:
        first, last = sorted(chance.sample(range(least, most + 1), 2))
        span, step = f"{spell(first)}-{spell(last)}", chance.randint(1, most // 2)
        return chance.choice([spell(first), spell(last), span, f"{span}/{step}",
                              *([] if plain else [f"*/{step}", "L" if field == 3 else span])])

    if chance.random() < (0.5 if field > 2 else 0.2):
        return "*"
    return ",".join(item() for _ in range(chance.choice([1, 1, 2, 3])))


def random_rule(chance: random.Random, plain: bool = False) -> str:
    """A plain one has five fields, no L and no steps of a star, on which crons differ."""
    first = 1 if plain else chance.choice([0, 1, 1])
    return " ".join(random_field(chance, field, plain) for field in range(first, 6))


def new_year(year: int) -> int:
    return int(datetime(year, 1, 1, tzinfo=timezone.utc).timestamp())


def transitions(zone: str, first_year: int, last_year: int) -> Iterator[int]:
    def offset(time: int) -> timedelta | None:
        return datetime.fromtimestamp(time, place).utcoffset()

    place = ZoneInfo(zone)
    for before, after in itertools.pairwise(range(new_year(first_year), new_year(last_year + 1),
                                                  3 * DAY)):
        if offset(before) != offset(after):
            while after - before > 1:
                middle = (before + after) // 2
                before, after = ((middle, after) if offset(middle) == offset(before) else
                                 (before, middle))
            yield after


class OracleTest(unittest.TestCase):
    def check(self, rule: str, zone: str, after: int, until: int, most: int = 10**6) -> None:
        expected = list(itertools.islice(NaiveCron(rule, zone).between(after, until), most))
        until = expected[-1] if len(expected) == most else until
        what = f"'{rule}' in {zone} after @{after}"
        try:
            ours = Calendar(rule, zone)
        except ValueError as refusal:
            self.assertIn("never occurs", str(refusal), what)
            self.assertEqual(expected, [], what)
            return
        self.assertEqual(list(itertools.takewhile(lambda time: time <= until, ours.after(after))),
                         expected, what)
        self.assertEqual(ours.count(after, until), len(expected), what)
        for index in range(0, len(expected), 1 + len(expected) // 20):
            self.assertEqual(ours.count(after, expected[index] - 1), index, what)
            self.assertEqual(ours.count(expected[index] - 1, until), len(expected) - index, what)

    def check_transitions(self, zones: list[str], first_year: int, last_year: int) -> int:
        """Returns how many there were."""
        checked = 0
        for zone in zones:
            for time in transitions(zone, first_year, last_year):
                old, new = clock(zone, time - 60) + MINUTE, clock(zone, time)
                inside = min(old, new) + 15 * MINUTE
                for rule in ["*/15 * * * *", "0-59/10 0-23 * * *", f"* {inside.hour} * * *",
                             f"20,40 {inside.minute} {inside.hour} {inside.day} * *",
                             f"{new.minute} {new.hour} * * *", f"{old.minute} {old.hour} * * *"]:
                    self.check(rule, zone, time - 3 * HOUR, time + 3 * HOUR)
                    for start in time - 1, time, time + 600:
                        self.check(rule, zone, start, time + HOUR + 600, most=2)
                checked += 1
        return checked

    def check_random_rules(self, zones: list[str], seed: int, count: int) -> None:
        chance = random.Random(seed)
        for _ in range(count):
            zone, year = chance.choice(zones), chance.randint(2026, 2120)
            near = chance.choice([*transitions(zone, year, year), new_year(year) + 59 * DAY,
                                  new_year(year) + chance.randrange(365 * DAY)])
            after = near - chance.randrange(chance.choice([HOUR, DAY]))
            self.check(random_rule(chance), zone, after, after + 9 * 366 * DAY, most=20)
