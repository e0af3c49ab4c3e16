"""Makes the reminders that are due, and extends a new reminder to the effects that were open."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

import structlog

from onceward.catalog.catalog import Catalog
from onceward.catalog.notify import Notifier, Timer
from onceward.domain.delivery.reminders import Deadlines, Wait, held_since
from onceward.domain.effect import history
from onceward.domain.effect.model import Effect
from onceward.ledger.core import notifications
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.delivery.isolation import open_each
from onceward.store.engine.database import DatabaseError
from onceward.store.queries import effects
from onceward.store.queries.history import events
from onceward.store.queries.notifications import reminders

MOST_AT_ONCE = 50
UNTIL_SWEPT = timedelta(seconds=5)

log = structlog.get_logger()


def follow_config(uow: UnitOfWork, new: Catalog) -> None:
    """Writes are held off meanwhile, so the open effects are left to `remind`."""
    before, after = uow.catalog.timers.keys(), new.timers.keys()
    reminders.drop_timers(uow.tx, before - after)
    for timer in after - before:
        reminders.put_scan(uow.tx, timer, 0)


@reads
def next_reminder_in(uow: UnitOfWork) -> timedelta:
    # While sends are held, the database may have lost the very change that ended a condition.
    if not uow.catalog.timers or uow.tx.hold:
        return timedelta.max
    if reminders.has_scans(uow.tx):
        return timedelta(0)
    due_at = reminders.next_due(uow.tx)
    return max(due_at - uow.now, timedelta(0)) if due_at else timedelta.max


@writes
def remind(uow: UnitOfWork) -> bool:
    """Does one batch. Says whether there was any that another node did not hold."""
    return not uow.tx.hold and (_make_due(uow) or _scan(uow))


def _make_due(uow: UnitOfWork) -> bool:
    if not (rows := reminders.take_due(uow.tx, MOST_AT_ONCE)):
        return False
    current = {each.original.id: each.original for each in open_each(uow, rows) if not each.changes}
    due: list[tuple[Notifier, Effect]] = []
    kept: Deadlines = {}
    ended = []
    # They are read again under the locks, since another node may just have made them.
    for wait, due_at in reminders.of_effects(uow.tx, [row.id for row in rows]).items():
        if not due_at or due_at > uow.now:
            continue
        effect, timer = current.get(wait.effect), uow.catalog.timers[wait.timer]
        if not effect:  # Time has overtaken it, as by an expiry. The sweep may end the wait.
            kept[wait] = uow.now + UNTIL_SWEPT
            continue
        holds = notifications.holds(uow, timer.when, effect)
        due += [(entry, effect) for entry in timer.entries if holds]
        if holds and not effect.state.closed:  # A scan must not take it for one that never waited.
            kept[wait] = None
        else:
            ended.append(wait)
    reminders.put(uow.tx, kept)
    reminders.remove(uow.tx, ended)
    save(uow, notifications.make_allowed(uow, due))
    return True


def _scan(uow: UnitOfWork) -> bool:
    if not (scan := reminders.take_scan(uow.tx)):
        return False
    key, position = scan
    timer = uow.catalog.timers[key]
    if not (batch := reminders.open_after(uow.tx, position, MOST_AT_ONCE)):
        reminders.end_scan(uow.tx, key)
        return True
    ids = [id for _, id in batch]
    locked = effects.by_id(uow.tx, ids, lock=True)
    known = reminders.of_effects(uow.tx, ids)
    begun: Deadlines = {}
    for effect, _ in locked:
        wait = Wait(effect.id, key)
        if wait not in known and (since := _waiting_since(uow, timer, effect)):
            begun[wait] = since.updated_at + timer.after
    reminders.put(uow.tx, begun)
    reminders.put_scan(uow.tx, key, batch[-1][0])
    return True


def _waiting_since(uow: UnitOfWork, timer: Timer, effect: Effect) -> Effect | None:
    if effect.is_notification or effect.erased or not timer.covers(effect.type):
        return None
    try:
        return held_since(_versions(uow, effect), partial(notifications.holds, uow, timer.when))
    except DatabaseError:
        raise
    except Exception:  # One effect with a damaged history must not stop the scan.
        log.exception("effect cannot be read, and gets no reminder", effect=effect.id)
        return None


def _versions(uow: UnitOfWork, effect: Effect) -> Iterator[Effect]:
    """Newest first. The history is read only if the present version is not enough."""
    yield effect
    entries = list(events.of_stream(uow.tx, effect.id)) if effect.version > 1 else []
    for count in range(len(entries) - 1, 0, -1):
        yield history.rebuild(entries[:count])
