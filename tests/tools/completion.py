# SPDX-License-Identifier: MIT
# Runs: test on host
"""Presses Tab in a real bash and a real zsh. These run on the host, and need no device."""
import os
import pty
import re
import select
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
# What is typed before Tab, and the last argument that the command then gets.
CASES = {
    "-w a rest": "restore", "--wheel=a sno": "snooze", "--json rev": "revive", "--ver": "--version",
    "set order:1 1s --payload-f": "--payload-file", "set 'a b' 1s --ev": "--every",
    "list --state de": "dead", "list --state=le": "--state=leased", "list --payl": "--payl",
    "create a --clock b": "boottime", "create a --owner roo": "root", "help ext": "extend",
    "create a --group roo": "root", "set a 1s --payload-file my": "my file", "load my": "my file",
    "cancel my": "my", "set a 1s --payload --ev": "--ev", "watch -- basenam": "basename",
    "watch -- cat --js": "--js",
}


def timewheel(*arguments):
    return subprocess.check_output([TOP / "build/timewheel", *arguments], text=True)


class Completion(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "my file").touch()

    def completes(self, shell, setup):
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        process = subprocess.Popen(
            shell, stdin=other_end, stdout=other_end, stderr=other_end, start_new_session=True,
            cwd=self.folder, env={"PATH": f"{TOP}/build:/usr/bin:/bin", "TERM": "dumb",
                                  "HOME": str(self.folder)})
        os.close(other_end)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

        def enter(line):
            output = b""
            os.write(terminal, f"{line}\n".encode())
            while not (found := re.search(rb"<<([^%]*)>>.*READY", output, re.S)):
                self.assertTrue(select.select([terminal], [], [], 60)[0], output)
                output += os.read(terminal, 4096)
            return found[1].decode()

        # The function shows its last argument, in place of running the command.
        enter(f"""{setup}; PS1=REA''DY; timewheel() {{ if [[ $1 == --complete ]]; then """
              """command timewheel "$@"; else printf '<''<%s>>' "${@: -1}"; fi; }; timewheel x""")
        self.assertEqual({typed: enter(f"timewheel {typed}\t") for typed in CASES}, CASES)

    def test_bash(self):
        self.completes(["bash", "--norc", "-i"], f". {TOP}/packaging/completion.bash")

    def test_zsh(self):
        (self.folder / "_timewheel").write_text((TOP / "packaging/completion.zsh").read_text())
        self.completes(["zsh", "-f", "-i"], "fpath+=($PWD); autoload compinit; compinit -u -D")

    def test_it_offers_what_the_help_shows(self):
        def offered(*words):
            return [line.partition(":")[0]
                    for line in timewheel("--complete", *words).splitlines()[1:]]

        commands = re.findall(r"^  ([a-z][a-z-]*)\b.*\n   ", timewheel("help"), re.M)
        self.assertIn("revive", commands)
        self.assertEqual(offered(""), commands)
        for command in commands:
            shown = re.findall(r"^  (?:(-\w),|   ) (--[a-z-]+)", timewheel("help", command), re.M)
            self.assertCountEqual(offered(command, "-"), filter(None, sum(shown, ())))
