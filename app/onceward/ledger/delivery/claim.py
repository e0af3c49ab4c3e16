"""A dispatcher, or a worker, takes as much due work as it has free slots for."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from onceward.catalog.spec.providers import Provider
from onceward.domain.admin.pauses import is_paused
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import schedule
from onceward.domain.delivery.schedule import Lane, Operation, Queue
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery.isolation import isolating, open_each
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.delivery.sending import Sender, target_of
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.ledger.loaders.limiters import ProviderLimiters
from onceward.ledger.loaders.pacers import Pacers
from onceward.store.queries import queues

MOST_AT_ONCE = 200
"""The most effects that one claim takes for one pool, which keeps the transaction short."""
HELD_ELSEWHERE_WAIT = timedelta(milliseconds=20)
"""How long to wait when work is due, but locked by another node."""


class Pool(NamedTuple):
    """A provider has `concurrency` slots for sends, and as many for reads."""

    provider: str
    sends: bool

    @classmethod
    def of(cls, job: Job) -> "Pool":
        return cls(
            job.context.effect.provider, job.operation is Operation.SEND or job.precedes_send
        )


class Demand(NamedTuple):
    """What a worker asks for: the calls of one provider, within its scopes."""

    provider: str
    worker: Principal
    most: int


@dataclass(frozen=True, slots=True)
class Claimed:
    jobs: list[Job]
    again_in: timedelta
    """When there may be more to claim, if nothing else happens."""
    full_pools: frozenset[Pool]
    """The pools that may have work for the next slot to come free."""
    unready: dict[str, Provider] = field(default_factory=dict)
    """The providers whose due work was left alone, because the claimant cannot call them now."""


@writes
def claim(
    uow: UnitOfWork,
    busy: Mapping[Pool, int],
    only: str | None = None,
    is_ready: Callable[[Provider], bool] = lambda _: True,
    demand: Demand | None = None,
) -> Claimed:
    """Gives the calls to make, with their attempts recorded.

    `busy` counts this dispatcher's calls in flight. `only` narrows the claim to one effect.
    The effects of a provider that fails `is_ready` are not touched, and so use no attempt.
    Workers' effects are taken only with a `demand`, and no others are then.
    """
    if uow.tx.hold:
        # Commits may have been lost, so no call is made. That includes reads, since a
        # precondition could fail only because the effect has been done already.
        return Claimed([], timedelta.max, frozenset())

    # 1. Find the queues that have due work, and lock the pacings and limiters that count sends.
    heads = {queue: at for queue, at in queues.heads(uow.tx).items() if _serves(uow, demand, queue)}
    pacers = Pacers.lock(uow, (queue for queue, at in heads.items() if at <= uow.now))
    due, wake_times = _due_queues(uow, heads, pacers)
    providers = {pool.provider: uow.catalog.providers.get(pool.provider) for pool in due}
    unready = {name: each for name, each in providers.items() if each and not is_ready(each)}
    due = {pool: waiting for pool, waiting in due.items() if pool.provider not in unready}
    limiters = ProviderLimiters.load(uow, {pool.provider for pool in due})
    limiters.lock_for_sends(pool.provider for pool in due if pool.sends)

    # 2. Lock as many effects as each pool has free slots for, and its limiter allows.
    sends, reads, full_pools = list[Draft](), list[Draft](), set[Pool]()
    for pool, waiting in _in_turn(uow, due, demand):
        provider = providers[pool.provider]
        free = (provider.concurrency if provider else MOST_AT_ONCE) - busy.get(pool, 0)
        if demand:
            free = min(free, demand.most - len(sends) - len(reads))
        most = limiters.allowance(pool.provider, min(free, MOST_AT_ONCE), sends=pool.sends)
        taken = _take(uow, waiting, most, only, demand, pacers if pool.sends else None)
        (sends if pool.sends else reads).extend(taken)
        if len(taken) >= free:
            full_pools.add(pool)
        else:
            wake_times.append(limiters.opens_at(pool.provider, sends=pool.sends))

    # 3. Authorize each send again and record its attempt. No call leaves before this commits.
    sender = Sender.load(uow, sends, demand.worker.name if demand else SERVICE)
    jobs = list(filter(None, map(sender.job_for, sends)))
    pacers.let_out(jobs, limiters.open_breakers())
    limiters.let_through(job.context.effect.provider for job in jobs)
    jobs += _read_jobs(uow, reads)
    save(uow, sends + reads)

    # 4. Say when to claim again.
    if len(jobs) < len(sends) + len(reads):
        wake_times.append(uow.now)  # The effects that were stopped have left their slots free.
    again_in = min(wake_times) - uow.now if wake_times else timedelta.max
    if again_in <= timedelta(0) and not (sends or reads):
        # What is due and left to a worker is outside its scopes, so it must not keep asking.
        again_in = timedelta.max if demand else HELD_ELSEWHERE_WAIT
    return Claimed(jobs, again_in, frozenset(full_pools), unready)


def _due_queues(
    uow: UnitOfWork, heads: Mapping[Queue, datetime], pacers: Pacers
) -> tuple[dict[Pool, list[Queue]], list[datetime]]:
    """The queues that have due work, and the times at which the others will."""
    due, later = defaultdict[Pool, list[Queue]](list), []
    for queue, due_at in heads.items():
        paused = is_paused(uow.pauses, queue)
        if paused and queue.lane is Lane.SEND:
            continue
        sends = queue.lane is not Lane.READ and not paused
        if not (opens_at := pacers.opens_at(queue) if sends else uow.now):
            continue  # The answers that the pacing waits for will wake the claimant.
        if (ready_at := max(due_at, opens_at)) > uow.now:
            later.append(ready_at)
        else:
            due[Pool(queue.provider, sends)].append(queue)
    return due, later


def _serves(uow: UnitOfWork, demand: Demand | None, queue: Queue) -> bool:
    if demand:
        return queue.provider == demand.provider and demand.worker.covers_type(queue.type)
    return not uow.is_for_workers(queue.provider)


def _in_turn(
    uow: UnitOfWork, due: dict[Pool, list[Queue]], demand: Demand | None
) -> list[tuple[Pool, list[Queue]]]:
    """A worker's sends and reads share its slots, so chance decides which go first."""
    pools = list(due.items())
    if demand:
        uow.random.shuffle(pools)
    return pools


def _take(
    uow: UnitOfWork,
    waiting: list[Queue],
    most: int,
    only: str | None,
    demand: Demand | None,
    pacers: Pacers | None,
) -> list[Draft]:
    """Shares the slots out in a random order, so that no backlog starves another queue."""
    uow.random.shuffle(waiting)
    taken: list[Draft] = []
    for served, queue in enumerate(waiting):
        share = ceil((most - len(taken)) / (len(waiting) - served))
        if (share := pacers.allowance(queue, share) if pacers else share) > 0:
            resources = demand.worker.resources_of(queue.type) if demand else ["*"]
            rows = queues.take_due(uow.tx, queue, share, only, resources)
            taken += open_each(uow, rows)
            if pacers:
                pacers.reserve(queue, len(rows))
    return taken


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
