# SPDX-License-Identifier: MIT
"""What the tests of save and restore share."""
import shutil
import sqlite3
from contextlib import closing

from guest import TOP

VERSION_1 = TOP / "tests/fixtures/version-1.wheel"
VERSION_2 = TOP / "tests/fixtures/version-2.wheel"
RELEASED = TOP / "tests/fixtures/released"


def query(sql, path="file"):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def copy_killed_keepers_files():
    """As file and file-wal. All of the wheel is in the log."""
    for suffix in "", "-wal":
        shutil.copy(RELEASED / f"schema-1.db{suffix}", f"file{suffix}")
