# SPDX-License-Identifier: MIT
# Also runs: test on debug; all on 6.1 rt
"""Real programs as clients of the device."""
import errno
import os
import select
from pathlib import Path

from guest import DEVICE, TOP, GuestTest


class Clients(GuestTest):
    def ids(self):
        return sorted(timer["id"] for timer in self.report("list"))

    def test_echo_then_cat(self):
        self.shell(f'echo "set 42 100ms" > {DEVICE}')
        cat = self.start(["cat", DEVICE], stdout=-1)
        self.assertEqual(cat.stdout.readline(), "42 data=0 count=1\n")

    def test_shells_read_one_line_at_a_time(self):
        script = f"""exec 3<>{DEVICE}
            echo "set 1 0" >&3; printf 'set 2' >&3; printf ' 0 data=5\\nset 3 0\\n' >&3
            read a <&3; read b <&3; echo "$a|$b"; head -n 1 <&3"""
        for shell in "bash", "dash", "busybox sh":
            self.assertEqual(self.shell(script, shell),
                             "1 data=0 count=1|2 data=5 count=1\n3 data=0 count=1\n")

    def test_programs_that_cut_lines(self):
        Path("lines").write_text("".join(f"set {n} 1h # {'x' * 90}\n" for n in range(1500)))
        for program in "cat", "busybox cat", "sed ''", "gawk 1", "dd bs=1000 status=none <":
            self.shell(f"echo clear > {DEVICE}; {program} lines > {DEVICE}")
            self.assertEqual(self.ids(), list(range(1500)), program)

    def test_mixed_lines_of_two_writers_are_refused(self):
        self.shell(f"{{ printf 'set 1 1h\\nset 2'; echo 'set 3 1h'; }} > {DEVICE}", status=1)
        self.assertEqual(self.ids(), [1])

    def test_printf_without_a_newline(self):
        self.shell(f"printf 'set 5 1h' > {DEVICE}", "dash")
        self.shell(f"/usr/bin/printf 'set 6 1h\\ncancel 5' > {DEVICE}", status=1)
        self.assertEqual(self.ids(), [5, 6])

    def test_a_bash_read_that_times_out_takes_nothing(self):
        script = f"""exec 3<>{DEVICE}; echo "set 1 1h" >&3; read -t 0.1 line <&3
            echo "set 1 0" >&3; read -t 30 line <&3; echo $line"""
        self.assertEqual(self.shell(script), "1 data=0 count=1\n")

    def test_dev_fd_is_a_new_open(self):
        self.shell(f'exec 3<>{DEVICE}; echo "set 1 1h" >&3; echo "set 2 1h" >/dev/fd/3')
        self.assertEqual(self.ids(), [2])

    def test_python_text_file(self):
        with open(DEVICE, "r+") as wheel:
            for n in range(3):
                print(f"set {n} 5ms", file=wheel, flush=True)
                self.assertEqual(select.select([wheel], [], [], 30)[0], [wheel])
                self.assertEqual(wheel.readline(), f"{n} data=0 count=1\n")

    def test_python_sends_a_refused_line_again(self):
        wheel = open(DEVICE, "w")
        wheel.write("set 1 1h\nset 2 soon\nset 3 1h\n")
        for attempt in wheel.flush, wheel.close:
            with self.assertRaises(OSError) as refusal:
                attempt()
            self.assertEqual(refusal.exception.errno, errno.EINVAL)
        fd = os.open(DEVICE, os.O_WRONLY)
        self.assertEqual(os.write(fd, b"set 4 1h\nbad\n"), 9)
        os.close(fd)
        self.assertEqual(self.ids(), [1, 4])

    def test_programs_built_against_version_1(self):
        for program in "frozen", "frozen-32":
            self.run_program([TOP / "build/tests" / program])
