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
LIMITS = (0, 59), (0, 59), (0, 23), (1, 31), (1, 12), (0, 7), (1970, 2235)
NAMES = {4: "- jan feb mar apr may jun jul aug sep oct nov dec".split(),
         5: "sun mon tue wed thu fri sat".split()}

library = ctypes.CDLL(str(TOP / "build/libtimewheel.so"))
library.timewheel_calendar_next.restype = library.timewheel_calendar_count.restype = ctypes.c_int64


class Calendar:
    def __init__(self, rule: str, zone: str) -> None:
        self.handle, reason = ctypes.c_void_p(), ctypes.create_string_buffer(512)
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


def number(field: int, text: str) -> int:
    return int(text) if text.isdigit() else NAMES[field].index(text)


def is_special(field: int, item: str) -> bool:
    """Whether its day depends on the month."""
    return field in (3, 5) and (item[0] == "l" or item[-1] in "lw" or "#" in item)


def values(field: int, text: str) -> set[int]:
    least, most = LIMITS[field]
    found: set[int] = set()
    for item in text.lower().replace("?", "*").split(","):
        span, _, step = item.partition("/")
        if is_special(field, item):
            continue
        ends = [least, most] if span == "*" else [number(field, end) for end in span.split("-")]
        first, last = ends[0], most if step and len(ends) == 1 else ends[-1]
        if first <= last:
            run = [*range(first, last + 1)]
        else:
            run = [*range(first, 7 if field == 5 else most + 1), *range(least, last + 1)]
        found.update(run[::int(step or 1)])
    return {value % 7 for value in found} if field == 5 else found


def special_day(field: int, item: str, year: int, month: int) -> int | None:
    days = range(1, calendar.monthrange(year, month)[1] + 1)
    weekday = {day: (calendar.weekday(year, month, day) + 1) % 7 for day in days}
    if field == 5:
        name, _, nth = item.removesuffix("l").partition("#")
        alike = [day for day in days if weekday[day] == number(5, name) % 7]
        return dict(enumerate(alike, 1)).get(int(nth or len(alike)))
    date = item.removesuffix("w")
    wanted = days[-1] + int(date[1:] or 0) if date[0] == "l" else int(date)
    if wanted not in days or date == item:
        return wanted
    return min((day for day in days if 1 <= weekday[day] <= 5), key=lambda day: abs(day - wanted))


@functools.lru_cache(maxsize=64)
def special_days(field: int, text: str, year: int, month: int) -> set[int | None]:
    return {special_day(field, item, year, month) for item in text.lower().split(",")
            if is_special(field, item)}


@functools.lru_cache(maxsize=4096)
def clock(zone: str, time: int) -> datetime:
    return datetime.fromtimestamp(time, ZoneInfo(zone)).replace(tzinfo=None)


class NaiveCron:
    """Wakes each minute and looks at the clock, as the daemon does."""

    def __init__(self, rule: str, zone: str) -> None:
        fields = rule.split()
        self.texts = fields = [*["0"] * (len(fields) == 5), *fields, "*"][:7]
        self.zone = zone
        self.fields = [values(*field) for field in enumerate(fields)]
        self.either_day = fields[3][0] not in "*?" and fields[5][0] not in "*?"
        self.follows_clock = any("*" in item or "/" in item and "-" not in item
                                 for item in f"{fields[1]},{fields[2]}".split(","))

    def is_special_day(self, field: int, shown: datetime) -> bool:
        return shown.day in special_days(field, self.texts[field], shown.year, shown.month)

    def is_day(self, shown: datetime) -> bool:
        if self.texts[6] != "*" and shown.year not in self.fields[6]:
            return False
        by_date = shown.day in self.fields[3] or self.is_special_day(3, shown)
        by_weekday = shown.isoweekday() % 7 in self.fields[5] or self.is_special_day(5, shown)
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


def random_quartz_rule(chance: random.Random, year: int) -> str:
    """With ?, ranges that wrap, steps from a value, special days, and perhaps years."""
    def item(field: int) -> str:
        least, most = LIMITS[field]
        first, last = (NAMES[5][chance.randrange(7)] if field == 5 else chance.randint(least, most)
                       for _ in range(2))
        step, back = chance.randint(1, most // 2), chance.randint(1, 30)
        others = {3: [f"{first}/{step}", "L", "LW", f"L-{back}", f"L-{back}W", f"{first}W", "1W"],
                  5: [f"{first}L", f"{first}#{chance.randint(1, 5)}"] * 2}
        return chance.choice([f"{first}", f"{first}-{last}", f"{first}-{last}/{step}",
                              *others.get(field, [f"{first}/{step}"])])

    fields = [",".join(item(field) for _ in range(chance.choice([1, 1, 2]))) for field in range(6)]
    if chance.random() < 0.7:
        fields[:3] = "0", str(chance.randrange(60)), str(chance.randrange(24))
    fields[4] = chance.choice(["*", fields[4]])
    fields[chance.choice([3, 5])] = "?"
    return " ".join(fields + chance.choice(
        [[], [], ["*"], [f"{year + 1}"], [f"{year - 3}/2"], [f"{year - 1}-{year},{year + 2}"]]))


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

    def check_random_rules(self, zones: list[str], seed: int, count: int,
                           quartz: bool = False) -> None:
        chance = random.Random(seed)
        for _ in range(count):
            zone, year = chance.choice(zones), chance.randint(2026, 2120)
            near = chance.choice([*transitions(zone, year, year), new_year(year) + 59 * DAY,
                                  new_year(year) + chance.randrange(365 * DAY)])
            after = near - chance.randrange(chance.choice([HOUR, DAY]))
            rule = random_quartz_rule(chance, year) if quartz else random_rule(chance)
            self.check(rule, zone, after, after + 9 * 366 * DAY, most=4 if quartz else 20)
