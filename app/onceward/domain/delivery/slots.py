"""How a provider's slots are shared: first between tenants, and then between a tenant's queues."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from onceward.contract.views import Pause
from onceward.domain.admin.pauses import is_paused
from onceward.domain.delivery.schedule import Lane, Queue

HELD_PER_FREE = 3
"""A tenant holds at most this many slots for each that it leaves free, but may always hold one."""


class Pool(NamedTuple):
    """A provider has `concurrency` slots for sends, and as many for reads."""

    provider: str
    sends: bool


def pool_of(queue: Queue, pauses: Sequence[Pause]) -> Pool | None:
    """None while the queue is paused. A paused resend becomes a lookup, and so is a read."""
    if queue.lane is Lane.READ or not is_paused(pauses, queue):
        return Pool(queue.provider, sends=queue.lane is not Lane.READ)
    return Pool(queue.provider, sends=False) if queue.lane is Lane.RESEND else None


class Slot(NamedTuple):
    """What a call holds while it is in flight."""

    pool: Pool
    tenant: str | None = None


@dataclass(slots=True)
class Slots:
    """The slots of one pool, during one claim."""

    free: int
    held: Counter[str | None] = field(default_factory=Counter)

    def room_for(self, tenant: str | None) -> int:
        if tenant is None or self.free <= 0:
            return max(0, self.free)
        held = self.held[tenant]
        return max((HELD_PER_FREE * self.free - held) // (HELD_PER_FREE + 1), 0 if held else 1)

    def tenants_without_room(self) -> list[str]:
        return [tenant for tenant in self.held if tenant and not self.room_for(tenant)]

    @property
    def holds_back(self) -> bool:
        """Whether some work may be waiting for a slot to come free."""
        return self.free <= 0 or bool(self.tenants_without_room())

    def fill(self, tenant: str | None, count: int) -> None:
        """A negative count gives slots back."""
        self.free -= count
        self.held[tenant] += count

    def share_out(
        self,
        waiting: Sequence[Queue],
        most: int,
        grant: Callable[[Queue, int], int],
        random: Random,
    ) -> Counter[Queue]:
        """Fills up to `most` slots, each for the tenant that holds fewest, or else comes first.

        `grant` says how many of so many calls a queue may make.
        """
        most = min(most, self.free)
        shares, step = Counter[Queue](), max(1, most // len(waiting))
        turns = [
            (self.held[queues[0].tenant], place, queues)
            for place, queues in enumerate(_by_tenant(waiting, random))
        ]
        heapq.heapify(turns)
        while turns and most > 0:
            _, place, queues = heapq.heappop(turns)
            queue = queues.popleft()
            if not (wanted := min(step, most, self.room_for(queue.tenant))):
                continue
            if granted := grant(queue, wanted):
                shares[queue] += granted
                self.fill(queue.tenant, granted)
                most -= granted
                queues.append(queue)
            if queues:
                heapq.heappush(turns, (self.held[queue.tenant], place, queues))
        return shares


def _by_tenant(waiting: Sequence[Queue], random: Random) -> list[deque[Queue]]:
    """Tenants keep their order. Chance orders their queues, and places the work of no tenant."""
    grouped = defaultdict[str | None, list[Queue]](list)
    for queue in waiting:
        grouped[queue.tenant].append(queue)
    for queues in grouped.values():
        random.shuffle(queues)
    order = [deque(queues) for tenant, queues in grouped.items() if tenant]
    if None in grouped:
        order.insert(random.randint(0, len(order)) if order else 0, deque(grouped[None]))
    return order
