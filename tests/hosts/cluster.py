# SPDX-License-Identifier: MIT
"""A database, a shop and three hosts, each with a wheel, a relay and two workers."""
import contextlib
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from guests import PATIENCE, Guest, Shell, wait_until
from ledger import ATTEMPTS, LEASE, Fault, Ledger
from links import Link, listen
from server import TOP, Server
from shop import QUEUE, Shop

NAMES = "ash", "birch", "cedar"
CLAIMS = 4
PULSE = 0.25  # seconds between questions to a guest, and for its answer


def install(server: Server) -> None:
    subprocess.run([TOP / "build/timewheel-postgres", "install"], env=server.environment,
                   check=True, stdout=subprocess.DEVNULL)


class Host:
    def __init__(self, name: str, guest: Guest, link: Link, ledger_socket: Path) -> None:
        self.name, self.guest, self.link, self.ledger_socket = name, guest, link, ledger_socket

    def start(self) -> None:
        self.guest.run(f"timewheel create {self.name} --lease {LEASE}s --attempts {ATTEMPTS} "
                       "--backoff 50ms --backoff-max 200ms --transient")
        self.start_relay()
        self.start_workers()

    def start_relay(self) -> None:
        self.relay = self.guest.start_relay(QUEUE, self.name, CLAIMS,
                                            f"PGPORT={self.guest.port(self.link.path)}")

    def start_workers(self) -> None:
        command = f"tests/hosts/worker {self.name} {self.guest.port(self.ledger_socket)}"
        self.workers = [self.guest.start(command) for _ in range(2)]


class Cluster(contextlib.ExitStack):
    def start(self, separate: bool, logs: Path) -> None:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.server = self.enter_context(Server())
        install(self.server)
        self.ledger = Ledger()
        self.shop = Shop(self.server, self.ledger)
        ledger_socket = listen(folder / "ledger", self.ledger.serve)
        links = {name: Link(folder / name, self.server.socket) for name in NAMES}
        self.guests, self.hosts = [], []
        for names in [[name] for name in NAMES] if separate else [list(NAMES)]:
            guest = Guest("-".join(names), [*(links[name].path for name in names), ledger_socket],
                          logs)
            self.guests.append(self.enter_context(guest))
            self.hosts += [Host(name, guest, links[name], ledger_socket) for name in names]
        for host in self.hosts:
            host.start()
        for host in self.hosts:
            host.guest.await_relay(host.name)
        for guest in self.guests:
            self.watch_for_stalls(guest)

    def watch_for_stalls(self, guest: Guest) -> None:
        def take_pulse(shell: Shell) -> None:
            with contextlib.suppress(OSError):
                while True:
                    start = time.time()
                    time.sleep(PULSE)
                    shell.run(":")
                    if time.time() - start > 2 * PULSE:
                        self.ledger.stalls.append(Fault(set(), start + PULSE, time.time()))

        threading.Thread(target=take_pulse, args=[guest.second_shell()], daemon=True).start()

    def occupy(self, host: Host) -> None:
        """Leaves a job in the hands of its workers. The others get slow until it has one."""
        self.ledger.slow_hosts = set(NAMES)
        since = time.time()
        wait_until(f"{host.name} took a job", lambda: self.ledger.held_by(host.name)
                   and time.time() > since + PULSE)  # and is not just answering it
        self.ledger.slow_hosts = {host.name}

    def roll_call(self, seconds: float = PATIENCE) -> None:
        """Returns once each host has taken a job that was set after the call."""
        start = time.time()

        def everyone_answered() -> bool:
            self.ledger.slow_hosts = {delivery.host for job in self.ledger.jobs if job.due > start
                                      for delivery in job.deliveries}
            return self.ledger.slow_hosts == set(NAMES)

        wait_until("every host took a new job", everyone_answered, seconds)
        self.ledger.slow_hosts = set()

    def settle(self) -> list[str]:
        """Waits for the table to empty, and returns the broken promises."""
        self.ledger.slow_hosts = set()
        try:
            wait_until("the table was empty", lambda: not self.shop.rows(), 60)
        except TimeoutError:
            return [f"stuck: {row}" for row in self.shop.rows()] + self.ledger.breaches()
        wait_until("the workers had answered", lambda: not self.ledger.in_hand)
        return self.ledger.breaches()

    def fail_over(self, standby: Server) -> None:
        self.server.crash()
        standby.promote()
        self.server = self.shop.server = standby
        for host in self.hosts:
            host.link.target = standby.socket
