"""The waits for reminders, and how far each new reminder has got through the open effects.

A wait is written only under its effect's lock.
"""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select, tuple_, union_all

from onceward.domain.delivery.reminders import Deadlines, Wait
from onceward.store.engine.database import Transaction
from onceward.store.queries.delivery.queues import Due
from onceward.store.queries.least import least
from onceward.store.states import OPEN
from onceward.store.tables import EffectRow, ReminderRow, ReminderScanRow, table_of
from onceward.store.times import from_micros, to_micros

waits, scans, effects = table_of(ReminderRow), table_of(ReminderScanRow), table_of(EffectRow)


def put(tx: Transaction, deadlines: Deadlines) -> None:
    rows = [wait._asdict() | {"due_at": to_micros(at)} for wait, at in deadlines.items()]
    tx.upsert(waits, rows)


def remove(tx: Transaction, ended: Collection[Wait]) -> None:
    if ended:
        # SQLite would read the whole table for the pairs alone.
        of_effects = waits.c.effect.in_({wait.effect for wait in ended})
        exactly = tuple_(waits.c.effect, waits.c.timer).in_(list(ended))
        tx.execute(waits.delete().where(of_effects, exactly))


def of_effects(tx: Transaction, ids: Collection[str]) -> Deadlines:
    rows = tx.execute(waits.select().where(waits.c.effect.in_(ids)))
    return {Wait(row.effect, row.timer): row.due_at and from_micros(row.due_at) for row in rows}


def next_due(tx: Transaction) -> datetime | None:
    micros = tx.execute(least(waits.c.due_at)).scalar()
    return None if micros is None else from_micros(micros)


def take_due(tx: Transaction, most: int) -> list[Due]:
    """Locks the effects that have waited longest, skipping those that another node holds."""
    query = (
        select(effects.c.id, effects.c.document, effects.c.head)
        .join_from(waits, effects, waits.c.effect == effects.c.id)
        .where(waits.c.due_at <= to_micros(tx.now))
        .order_by(waits.c.due_at)
        .limit(most)
        .with_for_update(of=effects, skip_locked=True)
    )
    return sorted({Due(*row) for row in tx.execute(query)})


def drop_timers(tx: Transaction, timers: Collection[str]) -> None:
    for table in (waits, scans) if timers else ():
        tx.execute(table.delete().where(table.c.timer.in_(timers)))


def has_scans(tx: Transaction) -> bool:
    return tx.execute(scans.select().limit(1)).first() is not None


def take_scan(tx: Transaction) -> tuple[str, int] | None:
    """A timer, and the position of the last effect that has been looked at for it."""
    row = tx.execute(scans.select().limit(1).with_for_update(skip_locked=True)).first()
    return (row.timer, row.position) if row else None


def put_scan(tx: Transaction, timer: str, position: int) -> None:
    tx.upsert(scans, [{"timer": timer, "position": position}])


def end_scan(tx: Transaction, timer: str) -> None:
    tx.execute(scans.delete().filter_by(timer=timer))


def open_after(tx: Transaction, position: int, most: int) -> list[tuple[int, str]]:
    """The positions and ids of the next open effects."""
    following = select(effects.c.position, effects.c.id).where(effects.c.position > position)
    first = following.order_by(effects.c.position).limit(most)
    # The index gives one state in order. Several would have to be sorted whole for each batch.
    in_each = [first.where(effects.c.state == state) for state in OPEN]
    together = union_all(*(each.subquery().select() for each in in_each))
    return sorted((row.position, row.id) for row in tx.execute(together))[:most]
