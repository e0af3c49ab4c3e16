"""A dispatcher, or a worker, takes as much due work as it has free slots for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from onceward.catalog.spec.providers import Provider
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import schedule
from onceward.domain.delivery.schedule import Line, Operation, Queue
from onceward.domain.delivery.slots import Pool, Slot, pool_of
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE
from onceward.domain.tenants.accounts import Account
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.delivery.gates import MOST_AT_ONCE, Gates, Unready
from onceward.ledger.delivery.isolation import isolating, open_each
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.delivery.sending import Sender, target_of
from onceward.ledger.delivery.tenant_turns import TenantTurns
from onceward.ledger.loaders.budget_totals import postpone_blocked
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.ledger.loaders.pacers import Pacers
from onceward.store.queries.delivery import lines, queue_heads, queues
from onceward.store.queries.delivery.queues import Due

HELD_ELSEWHERE_WAIT = timedelta(milliseconds=20)
"""How long to wait when work is due, but locked by another node."""


class Demand(NamedTuple):
    """What a worker asks for: the calls of one provider, within its scopes and tenants."""

    provider: str
    worker: Principal
    most: int


class _Taken(NamedTuple):
    pool: Pool
    queue: Queue
    rows: list[Due]


@dataclass(frozen=True, slots=True)
class Claimed:
    jobs: list[Job]
    again_in: timedelta
    """When there may be more to claim, if nothing else happens."""
    full_pools: frozenset[Pool]
    """The pools that may have work for the next slot to come free."""
    unready: dict[Account, Unready] = field(default_factory=dict)
    """The accounts whose due work was left alone, because the claimant cannot call them now."""


@writes
def claim(
    uow: UnitOfWork,
    busy: Mapping[Slot, int],
    only: str | None = None,
    is_ready: Callable[[Provider], bool] = lambda _: True,
    demand: Demand | None = None,
) -> Claimed:
    """Gives the calls to make, with their attempts recorded.

    `busy` counts this dispatcher's calls in flight. `only` narrows the claim to one effect.
    `is_ready` is asked of each account's provider. One that is not ready uses no attempt.
    Workers' effects are taken only with a `demand`, and no others are then.
    """
    if uow.tx.hold:
        # Commits may have been lost, so no call is made. That includes reads, since a
        # precondition could fail only because the effect has been done already.
        return Claimed([], timedelta.max, frozenset())
    worker = demand.worker if demand else None

    # 1. Find the queues that have due work, and lock the pacings and limiters that count sends.
    heads, first_due = _work_for(uow, demand, only)
    pacers = Pacers.lock(
        uow,
        (queue for queue, due_at in heads.items() if due_at <= uow.now),
        (line for line, due_at in first_due.items() if due_at <= uow.now),
    )
    gates = Gates(uow, busy, is_ready, pacers)
    turns = TenantTurns(uow, gates, worker)
    heads |= dict.fromkeys(turns.call(first_due), uow.now)
    due, wake_times = _due_queues(uow, heads, pacers)
    gates.lock(due)

    # 2. Lock as many effects as each pool has free slots for, and their accounts allow.
    taken = list[_Taken]()
    for pool, waiting in _in_turn(uow, due):
        most = demand.most - sum(len(each.rows) for each in taken) if demand else MOST_AT_ONCE
        shares = _take(uow, gates, pool, waiting, most, only, worker)
        taken += (_Taken(pool, queue, rows) for queue, rows in shares.items())
        with_room = (queue for queue in waiting if gates.slots(pool).room_for(queue.tenant))
        wake_times += filter(None, (gates.opens_at(gates.account_of(q), pool) for q in with_room))

    # 3. Authorize each send again and record its attempt. No call leaves before this commits.
    # What there is no time for stays as it is. Limiters and pacings count only the jobs.
    sends, reads = _open_in_time(uow, taken)
    blocked = postpone_blocked(uow, sends)
    sends = [draft for draft in sends if draft not in blocked]
    sender = Sender.load(uow, sends, worker.name if worker else SERVICE)
    judged = [(draft, sender.job_for(draft)) for draft in uow.time_budget.some_of(sends)]
    jobs = [job for _, job in judged if job]
    gates.let_through(jobs)
    jobs += _read_jobs(uow, reads)
    served = [draft for draft, _ in judged] + reads + blocked
    save(uow, served)
    turns.finish(_turns_had(taken, served))

    # 4. Say when to claim again. The effects that were stopped or left have not used their slots.
    wake_times += turns.wake_times
    again_in = min(wake_times) - uow.now if wake_times else timedelta.max
    if len(jobs) < sum(len(each.rows) for each in taken) or turns.has_cleared_the_way:
        again_in = timedelta(0)
    elif again_in <= timedelta(0) and not jobs:
        # What is due and left to a worker is outside its scopes, so it must not keep asking.
        again_in = timedelta.max if demand else HELD_ELSEWHERE_WAIT
    return Claimed(jobs, again_in, gates.full_pools(), gates.unready)


@writes
def fill(uow: UnitOfWork, slots: CallSlots, only: str | None) -> tuple[Claimed, Counter[Slot]]:
    """Claims for a dispatcher's free slots. Also gives all the slots that it took to be held."""
    busy = slots.held()
    claimed = claim.work(uow, busy, only, slots.is_ready)
    slots.book(uow, claimed.jobs, busy)
    return claimed, busy + Counter(job.slot for job in claimed.jobs)


