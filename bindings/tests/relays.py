# SPDX-License-Identifier: MIT
"""Relays that serve their own wheels, and troubles for them. libpq's environment has the server."""
import itertools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

PSQL = ["psql", "-XqAt", "--set=ON_ERROR_STOP=1"]
ROLE = f"relay_{os.getpid()}"
numbers = itertools.count()


def sql(statement: str) -> str:
    return subprocess.check_output([*PSQL, "-c", statement], text=True)


def prepare_database() -> None:
    subprocess.run(["timewheel-postgres", "install"], check=True, capture_output=True)
    sql(f"CREATE ROLE {ROLE} LOGIN SUPERUSER")


@contextmanager
def relay(name: str) -> Iterator[None]:
    """Each has a new queue."""
    with subprocess.Popen(["timewheel-postgres", "relay", f"{ROLE}_{next(numbers)}", "-w", name],
                          env={**os.environ, "PGUSER": ROLE}, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr and any(b"relaying" in line for line in process.stderr)
            yield
        finally:
            process.terminate()
            log = process.communicate()[1]
    assert process.returncode == 0, log


@contextmanager
def locked_row(key: str) -> Iterator[None]:
    """As an application's open transaction does it."""
    with subprocess.Popen([*PSQL, f"--set=key={key}"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as psql:
        print("BEGIN; SELECT count(*) > 0 FROM (SELECT FROM timewheel.jobs WHERE key = :'key' "
              "FOR UPDATE) locked;", file=psql.stdin, flush=True)
        assert psql.stdout and psql.stdout.readline() == "t\n"
        yield


@contextmanager
def no_database() -> Iterator[None]:
    sql(f"ALTER ROLE {ROLE} NOLOGIN")
    try:
        sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            f"WHERE usename = '{ROLE}'")
        yield
    finally:
        sql(f"ALTER ROLE {ROLE} LOGIN")
