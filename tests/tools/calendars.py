# SPDX-License-Identifier: MIT
# Runs: check on host
"""Calendars, through the command and against a naive cron. These run on the host."""
import itertools
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path
from unittest import mock

from calendar_oracle import DAY, TOP, Calendar, OracleTest, new_year, random_rule

# Shifts of half an hour and of two, at midnight, below zero, for Ramadan, and none.
ODD_ZONES = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Antarctica/Troll",
             "America/Santiago", "America/Havana", "Africa/Cairo", "Europe/Dublin", "America/Nuuk",
             "Africa/Casablanca", "Asia/Gaza", "Pacific/Chatham", "Asia/Kathmandu", "UTC"]


class Calendars(OracleTest):
    def command(self, *words: str, tz: str = "UTC", status: int = 0) -> str:
        done = subprocess.run([TOP / "build/timewheel", "calendar", *words], text=True, timeout=20,
                              capture_output=True, env={**os.environ, "TZ": tz})
        self.assertEqual(done.returncode, status, f"{words}\n{done.stderr}")
        self.assertEqual(len(done.stderr.splitlines()), status != 0, done.stderr)
        return done.stderr if status else done.stdout

    def test_daylight_saving_is_as_in_cron(self) -> None:
        for rule, zone, after, expected in [
            ("30 2 * * *", "Europe/Berlin", "2027-03-27 12:00",
             "2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00"),
            ("0,30 2,3 * * *", "Europe/Berlin", "2027-03-27 12:00",
             "2027-03-28T03:00:00+02:00 2027-03-28T03:30:00+02:00"),
            ("30 2 * * *", "Europe/Berlin", "2027-10-30 12:00",
             "2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00"),
            ("30 * * * *", "Europe/Berlin", "2027-03-28 01:00",
             "2027-03-28T01:30:00+01:00 2027-03-28T03:30:00+02:00"),
            ("*/40 2 * * *", "Europe/Berlin", "2027-10-31T02:10+02:00",
             "2027-10-31T02:40:00+02:00 2027-10-31T02:00:00+01:00"),
            ("15 2 * * *", "Australia/Lord_Howe", "2027-10-02 12:00", "2027-10-03T02:30:00+11:00"),
            ("@daily", "America/Santiago", "2027-09-04 12:00", "2027-09-05T01:00:00-03:00"),
            ("0 9 * * *", "Pacific/Apia", "2011-12-29 12:00",
             "2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00"),
            ("0 0 29 2 *", "UTC", "2096-03-01", "2104-02-29T00:00:00+00:00"),
            ("@yearly", "Africa/Monrovia", "1970-06-01", "1971-01-01T00:00:00-00:44:30"),
        ]:
            self.assertEqual(self.command(rule, "--zone", zone, "--after", after, "-n",
                                          str(len(expected.split()))).split(), expected.split())

    def test_spellings_of_one_rule_agree(self) -> None:
        for rules in [("0 * * * *", "@hourly", "0 */60 * * * *"),
                      ("0 0 * * *", "@daily", "@midnight", " 00\t00  * * *\r\n", "0 0 1 * 0-6"),
                      ("0 0 * * 0", "@weekly", "0 0 * * 7", "0 0 * * Sunday"),
                      ("0 0 1 * *", "@monthly"), ("0 0 1 1 *", "@yearly", "@annually"),
                      ("0 0 * * 0,5,6", "0 0 * * fri-sun", "0 0 * * 5-7"),
                      ("0 0 31 1 *", "0 0 L jan *"), ("0 0 * 2 1", "0 0 30 2 mon")]:
            walks = {tuple(itertools.islice(Calendar(rule, "Europe/Berlin").after(new_year(2027)),
                                            400)) for rule in rules}
            self.assertEqual(len(walks), 1, rules)

    def test_rules_of_spring_quartz_and_go(self) -> None:
        for rule, expected in [
            ("0 0 9 ? * MON", "05-03T09:00 05-10T09:00"),
            ("0 0/15 * * * ?", "05-01T00:15 05-01T00:30"),
            ("5/10 * * * *", "05-01T00:05 05-01T00:15"),
            ("0 0 12 1/1 * ? *", "05-01T12:00 05-02T12:00"),
            ("0 9 * * sat#1", "05-01T09:00 06-05T09:00"), ("0 9 * * 5L", "05-28T09:00 06-25T09:00"),
            ("0 9 15W * *", "05-14T09:00 06-15T09:00 07-15T09:00 08-16T09:00"),
            ("0 9 1W * *", "05-03T09:00"), ("0 9 31W 6,10 *", "10-29T09:00"),
            ("0 9 LW * *", "05-31T09:00 06-30T09:00 07-30T09:00"),
            ("0 9 L-3 * *", "05-28T09:00 06-27T09:00"),
            ("0 22-2 * * *", "05-01T01:00 05-01T02:00 05-01T22:00 05-01T23:00 05-02T00:00"),
            ("0 9 1 nov-feb *", "11-01T09:00 12-01T09:00"),
            ("0 9 * * sat-mon", "05-01T09:00 05-02T09:00 05-03T09:00 05-08T09:00"),
        ]:
            times = expected.split()
            self.assertEqual(self.command(rule, "--after", "2027-05-01", f"-n{len(times)}").split(),
                             [f"2027-{time}:00+00:00" for time in times], rule)
        ends_on_a_sunday = self.command("0 9 LW * *", "--after", "2027-02-01", "-n1")
        self.assertEqual(ends_on_a_sunday, "2027-02-26T09:00:00+00:00\n")

    def test_what_dialects_read_differently_is_refused(self) -> None:
        for rule, spelling in [
            ("0 0 9 ? * 2-6", "mon-fri as in Quartz, or tue-sat as in Spring"),
            ("0 0 9 * * 1,07 2030", "sun,sat as in Quartz, or mon,sun as in Spring"),
            ("0 9 ? * 6#3", "fri#3 as in Quartz"), ("0 0 9 ? * 6L", "friL as in Quartz"),
            ("0 0 9 ? * mon-5", "names"), ("0 0 9 ? * */2", "sun-sat/2"), ("0 0 9 ? * L", "sat"),
            ("0 9 * * mon/2", "mon-sat/2"), ("0 0 9 1-7 * mon *", "mon#1"),
            ("0 0 9 15W * mon", "put ? in one"), ("0 9 * * ? *", "a second such as 0 in front"),
            ("@every 1h30m", "--every 1h30m"),
        ]:
            self.assertIn(spelling, self.command(rule, status=2))

    def test_a_rule_may_name_its_zone(self) -> None:
        for words in (["CRON_TZ=Asia/Tokyo 0 9 * * *"], [" TZ=Asia/Tokyo\t0 9 * * *"],
                      ["TZ=Asia/Tokyo 0 9 * * *", "--zone", "Asia/Tokyo"]):
            self.assertEqual(self.command(*words, "--after", "2027-05-01", "-n1"),
                             "2027-05-01T09:00:00+09:00\n")
        self.assertIn("'UTC' is given too", self.command("TZ=Asia/Tokyo @daily", "--zone", "UTC",
                                                         status=2))

    def test_a_rule_with_years_ends(self) -> None:
        self.assertEqual(self.command("0 0 9 1 1 ? 2001,2235", "--after", "2000-01-01").split(),
                         ["2001-01-01T09:00:00+00:00", "2235-01-01T09:00:00+00:00"])
        self.assertIn("does not occur again", self.command("0 * * 1 1 ? 2001", status=1))

    def test_a_damaged_zone_is_named(self) -> None:
        whole = Path("/usr/share/zoneinfo/Europe/Berlin").read_bytes()
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, TZDIR=folder):
            Path(folder, "Cut").mkdir()
            Path(folder, "Cut/Short").write_bytes(whole[:100])
            for line, tz, rows in [
                ("calendar @daily --zone Cut/Short", "", ""), ("calendar @daily", "Cut/Short", ""),
                ("set a 2100-01-01", "Cut/Short", ""), ("set a 1h --zone Cut/Short", "", ""),
                ("set a 2100-01-01", f":{folder}/Cut/Short", ""),
                ("get a --zone local", "Cut/Short", ""),
                ("load - --dry-run", "", "1,2100-01-01 09:00 Cut/Short"),
            ]:
                done = subprocess.run([TOP / "build/timewheel", *line.split()], input=rows,
                                      env={**os.environ, "TZ": tz}, text=True, capture_output=True)
                self.assertEqual(done.returncode, 2, line)
                self.assertRegex(done.stderr, "^timewheel: .*Cut/Short'.* damaged.*\n$")

    def test_a_lack_of_memory_is_an_error(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.check_call(["cc", "-Ilib", "-Iinclude/uapi", "tests/tools/starved.c", "-o",
                                   f"{folder}/starved", "build/libtimewheel.a", "-lglib-2.0"],
                                  cwd=TOP)
            self.assertGreater(int(subprocess.check_output(f"{folder}/starved")), 3)

    def test_a_refusal_names_the_field(self) -> None:
        for words, rules in {
            "second: ": ["60 * * * * *"],
            "minute: ": ["60 * * * *", "*/0 * * * *", "*/90 * * * *", "5/ * * * *", "1, * * * *",
                         "9" * 30 + " * * * *", "*-5 * * * *", "\x1b[m * * * *", "L * * * *"],
            "hour: ": ["0 24 * * *", "0 9 ? * MON *", "0 1-2-3 * * *", "* 2 25-31 3 */7"],
            "day of month: ": ["0 0 0 * *", "0 0 30 2 *", "0 0 31 4,6 */2", "0 0 L-31 * *",
                               "0 0 L-29 2 *", "0 0 32W * *", "0 0 1-5W * *", "0 0 W * *",
                               "0 0 ?,1 * *", "0 0 L3 * *", "0 0 */31 * mon#2"],
            ": month: ": ["0 0 * 13 *", "0 0 * janu *", "0 0 * mon *"],
            "day of week: ": ["0 0 * * 8", "0 0 * * 8L", "0 0 * * 1#6", "0 0 * * 1#0", "0 0 * * #1",
                              "0 0 * * 1-5#2"],
            "year: ": ["0 0 0 1 1 ? 1969", "0 0 0 1 1 ? 2236", "0 0 0 1 1 ? 2031-2030",
                       "0 0 0 29 2 ? 2031"],
            "zone: ": ["TZ= @daily", "CRON_TZ=Asia/Tokyo @daily"],
            "rule: ": ["", "* * * *", "* * * * * * * *", "@reboot", "@often", "1," * 50000],
        }.items():
            for rule in rules:
                self.assertIn(words, self.command(rule, "--zone", "Europe/Berlin", status=2))
        self.assertIn("quote it", self.command(*"0 9 * * *".split(), status=2))
        self.assertIn("--after", self.command("@daily", "--after", "soon", status=2))

    def test_a_rule_and_its_zone_have_255_bytes(self) -> None:
        rule = "0 0 * * " + "1".rjust(255 - len("0 0 * * \0UTC"), "0")
        self.command(rule, "--zone", "UTC")
        self.assertIn("too long", self.command("0" + rule, "--zone", "UTC", status=2))

    def test_a_zone_is_a_name_in_tzdata(self) -> None:
        for zone in ["", "Europe/Berln", "Europe", "Europe/", "Europe//Berlin", "+01:00", "CET-1",
                     "CET-1CEST,M3.5.0,M10.5.0/3", "/usr/share/zoneinfo/UTC", "Etc/../UTC", "Z",
                     "localtime", "right/UTC", "zone.tab", "UTC/Berlin", "A" * 5000]:
            self.assertIn("zone: ", self.command("@daily", "--zone", zone, status=2))

    def test_the_default_zone_is_the_callers_by_name(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            tokyo = "/usr/share/zoneinfo/Asia/Tokyo"
            os.symlink(tokyo, f"{folder}/link")
            os.symlink("link", f"{folder}/chain")
            os.symlink("loop", f"{folder}/loop")
            shutil.copy(tokyo, f"{folder}/copy")
            for tz in "Asia/Tokyo", ":Asia/Tokyo", "posix/Asia/Tokyo", tokyo, f":{folder}/chain":
                self.assertEqual(
                    json.loads(self.command("@daily", "--json", "-n1", "--after", "2027-01-01",
                                            tz=tz)),
                    [{"time": "2027-01-02T00:00:00+09:00", "utc": "2027-01-01T15:00:00.000Z",
                      "zone": "Asia/Tokyo"}])
            for tz in f"{folder}/copy", f"{folder}/loop", "CET-1CEST,M3.5.0,M10.5.0/3":
                self.assertIn("has no name", self.command("@daily", tz=tz, status=2))
        self.assertIn('"UTC"', self.command("@daily", "--json", tz=""))

    def test_the_command_starts_now_and_ends_with_2235(self) -> None:
        for options, delay in ([], 0), (["--after", "2d"], 2 * DAY):
            before, lines = time.time(), self.command("* * * * * *", *options).split()
            first = datetime.fromisoformat(lines[0]).timestamp() - delay
            self.assertEqual(len(lines), 5)
            self.assertTrue(before < first <= time.time() + 1, lines)
        self.assertIn("2235", self.command("@yearly", "-n", "1000", status=1))
        self.assertEqual(self.command("@yearly", "--after", "2234-06-01", "-n1"),
                         "2235-01-01T00:00:00+00:00\n")
        self.assertIn("2235", self.command("@yearly", "--after", "2400-01-01", status=1))

    def test_transitions_of_odd_zones(self) -> None:
        self.assertGreater(self.check_transitions(ODD_ZONES, 2027, 2028), 40)
        self.assertGreater(self.check_transitions(ODD_ZONES, 2099, 2099), 20)
        self.assertGreater(self.check_transitions(["Europe/Dublin"], 2037, 2039), 5)

    def test_slim_zone_files_give_the_same_times(self) -> None:
        """Some systems have these, which leave the present to a rule at their end.

        Up to about 2060, since zic 2.36 leaves Gaza's last changes out of a slim file.
        """
        def times(zone: str) -> str:
            return self.command("30 1,2 * * 0", "--zone", zone, "--after", "1995-01-01", "-n7000")

        expected = [times(zone) for zone in ODD_ZONES]
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, TZDIR=folder):
            subprocess.check_call(["/usr/sbin/zic", "-b", "slim", "-d", folder,
                                   "/usr/share/zoneinfo/tzdata.zi"])
            for zone, lines in zip(ODD_ZONES, expected):
                self.assertTrue(times(zone) == lines, zone)

    def test_some_random_rules(self) -> None:
        self.check_random_rules(ODD_ZONES, seed=1, count=150)

    def test_some_random_rules_of_quartz(self) -> None:
        self.check_random_rules(ODD_ZONES, seed=1, count=30, quartz=True)

    def test_a_count_over_years_is_the_length_of_the_walk(self) -> None:
        chance = random.Random(2)
        for zone in ODD_ZONES * 5:
            rule = f"{chance.randrange(60)} {random_rule(chance).split(maxsplit=1)[1]}"
            ours, after = Calendar(rule, zone), new_year(2027) + chance.randrange(365 * DAY)
            walk = list(itertools.islice(ours.after(after), 3000))
            self.assertEqual(ours.count(after, walk[-1]), len(walk), f"'{rule}' in {zone}")
