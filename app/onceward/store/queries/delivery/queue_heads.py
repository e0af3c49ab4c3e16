"""Which queues have work, and when the first effect of each is due."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import TextClause, bindparam, select, text

from onceward.domain.delivery.schedule import Queue
from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.queries.delivery.queues import OF_TENANT, column, name_of, named, skipped
from onceward.store.times import from_micros, to_micros


class Heads(NamedTuple):
    """The queues that are in no line, each with the time at which its first effect is due."""

    queues: dict[Queue, datetime]
    lines_have_work: bool


# This query jumps through the index from one queue to the next, so long queues do not slow it.
_HEADS = """
    WITH RECURSIVE heads(queue) AS (
        SELECT (SELECT queue FROM onceward_effects
                WHERE due_at IS NOT NULL AND queue IS NOT NULL ORDER BY 1 LIMIT 1)
        UNION ALL
        SELECT (SELECT queue FROM onceward_effects
                WHERE due_at IS NOT NULL AND queue > heads.queue ORDER BY 1 LIMIT 1)
        FROM heads WHERE heads.queue {goes_on}
    )
    SELECT queue, (SELECT due_at FROM onceward_effects
                   WHERE due_at IS NOT NULL AND queue = heads.queue {but_skipped}
                   ORDER BY 1 LIMIT 1)
    FROM heads WHERE queue IS NOT NULL
"""
_OF_NO_TENANT = f"< '{OF_TENANT[0]}'"
_ANY_DUE = (
    select(column.queue)
    .where(column.queue.in_(bindparam("names", expanding=True)), column.due_at <= bindparam("now"))
    .limit(1)
)


def every(tx: Transaction) -> dict[Queue, datetime]:
    """Every queue that has work, with the time at which its first effect is due.

    It takes time in proportion to their number, so a claim does without it.
    """
    return {named(name): from_micros(at) for name, at in _walk(tx, "IS NOT NULL") if at is not None}


def of_no_tenant(tx: Transaction) -> Heads:
    """Walks the queues as far as the first of a tenant. A crowded service needs no walk."""
    if tx.state.is_crowded:
        return Heads({}, lines_have_work=True)
    found = {named(name): due_at for name, due_at in _walk(tx, _OF_NO_TENANT)}
    return Heads(
        {each: from_micros(at) for each, at in found.items() if at is not None and not each.tenant},
        any(each.tenant for each in found),
    )


def first_of_no_tenant(tx: Transaction, most: int | None = None) -> dict[Queue, datetime]:
    """Up to `most` queues of no tenant, including skipped effects and queues that are in line."""
    query = _HEADS.format(goes_on=_OF_NO_TENANT, but_skipped="")
    rows = tx.execute(text(f"{query} LIMIT {most:d}" if most else query))
    return {queue: from_micros(at) for name, at in rows if not (queue := named(name)).tenant}


def of_effect(tx: Transaction, id: str) -> dict[Queue, datetime]:
    """The queue that this effect is in, if any, with the time at which the effect is due."""
    query = select(column.queue, column.due_at).where(column.id == id, column.due_at.is_not(None))
    return {named(name): from_micros(due_at) for name, due_at in tx.execute(query)}


def with_due_work(tx: Transaction, among: Collection[Queue]) -> set[Queue]:
    """It reads one row for each queue that it finds, however long that queue is."""
    names, now = set(map(name_of, among)), to_micros(tx.now)
    while names and (name := tx.execute(_ANY_DUE, {"names": list(names), "now": now}).scalar()):
        names.remove(name)
    return {queue for queue in among if name_of(queue) not in names}


def _walk(tx: Transaction, goes_on: str) -> Sequence[AnyRow]:
    if ids := list(skipped(tx)):
        return tx.execute(_heads(goes_on, but_skipped=True), {"skipped": ids}).all()
    return tx.execute(_heads(goes_on, but_skipped=False)).all()


@cache
def _heads(goes_on: str, *, but_skipped: bool) -> TextClause:
    query = text(_HEADS.format(goes_on=goes_on, but_skipped="AND id NOT IN :skipped" * but_skipped))
    return query.bindparams(bindparam("skipped", expanding=True)) if but_skipped else query
