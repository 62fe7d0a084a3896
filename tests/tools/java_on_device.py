# SPDX-License-Identifier: MIT
# Runs: all on stock
# Needs: java-programs
"""What the Java package says on a machine where it cannot work."""
import shlex

from guest import GuestTest
from java_shop import JAVA


class JavaOnDevice(GuestTest):
    def refusal_after(self, mount: str) -> str:
        shop = shlex.join([*JAVA, "-Djava.io.tmpdir=own", "Shop"])
        return self.run_program(["unshare", "-m", "sh", "-ec", f"mkdir own; {mount}; {shop}"],
                                status=1).stderr

    def test_java_explains_a_noexec_folder(self) -> None:
        self.assertIn("own seems to be mounted noexec; name another folder with -Dtimewheel.tmpdir",
                      self.refusal_after("mount -t tmpfs -o noexec none own"))

    def test_java_explains_a_missing_glib(self) -> None:
        self.assertIn("install libglib2.0-0",
                      self.refusal_after("mount --bind /dev/null /usr/lib/*/libglib-2.0.so.0"))
