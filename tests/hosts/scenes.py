# SPDX-License-Identifier: MIT
"""What befalls the cluster while the shop trades. The ledger is checked after each scene.

Faults strike the first host, which has the module unless none has. A guest_scene_ needs it to,
and a long_scene_ runs only with a guest for each host.
"""
import contextlib
import time
from collections.abc import Iterator

from cluster import Cluster
from guests import Guest
from hosts import NAMES, Host
from ledger import ATTEMPTS, LEASE, Fate, Job
from machines import wait_until
from server import Server

MOVE_WITHIN = LEASE + 5


@contextlib.contextmanager
def losing(cluster: Cluster, host: Host) -> Iterator[None]:
    """The body strikes a host that has jobs in hand. All that was due must then move in time."""
    ledger = cluster.ledger
    cluster.occupy(host)
    held, start = ledger.held_by(host.name), time.time()
    yield
    struck = time.time()
    owed = held + [job for job in ledger.awaited() if job.due < start]

    def moved_at(job: Job) -> float:
        settled = job.handled() or job.fate != Fate.MUST_COME
        return min((delivery.at for delivery in job.deliveries
                    if delivery.host != host.name and delivery.at > start),
                   default=struck if settled else 0)

    wait_until(f"the jobs of {host.name} moved", lambda: all(map(moved_at, owed)))
    last = max(map(moved_at, owed), default=struck)
    print(f"# the last job of {host.name} moved after {last - struck:.1f} s")
    # Jobs move in about 9 s of the 10, and a guest that this machine starves can take none.
    assert last - struck - ledger.stalled(struck, last) <= MOVE_WITHIN, "that is too late"
    ledger.slow_hosts = set()


def scene_a_long_job_stays_with_its_worker(cluster: Cluster) -> None:
    cluster.occupy(cluster.hosts[0])
    time.sleep(MOVE_WITHIN + 1)


def scene_a_job_that_is_set_again_waits_for_the_old_run(cluster: Cluster) -> None:
    """And the old ack must leave it alone."""
    cluster.occupy(host := cluster.hosts[0])
    for job in cluster.ledger.held_by(host.name):
        cluster.shop.set(0, replacing=job)
    time.sleep(2)


def scene_attempts_are_counted_and_the_dead_revived(cluster: Cluster) -> None:
    shop = cluster.shop
    failing, buried = shop.set(0, ["retry"] * ATTEMPTS), shop.set(0, ["bury"])
    for job, attempts in (failing, ATTEMPTS), (buried, 1):
        wait_until(f"{job.key} was dead",
                   lambda: (job.key, "dead") in [row[:2] for row in shop.rows()])
        assert [delivery.attempt for delivery in job.deliveries] == [*range(1, attempts + 1)], job
        assert shop.query("SELECT timewheel.revive('orders', %s)", job.key) == [(True,)]


def guest_scene_a_clock_is_a_minute_out(cluster: Cluster) -> None:
    """A wrong clock is no fault, so it excuses nothing. The relay also starts under one."""
    host = cluster.hosts[0]
    for skew in 60, -60:
        host.machine.run(f"date -s @{time.time() + skew}")
        cluster.roll_call(30)
        with cluster.ledger.fault(host.name):
            host.machine.end([host.relay], "TERM")
            host.start_relay()
        cluster.roll_call(30)


def scene_workers_are_killed(cluster: Cluster) -> None:
    host = cluster.hosts[0]
    with cluster.ledger.fault(host.name):
        with losing(cluster, host):
            host.machine.end(cluster.workers[host])
        cluster.start_workers(host)


def scene_a_relay_is_killed(cluster: Cluster) -> None:
    host = cluster.hosts[0]
    with cluster.ledger.fault(host.name):
        with losing(cluster, host):
            host.machine.end([host.relay])
        host.start_relay()


def scene_each_relay_is_killed_and_back_at_once(cluster: Cluster) -> None:
    for host in cluster.hosts:
        cluster.occupy(host)
        with cluster.ledger.fault(host.name):
            host.machine.end([host.relay])
            host.start_relay()


def scene_a_connection_is_cut(cluster: Cluster) -> None:
    host = cluster.hosts[0]
    with cluster.ledger.fault(host.name):
        with losing(cluster, host):
            host.link.cut()
        host.link.mend()


def scene_a_connection_goes_silent_for_a_while(cluster: Cluster) -> None:
    host = cluster.hosts[0]
    with cluster.ledger.fault(host.name):
        with losing(cluster, host):
            host.link.silence()
        host.link.mend()


def scene_the_database_crashes_and_restarts(cluster: Cluster) -> None:
    cluster.occupy(cluster.hosts[0])
    with cluster.ledger.fault(*NAMES):
        cluster.server.crash()
        cluster.ledger.slow_hosts = set()
        cluster.server.start()
        cluster.roll_call()


def scene_a_synchronous_standby_is_promoted(cluster: Cluster) -> None:
    primary = cluster.server
    standby = cluster.enter_context(Server(primary))
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
    wait_until("the standby was synchronous",
               lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
    cluster.occupy(cluster.hosts[1])
    cluster.shop.set(3)
    with cluster.ledger.fault(*NAMES):
        cluster.fail_over(standby)
        cluster.roll_call()


def long_scene_a_connection_goes_silent_for_ever(cluster: Cluster) -> None:
    host = cluster.hosts[0]
    with cluster.ledger.fault(host.name):
        with losing(cluster, host):
            host.link.silence()
        host.link.replace()
        cluster.roll_call()


def long_scene_a_guest_is_killed(cluster: Cluster) -> None:
    host = cluster.hosts[2]
    assert isinstance(host.machine, Guest)
    with cluster.ledger.fault(host.name):
        with losing(cluster, host):
            host.link.silence()  # a dead machine closes nothing
            host.machine.kill()
        host.link.replace()
        host.machine.boot()
        cluster.join(host)
