# SPDX-License-Identifier: MIT
"""The application: it sets and cancels timers, and tells the ledger what must come of them."""
import contextlib
import itertools
import random
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import psycopg2

from ledger import Fate, Job, Ledger
from server import Server

QUEUE = "orders"


class Shop:
    def __init__(self, server: Server, ledger: Ledger) -> None:
        self.server, self.ledger = server, ledger
        self.connection: Any = None
        self.lock = threading.RLock()
        self.keys = (f"order:{number}" for number in itertools.count())

    def query(self, statement: str, *parameters: object, commit: bool = True) -> list[Any]:
        with self.lock:
            if not self.connection or self.connection.closed:
                self.connection = psycopg2.connect(host=self.server.folder, port=5432,
                                                   user="postgres", dbname="postgres")
            with self.connection, self.connection.cursor() as cursor:
                cursor.execute(statement, parameters)
                rows = list(cursor)
                if not commit:
                    self.connection.rollback()
                return rows

    def set(self, delay: float, answers: Sequence[str] = (), replacing: Job | None = None,
            commit: bool = True) -> Job:
        """If this raises, the commit is in doubt, and the ledger takes either outcome."""
        with self.lock, self.withdrawing(replacing):
            job = Job(replacing.key if replacing else next(self.keys),
                      round(time.time() + delay, 3), list(answers))
            self.query("SELECT timewheel.set(%s, %s, to_timestamp(%s), %s)", QUEUE, job.key,
                       job.due, self.ledger.enter(job).encode(), commit=commit)
            job.fate = Fate.MUST_COME if commit else Fate.MUST_NOT_COME
        return job

    def cancel(self, job: Job) -> None:
        with self.withdrawing(job):
            self.query("SELECT timewheel.cancel(%s, %s)", QUEUE, job.key)

    @contextlib.contextmanager
    def withdrawing(self, job: Job | None) -> Iterator[None]:
        if job:
            job.fate = Fate.MAY_COME
        yield
        if job and time.time() < job.due:
            job.fate = Fate.MUST_NOT_COME

    def rows(self) -> list[Any]:
        return self.query("SELECT key, state, attempts, host FROM timewheel.timers")

    def trade_once(self, dice: random.Random) -> None:
        kind = dice.choice(["plain"] * 5 + ["overdue", "flaky", "undone", "paid", "moved"])
        job = self.set(0 if kind == "overdue" else dice.uniform(0.1, 1.5),
                       ["retry"] * (kind == "flaky"), commit=kind != "undone")
        time.sleep(dice.uniform(0, 0.25))
        if kind == "paid":
            self.cancel(job)
        elif kind == "moved":
            self.set(dice.uniform(0.1, 1.5), replacing=job)

    @contextlib.contextmanager
    def trading(self) -> Iterator[None]:
        """About eight orders a second, in the background."""
        def trade() -> None:
            dice = random.Random(len(self.ledger.jobs))
            while not closing.is_set():
                try:
                    self.trade_once(dice)
                except psycopg2.Error:
                    time.sleep(0.1)

        closing, trader = threading.Event(), threading.Thread(target=trade, daemon=True)
        trader.start()
        try:
            yield
            assert trader.is_alive(), "the shop failed"
        finally:
            closing.set()
            trader.join(10)
