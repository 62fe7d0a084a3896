# SPDX-License-Identifier: MIT
# Runs: test on host
"""Installed outside the checkout, and run by ordinary users: on a server, and on the module."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SOURCES = "bindings/python lib engine include LICENSES wheel.c wheel.h chardev.c".split()
SHOP = """
mkfifo said
python3 ../shop/worker.py >said & worker=$!
python3 ../shop/producer.py
head -n 2 said | sort
kill $worker; wait $worker
timewheel -w orders list --json"""
CANCELLED = [f'cancelled order:{number} {{"sku": "A 1"}}' for number in (1001, 1003)]
AS_USER = """as() { setpriv --reuid $1 --regid $1 --groups ${GROUP:-$1} "${@:2}"; }\n"""


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        cls.prefix.chmod(0o755)
        (cls.prefix / "source").mkdir()
        subprocess.run(["cp", "-r", "--parents", *SOURCES, cls.prefix / "source"], cwd=TOP,
                       check=True)
        subprocess.run([sys.executable, "-m", "pip", "--isolated", "install", "-q", "--no-index",
                        "--no-build-isolation", "--root-user-action=ignore", "--target",
                        cls.prefix / "python", cls.prefix / "source/bindings/python"], check=True,
                       env={**os.environ, "CFLAGS": "-O0 -g0"})
        shutil.rmtree(cls.prefix / "source")
        subprocess.run(["make", "-s", "install", f"DESTDIR={cls.prefix}", "PREFIX="], cwd=TOP,
                       check=True, stdout=subprocess.DEVNULL)
        shutil.copytree(TOP / "examples/shop", cls.prefix / "shop")
        cls.environment = {"PATH": f"{cls.prefix}/bin:/usr/bin:/bin",
                           "PYTHONPATH": f"{cls.prefix}/python"}

    def as_ordinary_user(self, script):
        home = tempfile.mkdtemp(dir=self.prefix)
        os.chmod(home, 0o777)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        script = "trap 'timewheel destroy orders --force' EXIT\n" + script
        return subprocess.run(["bash", "-ec", script], env={**self.environment, "HOME": home},
                              cwd=home, text=True, stdout=subprocess.PIPE, check=True, timeout=120,
                              **user).stdout.splitlines()

    def in_guest(self, script):
        exports = "".join(f"export {name}={value}\n" for name, value in self.environment.items())
        start = f"{exports}{AS_USER}cd /tmp; cp -r {self.prefix}/shop .; mkdir -m 777 home; cd home"
        return subprocess.run(["tests/guest/run", "--kernel", os.environ.get("KERNEL", "stock"),
                               "bash", "-ec", f"{start}\n{script}"], cwd=TOP, text=True,
                              stdout=subprocess.PIPE, check=True).stdout.splitlines()

    def test_the_shop_runs_on_a_server(self):
        lines = self.as_ordinary_user("export TIMEWHEEL_DIR=~/w; timewheel create orders" + SHOP)
        self.assertEqual((lines[:2], "".join(lines[2:])), (CANCELLED, "[]"))

    def test_the_same_shop_runs_on_the_module(self):
        lines = self.in_guest(f"timewheel create orders --owner 1000; as 1000 bash -ec '{SHOP}'")
        self.assertEqual((lines[:2], "".join(lines[2:])), (CANCELLED, "[]"))

    def test_the_readme_trial_runs_as_it_is_printed(self):
        blocks = re.findall(r"```sh\n(.*?)```", (TOP / "README.md").read_text(), re.S)
        build, *trial = next(block for block in blocks if "TIMEWHEEL_DIR" in block).splitlines()
        self.assertIn("make", build)
        # Only the first worker fails. The test itself ends the server.
        trial[3] = f"! {trial[3]}"
        lines = self.as_ordinary_user("\n".join(trial[:-1]))
        self.assertRegex(lines[-2], r"^greeting +dead .* exit status 1: cat: /no/such/file")
        self.assertEqual(lines[-1], "Hello")
        self.assertEqual(trial[-1].split()[:3], ["timewheel", "destroy", "orders"])

    def test_a_database_moves_between_a_killed_server_and_the_module(self):
        self.assertEqual(self.in_guest("""
            served() { as 1000 env TIMEWHEEL_DIR=. "$@"; }
            serve() {
                setpriv --reuid 1000 --regid 1000 --clear-groups env TIMEWHEEL_DIR=. \\
                    timewheel serve orders 2>/dev/null & server=$!
                until served timewheel -w orders status &>/dev/null; do sleep 0.1; done
            }
            serve; served timewheel -w orders set a 1h --no-sync; kill -9 $server; wait
            timewheel -w orders keep orders.db --owner 0 --group 0 --mode 660 2>/dev/null &
            until timewheel -w orders set b 1h 2>/dev/null; do sleep 0.1; done
            kill $!; wait
            serve; served timewheel -w orders list | cut -c 1 | sort; stat -c %u:%a orders.sock
            kill $server; wait""".replace("wait\n", "wait 2>/dev/null\n"))[-4:],
                         ["K", "a", "b", "1000:600"])

    def test_the_mode_decides_who_may_do_what_and_clocks_may_differ(self):
        self.assertEqual(self.in_guest("""
            export TIMEWHEEL_DIR=.
            try() { as "$1" timewheel "${@:2}" &>/dev/null && echo yes || echo no; }
            for mode in 600 620 660; do
                GROUP=50 as 1000 timewheel create w$mode --group 50 --mode $mode
                echo $(GROUP=50; try 1001 -w w$mode set a 1h; try 1001 -w w$mode list
                       try 1001 set-max w$mode 5; GROUP=; try 1001 -w w$mode set a 1h)
            done
            timewheel -w w660 set b 10h30m
            unshare --time --monotonic 90000 --fork timewheel -w w660 get b | grep -o ' 10h'
            """), ["no no no no", "yes no no no", "yes yes no no", " 10h"])
