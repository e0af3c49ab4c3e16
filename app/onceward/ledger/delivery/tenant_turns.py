"""Tenants take turns in a claim. It reads the queues of only as many as its slots could serve.

A tenant that has had its turn goes to the back of the line. A queue that is paused, or that its
tenant's own account holds back, leaves the line until then, so that later claims never see it.
While the service is crowded, each principal takes such turns for its work of no tenant.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from onceward.domain.admin.pauses import Extent, extents_of
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import availability
from onceward.domain.delivery.schedule import Lane, Line, Queue
from onceward.domain.delivery.slots import Pool, pool_of
from onceward.domain.tenants.accounts import Account
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.gates import MOST_AT_ONCE, Gates
from onceward.store.queries.delivery import lines
from onceward.store.queries.delivery.lines import Entry

FEWEST_READ = 8
"""Some of the entries may be held or out of date, so a claim reads this many even for one slot."""


class TenantTurns:
    def __init__(self, uow: UnitOfWork, gates: Gates, worker: Principal | None) -> None:
        self.wake_times: list[datetime] = []
        self.has_cleared_the_way = False
        """Whether queues that had nothing to give have left a line, so that others may be next."""
        self._uow, self._gates, self._worker = uow, gates, worker
        self._called: list[Queue] = []
        self._places = defaultdict[Account, dict[str | None, int]](dict)

    def call(self, first_due: Mapping[Line, datetime]) -> list[Queue]:
        """The due queues of the parties at the front of each line, in order."""
        order: dict[tuple[Line, str], int] = {}
        for line, due_at in first_due.items():
            if due_at > self._uow.now:
                self.wake_times.append(due_at)
            elif pool := self._open_pool(line):
                order |= {(line, each): at for at, each in enumerate(self._front(line, pool))}
        due = lines.due_queues(self._uow.tx, {party for _, party in order})
        self._called = sorted(
            (queue for queue in due if (queue.line, queue.party) in order and self._serves(queue)),
            key=lambda queue: order[queue.line, queue.party],
        )
        return self._called

    def finish(self, taken: Mapping[Queue, int]) -> None:
        """`taken` says how many effects each queue gave that was asked. Save those first."""
        if not self._called:
            return
        had_turn = Counter[tuple[Line, str]]()
        for queue, count in taken.items():
            had_turn[queue.line, queue.party] += count
        served = sorted(
            (queue for queue in self._called if (queue.line, queue.party) in had_turn),
            key=lambda queue: had_turn[queue.line, queue.party],
        )
        others = (queue for queue in self._called if (queue.line, queue.party) not in had_turn)
        leaving = [*filter(self._is_held, others), *served]
        heads = lines.leave(self._uow.tx, leaving)
        entries = [self._entry(queue, head) for queue in leaving if (head := heads.get(queue))]
        lines.join(self._uow.tx, entries)
        self._note_what_is_next(entries, [queue for queue in heads if not taken.get(queue)])

    def _open_pool(self, line: Line) -> Pool | None:
        """What holds back a whole pool moves nobody in its line."""
        uow, gates = self._uow, self._gates
        pools = [Pool(line.provider, sends=line.lane is not Lane.READ)]
        if line.lane is Lane.RESEND and uow.pauses:
            pools.append(Pool(line.provider, sends=False))
        for pool in (pool for pool in pools if gates.slots(pool).free > 0):
            if uow.accounts.are_by_tenant(line.provider):
                return pool
            if (opens_at := gates.opens_at(gates.account(line.provider), pool)) == uow.now:
                return pool
            self.wake_times += filter(None, [opens_at])
        return None

    def _front(self, line: Line, pool: Pool) -> list[str]:
        slots, closed = self._gates.slots(pool), self._gates.pacers.closed() if pool.sends else []
        passed_over = extents_of(pause for pause, _ in closed)
        if without_room := slots.tenants_without_room():
            passed_over.append(Extent(tenants=without_room))
        most = min(max(slots.free, FEWEST_READ), MOST_AT_ONCE)
        parties, next_at = lines.front(self._uow.tx, line, most, passed_over, self._worker)
        self.wake_times += filter(None, [next_at, *(opens_at for _, opens_at in closed)])
        return parties

    def _serves(self, queue: Queue) -> bool:
        return not self._worker or self._worker.covers_type(queue.type)

    def _is_held(self, queue: Queue) -> bool:
        if not (pool := pool_of(queue, self._uow.pauses)):
            return True
        account = self._gates.account_of(queue)
        return bool(account.id) and self._gates.opens_at(account, pool) != self._uow.now

    def _entry(self, queue: Queue, due_at: datetime) -> Entry:
        if not (pool := pool_of(queue, self._uow.pauses)):
            return Entry(queue, None)
        if not self._is_held(queue):
            return Entry(queue, due_at)
        account = self._gates.account_of(queue)
        if not (opens_at := self._gates.opens_at(account, pool)):
            opens_at = availability.next_try(due_at, self._uow.now)
        elif pool.sends:
            # Tenants that share an account's rate come back one by one, and not all for each send.
            places = self._places[account]
            place = places.setdefault(queue.tenant, len(places))
            opens_at += place * self._gates.limiters[account].spacing
        return Entry(queue, max(opens_at, due_at), account)

    def _note_what_is_next(self, entries: Collection[Entry], gave_nothing: list[Queue]) -> None:
        now = self._uow.now
        still_due = {each.queue for each in entries if each.check_at and each.check_at <= now}
        self.wake_times += (at for _, at, _ in entries if at and at > now)
        self.has_cleared_the_way = not still_due.issuperset(gave_nothing)
