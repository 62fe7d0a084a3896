# SPDX-License-Identifier: MIT
# Runs: check on host
"""What load understands, seen through --dry-run, and what restore refuses; on the host."""
import csv
import io
import json
import os
import shlex
import subprocess
import unittest
import zlib
from datetime import date, timedelta
from pathlib import Path
from random import Random

TOP = Path(__file__).resolve().parents[2]
T = "2027-01-31T09:00:00.000Z"
SECOND = 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
ONE = [(1001, T, 0, 0)]


class DryRun(unittest.TestCase):
    def load(self, content, options, zone, status):
        done = subprocess.run(
            [TOP / "build/timewheel", "load", "-", "--dry-run", *shlex.split(options)],
            input=content.replace("$T", "2027-01-31T09:00Z").replace(" / ", "\n") + "\n",
            capture_output=True, text=True, errors="surrogateescape", timeout=20,
            env={**os.environ, "TZ": zone})
        self.assertEqual(done.returncode, status, f"{content}\n{done.stdout}{done.stderr}")
        self.notes = done.stderr
        return done.stdout

    def timers(self, content, options="", zone="UTC"):
        return [(timer["id"], timer.get("deadline", timer.get("in_ns")), timer["period_ns"],
                 timer["data"])
                for timer in json.loads(self.load(content, f"--json {options}", zone, 0))]

    def jobs(self, content, options="--strict"):
        return [(timer["key"], timer.get("payload"))
                for timer in json.loads(self.load(content, f"--json {options}", "UTC", 0))]

    def when(self, text, options="", zone="UTC"):
        return self.timers(f'1,"{text}"', options, zone)[0][1]

    def assert_refused(self, content, words, options="", zone="UTC"):
        self.assertEqual(self.load(content, options, zone, 2), "")
        self.assertIn(words, self.notes, content)


