"""Finding the effects whose time has come. Rows that another node holds are skipped."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, delete, false, func, insert, or_, select, text, update

from onceward.domain.delivery.schedule import Lane, Queue
from onceward.store.engine.database import Query, Transaction
from onceward.store.tables import DependencyRow, EffectRow, WakeupRow, table_of
from onceward.store.times import from_micros, to_micros

effects, dependencies, wakeups = table_of(EffectRow), table_of(DependencyRow), table_of(WakeupRow)
column = effects.c


class Due(NamedTuple):
    """A locked row, not yet decoded, so that one bad row can be set aside alone."""

    id: str
    document: str
    head: str


# This query jumps through the index from one queue to the next, so long queues do not slow it.
_HEADS = """
    WITH RECURSIVE heads(queue) AS (
        SELECT min(queue) FROM onceward_effects WHERE due_at IS NOT NULL
        UNION ALL
        SELECT (SELECT min(queue) FROM onceward_effects
                WHERE due_at IS NOT NULL AND queue > heads.queue)
        FROM heads WHERE heads.queue IS NOT NULL
    )
    SELECT queue, (SELECT min(due_at) FROM onceward_effects
                   WHERE due_at IS NOT NULL AND queue = heads.queue {})
    FROM heads WHERE queue IS NOT NULL
"""
_ALL_HEADS = text(_HEADS.format(""))
_HEADS_BUT_SKIPPED = text(_HEADS.format("AND id NOT IN :skipped")).bindparams(
    bindparam("skipped", expanding=True)
)
_TAKE = (
    select(column.id, column.document, column.head)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_DUE = _TAKE.where(column.queue == bindparam("name"), column.due_at <= bindparam("now")).order_by(
    column.due_at
)
_ALARMED = _TAKE.where(column.alarm_at <= bindparam("now")).order_by(column.alarm_at)
_WOKEN = (
    _TAKE.add_columns(wakeups.c.position)
    .join_from(wakeups, effects, wakeups.c.effect == column.id)
    .order_by(wakeups.c.position)
)
_NEXT_ALARM = select(func.min(column.alarm_at)).where(column.alarm_at.is_not(None))
_WAKE_DEPENDANTS = (
    insert(wakeups)
    .from_select(
        ["effect"],
        select(dependencies.c.dependant).where(
            dependencies.c.dependency.in_(bindparam("ids", expanding=True))
        ),
    )
    .execution_options(preserve_rowcount=True)
)


def name_of(queue: Queue) -> str:
    """The tenant follows the lane, since a principal's name may hold any character."""
    lane = f"{queue.lane}/{queue.tenant}" if queue.tenant else queue.lane
    return "\t".join((lane, queue.provider, queue.type, queue.principal))


def _named(name: str) -> Queue:
    start, provider, type, principal = name.split("\t", 3)
    lane, _, tenant = start.partition("/")
    return Queue(Lane(lane), provider, type, principal, tenant or None)


def heads(tx: Transaction) -> dict[Queue, datetime]:
    """Every queue that has work, with the time at which its first effect is due."""
    found, skipped = {}, _skipped(tx)
    rows = (
        tx.execute(_HEADS_BUT_SKIPPED, {"skipped": skipped}) if skipped else tx.execute(_ALL_HEADS)
    )
    for name, due_at in rows:
        if due_at is not None:
            found[_named(name)] = from_micros(due_at)
    return found


def take_due(
    tx: Transaction,
    queue: Queue,
    most: int,
    only: str | None = None,
    resources: Collection[str] = ("*",),
) -> list[Due]:
    """Takes only effects whose resource matches one of the patterns in `resources`."""
    query = _narrowed(tx, _DUE, only)
    if "*" not in resources:
        matches = (tx.dialect.glob(column.resource, pattern) for pattern in resources)
        query = query.where(or_(false(), *matches))
    wanted = {"name": name_of(queue), "now": to_micros(tx.now), "most": most}
    return [Due(*row) for row in tx.execute(query, wanted).all()]


def take_alarmed(tx: Transaction, most: int, only: str | None = None) -> list[Due]:
    wanted = {"now": to_micros(tx.now), "most": most}
    return [Due(*row) for row in tx.execute(_narrowed(tx, _ALARMED, only), wanted)]


def take_woken(tx: Transaction, most: int, only: str | None = None) -> list[Due]:
    rows = tx.execute(_narrowed(tx, _WOKEN, only), {"most": most}).all()
    if rows:
        tx.execute(delete(wakeups).where(wakeups.c.position.in_([row.position for row in rows])))
    return [Due(*row[:3]) for row in rows]


def next_alarm(tx: Transaction) -> datetime | None:
    micros = tx.execute(_NEXT_ALARM).scalar()
    return None if micros is None else from_micros(micros)


def link(tx: Transaction, after: Mapping[str, Collection[str]]) -> None:
    """Stores dependencies. `after` maps each new effect's id to the ids that it depends on."""
    rows = [{"dependency": id, "dependant": each} for each, ids in after.items() for id in set(ids)]
    tx.insert(dependencies, rows)


def wake_dependants(tx: Transaction, ids: Collection[str]) -> bool:
    return bool(ids) and tx.execute(_WAKE_DEPENDANTS, {"ids": list(ids)}).rowcount > 0


def make_due_now(tx: Transaction, tenant: str | None = None) -> None:
    """Makes postponed work due again, all or one tenant's, as what it waited for has changed."""
    now = to_micros(tx.now)
    change = update(effects).where(column.due_at > now, column.postponed).values(due_at=now)
    tx.execute(change.where(column.tenant == tenant) if tenant else change)


def set_aside(tx: Transaction, id: str, until: datetime) -> None:
    """Puts off all work on an effect. A pending wake-up becomes an alarm, so it is not lost."""
    row, later = update(effects).where(column.id == id), to_micros(until)
    tx.execute(row.values(alarm_at=later))
    tx.execute(row.where(column.due_at.is_not(None)).values(due_at=later))
    forget_wakeups(tx, id)


def forget_wakeups(tx: Transaction, id: str) -> None:
    tx.execute(delete(wakeups).where(wakeups.c.effect == id))


def _skipped(tx: Transaction) -> list[str]:
    return [id for id, until in tx.skipped.copy().items() if until > tx.now]


def _narrowed(tx: Transaction, query: Query, only: str | None) -> Query:
    if skipped := _skipped(tx):
        query = query.where(column.id.not_in(skipped))
    return query.where(column.id == only) if only else query
