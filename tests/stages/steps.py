# SPDX-License-Identifier: MIT
"""The kinds of step and stage, and how each finds the tests that it must report."""
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
LOGS = TOP / "build/logs"
RULES = "rules leases queries library keys failures"
BASICS = "rules io text queries leases"
JOBS = "keys failures encoding records budgets"
DEVICE = f"{BASICS} shared access stalls holding library crowd feed {JOBS}"


@dataclass
class Step:
    """A shell command, and the tests that it must report."""
    script: str
    tests: list[str]


@dataclass
class Stage:
    label: str
    steps: list[Step]
    kernel: str | None = None  # None runs on the host
    options: list[str] = field(default_factory=list)

    def command(self) -> list[str]:
        script = "".join(f"{step.script} || status=1\n" for step in self.steps) + "exit $status"
        guest = ["tests/guest/run", "--kernel", self.kernel, "--out", str(self.folder()),
                 "--timeout", "1200", *self.options] if self.kernel else []
        return [*guest, "/bin/bash", "-c", script]

    def folder(self) -> Path:
        return LOGS / re.sub(r"[^\w.]+", "-", self.label)


def defined(pattern: str, *paths: Path) -> list[str]:
    names = [name for path in paths for name in re.findall(pattern, path.read_text(), re.M)]
    if not names:
        sys.exit(f"no tests in {paths}")
    return names


def c_suites(program: str, folder: str, suites: str) -> Step:
    """A suite is its file in the back end's folder, in tests/rules, or in both."""
    tests = []
    for suite in suites.split():
        paths = [TOP / f"tests/{place}/{suite}.c" for place in (folder, "rules")]
        tests += defined(r"^TEST\((\w+)\)", *filter(Path.exists, paths))
    return Step(f"{program} {suites}", tests)


def device(suites: str) -> Step:
    return c_suites("build/tests/device", "device", suites)


def in_process(sanitizer: str, suites: str) -> Step:
    return c_suites(f"TSAN_OPTIONS=halt_on_error=1 timeout 300 build/{sanitizer}/tests/in-process",
                    "in-process", suites)


def python(modules: str, interpreter: str = "python3") -> Step:
    paths = [TOP / f"tests/tools/{module}.py" for module in modules.split()]
    return Step(f"{interpreter} tests/tools/tap.py {modules}", defined(r"def (test_\w+)", *paths))


def postgres(module: str, where: str = "") -> Step:
    """Beside a server of its own, with the Python that has Debian's psycopg2."""
    return python(module, f"tests/hosts/server.py {where} /usr/bin/python3")


def kunit(script: str = "insmod /run/timewheel-kunit.ko && dmesg | sed -n '/KTAP/,$p'") -> Step:
    return Step(script, defined(r"KUNIT_CASE\((\w+)\)", *TOP.glob("tests/kunit/*_test.c")))


def single(name: str, script: str) -> Step:
    return Step(f"{script} && echo ok 1 - {name}", [name])


def go(steps: str, *files: str) -> Step:
    paths = [TOP / f"bindings/go/{name}_test.go" for name in ("wheel", "worker", *files)]
    return Step(f"bindings/go/test {steps}", steps.split() + defined(r"^func (Test\w+)", *paths))


def storm(seconds: int) -> Step:
    return single("every_timer_is_accounted_for", f"build/tests/storm {seconds}")


def node(script: str, *files: str) -> Step:
    return Step(script, defined(r"^test\('(\w+)'",
                                *(TOP / f"bindings/node/{file}.test.js" for file in files)))


def scenarios(arguments: str) -> Step:
    script = f"bindings/tests/run {arguments}"
    return Step(script, subprocess.check_output([*script.split(), "--list"], text=True).split())


def python_package(modules: str, mode: str = "") -> Step:
    paths = [path for module in modules.split()
             for path in TOP.glob(f"bindings/python/*/{module}.py")]
    return Step(f"bindings/python/test {mode} {modules}", defined(r"def (test_\w+)", *paths))


def power_cuts(count: int) -> Stage:
    return Stage(f"{count} power cuts",
                 [Step(f"tests/power-cut/run {count}", ["power_cuts_break_no_promise"])])


def hosts(separate: bool) -> Stage:
    kinds = "(?:long_)?scene" if separate else "(?:scene|bug)"
    tests = defined(rf"^def ({kinds}_\w+)", *TOP.glob("tests/hosts/*.py"))
    return Stage(f"three hosts in {'three guests' if separate else 'one guest'}",
                 [Step(f"tests/hosts/run {'--separate' * separate}", tests)])


def release(kernel: str) -> Stage:
    tests = python("release")
    script = (f"tests/abi/build-release {kernel} && "
              f"tests/guest/run --kernel {kernel} {tests.script}")
    return Stage("mixed with the release", [Step(script, tests.tests)])


def fuzz(parser: str, limit: str) -> Step:
    return single(f"fuzz_{parser}",
                  f"build/tests/fuzz-{parser} {limit} -seed=1 -max_len=600 -verbosity=0 "
                  "-print_final_stats=1 -dict=tests/fuzz/words.dict -artifact_prefix=build/logs/ "
                  "-seed_inputs=tests/fixtures/orders.csv,tests/fixtures/version-1.wheel,"
                  "tests/fixtures/jobs.csv,tests/fixtures/version-2.wheel,"
                  "tests/fixtures/series.csv,tests/fixtures/series.wheel,tests/fixtures/rule.cron")


def exact(label: str, kernel: str, suites: str, *options: str) -> Stage:
    return Stage(label, [device(suites)], kernel,
                 [*(options or ["--icount"]), "--with", "build/tests/device"])


NO_LEAKS = single("nothing_leaked", "tests/guest/kmemleak")
# At its default rate KCSAN misses an unlocked counter for minutes.
WATCH_CLOSELY = Step("echo 400 >/sys/module/kcsan/parameters/skip_watch", [])
