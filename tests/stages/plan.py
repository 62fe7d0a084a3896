# SPDX-License-Identifier: MIT
"""Chooses suites, and gathers them into stages, so that few guests are booted."""
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from .harnesses import HARNESSES, Program, Unittest, by_status
from .places import Place, Stage, Step
from .suites import LEVELS, Run

# Each takes seconds under emulation, and one long stage would leave a core idle at the end.
PYTHON_TESTS_IN_A_GUEST = 50
NO_LEAKS = Step(by_status("nothing_leaked", "tests/guest/kmemleak"), ["nothing_leaked"])
# At its default rate KCSAN misses an unlocked counter for minutes.
WATCH_CLOSELY = Step("echo 400 >/sys/module/kcsan/parameters/skip_watch", [])
INSTALL_THE_SCHEMA = Step("build/timewheel-postgres install", [])


def named(runs: list[Run], name: str) -> list[Run]:
    found = ([run for run in runs if run.suite.answers_to(name)] or
             [replace(run, only=(name,)) for run in runs if name in run.tests()])
    if not found:
        raise ValueError(f"no suite, folder or test is named '{name}'")
    return found


def choose(runs: list[Run], level: str, names: list[str], place: Place | None) -> list[Run]:
    """With a level, each run of it. Without, each suite once: in `place`, or in its first."""
    if level:
        runs = [run for run in runs if run.level in LEVELS[level] and place in (None, run.place)]
    if names:
        runs = [run for name in names for run in named(runs, name)]
    chosen: dict[object, Run] = {}
    for run in runs:
        if level:
            chosen.setdefault((run.suite, run.only, run.place, run.arguments), run)
        else:
            chosen.setdefault((run.suite, run.only), replace(run, place=place or run.place))
    return list(chosen.values())


def steps_of(runs: list[Run]) -> Iterator[Step]:
    for (harness, arguments, _), group in groupby(
            runs, lambda run: (run.suite.harness, run.arguments, bool(run.only))):
        alike = list(group)
        paths = list(dict.fromkeys(run.suite.path for run in alike))
        only = [test for run in alike for test in run.only]
        yield Step(harness.script(paths, alike[0].place, arguments, only),
                   [test for run in alike for test in run.tests()])


def label_of(runs: list[Run]) -> str:
    folders = []
    for folder, group in groupby(runs, lambda run: run.suite.path.parent):
        alike = list(group)
        names = [f"{run.suite.path.name.partition('.')[0]} {run.arguments}".strip()
                 for run in alike]
        listed = ",".join(names) if len(names) <= 8 else f"({len(names)} suites)"
        folders.append(f"{folder}/{listed}".removeprefix("tests/"))
    return f"on {runs[0].place}: {' '.join(folders)}"


def stage_of(runs: list[Run], own_kernel: str) -> Stage:
    place, steps = runs[0].place, list(steps_of(runs))
    needs = [target for run in runs
             for target in (*run.suite.harness.needs(run.suite.path, place), *run.suite.needs)]
    stage = Stage(label_of(runs), steps, needs=("tools", *needs))
    if place.is_guest:
        stage.kernel = own_kernel if own_kernel and place.base in ("stock", "debug") else place.base
    if place.option == "relayed":
        steps.insert(0, INSTALL_THE_SCHEMA)
    if place.option in ("postgres", "relayed"):
        stage.beside_postgres = True
        stage.needs += ("postgres",)
    elif place.option and place.is_guest:
        stage.options = f"--{place.option}", "--with", "build/tests/device"
    elif place.base in ("debug", "newest"):
        steps.append(NO_LEAKS)
    elif place.base == "kcsan":
        steps.insert(0, WATCH_CLOSELY)
    return stage


def company(run: Run) -> object:
    """Runs for which this is equal may share a stage."""
    if run.place.is_guest:
        return run.place, run.level == "all", run.suite.path.parts[0] == "tests"
    if run.place.base != "host":
        return run.place
    return run.suite.harness if run.suite.harness.shares_the_host else (run.suite, run.arguments)


def split(runs: list[Run]) -> Iterator[list[Run]]:
    part: list[Run] = []
    python_tests = 0
    for run in runs:
        more = len(run.tests()) if type(run.suite.harness) is Unittest else 0
        is_full = more and python_tests and python_tests + more > PYTHON_TESTS_IN_A_GUEST
        if is_full or (part and part[-1].suite.spoils_guest):
            yield part
            part, python_tests = [], 0
        part.append(run)
        python_tests += more
    yield part


def likely_longest_first(runs: list[Run]) -> tuple[bool, ...]:
    first = runs[0]
    return (all(run.level == "check" for run in runs), first.place != Place("debug"),
            not isinstance(first.suite.harness, Program), not first.place.is_guest)


def stages_of(runs: list[Run], own_kernel: str = "") -> list[Stage]:
    companies: dict[object, list[Run]] = {}
    for run in sorted(runs, key=lambda run: HARNESSES.index(run.suite.harness)):
        companies.setdefault(company(run), []).append(run)
    parts = [part for together in companies.values() for part in split(together)]
    return [stage_of(part, own_kernel) for part in sorted(parts, key=likely_longest_first)]
