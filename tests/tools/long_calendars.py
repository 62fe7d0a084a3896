# SPDX-License-Identifier: MIT
# Runs: all on host
"""Calendars in every zone, and beside croniter and systemd. These run on the host."""
import itertools
import os
import random
import re
import subprocess
import zoneinfo
from datetime import date, datetime, timezone

from calendar_oracle import DAY, Calendar, NaiveCron, OracleTest, new_year, random_rule, transitions
from croniter import croniter

ZONES = sorted(zoneinfo.available_timezones() - {"localtime"})
WEEKDAYS = "Sun Mon Tue Wed Thu Fri Sat".split()


def ours(rule: str, zone: str, after: int) -> list[int]:
    return list(itertools.islice(Calendar(rule, zone).after(after), 10))


def by_systemd(cron: NaiveCron, after: int) -> list[int]:
    """systemd wants both the date and the day of the week, so either takes two expressions."""
    second, minute, hour, day, month = (",".join(map(str, sorted(field)))
                                        for field in cron.fields[:5])
    weekday = ",".join(WEEKDAYS[number] for number in cron.fields[5])
    dates = [f"{weekday} *-{month}-*", f"*-{month}-{day}"] if cron.either_day else [
        f"{weekday} *-{month}-{day}"]
    output = subprocess.check_output(
        ["systemd-analyze", "calendar", "--iterations=10", f"--base-time=@{after}",
         *(f"{days} {hour}:{minute}:{second} {cron.zone}" for days in dates)],
        text=True, timeout=60, env={**os.environ, "TZ": "UTC"})
    times = re.findall(r"(?:elapse|#\d+): \w+ (\S+ \S+) UTC", output)
    return sorted({int(datetime.fromisoformat(f"{time}Z").timestamp()) for time in times})[:10]


class LongCalendars(OracleTest):
    def test_every_transition_of_every_zone_for_ten_years(self) -> None:
        year = date.today().year
        checked = self.check_transitions(ZONES, year, year + 10)
        print(f"# {checked} transitions in {len(ZONES)} zones")
        self.assertGreater(checked, 1000)

    def test_every_zone_where_its_table_gives_way_to_a_rule(self) -> None:
        for year in 2037, 2038, 2235:
            self.assertGreater(self.check_transitions(ZONES, year, year), 100)

    def test_many_random_rules(self) -> None:
        self.check_random_rules(ZONES, seed=3, count=2000)
        self.check_random_rules(ZONES, seed=6, count=1000, quartz=True)

    def test_croniter_agrees(self) -> None:
        """In UTC, since it has other rules for daylight saving."""
        chance, compared = random.Random(4), 0
        for _ in range(1000):
            rule, after = random_rule(chance, plain=True), new_year(2027) + chance.randrange(10**8)
            cron = NaiveCron(rule, "UTC")
            # It takes a list of all days for a star, and gives up on a date that never comes.
            if min(cron.fields[3]) > 28 or cron.either_day and (
                    len(cron.fields[3]) == 31 or len(cron.fields[5]) == 7):
                continue
            peer = croniter(rule, datetime.fromtimestamp(after, timezone.utc))
            self.assertEqual(ours(rule, "UTC", after), [peer.get_next(float) for _ in range(10)],
                             f"'{rule}' after @{after}")
            compared += 1
        print(f"# {compared} rules")
        self.assertGreater(compared, 800)

    def test_systemd_agrees(self) -> None:
        """Except within a day of a transition, for which it has other rules."""
        chance, compared = random.Random(5), 0
        for _ in range(400):
            rule, zone = random_rule(chance), chance.choice(ZONES)
            cron, after = NaiveCron(rule, zone), new_year(2027) + chance.randrange(10**8)
            if "L" in cron.texts[3] or min(cron.fields[3]) > 28:
                continue
            times = ours(rule, zone, after)
            changes = list(transitions(zone, 2026, date.fromtimestamp(times[-1]).year + 1))
            if any(abs(time - change) < DAY for time in [after, *times] for change in changes):
                continue
            self.assertEqual(times, by_systemd(cron, after), f"'{rule}' in {zone} after @{after}")
            compared += 1
        print(f"# {compared} rules")
        self.assertGreater(compared, 250)
