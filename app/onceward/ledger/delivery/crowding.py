"""Decides whether the queues of no tenant wait in lines, as tenants' queues always do.

Looking at each of a few queues is quick, and writes nothing. Lines cost every save a write, but
keep a claim quick however many queues there are. Either way no work is missed.
"""

from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs_uncached, reads
from onceward.store.queries.delivery import lines, queue_heads

MANY, FEW = 64, 16
"""The service is crowded from when it has more than `MANY` until it has no more than `FEW`."""


@reads
def is_out_of_date(uow: UnitOfWork) -> bool:
    was_crowded = uow.tx.state.is_crowded
    most = FEW if was_crowded else MANY
    return (len(queue_heads.first_of_no_tenant(uow.tx, most + 1)) > most) != was_crowded


@governs_uncached
def switch(uow: UnitOfWork) -> None:
    if is_out_of_date.work(uow):  # Another node may have switched.
        lines.set_crowded(uow.tx, not uow.tx.state.is_crowded)
