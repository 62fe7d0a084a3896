# SPDX-License-Identifier: MIT
"""The stages of make test-platforms, longest first. docs/platforms.md has them as a table."""
import shlex
from dataclasses import dataclass

from .steps import DEVICE, RULES, TOP, Stage, Step, c_suites, defined, python, single

NO_WARNINGS = ["--make", "W=1", "--make", "KCFLAGS=-Werror"]


@dataclass
class Rebuilt(Stage):
    """A stage whose programs are first built in a folder of their own, by tests/platforms/build."""
    programs: str = ""

    def command(self) -> list[str]:
        return ["/bin/sh", "-c", 'tests/platforms/build "$0" && exec "$@"', self.programs,
                *super().command()]


def really(**facts: object) -> Step:
    claims = [f"{fact}={pattern}" for fact, pattern in facts.items()]
    return single("it_is_that_platform", shlex.join(["tests/platforms/is", *claims]))


def device_and_storm(build: str = "build") -> list[Step]:
    return [c_suites(f"{build}/tests/device", "device", DEVICE),
            single("every_timer_is_accounted_for", f"{build}/tests/storm 20")]


def in_process_without_sanitizer(build: str) -> Step:
    """All but the suite "resources" and one test, which ask ASan about memory."""
    step = c_suites(f"{build}/tests/in-process-plain", "in-process",
                    f"{RULES} manual_clock clock_steps series loops threads blocks calendars")
    step.tests.remove("a_free_block_is_poisoned")
    return step


def command_from(build: str) -> Step:
    return Step(f"PATH=$PWD/{build}:$PATH", [])


def arm64(page_kib: int, release: str) -> Stage:
    return Rebuilt(f"arm64 with {page_kib} KiB pages",
                   [really(machine="aarch64", release=release, page_kib=page_kib, cpus="0-1"),
                    *device_and_storm("build/arm64")],
                   f"arm64-{page_kib}k", NO_WARNINGS, programs="arm64")


def at_32_bits(label: str, kernel: str, *steps: Step) -> Stage:
    encodings = Step("export GCONV_PATH=$PWD/build/i386/gconv", [])
    return Rebuilt(f"32 bits, {label}", [command_from("build/i386"), encodings, *steps], kernel,
                   programs="i386")


def platform_stages(stock: str, debug: str) -> list[Stage]:
    year_2038 = Step("PYTHONPATH=tests/platforms python3 tests/tools/tap.py year_2038",
                     defined(r"def (test_\w+)", TOP / "tests/platforms/year_2038.py"))
    return [
        Stage("packages under systemd", [single("the_packages_work", "tests/install/run")]),
        at_32_bits("the command", stock, really(command_bits=32), year_2038,
                   python("load saving keeper series")),
        arm64(4, "6.1.*"),
        arm64(16, "6.12.*"),
        Stage("8 CPUs in two nodes",
              [really(cpus="0-7", nodes="0-3 4-7", nodes_with_memory="0-1"), *device_and_storm()],
              stock, ["--numa"]),
        at_32_bits("the library in 2040", stock, Step("date -u -s 2040-06-01", []),
                   really(command_bits=32, year=2040),
                   c_suites("build/i386/tests/device", "device", DEVICE),
                   in_process_without_sanitizer("build/i386")),
        Stage("Linux 5.10", [really(release="5.10.*"), *device_and_storm()], "5.10", NO_WARNINGS),
        Stage("Linux 7 from backports", [really(release="7.*"), *device_and_storm()], "backports",
              NO_WARNINGS),
        Rebuilt("clang", [command_from("build/clang"), really(built_by="clang"),
                          *device_and_storm("build/clang"), python("command")],
                "clang", NO_WARNINGS, programs="clang"),
    ]
