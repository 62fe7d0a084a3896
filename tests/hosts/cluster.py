# SPDX-License-Identifier: MIT
"""Three hosts with two workers each, a shop, and the ledger that watches them all."""
import contextlib
import json
import tempfile
import threading
import time
from pathlib import Path

from guests import Guest
from hosts import NAMES, PYTHON, Host, Hosts
from ledger import ATTEMPTS, LEASE, Fault, Ledger
from links import listen
from machines import PATIENCE, Shell, wait_until
from server import Server
from shop import Shop

PULSE = 0.25  # seconds between questions to a machine, and for its answer


class Cluster(Hosts):
    def start(self, guests: int, logs: Path) -> None:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.ledger = Ledger()
        self.ledger_socket = listen(folder / "ledger", self.ledger.serve)
        self.workers: dict[Host, list[int]] = {}
        self.start_hosts(guests, logs, self.ledger_socket)
        self.shop = Shop(self.server, self.ledger)
        for host in self.hosts:
            self.join(host)
        # Said on one host, this must hold for all.
        self.hosts[-1].command(f"config --lease {LEASE}s --attempts {ATTEMPTS} "
                               "--backoff 50ms --backoff-max 200ms")

    def join(self, host: Host) -> None:
        host.start()
        self.start_workers(host)
        self.shop.desks[host.name] = host.machine.second_shell()
        self.watch_for_stalls(host.machine.second_shell())

    def start_workers(self, host: Host) -> None:
        if isinstance(host.machine, Guest):
            command = f"tests/hosts/text-worker {host.name} {host.machine.port(self.ledger_socket)}"
        else:
            command = f"{PYTHON} tests/hosts/library-worker {host.name} {self.ledger_socket}"
        self.workers[host] = [host.machine.start(command) for _ in range(2)]

    def watch_for_stalls(self, shell: Shell) -> None:
        def take_pulse() -> None:
            with contextlib.suppress(OSError):
                while True:
                    start = time.time()
                    time.sleep(PULSE)
                    shell.run(":")
                    if time.time() - start > 2 * PULSE:
                        self.ledger.stalls.append(Fault(set(), start + PULSE, time.time()))

        threading.Thread(target=take_pulse, daemon=True).start()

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

    def jobs_counted(self) -> dict[str, int]:
        """What each host's status says that the queue holds."""
        states = "pending", "due", "leased", "dead"
        figures = {host.name: json.loads(host.command("status --json")) for host in self.hosts}
        return {name: sum(status[state] for state in states) for name, status in figures.items()}

    def fail_over(self, standby: Server) -> None:
        self.server.crash()
        standby.promote()
        self.server = self.shop.server = standby
        for host in self.hosts:
            host.link.target = standby.socket
