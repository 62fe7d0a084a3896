# SPDX-License-Identifier: MIT
"""Usage: tap.py NAME...   Runs the unittest modules or tests of those names, and prints TAP."""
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
    result = TapResult()
    unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]).run(result)
    sys.exit(bool(result.faults()))