class Tables(DryRun):
    def test_rows_come_soonest_first_and_equal_ones_in_their_order(self):
        random = Random(1)
        delays = [random.getrandbits(random.randrange(1, 62)) for _ in range(3000)]
        rows = [(random.getrandbits(64), delay, 0, 0) for delay in delays]
        self.assertEqual(self.timers("\n".join(f"{row[0]},{row[1]}ns" for row in rows)),
                         sorted(rows, key=lambda row: row[1]))

    def test_days_of_a_century_in_any_order(self):
        days = [date(1970, 1, 1) + timedelta(days=count) for count in range(0, 48000, 11)]
        rows = [f"{number},{day:%a %d %b %Y} 00:00Z" for number, day in enumerate(days)]
        Random(1).shuffle(rows)
        self.assertEqual([timer[:2] for timer in self.timers("\n".join(rows))],
                         [(number, f"{day}T00:00:00.000Z") for number, day in enumerate(days)])
        for day in "2100-02-29", "2027-04-31", "2027-13-01", "2027-00-01", "0000-00-01":
            self.assert_refused(f"1,2028-01-01 / 2,2026-12-01 / 3,{day}", "in the calendar")

    def test_a_fraction_of_a_second_is_rounded_up(self):
        for fraction, shown in [(".5", "00.500"), (",25", "00.250"), (".9999999990", "00.999"),
                                (".99999999900001", "01.000")]:
            self.assertEqual(self.when(f"2027-01-31T09:00:00{fraction}Z"),
                             f"2027-01-31T09:00:{shown}Z")

    def test_a_column_is_never_guessed(self):
        for content, words, options, timer in [
            ("order,due,grace / 1001,$T,15m", "--id-column and --when-column",
             "--id-column order --when-column due", ONE[0]),
            ("order,due,grace / 1001,$T,15m", "--every-column",
             "--id-column order --when-column due --every-column grace", (1001, T, 15 * MINUTE, 0)),
            ("id,due_at,note,cents / 1001,$T,,1999", "--data-column",
             "--when-column due_at --data-column 4", (1001, T, 0, 1999)),
            ("id,when / 1001,$T,1d", "--every-column", "--every-column 3", (1001, T, DAY, 0)),
            ("id,when,,data / 1001,$T,1d,7", "--every-column ''", "--every-column ''",
             (1001, T, 0, 7)),
            ("due_at,id / $T,1001", "--when-column", "--when-column due_at", ONE[0]),
            ("when,order / $T,1001", "--id-column", "--id-column 2", ONE[0]),
            ("order|due / 1001|$T", "--skip-lines 1", "--skip-lines 1", ONE[0]),
            ("id,when / first,tomorrow / 1001,$T", "--skip-lines 2", "--skip-lines 2", ONE[0]),
        ]:
            self.assert_refused(content, words)
            self.assertEqual(self.timers(content, options), [timer])
            self.assertNotIn("warning", self.notes)

    def test_a_file_with_no_header_goes_by_place_or_by_number(self):
        self.assertEqual(self.timers("1001,$T,1d,7", "--strict"), [(1001, T, DAY, 7)])
        self.assertEqual(self.timers("1001,$T,1d,7", "--every-column ''"), [(1001, T, 0, 7)])
        self.assertEqual(self.timers("x,$T,1d,1001", "--id-column 4"), ONE)
        self.assertIn("ignored columns: 1, 3\n", self.notes)
        self.assert_refused("a,1h,hello", "--payload-column 3")
        self.assertEqual(self.jobs("a,1h,hello", "--payload-column 3"), [("a", "hello")])
        self.assert_refused("a,1h,hello, you", "'you' in column 4", "--payload-column 3")

    def test_strict_refuses_only_a_column_that_would_be_ignored(self):
        for content in "1001,$T", "Orders / id,when / 1001,$T", "id,when, / 1001,$T,":
            self.assertEqual(self.timers(content, "--strict"), ONE)
        self.assert_refused("id,when,status / 1001,$T,new", "3 'status'", "--strict")

    def test_a_bad_first_row_is_no_title(self):
        for content, line in [
            ("1000 $T", 1), ("1000 30m", 1), ("1000 2027-01-31 09:00", 1), ("1000 1 day", 1),
            ("1000|2027-01-31 09:00", 1), ("ORD-7,NULL", 1), ("id,when / ORD-7,NULL", 2),
            ("id,when / A-1,soon", 2), ("id,when / ORD-7,", 2), ("id,when / x,\\N", 2),
            ("Orders / id,when / 1000 $T", 3), ("A-1,soon", 1), ("id,when / ann", 2),
        ]:
            self.assert_refused(content + " / 1001,$T", f"line {line}: ")
        self.assert_refused("id|when / ORD-7|$T| x / 1001|$T", "line 2: ")

    def test_a_title_is_still_a_title(self):
        for title in ["2027 orders", "Sheet1", "Orders | 2027", "31 Jan 2027", "Q1 2027-01-31",
                      "Orders, unpaid / id,when", "Filter,NULL / id,when"]:
            self.assertEqual(self.timers(title + " / 1001,$T"), ONE)

    def test_skipped_lines_keep_their_numbers(self):
        self.assertEqual(self.timers('"a / b / 1001,$T / Total,1', "--skip-lines 1-2,4"), ONE)
        self.assert_refused("a,b / 1,1h / 2,soon", "line 3: ", "--skip-lines 1")
        for lines in "''", "0", "2,1", "3-2", "1-", "x":
            self.assert_refused("1,1h", "rising list", f"--skip-lines {lines}")

    def test_columns_left_over_are_ignored_and_listed(self):
        for content, listed in [("id,when,status / 1001,$T,unpaid", "3 'status'"),
                                (",id,when / 0,1001,$T", "1"),
                                ("name,when,id,grace / a; b,$T,1001,5m", "1 'name', 4 'grace'")]:
            self.assertEqual(self.timers(content), ONE)
            self.assertIn(f"ignored columns: {listed}\n", self.notes)
        self.assert_refused("id,when,data / 1001,$T,1,999", "the header ends before it")
        self.assert_refused("order,status,due / 1001,new,$T", "--when-column")

    def test_columns_go_by_their_names(self):
        for name in "every", "Period", "interval", "repeat":
            self.assertEqual(self.timers(f"data,{name},when,id / 7,1d,$T,1001", "--strict"),
                             [(1001, T, DAY, 7)])
        dump = "id,no,data,interval,at / 5,1001,text,month,$T"
        chosen = "--id-column no --when-column AT"
        self.assertEqual(self.timers(dump, f"{chosen} --every-column '' --data-column ''"), ONE)
        self.assert_refused(dump, "no column 'sum'", f"{chosen} --data-column sum")
        self.assert_refused(dump, "no header has both 'id' and 'due'", "--when-column due")
        self.assert_refused("1001,$T", "no header has both", "--id-column no")

    def test_an_id_that_is_no_number_is_a_key(self):
        for key in ["order:1001", "café 1", "123456789012345678901234", "12e45", "1.2.3", "1x",
                    "550e8400-e29b-41d4-a716-446655440000", "auth0|5f7c", "#17", "k" * 255]:
            self.assertEqual(self.jobs(f"key,when / {key},1h / {key[1:]}z,2h"),
                             [(key, ""), (key[1:] + "z", "")])
        for rows in "a,PT1H / b,2h", "a;Jan 5 2027 / b;2100-01-01":
            self.assertEqual(self.jobs(rows), [("a", ""), ("b", "")])
        many = [f"k{n}" for n in range(30)]
        self.assertEqual([key for key, _ in self.jobs(" / ".join(f"{k},1h" for k in many))], many)
        self.assertNotIn('"id"', self.load("a,1h", "--json", "UTC", 0))

    def test_a_bad_key_is_refused(self):
        for key, words in [("k" * 256, "255 bytes"), ("a\x1b[2J", "control"), ("a\x9b", "control"),
                           ('"a\nb"', "control"), ('"a" b', "closing quote"), ("", "missing"),
                           ("first", "id first is also on line 2")]:
            self.assert_refused(f"key,when / first,1h / {key},1h", words)
            self.assertNotRegex(self.notes, "[\x1b\x9b]")
        self.assert_refused("a,1h / b,soon / c,1h", "line 2: when 'soon'")
        self.assert_refused("key,when / 7,1h / 7.0,1h", "id 7 is also on line 2")

    def test_a_key_is_what_was_typed(self):
        for header in "", "id,when / ", "key,when / ", "Orders / ":
            self.assertEqual(self.jobs(header + "001001,1h / 1001,2h / 00,3h / 0,4h"),
                             [("001001", ""), ("1001", ""), ("00", ""), ("0", "")])
        self.assertEqual(self.jobs('key,when / " a ",1h / "NULL",2h'), [(" a ", ""), ("NULL", "")])
        self.assert_refused("007.0,1h", "--text-key")

    def test_a_mangled_number_is_no_key(self):
        for text in ["1.2E+17", "1,2E+17", "1e+17", "1001.50", "1,001", "1 001", "1\xa0001", "-5",
                     "1'001", "1.000.000", "12345678901234567.0", "#N/A", "#REF!", "####", "NaN"]:
            self.assert_refused(f"id;when / 9;2h / {text};1h", "use --text-key")
            self.assertEqual(self.jobs(f"key;when / {text};1h", "--text-key"), [(text, "")])

    def test_a_row_is_never_guessed(self):
        for content, line, option, jobs in [
            ("1x,1h / 2,2h", 1, "--text-key", [("1x", ""), ("2", "")]),
            ("Exported,$T / 2,2100-01-01", 1, "--skip-lines 1", [("2", "")]),
            ("Exported,$T / key,when / a,1h", 1, "--skip-lines 1-1", [("a", "")]),
            ("a 30m / b,1h", 2, "--skip-lines 1-1", [("b", "")]),
            ("key\twhen\tpayload / a\t1h\tx\\ny", 2, "--backslash keep", [("a", "x\\ny")]),
            ("key\twhen\tpayload / a\\\\\t1h\tx\\ny", 2, "--backslash escape", [("a\\", "x\ny")]),
        ]:
            self.assert_refused(content, option)
            self.assertIn(f"line {line}: ", self.notes)
            self.assertEqual(self.jobs(content, option), jobs)
        self.assert_refused("key\twhen / a\\0\t1h", "an escape other", "--backslash escape")

    def test_payloads_come_through_a_csv_writer(self):
        payloads = ["", "NULL", "\\N", " a ", '{"a":"b, c"}', "x\n\ny\n", "x\r\ny\r",
                    "é;|\t", '"' * 65536, "é" * 32768, "word " * 13107]
        for separator in ",;\t":
            text = io.StringIO()
            csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(
                [("payload", "key", "when"), *((p, f"k{n}", "1h") for n, p in enumerate(payloads))])
            self.assertEqual([payload for _, payload in self.jobs(text.getvalue())], payloads)

    def test_payloads_as_they_are_typed(self):
        for cell, payload in [('{"a":1}', '{"a":1}'), ("", ""), (' " a" ', " a")]:
            self.assertEqual(self.jobs(f"key,when,payload / a,1h,{cell}"), [("a", payload)])
        for cell, words in [('{"a":1,"b":2}', "the header ends before it"),
                            ('"a" b', "closing quote"), ("x" * 65537, "longer than 65536")]:
            self.assert_refused(f"key,when,payload / a,1h,{cell}", words)
        dump = "id,when,payload,body / 1,1h,a,b"
        self.assertEqual(self.jobs(dump, "--payload-column body"), [("1", "b")])
        self.assertEqual(self.jobs(dump, "--payload-column ''"), [("1", "")])
        self.assert_refused("order,due,payload / 1,1h,text", "--payload-column")
        self.assertIn(" 0    a%20%1B\n", self.load("key,when,payload / k,1h,a \x1b", "", "UTC", 0))

    def test_a_time_of_day_is_not_taken_for_a_period(self):
        self.assert_refused("1001,2027-01-31,09:00:00", "two columns")
        self.assertEqual(self.timers("id,when,every / 1,2027-01-31,09:00:00")[0][2], 9 * HOUR)

    def test_an_unknown_zone_is_refused_by_name(self):
        typo, row = "America/Pheonix", "1,2027-07-19 17:00"
        self.assert_refused(row, f"TZ is '{typo}'", zone=typo)
        self.assert_refused(row, f"--zone '{typo}'", f"--zone {typo}")
        self.assert_refused(f"{row} {typo}", f"names '{typo}'")
        self.assert_refused(f"{row}Z[{typo}]", f"names '{typo}'")
        self.assertEqual(self.timers("1001,$T", zone=typo), ONE)

    def test_a_doubtful_zone_is_refused(self):
        for zone in "CET", "UTC+3", "GMT+0100", "../UTC", "[Europe/Berlin":
            self.assert_refused(f"1,2027-07-19 17:00 {zone}", "does not end in a zone")
        self.assert_refused("1,2027-07-19 17:00", "ambiguous", "--zone UTC+3")
        self.assert_refused("1,2027-07-19T17:00+01:00[Europe/Berlin]", "does not have then")
        self.assert_refused("1,2027-10-31 02:30 Europe/Berlin", "clocks go back")
        self.assert_refused("1,2027-03-28 02:30", "clocks go forward", "--zone Europe/Berlin")

    def test_local_times(self):
        for zone, hour in [("America/Phoenix", 16), (":Europe/Berlin", 7), ("", 9), ("UTC0", 9),
                           ("CET-1CEST,M3.5.0,M10.5.0/3", 7), ("<+03>-3", 6), ("EST5EDT", 13)]:
            self.assertEqual(self.when("2047-07-19 09:00", zone=zone),
                             f"2047-07-19T{hour:02}:00:00.000Z", zone)
        for zone in "Europe/Berlin", "+01:00":
            self.assertEqual(self.when("2027-01-31 10:00", f"--zone {zone}", "Asia/Tokyo"), T)
        self.assertEqual(self.when(T, "--zone Asia/Tokyo"), T)

    def test_intervals(self):
        for text, ns in [("00:30:00", 30 * MINUTE), ("1 day", DAY), ("PT30M", 30 * MINUTE),
                         ("P1W", 7 * DAY), ("P0Y0M1DT2H0M0.5S", 26 * HOUR + SECOND // 2),
                         ("838:00:00", 838 * HOUR), ("2 days, 0:00:01.5", 2 * DAY + 1500000000),
                         ("1 hour 30 mins", 90 * MINUTE)]:
            self.assertEqual(self.timers(f"1;{text};{text}"), [(1, ns, ns, 0)])
        for text in "1 mon", "2 years", "P1M", "P1Y", "1 year 2 mons 3 days":
            self.assert_refused(f"1,1h,{text}", "no fixed length")
        for text in "01:30", "00:60:00", "P", "PT", "P1H", "1 day -01:00:00", "1 dayz":
            self.assert_refused(f"1,1h,{text}", "is not a duration")
        self.assert_refused("1,99999999999999999999 days 1 day", "100 years")

    def test_a_lone_upper_case_m_may_be_months(self):
        for text in "3M", "1.5M", "3 M", "3M2D":
            self.assert_refused(f"1,{text}", "may mean months")
            self.assert_refused(f"1,1h,{text}", "may mean months")
        for line in ["set a 3M", "set a --every 3M", "load - --after 3M",
                     "create a --transient --lease 3M",
                     "snooze a 1 3M", "calendar @daily --after 3M", "watch --timeout 3M -- true"]:
            done = subprocess.run([TOP / "build/timewheel", *line.split()], input="", text=True,
                                  capture_output=True, timeout=20)
            self.assertEqual(done.returncode, 2, line)
            self.assertIn("'3M' has an upper-case M, which may mean months", done.stderr)
        for text, minutes in ("1H30M", 90), ("PT30M", 30), ("3m", 3), ("3MIN", 3), ("2M60S", 3):
            self.assertEqual(self.when(text), minutes * MINUTE)

    def test_times_since_1970(self):
        for text, unit in [("1801386000.000000", "s"), ("1801386000000", "ms"),
                           ("1801386000000000", "us"), ("1801386000000000000", "ns")]:
            self.assertEqual(self.when(text, f"--time-unit {unit}"), T)
            for wrong in "", "--time-unit s" if unit == "ms" else "--time-unit ms":
                self.assert_refused(f"1,{text}", f"--time-unit {unit}.", wrong)
        self.assert_refused("1,1800", "too small", "--time-unit s")
        self.assert_refused("1,1h", "is not s, ms, us or ns", "--time-unit h")

    def test_other_spellings(self):
        for text in ["2027-01-31T10:00+01:00[Europe/Berlin]", "2027-01-31 10:00 Europe/Berlin",
                     "2027-01-31 04:00 America/New_York", "2027-01-31 4:00 am America/New_York",
                     "2027-01-31T09:00Z[UTC]", "31 Jan 2027 09:00:00", "31-JAN-2027 09:00",
                     "Sun, 31 Jan 2027 10:00:00 +0100", "January 31, 2027, 9:00 AM"]:
            self.assertEqual(self.when(text), T, text)
        self.assert_refused("1,Mon 31 Jan 2027", "wrong weekday")
        self.assert_refused("1,31 Feb 2027", "calendar")
        self.assertEqual(self.timers("1001.00,$T"), ONE)
        self.assert_refused("1.000,$T", "thousands")
        self.assert_refused("1001.50,$T", "whole number")

    def test_other_shapes(self):
        for content in "1001|2027-01-31 09:00:00", "id|when / 1001|$T / (1 row)":
            self.assertEqual(self.timers(content, "--strict"), ONE)
        self.assertEqual(self.timers(" id | when / ----+------ / (0 rows)", "--allow-empty"), [])
        self.assert_refused("id|when / 1001|$T / (2 rows)", "the footer counts 2")

    def test_real_exports(self):
        exports = sorted((TOP / "tests/fixtures/exports").iterdir())
        self.assertTrue(exports)
        for export in exports:
            self.assertEqual(
                self.timers(export.read_text(), "--id-column order_no --when-column created_at "
                            "--every-column grace --data-column cents --after 30m"),
                [(1001, T, 30 * MINUTE, 1999), (1002, "2027-07-19T17:00:00.250Z", 26 * HOUR, 500)],
                export.name)

    def test_after_is_added_to_delays_and_stays_within_the_horizon(self):
        self.assertEqual(self.when("1h", "--after 30m"), 90 * MINUTE)
        self.assert_refused("1,2100-01-01", "100 years", "--after 36000d")

    def test_a_dry_run_prints_what_it_understood(self):
        lines = self.load("id,when / 2,2100-01-01 / 1,90m", "", "UTC", 0).splitlines()
        self.assertEqual([" ".join(line.split()) for line in lines], [
            "ID WHEN EVERY DATA", "1 1h30m - 0", "2 2100-01-01T00:00:00.000Z - 0",
            "would set 2 timers, skipping 1 heading row"])
        self.assertIn("column 2 'when' is read as when the timer is due", self.notes)

    def test_no_time_passes_through_time_t(self):
        """It has 32 bits on some machines, which would make 2040 into 1970."""
        self.assertEqual(self.when("2040-01-01T09:00-05:00"), "2040-01-01T14:00:00.000Z")
        objects = [TOP / f"build/objects/cli/{folder}/{source.stem}.o"
                   for folder in ("formats", "load")
                   for source in (TOP / "cli" / folder).glob("*.c")]
        self.assertNotRegex(subprocess.check_output(["nm", "-u", *objects], text=True),
                            r" (time|timegm|mktime|(local|gm)time(_r)?)\n")


class Exports(DryRun):
    def test_a_file_with_text_and_no_timer_is_refused(self):
        for content in ["id,when", "[]", "{}", ",,,", "Orders", "order,due", "id|when / (0 rows)",
                        "id  when / --  ----- / 1   2027-03-24 09:00", '{"jobs":[{"id":1}]}',
                        "┌────┬──────┐ / │ id │ when │ / │ 1  │ 30m  │ / └────┴──────┘",
                        '[[1,"1h"]]', '["a","1h"]', "<row id='1' when='1h'/>", "- id: 1"]:
            self.assert_refused(content, "Nothing was set")
        self.assert_refused("1,1h", "--allow-empty", "--skip-lines 1")
        self.assert_refused("order,due", "--id-column", "--allow-empty")
        for content, options in ("id,when", "--allow-empty"), ("[]", "--allow-empty"), (" ", ""):
            self.assertEqual(self.timers(content, options), [])

    def test_a_zone_column_is_the_zone(self):
        for name in "zone", "timezone", "Time Zone", "time_zone", "TZ":
            self.assertEqual(self.timers(f"id,when,{name} / 1001,2027-01-31 18:00,Asia/Tokyo"), ONE)
        self.assertEqual([timer[1] for timer in self.timers(
            "id,when,tz / 1,2027-01-31 14:30,+05:30 / 2,2027-01-31 10:00, / 3,$T,Asia/Tokyo",
            zone="Europe/Berlin")], [T] * 3)

    def test_a_time_column_is_the_time_of_day(self):
        for content, options in [
                ("id,when,time / 1001,2027-01-31,09:00", ""),
                ("id,Time,when,tz / 1001,6:00 PM,31.01.2027,Asia/Tokyo", ""),
                ("id,date,time / 1001,31 Jan 2027,09:00:00", "--when-column date")]:
            self.assertEqual(self.timers(content, options), ONE)

    def test_no_column_that_changes_the_time_is_ignored(self):
        for content, option in [
            ("id,when,user_tz / 1001,2027-01-31 18:00,Asia/Tokyo", "--zone-column 3"),
            ("id,when,offset / 1001,2027-01-31 18:00,+09:00", "--zone-column 3"),
            ("id,when,zone / 1001,$T,north", "--zone-column ''"),
            ("id,when,zone,tz / 1001,2027-01-31 09:00,UTC,CET", "--zone-column 3"),
            ("id,when,when / 1001,$T,1h", "--when-column 2"),
            ("id,when,time / 1001,$T,10:00", "--time-column ''"),
            ("id,when,at / 1001,2027-01-31,09:00", "--when-column 2 --time-column 3"),
            ("id,day,when / 1001,2027-01-31,09:00:00", "--when-column 2 --time-column 3"),
            ("1001,2027-01-31,09:00", "--when-column 2 --time-column 3"),
        ]:
            self.assert_refused(content, option)
            self.assertEqual(self.timers(content, option), ONE)
        self.assert_refused("id,when,half / 1,2027-01-31 09:00,PM", "AM or PM")

    def test_a_payload_is_not_changed_unasked(self):
        for cell, words, option, payload in [
            ("\\x7b7d", "bytea", "--payload-format hex", "{}"),
            ("\\x7b7d", "bytea", "--payload-format text", "\\x7b7d"),
            ("NULL", "--null", "--null ''", "NULL"), ("NULL", "--null", "--null NULL", ""),
            ("\\N", "--null", "--null '\\N'", ""),
            (" a ", "--spaces", "--spaces keep", " a "),
            ("a\xa0", "--spaces", "--spaces drop", "a"),
        ]:
            self.assert_refused(f"key,when,payload / k,1h,{cell}", words)
            self.assertEqual(self.jobs(f"key,when,payload / k,1h,{cell}", option), [("k", payload)])
        self.assert_refused("key,when,payload / k,1h,caf\udce9", "not UTF-8")
        self.assert_refused("key,when / k ,1h", "--spaces")
        for form, cell in ("hex", "7b7"), ("base64", "e3!="), ("base64", "e30"):
            self.assert_refused(f"key,when,payload / k,1h,{cell}", "is not",
                                f"--payload-format {form}")
        self.assertEqual(self.jobs("key, when, payload / k , 1h , a "), [("k", "a")])
        self.assertEqual(self.jobs("key\twhen\tpayload / k\t1h\t\\N"), [("k", "")])

    def test_dates_with_the_year_last(self):
        for text in ["31.01.2027 09:00", "1/31/2027 9:00 AM", "31-Jan-27 09:00", "1/31/27 9:00",
                     "31-01-2027 10:00 +01:00", "1/31/2027, 9:00:00\u202fAM"]:
            self.assertEqual(self.when(text), T, text)
        for rows, options, first in [
                ("1,01/02/2027 / 2,13/12/2027", "", "2027-02-01"),
                ("1,01/02/2027 / 2,12/13/2027", "", "2027-01-02"), ("1,2.2.2027", "", "2027-02-02"),
                ("1,01/02/2027", "--date-order mdy", "2027-01-02"),
                ("1,27.03.24", "--date-order ymd", "2027-03-24"),
                ("1,27-Mar-24", "--date-order ymd", "2027-03-24")]:
            self.assertEqual(self.timers(rows, options)[0][:2], (1, f"{first}T00:00:00.000Z"))
        for rows in ["1,01/02/2027 / 2,03/04/2027", "1,24.03.27", "1,13/01/2027 / 2,01/13/2027",
                     "Exported,31/01/2027,by Ann / id,when / 1,01/02/2027"]:
            self.assert_refused(rows, "--date-order")
        self.assert_refused("1,13/01/2027", "--date-order", "--date-order mdy")
        self.assert_refused("1,46470.375", "count of days")
        self.assert_refused("1,31-Dec-99", "century")
        self.assert_refused("1,31.02.2027", "calendar")

    def test_weeks_and_numbers_with_an_exponent(self):
        self.assertEqual(self.timers("5E+00,2w,1w2d,1.001e+03"), [(5, 14 * DAY, 9 * DAY, 1001)])
        for text in "1E+05", "1.5E+00", "1.234567890123456E+15":
            self.assert_refused(f"{text},1h", "--text-key")


class Json(DryRun):
    def test_lines_and_arrays(self):
        rows = [{"id": 2**64 - 1, "when": "1h", "payload": " NULL\r\n\0"},
                {"payload": {"a": [1.50, "/"]}, "key": "7.0", "when": "2h", "note": {}},
                {"key": "007", "when": "3h", "payload": None}]
        for text in "\n".join(map(json.dumps, rows)), json.dumps(rows), json.dumps(rows, indent=1):
            self.assertEqual(self.jobs(text, ""), [
                (str(2**64 - 1), " NULL\r\n\0"), ("7.0", '{"a":[1.5,"/"]}'), ("007", "")])
            self.assertIn("ignored columns: 'note'\n", self.notes)
            self.assert_refused(text, "'note'", "--strict")
        self.assertEqual(self.timers('{"no":1001.0,"at":1801386000000}',
                                     "--id-column no --when-column at --time-unit ms"), ONE)
        self.assertEqual(self.jobs("{4f3e},1h"), [("{4f3e}", "")])

    def test_what_the_command_prints_loads_again(self):
        printed = self.load("key,when,every,data,payload,cron,zone / 1,1h,1d,7,ff00 / 007,$T / "
                            "c,,,,7b7d,@yearly,Asia/Tokyo", "--json --payload-format hex", "UTC", 0)
        self.assertIn('"payload_base64":"/wA="', printed)
        self.assertEqual(self.load(printed, "--json", "UTC", 0), printed)

    def test_a_fault_is_named_by_its_line(self):
        for second, words in [
            ('{"id":2}', "--when-column"), ('{"id":2,"when":"soon"}', "when 'soon'"),
            ('{"id":2,"when":"1h"', "never closed"), ('{"id":2,"when":"1h",}', "not valid JSON"),
            ('{"id":2,"id":3,"when":"1h"}', "two fields"), ("2,1h", "must be an object"),
            ('{"id":18446744073709551616,"when":"1h"}', "64 bits"),
            ('{"id":2,"when":"1h","payload":[18446744073709551616]}', "64 bits"),
            ('{"id":1e20,"when":"1h"}', "lost digits"), ('{"id":true,"when":"1h"}', "neither"),
            ('{"id":"a\\u0000b","when":"1h"}', "control"), ('{"id":null,"when":"1h"}', "missing"),
            ('{"id":2,"when":"1h","data":{}}', "--payload-column"),
            ('{"x":"' + "x" * 2**20 + '"}', "1 MiB"), ('{"x":' + "[" * 1000, "too deep"),
        ]:
            self.assert_refused('{"id":1,"when":"1h"} / ' + second, words)
            self.assertIn("line 2: ", self.notes)
        self.assert_refused('[{"id":1,"when":"1h"}', "lacks a comma or its ]")
        self.assert_refused('{"id":1,"when":"1h"}', "'body'", "--payload-column body")


class SavedFiles(unittest.TestCase):
    """A file is refused before the device is looked for."""

    def test_format_2_refuses_what_it_does_not_know(self):
        whole = (TOP / "tests/fixtures/version-2.wheel").read_bytes()
        for old, new, words in [
            (b" data=3", b" priority=1", "line 18: unknown field 'priority'"),
            (b"paused 1", b"zone UTC", "line 14: unknown field 'zone'"),
            (b"boottime", b"sidereal", "unknown clock 'sidereal'"),
            (b"=dead", b"=asleep", "unknown state 'asleep'"),
            (b"save 2", b"save 1", "line 10: the file is damaged"),
            (b"paused 1", b"attempts 1", "line 14: the file is damaged"),
            (b"key=007", b"key=42", "line 18: id 42 is also on an earlier line"),
            *((b"key=007", new, "line 16: the file is damaged") for new in [
                b"key=", b"key=a%00b", b"key=%FF", b"key=%1B", b"key=a%2", b"key=" + b"k" * 256,
                b"key=a key=b", b"period_ns=0", b"key=a due_ns=1", b"key=a state=dead period_ns=1",
                b"key=a payload=" + b"x" * 65537, b"key=a payload=" + b"x" * 10**6]),
        ]:
            body = whole[:whole.index(b"end ")].replace(old, new)
            done = subprocess.run([TOP / "build/timewheel", "-w", "absent", "restore", "-"],
                                  input=body + b"end 4 %d\n" % zlib.crc32(body),
                                  capture_output=True, timeout=20)
            self.assertEqual(done.returncode, 2, new[:40])
            self.assertIn(words, done.stderr.decode(), new[:40])


class Rules(DryRun):
    def rules(self, content, options=""):
        return {timer["key"]: (timer.get("cron"), timer.get("zone"), timer["deadline"][10:16])
                for timer in json.loads(self.load(content, options + " --json", "Asia/Dubai", 0))}

    def test_a_row_has_a_rule_or_a_time_in_its_zone(self):
        self.assertEqual(
            self.rules("key,when,cron,zone / a,,@daily / b,NULL,\"0 9 * * 1,5\",Asia/Tokyo / "
                       "c,2027-01-31 10:00,,Europe/Berlin", "--strict"),
            {"a": ("@daily", "Asia/Dubai", "T20:00"), "b": ("0 9 * * 1,5", "Asia/Tokyo", "T00:00"),
             "c": (None, None, "T09:00")})
        self.assertEqual(self.rules("tz;rule;id / UTC;0 9,9 * * *;a",
                                    "--cron-column rule --zone-column tz"),
                         {"a": ("0 9,9 * * *", "UTC", "T09:00")})
        self.assertIn(" UTC @daily\n", self.load("key,cron / a,@daily", "--zone UTC", "", 0))

    def test_a_row_with_a_time_and_a_rule_is_refused(self):
        both = "id,when,cron,zone / 1,2027-01-31 13:00,@daily,UTC"
        self.load(both, "", "UTC", 2)
        self.assertIn("--when-column '' takes the rules, and --cron-column ''", self.notes)
        self.assertEqual(self.rules(both, "--when-column ''"), {"1": ("@daily", "UTC", "T00:00")})

    def test_a_bad_rule_or_zone_is_refused_by_its_line(self):
        for content, options, cause in [
                ("key,cron / a,daily", "", "line 2: rule"),
                ("key,cron / a,@daily / b,0 0 30 2 *", "", "line 3: day"),
                ("key,cron / a,@daily / b,", "", "line 3: the row has neither"),
                ("key,cron / a,0 9 * * 1,5", "", "the header ends before it"),
                ("key,cron,zone / a,@daily,Berlin", "", "line 2: zone: 'Berlin'"),
                ("key,when,cron,zone / a,$T,,UTC+3", "", "line 2: zone: 'UTC+3'"),
                ("key,cron,every / a,@daily,1h", "", "no period"),
                ("key,cron / a,@daily", "--after 1h", "--after"),
                ("key,when,cron / a,1h,@daily", "--cron-column cron", "no time"),
                ("key,rule / a,@daily", "--cron-column rul", "--cron-column")]:
            self.load(content, options, "UTC", 2)
            self.assertIn(cause, self.notes)

    def test_a_saved_series_is_checked_as_the_wheel_would(self):
        head = (TOP / "tests/fixtures/series.wheel").read_text().partition("timer ")[0]
        for fields in ["zone=UTC until_ns=5 occurrences=1", "cron=x until_ns=4 occurrences=1",
                       "cron=x until_ns=5", "cron=x until_ns=5 occurrences=1 period_ns=1",
                       f"cron={'x' * 255} zone= until_ns=5 occurrences=1"]:
            text = f"{head}timer key=a deadline_ns=5 {fields}\n"
            done = subprocess.run([TOP / "build/timewheel", "restore", "-"], text=True,
                                  input=f"{text}end 1 {zlib.crc32(text.encode())}\n",
                                  capture_output=True)
            self.assertIn("line 15: the file is damaged", done.stderr)
