#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Three guests cancel the unpaid orders of one database, and one of them is killed."""
import contextlib
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/hosts"))
from guests import Guest  # noqa: E402
from hosts import NAMES, install  # noqa: E402
from machines import wait_until  # noqa: E402
from server import TOP, Server, program  # noqa: E402

ORDERS = [f"A-{1001 + number}" for number in range(12)]
PAID = ORDERS[1::4]
DOOMED = ORDERS[4]


def say(text: str) -> None:
    print(time.strftime("%T"), text, flush=True)


def start_host(guest: Guest) -> None:
    guest.run("timewheel create unpaid --relayed --lease 5s --backoff 0")
    guest.start_relay("unpaid", "unpaid", 16)
    # Debian's psql on the PATH is a Perl script, which is slow to start in an emulator.
    guest.run(f"PATH={Path(program('psql')).parent}:$PATH; psql -c '' ")
    guest.start(f"timewheel -w unpaid watch -- examples/hosts/cancel-order {guest.name}")
    guest.await_relay("unpaid")
    say(f"{guest.name} runs a relay, and 'timewheel -w unpaid watch -- cancel-order'")


class Story:
    def __init__(self, server: Server, guests: dict[str, Guest]) -> None:
        self.server, self.guests = server, guests
        self.told: set[str] = set()
        self.victim = ""

    def kill_a_busy_host(self) -> None:
        """Asks within the server, to see the claim before the worker has finished."""
        self.victim = self.server.sql("""
            CREATE FUNCTION pg_temp.claimant(id text) RETURNS text LANGUAGE plpgsql AS $$
            BEGIN
                WHILE EXISTS (SELECT FROM timewheel.timers WHERE key = id AND host IS NULL) LOOP
                    PERFORM pg_sleep(0.005);
                END LOOP;
                RETURN (SELECT split_part(host, '/', 1) FROM timewheel.timers WHERE key = id);
            END $$;
            SELECT pg_temp.claimant(:'id')""", id=DOOMED)
        if not self.victim:
            sys.exit(f"This machine was too busy to catch a host with {DOOMED} in hand.")
        self.guests[self.victim].kill()
        say(f"{self.victim} has just claimed {DOOMED}. Its QEMU is killed with SIGKILL.")

    def tell(self) -> bool:
        """Returns whether every order is settled."""
        for line in self.server.sql("""
                SELECT format('%s is cancelled by %s, %s s after its deadline', id, cancelled_by,
                              round(extract(epoch FROM cancelled_at - pay_by), 1))
                FROM t_order WHERE status = 'cancelled' ORDER BY cancelled_at""").splitlines():
            if line not in self.told:
                self.told.add(line)
                say(line)
        if not self.victim and self.server.sql(
                "SELECT 1 FROM t_order WHERE id = :'id' AND pay_by < now() + '1 s'", id=DOOMED):
            self.kill_a_busy_host()
        return len(self.told) == len(ORDERS) - len(PAID)


def ask_a_survivor(guest: Guest) -> None:
    say(f"The history is the queue's, so any host has it. On {guest.name}:")
    command = f"timewheel -w unpaid history {DOOMED}"
    print(f"$ {command}\n{guest.run(command)}", flush=True)


def main() -> None:
    print("A throwaway PostgreSQL server and three emulated guests are starting.", flush=True)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server())
        install(server)
        server.sql(Path(__file__).with_name("shop.sql").read_text())
        guests = {name: stack.enter_context(Guest(name, [server.socket], TOP / "build/logs/demo"))
                  for name in NAMES}
        for guest in guests.values():
            start_host(guest)
        server.sql("""INSERT INTO t_order (id, pay_by)
                      SELECT id, now() + (1 + n) * interval '2 s'
                      FROM unnest(string_to_array(:'ids', ' ')) WITH ORDINALITY AS o(id, n);
                      UPDATE t_order SET status = 'paid'
                      WHERE id = ANY (string_to_array(:'paid', ' '))""",
                   ids=" ".join(ORDERS), paid=" ".join(PAID))
        say(f"{len(ORDERS)} orders are placed, due 2 s apart. A trigger sets the timers.")
        say(f"{', '.join(PAID)} are paid, and the trigger cancels theirs.")
        say("Each cancellation includes the start of psql, which is slow in an emulator.")
        story = Story(server, guests)
        wait_until("every order was settled", story.tell)
        wait_until("every ack had arrived", lambda: not server.sql("TABLE timewheel.timers"))
        ask_a_survivor(next(guest for name, guest in guests.items() if name != story.victim))
        say(server.sql("""SELECT format('%s paid, %s cancelled, %s timers left',
                                        count(*) FILTER (WHERE status = 'paid'),
                                        count(*) FILTER (WHERE status = 'cancelled'),
                                        (SELECT count(*) FROM timewheel.timers)) FROM t_order"""))


if __name__ == "__main__":
    main()
