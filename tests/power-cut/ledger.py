# SPDX-License-Identifier: MIT
"""Follows what the guests report, and knows what each key may hold after a cut.

Each line calls the method that its first word names. Times are milliseconds on
the guest's wall clock, which counts instructions.
"""
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

PROMISED_MS = 100
CATCHING_UP, RESTORING, HALF_RESTORED = 2, 3, 6


class Broken(Exception):
    """A promise was not kept."""


class Timer(NamedTuple):
    checksum: str
    deadline: int


class Tick(NamedTuple):
    time: int
    keeper_sleeps: bool
    changes_done: int


@dataclass(eq=False)
class Change:
    verb: str
    key: str
    timer: Timer | None = None
    boot: int = -1
    time: int = 0
    why_safe: str = "never set"


class Ledger:
    def __init__(self, now: int) -> None:
        # For each key: the latest change that must be on disk, and all that came after it.
        self.history: dict[str, list[Change]] = defaultdict(lambda: [Change("nothing", "")])
        self.totals: Counter[str] = Counter()
        self.now = now
        self.boot = -1
        self.oldest_lost_ms = 0
        self.calm_cut: tuple[int, int] | None = None
        self.begin_boot()

    def begin_boot(self) -> None:
        self.boot += 1
        self.state = 0
        self.is_calm = False
        self.under_way: dict[str, Change] = {}
        self.done: list[Change] = []
        self.safe = 0
        self.syncs: dict[str, int] = {}
        self.ticks: list[Tick] = []
        self.listing: dict[str, Timer] = {}

    def read(self, line: str) -> None:
        word, *fields = line.split()
        getattr(self, f"on_{word}")(*fields)

    def cut(self) -> None:
        if self.is_calm:
            self.calm_cut = self.boot, self.now
        self.require_old_changes()
        self.begin_boot()

    def require(self, count: int, why: str) -> None:
        """The first `count` changes of this boot must now outlast a cut."""
        for change in self.done[self.safe:count]:
            history = self.history[change.key]
            if change in history:
                del history[:history.index(change)]
            change.why_safe = why
            self.totals[f"{why} {change.verb}"] += 1
        self.safe = max(self.safe, count)

    def require_old_changes(self) -> None:
        """Those that a sleeping keeper had before it for 100 ms and one commit.

        A commit is the longest time since then in which the keeper never slept. A slow host
        stretches only that, as it can do nothing to a guest but keep its disk waiting.
        """
        commit, next_sleep = 0, self.now
        for tick in reversed(self.ticks):
            if tick.keeper_sleeps:
                commit, next_sleep = max(commit, next_sleep - tick.time), tick.time
                if self.now - tick.time > PROMISED_MS + commit:
                    self.require(tick.changes_done, "old")
                    break
        self.ticks = []

    def begin(self, client: str, verb: str, key: str, timer: Timer | None = None) -> None:
        self.under_way[client] = Change(verb, key, timer, self.boot, self.now, "not yet safe")
        self.history[key].append(self.under_way[client])

    def on_set(self, client: str, key: str, checksum: str, deadline: str) -> None:
        """Like cancel and ack, it is reported before the call."""
        self.begin(client, "set", key, Timer(checksum, int(deadline)))

    def on_cancel(self, client: str, key: str) -> None:
        self.begin(client, "cancel", key)

    def on_ack(self, client: str, key: str) -> None:
        self.begin(client, "ack", key)

    def on_done(self, client: str) -> None:
        self.done.append(self.under_way.pop(client))
        if self.state == RESTORING:
            self.totals["changes amid a restore"] += 1

    def on_syncing(self, client: str) -> None:
        self.syncs[client] = len(self.done)

    def on_synced(self, client: str) -> None:
        """That covers what any client had done before the call."""
        self.require(self.syncs.pop(client), "synced")

    def on_unsynced(self, client: str) -> None:
        if self.is_calm:
            raise Broken("a sync failed although the keeper was left alone")
        del self.syncs[client]

    def on_tick(self, time: str, state: str, activity: str) -> None:
        self.now, self.state = int(time), int(state)
        if self.is_calm:
            self.ticks.append(Tick(self.now, activity == "S", len(self.done)))

    def on_starting(self) -> None:
        """The wheel cannot be opened yet."""

    def on_trouble(self) -> None:
        """The keeper is about to be stopped or killed."""
        self.require_old_changes()
        self.is_calm = False
        self.totals["keepers stopped or killed"] += 1

    def on_calm(self) -> None:
        """It has caught up."""
        self.is_calm = True

    def on_got(self, key: str, checksum: str, time: str) -> None:
        change = self.history[key][-1]
        if not change.timer or change.timer.checksum != checksum:
            raise Broken(f"{key} came with the payload {checksum}, after {change}")
        if int(time) < change.timer.deadline:
            raise Broken(f"{key} came early, at {time}, after {change}")
        if change.boot < self.boot:
            self.totals["jobs delivered after a cut"] += 1

    def on_have(self, key: str, checksum: str, deadline: str) -> None:
        if key != "flood":
            self.listing[key] = Timer(checksum, int(deadline))

    def on_listed(self) -> None:
        """The restored wheel has what the lines before this one said, and no more."""
        faults = []
        for key in self.history.keys() | self.listing.keys():
            history, found = self.history[key], self.listing.get(key)
            changed_since = history[-1].boot == self.boot
            allowed = history[-1:] if changed_since else history
            matches = [change for change in allowed if change.timer == found]
            if not matches:
                faults.append(f"{key} is {found or 'missing'}, after {allowed[0]}")
            elif not changed_since:
                self.note_losses(history[history.index(matches[-1]) + 1:])
                matches[-1].why_safe = "restored"
                self.history[key] = matches[-1:]
        if faults:
            raise Broken("\n".join([f"{len(faults)} keys are wrong", *sorted(faults)[:5]]))

    def note_losses(self, lost: list[Change]) -> None:
        self.totals["unsynced changes lost"] += len(lost)
        for change in lost:
            if self.calm_cut and change.boot == self.calm_cut[0]:
                self.oldest_lost_ms = max(self.oldest_lost_ms, self.calm_cut[1] - change.time)
