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

from hosts import QUEUE
from ledger import Failure, Fate, Job, Ledger
from machines import PATIENCE, Shell
from server import Server


class Refused(RuntimeError):
    """The command said that nothing was done, and the ledger holds it to that."""


class InDoubt(RuntimeError):
    pass


class Shop:
    def __init__(self, server: Server, ledger: Ledger) -> None:
        self.server, self.ledger = server, ledger
        self.connection: Any = None
        self.lock = threading.RLock()
        self.keys = map("order:{}".format, itertools.count())
        self.desks: dict[str, Shell] = {}  # for the command, by host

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

    def command(self, host: str, words: str) -> None:
        start = time.time()
        try:
            self.desks[host].run(f"timewheel -w {QUEUE} {words} 2>&1")
        except (OSError, RuntimeError) as error:
            self.ledger.failures.append(Failure(host, start, time.time(), str(error)))
            raise (Refused if "nothing was done" in str(error) else InDoubt)(error) from None

    def set(self, delay: float, answers: Sequence[str] = (), replacing: Job | None = None,
            commit: bool = True, on: str = "") -> Job:
        """In SQL, or `on` a host. If the commit is in doubt, the ledger takes either outcome."""
        job = Job(replacing.key if replacing else next(self.keys),
                  round(time.time() + delay - 0.001, 3), list(answers), by=on, replaces=replacing)
        payload = self.ledger.enter(job)
        with self.withdrawing(replacing):
            try:
                if on:
                    self.command(on, f"set {job.key} {delay:.3f}s --payload {payload}")
                else:
                    self.query("SELECT timewheel.set(%s, %s, to_timestamp(%s), %s)", QUEUE,
                               job.key, job.due, payload.encode(), commit=commit)
            except Refused:
                job.fate = Fate.MUST_NOT_COME
                raise
            job.fate = Fate.MUST_COME if commit else Fate.MUST_NOT_COME
        return job

    def cancel(self, job: Job, on: str = "") -> None:
        with self.withdrawing(job):
            if on:
                self.command(on, f"cancel {job.key}")
            else:
                self.query("SELECT timewheel.cancel(%s, %s)", QUEUE, job.key)

    @contextlib.contextmanager
    def withdrawing(self, job: Job | None) -> Iterator[None]:
        if not job:
            yield
            return
        fate, job.fate = job.fate, Fate.MAY_COME
        try:
            yield
        except Refused:
            job.fate = fate
            raise
        if time.time() < job.due:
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

    def trade_on(self, host: str, dice: random.Random) -> None:
        """Slowly, since the command takes a guest most of a second to start."""
        kind = dice.choice(["plain", "paid", "moved"])
        time.sleep(dice.uniform(0.2, 1))
        job = self.set(dice.uniform(0.1, 2.5), on=host)
        if kind == "paid":
            self.cancel(job, on=host)
        elif kind == "moved":
            self.set(dice.uniform(0.1, 1.5), replacing=job, on=host)

    @contextlib.contextmanager
    def trading(self) -> Iterator[None]:
        """About eight orders a second in SQL, and one on each host, in the background."""
        def trade(host: str) -> None:
            dice = random.Random(f"{host}{len(self.ledger.jobs)}")
            while not closing.is_set():
                try:
                    self.trade_on(host, dice) if host else self.trade_once(dice)
                except (psycopg2.Error, Refused, InDoubt):
                    time.sleep(0.1)

        closing = threading.Event()
        traders = [threading.Thread(target=trade, args=[host], daemon=True)
                   for host in ["", *self.desks]]
        for trader in traders:
            trader.start()
        try:
            yield
            assert all(trader.is_alive() for trader in traders), "the shop failed"
        finally:
            closing.set()
            for trader in traders:
                trader.join(PATIENCE)
