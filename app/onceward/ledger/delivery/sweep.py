"""Applies what time, or a dependency's closing, has done to effects that nobody is touching."""

from datetime import timedelta

from onceward.domain.admission import dependencies
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.delivery.isolation import isolating, open_each
from onceward.ledger.loaders.budget_totals import blocked_from_saving
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.store.engine.locking.waits import COME_BACK_IN
from onceward.store.queries.delivery import queues

MOST_AT_ONCE = 200


@writes
def sweep(uow: UnitOfWork, only: str | None = None) -> timedelta:
    """Returns how soon there may be more to do. `only` narrows it to one effect."""
    tx = uow.tx
    if tx.hold:  # What seems to have expired unsent may have gone in time.
        return timedelta.max
    rows = {*queues.take_alarmed(tx, MOST_AT_ONCE, only)}
    rows.update(woken := queues.take_woken(tx, MOST_AT_ONCE, only))
    drafts, left = [], {row.id for row in rows}
    for row in uow.time_budget.some_of(sorted(rows)):
        drafts += open_each(uow, [row])
        left.discard(row.id)
    needed = Dependencies.load(uow, (draft.effect for draft in drafts))
    for draft in drafts:
        with isolating(draft):
            dependencies.follow(draft, needed.of(draft.effect))
    blocked = blocked_from_saving(uow, drafts)
    left.update(draft.effect.id for draft in blocked)
    # Taking a wake-up removes it, whereas an alarm stays until its effect is saved.
    queues.wake(tx, left.intersection(row.id for row in woken))
    save(uow, (draft for draft in drafts if draft not in blocked))
    if rows:
        return COME_BACK_IN if blocked else timedelta(0)
    next_alarm = queues.next_alarm(tx)
    # An alarm that is already due is in another node's hands.
    return next_alarm - uow.now if next_alarm and next_alarm > uow.now else timedelta.max