def _work_for(
    uow: UnitOfWork, demand: Demand | None, only: str | None
) -> tuple[dict[Queue, datetime], dict[Line, datetime]]:
    """When the claimant's queues are due, and the lines in which the others wait."""

    def serves(work: Queue | Line) -> bool:
        if not demand:
            return not uow.is_for_workers(work.provider)
        worker = demand.worker
        return work.provider == demand.provider and (
            isinstance(work, Line)
            or (worker.covers_type(work.type) and worker.acts_for(work.tenant))
        )

    heads, lines_have_work = (
        (queue_heads.of_effect(uow.tx, only), False) if only else queue_heads.of_no_tenant(uow.tx)
    )
    first_due = lines.first_of_each(uow.tx) if lines_have_work else {}
    return (
        {queue: due_at for queue, due_at in heads.items() if serves(queue)},
        {line: due_at for line, due_at in first_due.items() if serves(line)},
    )


def _due_queues(
    uow: UnitOfWork, heads: Mapping[Queue, datetime], pacers: Pacers
) -> tuple[dict[Pool, list[Queue]], list[datetime]]:
    """The queues that have due work, and the times at which the others will."""
    due, later = defaultdict[Pool, list[Queue]](list), []
    for queue, due_at in heads.items():
        if not (pool := pool_of(queue, uow.pauses)):
            continue
        if not (opens_at := pacers.opens_at(queue) if pool.sends else uow.now):
            continue  # The answers that the pacing waits for will wake the claimant.
        if (ready_at := max(due_at, opens_at)) > uow.now:
            later.append(ready_at)
        else:
            due[pool].append(queue)
    return due, later


def _in_turn(uow: UnitOfWork, due: dict[Pool, list[Queue]]) -> list[tuple[Pool, list[Queue]]]:
    """Pools share a claim's time, and a worker's slots, so chance decides which go first."""
    pools = list(due.items())
    uow.random.shuffle(pools)
    return pools


def _take(
    uow: UnitOfWork,
    gates: Gates,
    pool: Pool,
    waiting: list[Queue],
    most: int,
    only: str | None,
    worker: Principal | None,
) -> dict[Queue, list[Due]]:
    """What a queue leaves of its share goes to those that had none."""
    taken: dict[Queue, list[Due]] = {}
    slots, grant = gates.slots(pool), partial(gates.grant, pool)
    while waiting and (shares := slots.share_out(waiting, most, grant, uow.random)):
        taken |= queues.take_due(uow.tx, shares, only, worker)
        for queue, share in shares.items():
            gates.give_back(pool, queue, share - len(taken[queue]))
            most -= len(taken[queue])
        waiting = [queue for queue in waiting if queue not in shares]
    return taken


def _open_in_time(uow: UnitOfWork, taken: list[_Taken]) -> tuple[list[Draft], list[Draft]]:
    """Gives the sends and the reads."""
    sends, reads = list[Draft](), list[Draft]()
    rows = ((each.pool, row) for each in taken for row in each.rows)
    for pool, row in uow.time_budget.some_of(rows):
        (sends if pool.sends else reads).extend(open_each(uow, [row]))
    return sends, reads


def _turns_had(taken: list[_Taken], served: list[Draft]) -> dict[Queue, int]:
    """How many effects each queue gave. One whose effects were all left has not had its turn."""
    ids = {draft.effect.id for draft in served}
    return {
        queue: count
        for _, queue, rows in taken
        if (count := sum(row.id in ids for row in rows)) or not rows
    }


def _read_jobs(uow: UnitOfWork, drafts: list[Draft]) -> list[Job]:
    """A read is safe to repeat, so it records no attempt. It is only postponed while it runs."""
    dependencies, jobs = Dependencies.load(uow, (draft.effect for draft in drafts)), []
    for draft in drafts:
        with isolating(draft):
            effect, plan = draft.effect, schedule.plan(draft.effect, draft.settings)
            is_due = plan.due_at and plan.due_at <= draft.now
            if plan.operation and is_due and (provider := target_of(uow, draft)):
                operation = (
                    Operation.LOOK_UP if plan.operation is Operation.SEND else plan.operation
                )
                context = uow.context(draft.recorded, dependencies.of(effect))
                lease = uow.lease_for(provider)
                draft.postponed_until = draft.now + lease
                jobs.append(Job(operation, provider, uow.type_of(effect), context, lease))
    return jobs
