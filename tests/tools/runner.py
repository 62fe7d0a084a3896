# SPDX-License-Identifier: MIT
# Runs: check on host
"""What finds and judges the tests, and the lint's own checks, on small trees of their own."""
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from guest import TOP

sys.path.append(str(TOP / "tests"))
from stages.suites import find_runs  # noqa: E402
from stages.verdict import judge  # noqa: E402

C_TEST = "TEST(it_works)\n"


class Tree(unittest.TestCase):
    def setUp(self) -> None:
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(text)


class Suites(Tree):
    def runs(self, name: str, text: str) -> list[str]:
        self.write({name: text})
        return [f"{run.level} {run.place}" for run in find_runs(self.top)]

    def test_a_file_runs_where_its_folder_or_its_line_says(self) -> None:
        name = "tests/in-process/new.c"
        self.assertEqual(self.runs(name, C_TEST), ["check asan"])
        self.assertEqual(self.runs(name, "/* Also runs: all on tsan */\n" + C_TEST),
                         ["check asan", "all tsan"])
        self.assertEqual(self.runs(name, "/* Runs: test on asan; all on tsan */\n" + C_TEST),
                         ["test asan", "all tsan"])

    def test_a_suite_that_would_never_run_is_an_error(self) -> None:
        for line in "never on stock", "test on mars", "test on stock+fast", "test":
            with self.assertRaisesRegex(ValueError, "tests/device/new.c"):
                self.runs("tests/device/new.c", f"/* Runs: {line} */\n{C_TEST}")
        with self.assertRaisesRegex(ValueError, "tests/astray/new.c: .* no folder"):
            self.runs("tests/astray/new.c", C_TEST)

    def test_each_test_must_be_reported(self) -> None:
        self.assertEqual(judge(["a", "b"], "ok 1 - a\n[ 1.5]   ok 2 b\n", 0), (2, []))
        self.assertEqual(judge(["a", "a"], "ok 1 - a\n", 0), (1, ["missing: a"]))
        self.assertEqual(judge(["a"], "ok 1 - a # SKIP\n", 0), (0, ["missing: a"]))
        self.assertEqual(judge(["a"], "ok 1 - a\nnot ok 2 - a\n", 0), (0, ["failed: a"]))
        self.assertEqual(judge(["a"], "ok 1 - a\n", 3), (1, ["ended with status 3"]))


class Lint(Tree):
    def layers(self) -> tuple[int, str]:
        done = subprocess.run([TOP / "scripts/layers", self.top], capture_output=True, text=True)
        return done.returncode, done.stdout

    def test_includes_go_down_only(self) -> None:
        self.write({"engine/e.h": "", "lib/l.h": '#include "engine/e.h"',
                    "cli/c.c": "#include <l.h>"})
        self.assertEqual(self.layers(), (0, ""))
        self.write({"cli/c.c": '#include "../engine/e.h"'})
        self.assertEqual(self.layers(), (1, "cli/c.c may not include engine/e.h\n"))

    def test_a_source_and_its_header_are_one_link_of_a_circle(self) -> None:
        self.write({"lib/a.h": "", "lib/a.c": '#include "a.h"\n#include "b.h"', "lib/b.h": ""})
        self.assertEqual(self.layers(), (0, ""))
        self.write({"lib/b.c": '#include "a.h"'})
        self.assertEqual(self.layers(), (1, "a circle: lib/b includes lib/a includes lib/b\n"))

    def test_only_a_pass_on_the_same_bytes_is_remembered(self) -> None:
        for text, status, output in [("good", 0, "1\n"), ("good", 0, ""), ("bad", 1, "0\n"),
                                     ("bad", 1, "0\n")]:
            self.write({"file": text})
            done = subprocess.run([TOP / "scripts/unless-passed", "grep", "-c", "good", "file"],
                                  input="file\n", cwd=self.top, capture_output=True, text=True,
                                  env={**os.environ, "TIMEWHEEL_CACHE": str(self.top)})
            self.assertEqual((done.returncode, done.stdout), (status, output))
