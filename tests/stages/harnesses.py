# SPDX-License-Identifier: MIT
"""For each way to write a test: where its files are, how to find their tests, how to run them."""
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from .places import TOP, Place

PYTHON = "/usr/bin/python3"  # the one that has Debian's packages
ON_THE_DEVICE = "test on stock debug; all on 6.1 rt newest"


def stems(paths: list[Path]) -> str:
    return " ".join(dict.fromkeys(path.stem for path in paths))


def by_status(name: str, script: str) -> str:
    return f"{script} && echo ok 1 - {name}"


class Harness(ABC):
    files: dict[str, str]  # for each pattern, where a file runs unless it says otherwise
    suffix: str
    definition: str  # of a test, with its name as the group
    shares_the_host = True  # whether its suites make one stage there, or one each

    def name_of(self, path: Path) -> str:
        return path.name.removesuffix(self.suffix)

    def is_suite(self, path: Path, source: str) -> bool:
        return path.name.endswith(self.suffix) and bool(re.search(self.definition, source, re.M))

    def tests(self, path: Path, arguments: str) -> list[str]:
        return re.findall(self.definition, (TOP / path).read_text(), re.M)

    def needs(self, path: Path, place: Place) -> list[str]:
        """Targets for make."""
        return []

    @abstractmethod
    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        """A command that prints TAP for those suites, or at least for the tests in `only`."""


class KUnit(Harness):
    files = {"tests/kunit/*_test.c": "check on asan; test on debug; all on newest"}
    suffix, definition = "_test.c", r"KUNIT_CASE\((\w+)\)"

    def needs(self, path: Path, place: Place) -> list[str]:
        return [] if place.is_guest else ["asan-programs"]

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        if place.is_guest:
            return "insmod /run/timewheel-kunit.ko && dmesg | sed -n '/KTAP/,$p'"
        return "build/asan/tests/engine"


class Cmocka(Harness):
    files = {"tests/rules/*.c": "check on asan; test on asan+served asan+relayed; "
                                f"{ON_THE_DEVICE}",
             "tests/private/*.c": f"check on asan; {ON_THE_DEVICE}",
             "tests/served/*.c": "test on asan+served",
             "tests/relayed/*.c": "test on asan+relayed",
             "tests/device/*.c": ON_THE_DEVICE,
             "tests/in-process/*.c": "check on asan"}
    suffix, definition = ".c", r"^TEST\((\w+)\)"

    def needs(self, path: Path, place: Place) -> list[str]:
        if place.is_guest:
            return ["device-programs"]
        return [f"{place.base}-{place.option or 'programs'}"]

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        program = ("build/tests/device" if place.is_guest else
                   f"PATH=$PWD/build/{place.base}:$PATH TSAN_OPTIONS=halt_on_error=1 timeout 600 "
                   f"build/{place.base}/tests/{place.option or 'in-process'}")
        return f"{program} {' '.join(only) or stems(paths)}"


class Unittest(Harness):
    files = {"tests/tools/*.py": "test on stock"}
    suffix, definition = ".py", r"^    (?:async )?def (test_\w+)\(self"
    shares_the_host = False

    def needs(self, path: Path, place: Place) -> list[str]:
        return ["examples"]

    def command(self, place: Place) -> str:
        return f"{PYTHON} tests/tools/tap.py"

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        return " ".join([self.command(place), stems(paths), *(f"-k {test}" for test in only)])


class PythonPackage(Unittest):
    files = {"bindings/python/*/*.py": "test on host"}
    shares_the_host = True

    def needs(self, path: Path, place: Place) -> list[str]:
        return ["python-package"]

    def command(self, place: Place) -> str:
        return "bindings/python/test" + " device" * place.is_guest


class Node(Harness):
    files = {"bindings/node/*/*.test.js": "test on host"}
    suffix, definition = ".test.js", r"^test\('(\w+)'"

    def needs(self, path: Path, place: Place) -> list[str]:
        return ["build/node/timewheel.node"]

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        options = " ".join(f"--test-name-pattern='^{test}$'" for test in only)
        return " && ".join(f"timeout 600 node --test-reporter=tap {options} {path}"
                           for path in paths)


