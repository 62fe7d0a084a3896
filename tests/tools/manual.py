# SPDX-License-Identifier: MIT
# Runs: all on stock
"""The manual's shell examples, page by page as they stand. tests/install has those for systemd."""
import http.server
import re
import threading
from pathlib import Path

from guest import TOP, GuestTest

# A watch or a keeper that would run for ever is stopped, as a reader would stop it.
READER = r'''
USER=root
sudo() { "$@"; }
timewheel() {
    case " $* " in
    *" watch -n "*) command timewheel "$@" ;;
    *" watch "* | *" keep "*) timeout --preserve-status 10 timewheel "$@" ;;
    *) command timewheel "$@" ;;
    esac
}
'''


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (TOP / f"docs/{page}.md").read_text(), re.S)


class Shop(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Manual(GuestTest):
    def setUp(self):
        super().setUp()
        for name in "cancel-order", "send-report":
            self.program(name, '#!/bin/sh\necho "$TIMEWHEEL_KEY"\n')

    def program(self, name, text):
        Path(name).write_text(text)
        Path(name).chmod(0o755)

    def follow(self, *parts):
        return self.shell(READER + "\n".join(parts), shell="bash -e")

    def keys(self, options=""):
        return [timer["key"] for timer in self.report(f"{options} list")]

    def test_the_command(self):
        Path("letter.pdf").write_bytes(b"%PDF\0")
        output = self.follow("key=order:1001", *(text.replace(" shop ", " users ")
                                                 for text in blocks("command")))
        self.assertIn("\norder:1001 ", output)
        self.assertEqual(self.keys("-w orders"), ["order:1002"])

    def test_workers(self):
        first, handler, bury = blocks("workers")
        shop = self.enterContext(http.server.HTTPServer(("127.0.0.1", 8080), Shop))
        shop.posts = []
        threading.Thread(target=shop.handle_request, daemon=True).start()
        self.program("cancel-order", handler)
        self.follow(first.replace(" 30m ", " 0 ").replace(" watch ", " watch -n 1 "))
        self.assertEqual(shop.posts, [("/cancel?key=order%3a1001", b'{"sku":"A 1"}')])
        self.program("give-up", f"#!/bin/sh\n{bury}")
        self.follow("timewheel -w orders set x 0; timewheel -w orders watch -n 1 -- ./give-up")
        self.assertEqual(self.report("-w orders get x")["state"], "dead")

    def test_calendars(self):
        command, *output = blocks("calendars", "console")[0].splitlines(keepends=True)
        self.assertEqual(self.follow(command.lstrip("$ ")), "".join(output))
        self.follow(*blocks("calendars"))
        self.assertEqual(self.report("get report")["cron"], "0 9 * * 1-5")

    def test_jobs(self):
        self.follow("timewheel create orders --transient", *blocks("jobs"))
        self.assertEqual(self.keys("-w orders"), ["sweep"])
        self.assertEqual(sorted(self.keys()), ["opening", "reminder"])

    def test_the_device(self):
        self.assertEqual(self.follow(blocks("device")[0], 'echo "$event"'),
                         "order:1001 data=0 count=1 payload=hello%20world\n")

    def test_files(self):
        load, dumps = blocks("files")
        Path("rules.csv").write_text(blocks("files", "csv")[0])
        output = self.follow(
            "timewheel create orders --transient; timewheel load rules.csv", load,
            r"psql() { printf 'order_no,created_at\nA-7,2027-01-31 09:00:00+00\n'; }",
            """sqlite3() { echo '[{"id":8,"due":"2100-01-01 09:00:00"}]'; }""",
            "timewheel create new --transient", dumps.replace("-w old", "-w orders"))
        self.assertRegex(output, "A-7.*2027-01-31T09:30")
        self.assertEqual(sorted(self.keys("-w orders")), ["order:1001", "order:1002"])
        self.assertEqual(sorted(self.keys("-w new")), ["order:1001", "order:1002"])
        self.assertEqual(sorted(self.keys()), ["8", "launch", "reminder:ann", "report"])

    def test_keeping_without_systemd(self):
        _, keep, save, _, query = blocks("durable")
        self.follow(keep, "timewheel -w orders set x 1h --no-sync", keep, save, query,
                    "timewheel destroy orders --force; rm -f orders.db*",
                    "mv backup.db orders.db", keep)
        self.assertEqual((self.keys("-w orders"), self.keys("-w copy")), (["x"], ["x"]))

    def test_the_library(self):
        Path("app.c").write_text(blocks("library", "c")[0])
        output = self.follow(
            f"pkg-config() {{ echo -I{TOP}/lib -I{TOP}/include/uapi -L{TOP}/build -ltimewheel; }}",
            *blocks("library"), f"LD_LIBRARY_PATH={TOP}/build ./a.out")
        self.assertEqual(output, "timer 42 is due\n")
