# SPDX-License-Identifier: MIT
"""Talking to each language's driver. scenarios.py has the protocol."""
import json
import os
import subprocess
import tempfile
from contextlib import suppress
from typing import Any

from scenarios import Step

# The two variables are as for bindings/python/test.
PYTHON = ["env", f"PYTHONPATH={os.environ.get('BUILT', 'build/python')}",
          os.environ.get("PYTHON", "/usr/bin/python3"), "bindings/python/tests/driver.py"]
# A warning of -Xcheck:jni goes to standard output, where it is no answer and fails the scenario.
JAVA = ["java", "-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
        "-cp", "build/java/timewheel.jar:build/java/tests:/usr/share/java/gson.jar"]
COMMANDS = {
    "python": PYTHON,
    "asyncio": [*PYTHON, "asyncio"],
    "go": ["build/go/driver"],
    "java": [*JAVA, "timewheel.Driver"],
    "node": ["node", "bindings/node/tests/driver.js"],
    "promises": ["node", "bindings/node/tests/driver.js", "promises"],
}
# The drivers that make each call in its awaitable form.
AWAITING = {"python": "asyncio", "node": "promises"}


class Mismatch(Exception):
    pass


def matches(found: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(
            name in found and matches(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return (isinstance(found, list) and len(found) == len(expected)
                and all(map(matches, found, expected)))
    return type(found) is type(expected) and bool(found == expected)


class Driver:
    def __init__(self, language: str) -> None:
        self.log = tempfile.NamedTemporaryFile("a")
        self.process = subprocess.Popen(COMMANDS[language], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=self.log, encoding="utf-8")

    def logged(self) -> str:
        with open(self.log.name, errors="replace") as log:
            return log.read()

    def ask(self, request: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        line = ""
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
            line = self.process.stdout.readline()
        if not line:
            raise Mismatch(f"the driver ended at {request!s:.200}: {self.logged()[-2000:]!r}")
        if not line.startswith("{"):
            raise Mismatch(f"the driver said {line!r} at {request!s:.200}")
        return json.loads(line)

    def take(self, step: Step) -> None:
        answer = self.ask(step.request)
        if step.request["op"] == "list" and answer.get("ok"):
            answer["ok"].sort(key=lambda job: job["key"])
        if step.errors:
            as_expected = answer.get("error") in step.errors
        else:
            as_expected = matches(answer, {"ok": step.expected})
        if not as_expected:
            raise Mismatch(f"{step.request!s:.200} gave {answer!s:.400}, "
                           f"not {step.errors or step.expected!s:.400}")


class Drivers:
    """They start when first needed, and serve many scenarios, since a guest starts them slowly."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, int], Driver] = {}

    def get(self, language: str, number: int = 0) -> Driver:
        if (language, number) not in self._running:
            self._running[language, number] = Driver(language)
        return self._running[language, number]

    def discard(self) -> None:
        """After a failure they could be in any state."""
        while self._running:
            process = self._running.popitem()[1].process
            process.kill()
            process.wait()

    def end_well(self) -> bool:
        processes = [driver.process for driver in self._running.values()]
        for process in processes:
            process.communicate(timeout=60)
        faults = [f"# {language} ended with {driver.process.returncode}: {driver.logged()[-500:]!r}"
                  for (language, _), driver in self._running.items() if driver.process.returncode]
        for fault in faults:
            print(fault)
        return not faults