class Go(Harness):
    files = {"bindings/go/*_test.go": "test on host stock",
             "bindings/go/examples/*/*_test.go": "test on host"}
    suffix, definition = "_test.go", r"^func (Test\w+)\(t "

    def needs(self, path: Path, place: Place) -> list[str]:
        return ["go-programs"] * place.is_guest

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        tests = only or [test for path in paths for test in self.tests(path, arguments)]
        return f"bindings/go/test {'device' * place.is_guest} '^({'|'.join(tests)})$'"


class JUnit(Harness):
    """A suite is run by the script named "test" in the nearest folder above it."""
    files = {"bindings/java/**/*Test.java": "test on host"}
    suffix, definition = "Test.java", r"^ +@\w*Test\b(?:.*\n)+? +(?:\w+ )*void (\w+)\("

    def needs(self, path: Path, place: Place) -> list[str]:
        return ["java-programs"]

    def name_of(self, path: Path) -> str:
        return path.stem

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        suites: dict[Path, list[str]] = {}
        for path in paths:
            if not only or {*only} & {*self.tests(path, arguments)}:
                folder = next(folder for folder in path.parents if (TOP / folder / "test").exists())
                suites.setdefault(folder, []).append(str(path))
        return " && ".join(" ".join([f"{folder}/test", *files, *only])
                           for folder, files in suites.items())


class LibFuzzer(Harness):
    files = {"tests/fuzz/*.c": "test on host with -runs=100000; "
                               "all on host with -max_total_time=60"}
    suffix, definition = ".c", r"^int (LLVMFuzzerTestOneInput)\(.*\)$"
    shares_the_host = False

    def name_of(self, path: Path) -> str:
        return f"fuzz-{path.stem}"

    def tests(self, path: Path, arguments: str) -> list[str]:
        return [self.name_of(path)]

    def needs(self, path: Path, place: Place) -> list[str]:
        return [f"build/tests/{self.name_of(path)}"]

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        name = self.name_of(paths[0])
        seeds = sorted(str(path.relative_to(TOP)) for path in TOP.glob("tests/fixtures/*.*"))
        return by_status(name, f"build/tests/{name} {arguments} -seed=1 -max_len=600 -verbosity=0 "
                               "-print_final_stats=1 -dict=tests/fuzz/words.dict "
                               f"-artifact_prefix=build/logs/ -seed_inputs={','.join(seeds)}")


class Program(Harness):
    """A script, or a main.c, that says where it runs.

    If it takes --list, it prints TAP for those tests. If not, it is one test: its exit status.
    """
    files = {"tests/**/*": "", "bindings/tests/run": ""}
    shares_the_host = False

    def name_of(self, path: Path) -> str:
        return path.parent.name if path.name in ("run", "test", "main.c") else path.name

    def is_suite(self, path: Path, source: str) -> bool:
        return bool(re.search(r"^\W*Runs: ", source, re.M))

    def has_a_list(self, path: Path) -> bool:
        return "--list" in (TOP / path).read_text()

    def tests(self, path: Path, arguments: str) -> list[str]:
        if not self.has_a_list(path):
            return [self.name_of(path)]
        return subprocess.check_output([TOP / path, "--list", *shlex.split(arguments)],
                                       text=True).split()

    def needs(self, path: Path, place: Place) -> list[str]:
        return [f"build/tests/{self.name_of(path)}"] * (path.suffix == ".c")

    def script(self, paths: list[Path], place: Place, arguments: str, only: list[str]) -> str:
        return " && ".join(self.script_of(path, arguments) for path in paths)

    def script_of(self, path: Path, arguments: str) -> str:
        name = self.name_of(path)
        script = f"{f'build/tests/{name}' if path.suffix == '.c' else path} {arguments}"
        return script if self.has_a_list(path) else by_status(name, script)


# In the order in which they run in one guest.
HARNESSES = [KUnit(), Cmocka(), Unittest(), PythonPackage(), Node(), Go(), JUnit(), LibFuzzer(),
             Program()]
