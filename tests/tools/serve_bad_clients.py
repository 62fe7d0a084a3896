# SPDX-License-Identifier: MIT
# Runs: test on host
"""Each client that goes wrong gets a clear error, and the others go on."""
import errno
import random
import re
import resource
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path

from serving import DESCRIBE, SUBMIT, WAIT, WRITE, ServerTest, frame, read_to_end

MIB = 1 << 20


class BadClients(ServerTest):
    def assert_others_go_on(self):
        self.tool("-w orders set other 0")
        self.assertRegex(self.say("take\n"), "^other ")
        self.tool("-w orders cancel other")

    def memory(self):
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024

    def descriptors(self):
        return len(list(Path(f"/proc/{self.server.pid}/fd").iterdir()))

    def allow_descriptors(self):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def test_garbage_gets_one_line_and_nothing_after_it_runs(self):
        self.serve()
        noise = random.Random(1).randbytes(MIB)
        for garbage in noise, b"GET / HTTP/1.1\r\n\r\n", b"set a 1h\0\n", b"x" * MIB:
            self.assertRegex(self.say(garbage + b"\nset late 1h\n"),
                             r"^# error (22|90): line 1: [ -~]+\n$")
        self.assertEqual(self.keys(), [])

    def test_a_frame_that_makes_no_sense_or_is_cut_short_does_nothing(self):
        self.serve()
        request = struct.pack("HHIQQQQ", 1, 0, 0, 7, 10**12, 0, 0)
        lies_about_its_key = request + struct.pack("QQII", 0, 0, 200, 0) + bytes(48)
        for bad in (frame(99), frame(DESCRIBE, bytes(8)), frame(WRITE, size=1 << 30),
                    frame(WRITE, request + bytes(8)), frame(WRITE, request * 2)[:-1],
                    frame(SUBMIT, request + bytes(72) + lies_about_its_key)):
            connection = self.greet()
            connection.sendall(bad)
            connection.shutdown(socket.SHUT_WR)
            self.assertEqual(struct.unpack("IiIIQ", read_to_end(connection))[1], -errno.EBADMSG)
        self.assertEqual(self.keys(), [])

    def test_half_a_request_holds_up_nobody_and_may_be_finished_later(self):
        self.serve()
        text, binary = self.connect(), self.greet()
        text.sendall(b"set slow")
        binary.sendall(frame(DESCRIBE)[:5])
        self.assert_others_go_on()
        text.sendall(b" 1h\nsync\n")
        binary.sendall(frame(DESCRIBE)[5:])
        self.assertEqual((text.recv(99), binary.recv(999)[4:8]), (b"# synced\n", bytes(4)))
        self.assertEqual(self.keys(), ["slow"])

    def test_a_client_that_never_reads_is_no_longer_heard(self):
        self.serve()
        before, connection = self.memory(), self.greet()
        connection.settimeout(2)
        with self.assertRaises(TimeoutError):
            for _ in range(1000):
                connection.sendall(frame(DESCRIBE) * 10000)
        self.assert_others_go_on()
        self.assertLess(self.memory() - before, 2 * MIB)

    def test_unfinished_requests_share_one_limit(self):
        self.allow_descriptors()
        self.serve()
        connections = [self.connect() for _ in range(1000)]
        for connection in connections:
            connection.sendall(b"set a 1h payload=" + b"x" * 150000)
        self.assertRegex(connections[0].recv(999), rb"^# error 12: .*do not finish")
        self.assert_others_go_on()
        self.assertLess(self.memory(), 80 * MIB)

    def test_a_client_that_only_waits_is_not_cut_off_for_what_others_hold(self):
        self.allow_descriptors()
        self.serve()
        text, binary = self.connect(), self.greet()
        text.sendall(b"take\n")
        binary.sendall(frame(WAIT))
        connections = [self.connect() for _ in range(300)]
        for connection in connections:
            connection.sendall(b"set a 1h payload=" + b"x" * 150000)
        self.assertRegex(connections[0].recv(999), rb"^# error 12: ")
        self.tool("-w orders set b 0")
        self.tool("-w orders set c 0")
        self.assertRegex(text.recv(999), rb"^b ")
        self.assertEqual(binary.recv(999)[4:8], bytes(4))

    def test_2000_connections_all_work_under_the_usual_soft_limit(self):
        self.allow_descriptors()
        self.serve("--lease 0", before=["prlimit", "--nofile=1024:"])
        idle = self.descriptors()
        connections = [self.connect() for _ in range(2000)]
        for connection in connections:
            connection.sendall(b"take\n")
        self.assertEqual(self.say("".join(f"set {id} 0\n" for id in range(2000))), "")
        self.assertEqual(sorted(int(connection.recv(99).split()[0]) for connection in connections),
                         list(range(2000)))
        self.assertLess(self.memory(), 16 * MIB)
        for connection in connections:
            connection.close()
        self.wait_until(lambda: self.descriptors() <= idle + 1)

    def check_refusals_for_lack_of_descriptors(self):
        first = self.connect()
        others = [self.connect() for _ in range(200)]
        self.assertRegex(others[-1].recv(999), rb"^# error 87: .*no more connections")
        self.assertIn("no more connections", self.refusal("-w orders list", 1))
        first.sendall(b"set a 1h\nsync\n")
        self.assertEqual(first.recv(99), b"# synced\n")
        for connection in others:
            connection.close()
        self.wait_until(lambda: self.descriptors() < 30)
        self.assert_others_go_on()

    def test_a_server_with_few_descriptors_refuses_the_next_client(self):
        self.serve(before=["prlimit", "--nofile=100:100"])
        self.check_refusals_for_lack_of_descriptors()

    def test_a_server_whose_limit_is_lowered_refuses_likewise(self):
        self.serve()
        self.assert_others_go_on()
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, (100, 100))
        self.check_refusals_for_lack_of_descriptors()

    def test_a_database_that_cannot_grow_loses_nothing_that_was_answered(self):
        self.serve()
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (MIB, resource.RLIM_INFINITY))
        answer = self.say("".join(f"set {id} 1h payload={'x' * 10000}\n" for id in range(2000)))
        refused = int(re.fullmatch(r"# error 105: line (\d+): .*make room.*\n", answer)[1]) - 1
        self.assertIn("make room", self.refusal("-w orders set more 1h", 1))
        self.assertIn("cannot write its database", self.refusal("doctor", 1))
        self.assertIn("cannot sync", self.refusal("-w orders cancel 0", 1))
        self.kill()
        self.serve()
        self.assertEqual(self.keys(), sorted(str(id) for id in range(1, refused)))

    def test_a_database_that_can_grow_again_catches_up(self):
        self.serve()
        unlimited = resource.RLIM_INFINITY
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (MIB, unlimited))
        self.assertIn("# error 105", self.say(f"set a 1h payload={'x' * 10000}\n" * 2 + "".join(
            f"set {id} 1h payload={'x' * 10000}\n" for id in range(2000))))
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        self.wait_until(lambda: self.report("-w orders status")["keeper"] == "current")
        self.assert_others_go_on()

    def test_a_flood_is_slowed_to_the_disk_and_others_get_through(self):
        self.serve()
        flood = self.connect()
        lines = b"".join(b"set flood%d 1h payload=%s\n" % (id, b"x" * 300) for id in range(10000))

        def pour():
            with suppress(OSError):
                while True:
                    flood.sendall(lines)

        threading.Thread(target=pour, daemon=True).start()
        self.wait_until(lambda: self.report("-w orders status")["set"] > 100000)
        for _ in range(5):
            self.assert_others_go_on()
            self.assertEqual(self.report("-w orders status")["keeper"], "current")
        flood.shutdown(socket.SHUT_RDWR)
        self.assertLess(self.memory(), 64 * MIB)

    def test_a_client_of_another_release_is_told_so(self):
        self.serve()
        self.assertRegex(self.say("binary 3 3 and more\n"),
                         r"^# error 93: this server is timewheel \d.* version 2\n$")

    def test_a_server_of_another_release_is_named_as_such(self):
        self.wheels.mkdir()
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.wheels / "orders.sock"))
        listener.listen()

        def refuse():
            with listener.accept()[0] as connection:
                connection.sendall(b"# error 93: this server is timewheel 9\n")

        threading.Thread(target=refuse, daemon=True).start()
        self.assertIn("a release that this one cannot talk to", self.refusal("-w orders list", 1))
