# SPDX-License-Identifier: MIT
# Runs: test on host; all on stock
"""timewheel load."""
import os
import pty
import subprocess
from pathlib import Path

from guest import TOP
from named import AnyWheelTest

PLAIN = "1,2100-01-31T09:00:00.5Z\n2,2100-02-01T09:00:00.5Z,1d,7\n"
TIMERS = [(1, "2100-01-31T09:00:00", 0, 0), (2, "2100-02-01T09:00:00", 86400 * 10**9, 7)]


def in_berlin():
    return {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


class Load(AnyWheelTest):
    def timers(self):
        return [(timer["id"], timer["deadline"][:19], timer["period_ns"], timer["data"])
                for timer in self.report("list")]

    def write(self, content):
        Path("file").write_bytes(content if isinstance(content, bytes) else content.encode())

    def test_files_as_they_are_exported(self):
        for content in [
            PLAIN, PLAIN[:-1], "\ufeff" + PLAIN.replace("\n", "\r\n"), PLAIN.replace("\n", "\r"),
            "Unpaid orders, by date\nExported by,Ann\n\nid;when;every;data\n;;;\n"
            + PLAIN.replace(",", ";"),
            "2026 export,,,\nid,when,period,data\n" + PLAIN,
            ("id\twhen\tevery\tdata\n" + PLAIN.replace(",", "\t")).encode("utf-16"),
            '"1","2100-01-31 10:00:00.5+01","",NULL\n 2 , "2100-02-01 10:00:00.5" ,24h,7.0\n\n',
            "data,When,ID,every\n\\N,2100/1/31 10:00:00.5 AM,1,\n7,21000201T090000.5Z,2,1d\n",
            "every,data,id,when\n\\N,NULL,1,2100-01-31T09:00:00.5Z\n"
            "1d,7,2,2100-02-01T09:00:00.5Z\n",
            '"Unpaid" orders\n5" disks\n"a, ""b""\nc"\n' + PLAIN,
            ("\ufeff订单 " + "😀" * 1500 + "\n" + PLAIN).encode("utf-16-be"),
            "Impayés\n".encode("latin-1") + PLAIN.encode(),
            ",id,when,every,data\n,1,@4105069200.5\n,2,2100-02-01 09:00:00.5 UTC,1d,7,,,\n",
        ]:
            with self.subTest(content):
                self.write(content)
                self.assertEqual(self.report("load file", env=in_berlin())["timers"], 2)
                self.assertEqual(self.timers(), TIMERS)
            self.tool("clear")

    def test_a_fault_is_named_and_nothing_is_set(self):
        for content, words in [
            (PLAIN + "1.2E+17,1h\n", "line 3: id '1.2E+17' may have lost digits"),
            (PLAIN + "\n3,01/02/2027\n", "line 4: when '01/02/2027' is an ambiguous date"),
            (PLAIN + "3,2027-10-31 02:30\n", "clocks go back"),
            (PLAIN + "3,2027-03-28 02:30\n", "clocks go forward"),
            (PLAIN + "3,2300-01-01\n", "100 years"), (PLAIN + "3,46418.375\n", "no unit"),
            (PLAIN + "1,1h\n", "line 3: id 1 is also on line 1"),
            (PLAIN + "3\n", "when '' is missing"), (PLAIN + "3,1h,,,x\n", "column 5"),
            (PLAIN + '3,"1h\n', "never closed"), (PLAIN + "3," + "1" * 70000, "bytes long"),
            ("1,000,30m\n", "line 1: when '000'"),
            ("id,when\n1 30m\n2,1h\n", "line 2: when"), ("id,when\nORD-1,Jan 5\n", "line 2: when"),
            ("id,when,data\n1,30m,1,999\n", "'999' in column 4"),
            (PLAIN + '"3" 4,1h\n', "line 3: id '3 4'"),
            (PLAIN.encode("utf-16") + b"3", "line 3: it is not valid UTF-16"),
            (("\ufeff" + PLAIN + "3,1h\n\ud800a,1h\n").encode("utf-16-be", "surrogatepass"),
             "line 4: it is not valid UTF-16"),
            ((PLAIN + "3,三\n").encode("utf-16"), "line 3: when '三'"),
            ("1 30m\n2 1h\n", "line 1: '1 30m'"), ("Orders\n", "no rows"),
            (b"PK\3\4\0\0", "as CSV"),
        ]:
            with self.subTest(content[-40:]):
                self.write(content)
                self.assertIn(words, self.refusal("load file", 2, env=in_berlin()))
        self.assertIn("cannot read", self.refusal("load .", 2))
        self.assertEqual(self.timers(), [])

    def test_a_dump_of_orders_is_enough(self):
        self.write("status,order_no,created_at\nunpaid,1,2100-01-31 09:30:00.5\n")
        self.tool("load file --id-column order_no --when-column created_at --after 30m --dry-run")
        self.assertIn("--strict", self.refusal("load - --strict", 2, input="id,when,c\n1,1h,1h\n"))
        self.assertEqual(self.timers(), [])
        self.tool("load file --id-column order_no --when-column created_at --after 30m "
                  "--zone +01:00")
        self.assertEqual(self.timers(), TIMERS[:1])

    def test_set_reads_times_as_load_does(self):
        for when in ["'1 Feb 2100 10:00:00.5' --zone +01:00", "4105155600500 --time-unit ms"]:
            self.tool(f"set 2 {when} --every '1 day' --data 7")
            self.assertEqual(self.timers(), TIMERS[1:])
            self.tool("clear")

    def test_an_empty_export_sets_nothing(self):
        self.assertEqual(self.report("load -", input="")["timers"], 0)
        self.assertEqual(self.report("load - --allow-empty", input="id,when\n")["timers"], 0)

    def test_a_listing_loads_again(self):
        self.tool("load -", input=PLAIN)
        self.tool("set 007 --cron 'CRON_TZ=UTC 0 0 9 ? * sat#1 2100' --payload x")
        listing = self.tool("list --json")
        self.tool("clear")
        self.tool("load -", input=listing)
        series = self.report("get 007")
        self.assertEqual((series["deadline"][:16], series["cron"], series["payload"]),
                         ("2100-01-02T09:00", "0 0 9 ? * sat#1 2100", "x"))
        self.tool("cancel 007")
        self.assertEqual(self.timers(), TIMERS)

    def test_overdue_rows_come_oldest_first(self):
        self.tool("load -", input="1,0\n2,2021-01-01\n3,2020-01-01\n4,2021-01-01\n")
        self.assertEqual(self.tool("watch -n 4 -- printenv TIMEWHEEL_ID"), "3\n2\n4\n1\n")

    def test_room_is_checked_first(self):
        self.create("a --max 2")
        self.tool("-w a set 1 1h")
        self.assertIn("would hold 3", self.refusal("-w a load -", 1, input="2,1h\n3,1h\n"))
        self.assertEqual(self.report("-w a status")["set"], 1)
        self.tool("-w a load -", input="1,1h\n2,1h\n")

    def test_keys_and_payloads_are_set(self):
        self.create("a")
        self.tool(f"-w a load {TOP}/tests/fixtures/jobs.csv --strict")
        self.assertEqual({timer["key"]: timer["payload"] for timer in self.report("-w a list")},
                         {"order:1001": '{"sku":"A 1","n":2}', "café 1": " two\nlines ", "42": ""})

    def test_room_for_bytes_is_checked_first(self):
        self.create("a --max-bytes 10")
        self.tool("-w a load -", input="key,when,payload\na,1h,1234\n")
        self.assertIn("would hold 11 bytes", self.refusal(
            "-w a load -", 1, input="key,when,payload\nb,1h,\nc,2h,1234\n"))
        self.assertEqual([timer["key"] for timer in self.report("-w a list")], ["a"])
        self.tool("-w a load -", input="key,when,payload\na,1h,4321\nc,2h,1234\n")

    def test_a_million_rows_show_progress_and_fit_in_300_mb(self):
        """A row is held as the library's request, of 128 bytes, beside the file's text."""
        thousand = "".join(f"#{n:03},2100-01-01 09:{n % 60:02}:00Z\n" for n in range(1000))
        self.write("".join(thousand.replace("#", str(n)) for n in range(1, 1001)))
        terminal, device = pty.openpty()
        load = self.start(["prlimit", "--as=300000000", "timewheel", "load", "file"],
                          stdout=subprocess.PIPE, stderr=device)
        self.assertEqual(load.communicate()[0], "set 1000000 timers\n")
        self.assertRegex(os.read(terminal, 4096).decode(), r"checked 2 MiB.*set 16384 timers")
        os.close(terminal)
        os.close(device)
        self.assertEqual(self.report("get 1000999")["deadline"][:15], "2100-01-01T09:3")
