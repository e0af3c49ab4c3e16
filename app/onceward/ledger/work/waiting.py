"""Tells waiting claims when to try again. One tenant's work wakes no other tenant's workers."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from onceward.contract.problems import OncewardError
from onceward.domain.authority.principals import Credential, Principal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.core.wakeups import SOON
from onceward.store.queries.delivery import lines, queue_heads, tickets
from onceward.store.queries.delivery.queue_heads import Heads

Reach = tuple[tuple[str, ...], str | None]
"""Workers with the same reach act for the same tenants."""


class Waiter(NamedTuple):
    credential: Credential
    provider: str
    claim_key: str


@reads
def next_work(uow: UnitOfWork, waiters: Sequence[Waiter]) -> list[timedelta]:
    """How soon each claim is worth trying. It takes no lock."""
    heads = queue_heads.of_no_tenant(uow.tx)
    # Another copy of a claim may have been given tickets, whose leases are running.
    served = tickets.known_claims(uow.tx, [waiter.claim_key for waiter in waiters])
    workers, waiting = list[Principal | None](), defaultdict[str, dict[Reach, Principal]](dict)
    for credential, provider, key in waiters:
        workers.append(worker := None if key in served else _worker(uow, credential))
        if worker:
            waiting[provider][_reach(worker)] = worker
    due = {name: _due_at(uow, name, each.values(), heads) for name, each in waiting.items()}
    soonest = (
        due[waiter.provider][_reach(worker)] if worker else uow.now
        for waiter, worker in zip(waiters, workers, strict=True)
    )
    return [moment - uow.now if moment else timedelta.max for moment in soonest]


def _worker(uow: UnitOfWork, credential: Credential) -> Principal | None:
    try:
        return uow.caller(credential)
    except OncewardError:
        return None  # The claim itself says why it is refused.


def _reach(worker: Principal) -> Reach:
    return worker.tenants, worker.within


def _due_at(
    uow: UnitOfWork, provider: str, workers: Collection[Principal], heads: Heads
) -> dict[Reach, datetime | None]:
    """When the provider has work for each of the workers."""
    due: dict[str | None, datetime] = {}
    if times := [at for queue, at in heads.queues.items() if queue.provider == provider]:
        due[None] = min(times)
    if heads.lines_have_work:
        named = {worker.only_tenant for worker in workers if worker.only_tenant}
        due.update(lines.turns_of(uow.tx, provider, named).items())
    due |= {offer.tenant: uow.now for offer in tickets.offers(uow.tx, provider)}

    def soonest(worker: Principal) -> datetime | None:
        if worker.only_tenant:
            return due.get(worker.only_tenant)
        # The next poll finds in time whatever is due later.
        turn = heads.lines_have_work and lines.next_turn(uow.tx, provider, worker, uow.now + SOON)
        known = (at for tenant, at in due.items() if worker.acts_for(tenant))
        return min([turn, *known] if turn else known, default=None)

    return {_reach(worker): soonest(worker) for worker in workers}
