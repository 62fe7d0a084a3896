# SPDX-License-Identifier: MIT
"""Runs unittest modules, and prints TAP."""
import argparse
import sys
import unittest


class TapResult(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        self.faults_before = self.faults()

    def faults(self):
        return self.failures + self.errors + self.skipped

    def stopTest(self, test):
        faults = [fault for fault in self.faults() if fault not in self.faults_before]
        for case, text in faults:
            print("".join(f"# {line}\n" for line in f"{case}\n{text}".splitlines()), end="")
        name = test.id().rpartition(".")[2]
        print(f"{'not ok' if faults else 'ok'} {self.testsRun} - {name}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", help="modules, or MODULE.CLASS.TEST")
    parser.add_argument("-k", dest="only", action="append", default=[], help="only this test")
    arguments = parser.parse_args()
    loader, result = unittest.TestLoader(), TapResult()
    loader.testNamePatterns = [f"*.{test}" for test in arguments.only] or None
    loader.loadTestsFromNames(arguments.names).run(result)
    # A class whose set-up fails starts no test.
    for case, text in result.errors:
        if not isinstance(case, unittest.TestCase):
            print(f"{case}\n{text}")
    sys.exit(bool(result.faults()) or not result.testsRun)
