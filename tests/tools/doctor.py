# SPDX-License-Identifier: MIT
# Spoils its guest: the last test enforces signatures, which cannot be undone
"""timewheel doctor. Its last test leaves the kernel refusing unsigned modules."""
import json
import os
import subprocess
from pathlib import Path

from guest import DEVICE, TOP, GuestTest


class Doctor(GuestTest):
    def setUp(self):
        """Makes a root whose /etc and /lib/modules are the test's to write."""
        super().setUp()
        self.shell(f"""mkdir -p etc dev proc sys lib/modules/{os.uname().release}
            cp -L --parents $(ldd {TOP}/build/timewheel | grep -o '/[^ ]*') .
            cp {TOP}/build/timewheel .; cp -a {DEVICE} dev/""")

    def findings(self, user=0, before=""):
        done = subprocess.run(
            ["unshare", "-m", "sh", "-c", "mount -t proc proc proc && mount -t sysfs sys sys && "
             f"{before} chroot --userspec={user}:{user} --groups= . /timewheel doctor --json"],
            stdout=subprocess.PIPE)
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, not report["ok"])
        return report["problems"]

    def problems(self, user=0):
        return [problem["problem"] for problem in self.findings(user)]

    def install_module(self):
        Path(f"lib/modules/{os.uname().release}/modules.dep").write_text("extra/timewheel.ko:\n")

    def test_all_is_well(self):
        self.assertEqual(self.problems(), [])
        self.assertIn("All is well", self.tool("doctor"))

    def test_permissions(self):
        self.assertEqual(self.problems(1000), ["no-rule"])
        self.shell("chgrp 77 dev/timewheel; chmod 660 dev/timewheel")
        Path("etc/passwd").write_text("me:x:1000:1000::/:/bin/sh\n")
        Path("etc/group").write_text('time"wheel:x:77:\n')
        self.assertEqual(self.problems(1000), ["not-in-group"])
        Path("etc/group").write_text("timewheel:x:77:me\n")
        self.assertEqual(self.problems(1000), ["old-login"])

    def test_json_keeps_utf8_and_stays_valid_without_it(self):
        self.shell("chgrp 77 dev/timewheel; chmod 660 dev/timewheel")
        for name, shown in [("équipe-订单".encode(), "équipe-订单"), (b'a\\"\x1b', 'a\\"\x1b'),
                            (b"caf\xe9", "caf\ufffd")]:
            Path("etc/group").write_bytes(name + b":x:77:\n")
            self.assertIn(f"group '{shown}'", self.findings(1000)[0]["cause"])

    def test_nodes(self):
        self.shell("rm dev/timewheel; mknod dev/timewheel c 1 3")
        self.assertEqual(self.problems(), ["stale-node"])
        os.unlink("dev/timewheel")
        self.assertEqual(self.problems(), ["no-node"])
        Path(".dockerenv").touch()
        self.assertEqual(self.problems(), ["container"])

    def test_a_container_with_only_a_named_wheel(self):
        self.create("orders")
        self.shell("touch .dockerenv; rm dev/timewheel; cp -a --parents /dev/timewheels/orders .")
        self.assertEqual(self.problems(), [])
        self.tool("destroy orders")
        self.assertEqual(self.problems(), ["no-wheel"])
        self.create("orders")
        self.assertEqual(self.problems(), [])
        self.shell("timewheel destroy orders && timewheel create orders --mode 640 --transient")
        self.assertEqual(self.problems(), ["stale-node"])

    def follow_remedy(self, path):
        problem, = self.report("doctor", status=1)["problems"]
        self.assertIn(str(path), problem["cause"])
        self.shell(problem["remedy"].split('"')[1].replace("sudo ", ""))
        self.assertEqual(Path(path.name).read_text(), "set 1 30m\n")
        self.assertIn("All is well", self.tool("doctor"))

    def test_a_file_in_place_of_a_named_wheel(self):
        node = Path("/dev/timewheels/orders")
        node.parent.mkdir(exist_ok=True)
        for path in node.with_name("it's $(odd)"), node:
            self.addCleanup(path.unlink, missing_ok=True)
            path.write_text("set 1 30m\n")
            self.follow_remedy(path)
        self.create("orders --owner 1001 --mode 640")
        self.tool("-w orders set 2 1h")

        self.shell(f"rm orders {node}; echo 'set 1 30m' >{node}")
        self.follow_remedy(node)
        self.assertEqual((node.stat().st_uid, node.stat().st_mode & 0o777), (1001, 0o640))
        self.assertEqual(len(self.report("-w orders list")), 1)
        # The kernel does not remove a node that was made by hand.
        self.shell("timewheel destroy orders --force && timewheel create orders --transient")
        self.assertEqual(self.report("-w orders list"), [])
        self.tool("destroy orders")

    def test_module_not_loaded(self):
        self.shell("rmmod timewheel; rm dev/timewheel")
        self.addCleanup(self.shell, f"rm {DEVICE}; insmod /run/timewheel.ko")
        self.assertEqual(self.problems(), ["not-built"])
        old_kernel, = self.findings(before="setarch --uname-2.6")
        self.assertEqual(old_kernel["problem"], "old-kernel")
        self.install_module()
        self.assertEqual(self.problems(), ["not-loaded"])

        self.shell(f"echo 'set 1 1s' | tee {DEVICE} dev/timewheel")
        self.assertEqual(self.problems(), ["regular-file", "not-loaded"])
        self.assertIn("doctor", self.refusal("set 2 1s", 4))
        self.assertEqual(Path(DEVICE).read_text(), "set 1 1s\n")

    def test_with_a_rejected_key(self):
        self.install_module()
        self.shell("rmmod timewheel; echo 1 > /sys/module/module/parameters/sig_enforce")
        self.assertIn("Key was rejected",
                      self.run_program(["insmod", "/run/timewheel.ko"], 1).stderr)
        self.assertEqual(self.problems(), ["not-loaded", "signature"])

        for key in "/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub":
            self.shell(f"install -D /dev/null .{key}")
            self.assertIn(f"--import {key}'", self.findings()[1]["remedy"])

        module = f"lib/modules/{os.uname().release}/extra/timewheel.ko"
        self.shell(f"install -D /run/timewheel.ko {module}")
        self.assertEqual(self.problems(), ["not-loaded", "unsigned"])
        self.shell(f"echo '~Module signature appended~' >>{module}")
        self.assertEqual(self.problems(), ["not-loaded", "signature"])
