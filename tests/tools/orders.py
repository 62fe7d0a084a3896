# SPDX-License-Identifier: MIT
# Runs: test on host; all on stock
"""The orders example, killed at random and robbed of its wheel."""
import random
import sqlite3
import subprocess
import threading
from contextlib import closing

from guest import TOP
from named import AnyWheelTest

WAIT_MS = 1500
CREATE = "create orders --lease 300ms --attempts 0 --backoff 0 --transient"


class Orders(AnyWheelTest):
    def start_service(self, mailer="false"):
        return self.start([TOP / "build/examples/orders", "shop.db", "orders", mailer, str(WAIT_MS),
                           str(WAIT_MS)], stdin=-1, stdout=-1, stderr=subprocess.DEVNULL)

    def query(self, sql):
        with closing(sqlite3.connect("shop.db", timeout=60)) as database:
            return database.execute(sql).fetchall()

    def serve_until_it_dies(self, service, first_oid, answered):
        """Orders get one to four of the steps. Notes the last that was confirmed or tried."""
        for number in range(first_oid, first_oid + 1000):
            oid = f"#{number:024}%"
            for step in ["place", "pay", "finish", "rate"][:1 + number % 4]:
                stars = "3" if step == "rate" else ""
                answered[oid] = (answered.get(oid, (None,))[0], step)
                try:
                    service.stdin.buffer.raw.write(f"{step} {oid} {stars}\n".encode())
                except BrokenPipeError:
                    return
                answer = service.stdout.readline()
                if not answer:
                    return
                if answer == "yes\n":
                    answered[oid] = (step, step)

    def test_every_order_ends_in_the_right_state(self):
        chance, answered = random.Random(1), {}
        self.tool(CREATE)
        for life in range(24):
            service = self.start_service()
            service.stdin.buffer.raw.write(b"pay 999999\n")
            self.assertEqual(service.stdout.readline(), "no\n")
            ending = threading.Timer(chance.uniform(0, 0.3), service.kill if life % 6 != 3 else
                                     lambda: self.tool("destroy orders --force"))
            ending.start()
            self.serve_until_it_dies(service, 1 + life * 1000, answered)
            ending.join()
            service.wait()
            if life % 6 == 3:
                self.tool(CREATE)

        self.start_service()
        self.wait_until(lambda: not self.query(
            "SELECT 1 FROM t_order WHERE status IN ('unpaid', 'finished')"))
        ends = {None: None, "place": ("cancelled", None), "pay": ("paid", None),
                "finish": ("rated", 5), "rate": ("rated", 3)}
        found = {oid: (status, stars)
                 for oid, status, stars in self.query("SELECT oid, status, stars FROM t_order")}
        for oid, steps in answered.items():
            self.assertIn(found.get(oid), [ends[step] for step in steps], oid)
        self.assertEqual(len(set(found.values())), 4)
        self.assertEqual(self.query(
            "SELECT oid FROM t_order WHERE (status = 'cancelled' OR stars = 5) AND "
            f"close_time < coalesce(finish_time, create_time) + {WAIT_MS * 10**6}"), [])
        self.wait_until(lambda: not self.report("-w orders list"))

    def test_only_sound_orders_are_taken_and_a_new_wheel_gets_their_addresses(self):
        self.tool(CREATE)
        service = self.start_service()
        lines = ["", "place", "place " + "x" * 65, "place \x1b", "place a -oX", "place a b c",
                 "place a " + "x" * 255, "place " + "x" * 64 + " ann@example.org"]
        service.stdin.write("\n".join(lines) + "\n")
        service.stdin.flush()
        self.assertEqual([service.stdout.readline() for _ in lines], ["no\n"] * 7 + ["yes\n"])
        service.kill()
        service.wait()
        with closing(sqlite3.connect("shop.db")) as database, database:
            database.execute("UPDATE t_order SET status = 'unpaid'")
        self.tool("destroy orders --force")
        self.tool(CREATE)
        self.assertEqual(self.start_service("echo").stdout.readline(),
                         f"ann@example.org {'x' * 64}\n")
