# SPDX-License-Identifier: MIT
"""Bugs planted in the running database's functions, each of which the ledger must report."""
import contextlib
from collections.abc import Iterator

from cluster import Cluster
from machines import wait_until


@contextlib.contextmanager
def planted(cluster: Cluster, function: str, right: str, wrong: str, breach: str) -> Iterator[None]:
    def reported() -> bool:
        return any(line.startswith(breach) for line in cluster.ledger.breaches())

    source = cluster.server.sql("SELECT pg_get_functiondef(:'name'::regproc)",
                                name=f"timewheel.{function}")
    assert right in source, f"{function}() no longer has: {right}"
    assert not reported(), "the ledger said so without the bug"
    cluster.server.sql(source.replace(right, wrong))
    with cluster.shop.trading():
        yield
        wait_until(f"the ledger said: {breach}", reported, 60)
    cluster.server.sql(source)
    cluster.settle()
    assert reported(), "the ledger took it back"


def bug_a_cancel_that_misses_is_caught(cluster: Cluster) -> None:
    with planted(cluster, "remove", "j.key = of_key", "upper(j.key) = of_key", "withdrawn"):
        cluster.shop.cancel(cluster.shop.set(2))


def bug_an_ack_without_its_fence_is_caught(cluster: Cluster) -> None:
    with planted(cluster, "complete", "AND o.version = d.version AND NOT o.replaced", "", "lost"):
        cluster.occupy(host := cluster.hosts[0])
        job = cluster.shop.set(3600, replacing=cluster.ledger.held_by(host.name)[0])
        cluster.ledger.slow_hosts = set()
        wait_until("the old ack took the new row",
                   lambda: job.key not in [row[0] for row in cluster.shop.rows()])


def bug_a_claim_that_is_not_renewed_is_caught(cluster: Cluster) -> None:
    with planted(cluster, "apply", "moment + timewheel.term(q)", "moment", "twice"):
        cluster.occupy(cluster.hosts[0])


def bug_a_set_that_does_not_wait_for_the_old_run_is_caught(cluster: Cluster) -> None:
    with planted(cluster, "put", "held := ", "held := false AND ", "overlap"):
        cluster.occupy(host := cluster.hosts[0])
        cluster.shop.set(0, replacing=cluster.ledger.held_by(host.name)[0])


def bug_a_claim_ahead_of_time_is_caught(cluster: Cluster) -> None:
    """Last, since a job that comes early may then be withdrawn, which is another breach."""
    with planted(cluster, "lock_ready", "j.ready_at <= moment",
                 "j.ready_at <= moment + interval '0.5 s'", "early"):
        pass
