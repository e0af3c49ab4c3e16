"""Wakes duties and waiting requests after a commit. One that is missed is made up by polling."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from onceward.domain.effect.model import Effect
from onceward.store.engine.fair_queue import overloaded
from onceward.store.queries.meters import Meter

MOST_WATCHERS = 1000
"""Each open request takes some 40 kB."""
TICKETS = "tickets"
"""What a worker's claim watches, in place of an effect's id."""
SOON = timedelta(milliseconds=500)
"""Work that is due later than this needs no wake-up, because a poll finds it in time."""


@dataclass(slots=True)
class Wakeups:
    """What one transaction leaves for others to do."""

    due_in: timedelta = timedelta.max
    alarm_in: timedelta = timedelta.max
    settled: list[str] = field(default_factory=list)
    """The effects that are now closed, or need an operator."""
    moved: list[Effect] = field(default_factory=list)
    """The effects whose state changed."""
    tickets_in: timedelta = timedelta.max
    """When workers may have more to claim. That is no reason to wake a dispatcher."""
    groups_in: timedelta = timedelta.max
    """When a group step can go on."""


class WakeupBus:
    """Passes wake-ups to this process's listeners. Use it only from the event loop."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[Wakeups], None]] = []
        self.forward: Callable[[Wakeups], None] | None = None
        """Tells the other processes, if any are listening."""
        self.closing = False
        """The process is stopping, so nobody should wait any longer."""
        self.tally = Counter[Meter]()
        """What this process has counted, and not yet reported."""
        self._watchers = defaultdict[str, set[asyncio.Event]](set)
        self._watcher_count = 0

    def publish(self, wakeups: Wakeups) -> None:
        self.deliver(wakeups)
        if self.forward:
            self.forward(wakeups)

    def deliver(self, wakeups: Wakeups) -> None:
        """Wakes listeners in this process, without telling the others."""
        for listener in self.listeners:
            listener(wakeups)
        for watched in wakeups.settled + [TICKETS] * (wakeups.tickets_in < SOON):
            for event in self._watchers.get(watched, ()):
                event.set()

    @contextmanager
    def watching(self, effect_id: str) -> Iterator[asyncio.Event]:
        # Workers are counted apart, or agents that wait for their work could shut them out.
        workers = len(self._watchers.get(TICKETS, ()))
        if (workers if effect_id == TICKETS else self._watcher_count - workers) >= MOST_WATCHERS:
            raise overloaded()
        event = asyncio.Event()
        self._watcher_count += 1
        self._watchers[effect_id].add(event)
        try:
            yield event
        finally:
            self._watcher_count -= 1
            self._watchers[effect_id].discard(event)
            if not self._watchers[effect_id]:
                del self._watchers[effect_id]
