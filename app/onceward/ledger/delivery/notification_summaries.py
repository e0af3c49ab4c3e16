"""Sums up what a rate held back in one notification, once its period is over."""

import structlog

from onceward.domain.delivery.throttles import HeldBack, entry_of
from onceward.domain.effect import history
from onceward.domain.effect.model import Effect
from onceward.ledger.core import notifications
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.store.engine.dialect import Lock
from onceward.store.queries import effects
from onceward.store.queries.history import events
from onceward.store.queries.notifications import throttles

log = structlog.get_logger()


@reads
def due_summaries(uow: UnitOfWork) -> dict[str, HeldBack]:
    """What is held back and due for its summary, by the key of its throttle."""
    return {
        each.key: each.held_back
        for each in throttles.due_for_summary(uow.tx)
        if each.held_back and each.held_back.until <= uow.now
    }


@writes
def sum_up(uow: UnitOfWork, key: str, held: HeldBack) -> None:
    # Rows are locked before throttles, and this lock keeps an erasure from slipping in between.
    [stored] = effects.by_id(uow.tx, [held.effect_id], lock=True)
    entry = entry_of(key)
    uow.tx.lock(Lock.THROTTLE, [entry])
    throttle = throttles.by_key(uow.tx, [key])[key]
    if throttle.held_back != held:
        return  # Another node has summed them up, or has held back one more.
    throttle.held_back = None
    throttles.put(uow.tx, [throttle])
    cause = _as_it_was(uow, stored.effect, held.version)
    notifiers = {each.key: each for each in uow.catalog.notifiers_for(cause.type)}
    if entry not in notifiers:
        log.warning("notifications are not summed up: their entry has changed", count=held.count)
    elif draft := notifications.make(uow, notifiers[entry], cause, held_back=held.count):
        save(uow, [draft])


def _as_it_was(uow: UnitOfWork, effect: Effect, version: int) -> Effect:
    """An entry's wording relies on its condition, which may no longer hold of the effect."""
    if effect.erased or effect.version == version:
        return effect
    return history.rebuild(list(events.of_stream(uow.tx, effect.id))[:version])
