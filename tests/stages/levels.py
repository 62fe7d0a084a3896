# SPDX-License-Identifier: MIT
"""The stages of make quick, check, test and test-all. Each list has its longest first."""
from .steps import (BASICS, DEVICE, NO_LEAKS, RULES, TOP, WATCH_CLOSELY, Stage, Step, defined,
                    device, exact, fuzz, go, hosts, in_process, kunit, node, postgres, power_cuts,
                    python, python_package, release, scenarios, single, storm)

PARSERS = "text", "table", "saved", "rule"


def quick_stages(stock: str, debug: str) -> list[Stage]:
    return [
        Stage("engine and library under ASan and UBSan",
              [kunit("build/asan/tests/engine"),
               in_process("asan", f"{RULES} manual_clock clock_steps series "
                                  "loops threads resources blocks calendars"),
               python("library")]),
        Stage("patterns of the bugs to plant",
              [single("every_pattern_matches", "tests/plant-bugs --match")]),
        Stage("files for load", [python("tables")]),
        Stage("calendars", [python("calendars")]),
        Stage("threads under TSan", [in_process("tsan", "threads queries rules calendars")]),
        Stage("fuzzing, short", [fuzz(parser, "-runs=100000") for parser in PARSERS]),
    ]


def check_stages(stock: str, debug: str) -> list[Stage]:
    return [Stage("device, basics", [device(BASICS)], stock),
            exact("timing", stock, "timing half_hour")]


def test_stages(stock: str, debug: str) -> list[Stage]:
    return [
        Stage("KUnit, device and faults on debug",
              [kunit(), device(f"{DEVICE} faults"), python("clients"), storm(20), NO_LEAKS], debug),
        Stage("the command", [python("command jobs watch workers metrics doctor")], stock),
        Stage("files, keeper and orders", [python("load saving keeper series orders")], stock),
        Stage("the unit", [python("unit")], stock),
        hosts(separate=False),
        Stage("building, installing and demos", [python("host completion prometheus demos")]),
        Stage("device and clients on stock", [device(DEVICE), python("clients")], stock),
        exact("timing and abuse on stock", stock, "timing half_hour abuse"),
        exact("fairness and memory on stock", stock, "fairness memory"),
        exact("steps of the clock, and series", stock, "wall_clock series"),
        exact("the device against the in-process wheel", stock, "comparison"),
        exact("timing and series on debug", debug, "timing series"),
        Stage("costs beside the peers'",
              [Step(f"tests/costs {stock}", defined(r'^    Bound\("(\w+)"', TOP / "tests/costs"))]),
        exact("suspend", stock, "suspend", "--suspend"),
        release(stock),
        Stage("Go", [go("go_includes_every_c_source go_tests_pass_under_race "
                        "go_installs_from_a_zip go_installs_from_git go_names_a_missing_package",
                        "examples/shop/shop")]),
        Stage("Go and Java on the device",
              [single("the_java_example_runs", "examples/java/test device"),
               go("go_tests_pass_on_the_device go_shop_runs_on_a_named_wheel "
                  "go_explains_a_missing_module", "named")], stock),
        Stage("the schema, and one relay",
              [postgres("postgres_schema"), postgres("postgres_relay", "--guest")]),
        power_cuts(5),
        Stage("Node", [node("bindings/node/test", "examples/shop", "tests/wheel", "tests/worker",
                            "tests/exit", "tests/install")]),
        Stage("Python", [python_package("values waiting working test_shop installing")]),
        Stage("packages in the process", [scenarios("python go node")]),
        Stage("packages on the device",
              [node("node --test-reporter=tap bindings/node/tests/device.test.js", "tests/device"),
               scenarios("--device python go node"),
               python_package("waiting working on_device", "device")],
              stock),
        *quick_stages(stock, debug),
    ]


def all_stages(stock: str, debug: str) -> list[Stage]:
    return [
        *test_stages(stock, debug),
        power_cuts(100),
        hosts(separate=True),
        Stage("a relay and ten million rows",
              [Step("tests/hosts/far", ["far_off_rows_take_no_memory",
                                        "an_idle_relay_asks_once_in_30_seconds"])]),
        *(Stage(f"device on {kernel}", [device(DEVICE), python("clients"), storm(20)], kernel)
          for kernel in ("6.1", "rt")),
        *(exact(f"timing on {kernel}", kernel, "timing half_hour abuse fairness")
          for kernel in ("6.1", "rt")),
        Stage("KUnit, device and faults on newest",
              [kunit(), device(f"{DEVICE} faults"), storm(20), NO_LEAKS], "newest"),
        Stage("other CPUs", [
            single("builds_for_arm", "tests/cross-build arm arm-linux-gnueabihf")]),
        Stage("races under KASAN", [storm(600), NO_LEAKS], debug),
        Stage("races under KCSAN", [WATCH_CLOSELY, storm(600)], "kcsan"),
        exact("two days and ten million", stock, "two_days ten_million"),
        Stage("calendars in every zone, and beside peers",
              [python("long_calendars", "/usr/bin/python3")]),  # the one with Debian's croniter
        Stage("the manual's commands", [python("manual")], stock),
        Stage("long demos", [python("long_demos")]),
        Stage("fuzzing, long", [fuzz(parser, "-max_total_time=60") for parser in PARSERS]),
        Stage("coverage", [single("coverage_is_95_percent", "tests/coverage")]),
        Stage("planted bugs", [Step("tests/plant-bugs",
                                    defined(r"^bug (\w+)", TOP / "tests/bugs-to-plant"))]),
    ]
