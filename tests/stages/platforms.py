# SPDX-License-Identifier: MIT
"""The stages of make test-platforms, longest first. docs/reliability.md has them as a table."""
import shlex
from dataclasses import dataclass

from .harnesses import Cmocka, by_status, stems
from .places import Place, Stage, Step
from .plan import choose, steps_of
from .suites import Run

NO_WARNINGS = "--make", "W=1", "--make", "KCFLAGS=-Werror"


@dataclass
class Rebuilt(Stage):
    """A stage whose programs are first built in a folder of their own, by tests/platforms/build."""
    programs: str = ""

    def command(self) -> list[str]:
        return ["/bin/sh", "-c", 'tests/platforms/build "$0" && exec "$@"', self.programs,
                *super().command()]


def single(name: str, script: str) -> Step:
    return Step(by_status(name, script), [name])


def really(**facts: object) -> Step:
    claims = [f"{fact}={pattern}" for fact, pattern in facts.items()]
    return single("it_is_that_platform", shlex.join(["tests/platforms/is", *claims]))


def c_suites(program: str, runs: list[Run], place: str) -> Step:
    """The suites in C that make test runs in that place."""
    chosen = [run for run in choose(runs, "test", [], Place(place))
              if isinstance(run.suite.harness, Cmocka)]
    return Step(f"{program} {stems([run.suite.path for run in chosen])}",
                [test for run in chosen for test in run.tests()])


def python(runs: list[Run], suites: str) -> list[Step]:
    return list(steps_of(choose(runs, "", [f"tools/{name}" for name in suites.split()],
                                Place("stock"))))


def device_and_storm(runs: list[Run], build: str = "build") -> list[Step]:
    return [c_suites(f"{build}/tests/device", runs, "stock"),
            single("storm", f"{build}/tests/storm 20")]


def in_process_without_sanitizer(runs: list[Run], build: str) -> Step:
    """All but the suite "resources" and one test, which ask ASan about memory."""
    step = c_suites(f"{build}/tests/in-process-plain",
                    [run for run in runs if not run.suite.answers_to("resources")], "asan")
    step.tests = [test for test in step.tests if test != "a_free_block_is_poisoned"]
    return step


def command_from(build: str) -> Step:
    return Step(f"PATH=$PWD/{build}:$PATH", [])


def arm64(runs: list[Run], page_kib: int, release: str) -> Stage:
    return Rebuilt(f"arm64 with {page_kib} KiB pages",
                   [really(machine="aarch64", release=release, page_kib=page_kib, cpus="0-1"),
                    *device_and_storm(runs, "build/arm64")],
                   f"arm64-{page_kib}k", NO_WARNINGS, programs="arm64")


def at_32_bits(label: str, kernel: str, *steps: Step) -> Stage:
    encodings = Step("export GCONV_PATH=$PWD/build/i386/gconv", [])
    return Rebuilt(f"32 bits, {label}", [encodings, *steps], kernel, programs="i386")


def platform_stages(runs: list[Run], stock: str) -> list[Stage]:
    return [
        Stage("packages under systemd", [single("the_packages_work", "tests/install/run")]),
        at_32_bits("the command", stock, command_from("build/i386"), really(command_bits=32),
                   *steps_of(choose(runs, "platforms", [], None)),
                   *python(runs, "load saving saving_on_the_module keeper series")),
        arm64(runs, 4, "6.1.*"),
        arm64(runs, 16, "6.12.*"),
        Stage("8 CPUs in two nodes",
              [really(cpus="0-7", nodes="0-3 4-7", nodes_with_memory="0-1"),
               *device_and_storm(runs)], stock, ("--numa",)),
        # Its servers have 64 bits, since Debian's GLib for i386 finds no folder made after 2038.
        at_32_bits("the library in 2040", stock, Step("date -u -s 2040-06-01", []),
                   really(command_bits=64, year=2040),
                   c_suites("build/i386/tests/device", runs, "stock"),
                   in_process_without_sanitizer(runs, "build/i386")),
        Stage("Linux 5.10", [really(release="5.10.*"), *device_and_storm(runs)], "5.10",
              NO_WARNINGS),
        Stage("Linux 7 from backports", [really(release="7.*"), *device_and_storm(runs)],
              "backports", NO_WARNINGS),
        Rebuilt("clang", [command_from("build/clang"), really(built_by="clang"),
                          *device_and_storm(runs, "build/clang"), *python(runs, "command")],
                "clang", NO_WARNINGS, programs="clang"),
    ]
