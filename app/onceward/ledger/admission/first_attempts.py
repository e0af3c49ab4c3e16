"""Begins a new effect's first attempt in the transaction that admits it, which saves a commit.

It does so only where a claim would take the effect at once, and would need no further lock. Every
other effect is stored as it was admitted, and waits for a claim.
"""

from collections.abc import Collection, Mapping, Sequence

from onceward.domain.admin.pauses import covers
from onceward.domain.delivery import schedule
from onceward.domain.delivery.schedule import Lane, Operation, Queue
from onceward.domain.delivery.slots import Pool, pool_of
from onceward.domain.effect.draft import Draft
from onceward.ledger.admission.checks import AdmissionChecks
from onceward.ledger.core import notifications
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.delivery.gates import Gates
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.loaders.pacers import Pacers
from onceward.store.queries.delivery import lines, queue_heads


def begin_first_attempts(
    uow: UnitOfWork, drafts: Sequence[Draft], checks: AdmissionChecks, slots: CallSlots
) -> None:
    """`checks` have admitted the drafts. The caller saves them afterwards."""
    due = {draft: queue for draft in drafts if (queue := _queue_if_due(uow, draft))}
    if not due or uow.tx.hold or not slots.is_open:
        return
    queues = _with_nothing_ahead(uow, {each for each in due.values() if _is_unpaced(uow, each)})
    busy = slots.held()
    gates = Gates(uow, busy, slots.is_ready, Pacers(uow, []))
    queues = _with_open_accounts(uow, gates, queues)
    due = {draft: queue for draft, queue in due.items() if queue in queues}
    slots.book(uow, _begin_in_order(uow, due, checks, gates), busy)


def _begin_in_order(
    uow: UnitOfWork, due: Mapping[Draft, Queue], checks: AdmissionChecks, gates: Gates
) -> list[Job]:
    sender, jobs, left = checks.sender(uow, list(due)), [], set[Queue]()
    for draft, queue in uow.time_budget.some_of(due.items()):
        slots = gates.slots(_pool_for(queue))
        if queue in left or not slots.room_for(queue.tenant) or _is_announced(uow, draft):
            left.add(queue)
        elif job := sender.job_for(draft):
            slots.fill(queue.tenant, 1)
            jobs.append(job)
    return jobs


def _queue_if_due(uow: UnitOfWork, draft: Draft) -> Queue | None:
    effect, plan = draft.effect, schedule.plan(draft.effect, draft.settings)
    if plan.operation is not Operation.SEND or (plan.due_at or uow.now) > uow.now:
        return None
    if uow.is_paused(effect) or uow.is_for_workers(effect.provider):
        return None
    return schedule.queue_for(Operation.SEND, effect, draft.settings)


def _is_unpaced(uow: UnitOfWork, queue: Queue) -> bool:
    """A pacing counts sends under a lock that comes before those that admission holds."""
    return not any(covers(pause, queue) for pause in uow.paced)


def _with_open_accounts(uow: UnitOfWork, gates: Gates, queues: Collection[Queue]) -> set[Queue]:
    """A limiter that counts sends needs such a lock too."""
    gates.limiters.load(map(gates.account_of, queues))
    return {
        queue
        for queue in queues
        if gates.opens_at(account := gates.account_of(queue), _pool_for(queue)) == uow.now
        and not gates.limiters.counts_sends(account)
    }


def _with_nothing_ahead(uow: UnitOfWork, queues: Collection[Queue]) -> set[Queue]:
    """While other work is due in a pool, only a claim shares out its slots."""
    if not queues:
        return set()
    tx = uow.tx
    heads, lines_have_work = queue_heads.of_no_tenant(tx)
    wanted = {pool_of(queue, uow.pauses) for queue, at in heads.items() if at <= uow.now}
    if not lines_have_work:
        return {queue for queue in queues if _pool_for(queue) not in wanted}
    wanted |= {
        Pool(line.provider, sends=line.lane is not Lane.READ)
        for line, at in lines.first_of_each(tx).items()
        if at <= uow.now
    }
    free = {queue for queue in queues if _pool_for(queue) not in wanted}
    # A queue that has stepped out of its line can have due work all the same.
    return free - queue_heads.with_due_work(tx, free)


def _is_announced(uow: UnitOfWork, draft: Draft) -> bool:
    """`notify` sees only stored states, so an effect that it would tell of is stored as it is."""
    entries = uow.catalog.notifiers_for(draft.effect.type)
    return any(
        notifications.holds(uow, each.when, draft.recorded) for each in entries if not each.after
    )


def _pool_for(queue: Queue) -> Pool:
    return Pool(queue.provider, sends=True)
