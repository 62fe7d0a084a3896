# SPDX-License-Identifier: MIT
# Runs: all on host
"""Building, installing and the guest runner. These run on the host, and load nothing there."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def lost_symbols(listing):
    """A symbol may stop being the default of its name (@@), as programs ask for a version."""
    exported = re.findall(r" T (\S+)", listing.replace("@@", "@"))
    promised = (TOP / "tests/abi/symbols").read_text().replace("@@", "@").split()
    return [symbol for symbol in promised if symbol not in exported]


class Host(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def shell(self, script, status=0):
        done = subprocess.run(["bash", "-ec", script], cwd=TOP, text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, env={**os.environ, "T": str(self.folder)})
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def test_install_serves_c_and_cxx_and_uninstall_undoes_it(self):
        output = self.shell("""make -s install DESTDIR=$T/root PREFIX=/opt/tw
            export PKG_CONFIG_SYSROOT_DIR=$T/root PKG_CONFIG_PATH=$T/root/opt/tw/lib/pkgconfig
            flags="-Wall -Werror -pedantic $(pkg-config --cflags --libs timewheel)"
            cc -std=c99 tests/tools/consumer.c -o $T/shared $flags
            c++ -x c++ tests/tools/consumer.c -o $T/static -static $flags
            readelf -d $T/shared; grep Exec $T/root/opt/tw/lib/systemd/system/*""")
        self.assertIn("[libtimewheel.so.1]", output)
        self.assertIn("ExecStart=/opt/tw/libexec/timewheel-unit", output)
        self.shell("make -s uninstall DESTDIR=$T/root PREFIX=/opt/tw")
        self.assertEqual(self.shell("find $T/root ! -type d"), "")

    def lost_after(self, edit=""):
        """Links the library with its version script edited by sed."""
        listing = self.shell(f"""sed '{edit}' lib/libtimewheel.map >$T/map
            cc -shared -o $T/library -Wl,--version-script=$T/map \\
                -Wl,--whole-archive build/libtimewheel.a -Wl,--no-whole-archive -lglib-2.0
            nm -D --defined-only $T/library""")
        return lost_symbols(listing)

    def test_the_library_exports_what_was_released(self):
        self.assertEqual(lost_symbols(self.shell("nm -D --defined-only build/libtimewheel.so")),
                         [])

    def test_symbols_may_be_added_but_not_removed_or_moved(self):
        self.assertEqual(self.lost_after("$a LATER { global: tw_engine_init; };"), [])
        self.assertEqual(self.lost_after("/timewheel_ack;/d"),
                         ["timewheel_ack@TIMEWHEEL_1"])
        self.assertEqual(self.lost_after("/timewheel_ack;/d; $a LATER { timewheel_ack; };"),
                         ["timewheel_ack@TIMEWHEEL_1"])

    def test_missing_headers_name_their_package(self):
        self.assertIn("linux-headers-", self.shell("make KDIR=$T", 2))

    def test_a_guest_fails_by_status_warning_or_hang(self):
        run = "tests/guest/run --kernel ${KERNEL:-stock} --icount"
        self.shell(f"{run} bash -c 'exit 7'", 7)
        self.shell(f"{run} bash -c 'echo WARNING: on purpose >/dev/kmsg'", 126)
        self.shell(f"{run} --timeout 3 bash -c 'while :; do :; done'", 124)
