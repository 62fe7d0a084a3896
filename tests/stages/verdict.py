# SPDX-License-Identifier: MIT
"""Holds what a stage printed against the tests that its sources have."""
import re
from collections import Counter

RESULT = re.compile(r"^(?:\[[\d. ]+\] +)?(ok|not ok) \d+ (?:- )?([\w-]+)\r?$", re.M)


def judge(expected: list[str], output: str, status: int) -> tuple[int, list[str]]:
    """Returns how many passed, and the faults. Two tests of one name need two reports."""
    results = RESULT.findall(output)
    good = Counter(name for verdict, name in results if verdict == "ok")
    bad = Counter(name for verdict, name in results if verdict != "ok")
    missing = Counter(expected) - good - bad
    faults = [*(f"failed: {name}" for name in bad.elements()),
              *(f"missing: {name}" for name in missing.elements())]
    if status and not faults:
        faults.append(f"ended with status {status}")
    return (Counter(expected) - bad - missing).total(), faults
