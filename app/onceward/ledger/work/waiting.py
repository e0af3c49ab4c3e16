"""Tells waiting claims when to try again. One tenant's work wakes no other tenant's workers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from onceward.contract.problems import OncewardError
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.core.wakeups import SOON
from onceward.store.queries import lines, queue_heads, tickets


class Waiter(NamedTuple):
    credential: Credential
    provider: str
    claim_key: str


@reads
def next_work(uow: UnitOfWork, waiters: Sequence[Waiter]) -> list[timedelta]:
    """How soon each claim is worth trying. It takes no lock."""
    due = defaultdict[str, dict[str | None, datetime]](dict)
    heads, tenants_have_work = queue_heads.of_no_tenant(uow.tx)
    for queue, due_at in heads.items():
        due[queue.provider][None] = min(due_at, due[queue.provider].get(None, due_at))
    for name in {waiter.provider for waiter in waiters}:
        if tenants_have_work:  # The next poll finds in time whatever is due later.
            due[name].update(lines.due_by(uow.tx, name, uow.now + SOON).items())
        due[name] |= {offer.tenant: uow.now for offer in tickets.offers(uow.tx, name)}
    # Another copy of a claim may have been given tickets, whose leases are running.
    served = tickets.known_claims(uow.tx, [waiter.claim_key for waiter in waiters])
    soonest = (
        uow.now if key in served else _soonest(uow, credential, due[provider])
        for credential, provider, key in waiters
    )
    return [moment - uow.now if moment else timedelta.max for moment in soonest]


def _soonest(
    uow: UnitOfWork, credential: Credential, due: Mapping[str | None, datetime]
) -> datetime | None:
    try:
        worker = uow.caller(credential)
    except OncewardError:
        return uow.now  # The claim itself says why it is refused.
    if worker.only_tenant:
        return due.get(worker.only_tenant)
    return min((at for tenant, at in due.items() if worker.acts_for(tenant)), default=None)
