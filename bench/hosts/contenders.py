# SPDX-License-Identifier: MIT
"""The queues on PostgreSQL: how each is filled, and what a host of it runs."""
import subprocess
from dataclasses import dataclass
from pathlib import Path

from server import TOP, Server

PAYLOAD = "convert_to(repeat('x', 100), 'UTF8')"
WORKER, PEERS = str(TOP / "build/bench/hosts"), str(Path(__file__).with_name("peers.js"))
RELAY = [str(TOP / "build/timewheel-postgres"), "relay", "bench", "-w", "bench"]
POLLED = """
CREATE TABLE polled (key text COLLATE "C" PRIMARY KEY, due_at timestamptz NOT NULL,
                     attempts integer NOT NULL DEFAULT 0, payload bytea NOT NULL);
CREATE INDEX ON polled (due_at);
"""


@dataclass(frozen=True)
class Contender:
    label: str
    worker: tuple[str, ...]
    table: str
    # Sets the job with this key and due_at. With none, the library's own call is used.
    set_sql: str = ""
    unfinished: str = "true"
    history: str = ""  # only a relay has one

    def fill(self, server: Server, due: dict[str, float]) -> None:
        lines = "".join(f"{key}\t{at:.3f}\n" for key, at in due.items())
        if not self.set_sql:
            subprocess.run([*self.worker[:-1], "set"], input=lines, text=True, check=True,
                           env=server.environment)
            return
        server.sql("CREATE TEMP TABLE job (key text, at numeric); COPY job FROM STDIN;\n"
                   f"{lines}\\.\n"
                   f"{self.set_sql} FROM (SELECT key, to_timestamp(at) FROM job) j(key, due_at)")


def relay(label: str, history: str) -> Contender:
    return Contender(label, (WORKER, "wheel", "bench"), "timewheel.jobs",
                     f"SELECT count(timewheel.set('bench', key, due_at, {PAYLOAD}))",
                     history=history)


CONTENDERS = [
    relay("relay", "7d"),
    relay("relay, no history", "0"),
    Contender("bare poller", (WORKER, "poll", "100"), "polled",
              f"INSERT INTO polled SELECT key, due_at, 0, {PAYLOAD}"),
    Contender("graphile-worker", ("node", PEERS, "graphile-worker", "work"),
              "graphile_worker._private_jobs"),
    Contender("pg-boss", ("node", PEERS, "pg-boss", "work"), "pgboss.job",
              unfinished="state <> 'completed'"),
]

# For pgbench: one job in one transaction. The clause is its due time.
SINGLE_SETS = {
    "`timewheel.set()`": f"SELECT timewheel.set('bench', gen_random_uuid()::text, {{}}, {PAYLOAD})",
    "plain `INSERT`": f"INSERT INTO polled VALUES (gen_random_uuid(), {{}}, 0, {PAYLOAD})",
    "graphile-worker's `add_job()`": "SELECT graphile_worker.add_job('bench', run_at => {}, "
                                     "payload => to_json(repeat('x', 100)), "
                                     "job_key => gen_random_uuid()::text)",
}
