"""Finding the effects whose time has come. Rows that another node holds are skipped."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    String,
    and_,
    bindparam,
    delete,
    false,
    func,
    insert,
    or_,
    select,
    true,
    update,
)

from onceward.domain.authority.principals import Principal
from onceward.domain.delivery.schedule import Lane, Queue
from onceward.store.engine.database import Query, Transaction
from onceward.store.engine.precompiled import Precompiled
from onceward.store.queries.least import least
from onceward.store.tables import DependencyRow, EffectRow, LineEntryRow, WakeupRow, table_of
from onceward.store.times import from_micros, to_micros

effects, dependencies, wakeups = table_of(EffectRow), table_of(DependencyRow), table_of(WakeupRow)
entries = table_of(LineEntryRow)
column = effects.c


class Due(NamedTuple):
    """A locked row, not yet decoded, so that one bad row can be set aside alone."""

    id: str
    document: str
    head: str


MOST_MADE_DUE = 1000
"""Writes wait while postponed effects are made due, so any more are left to the sweep."""
OF_TENANT = "tenant/"
"""It begins the name of a tenant's queue. In any collation it sorts after every lane's name."""
_TAKE = (
    select(column.id, column.document, column.head)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_DUE = _TAKE.where(column.due_at <= bindparam("now")).order_by(column.due_at)
_DUE_IN_ONE = _DUE.where(column.queue == bindparam("name"))
_ALL_DUE_IN_ONE = Precompiled(_DUE_IN_ONE)
_NAMED = func.unnest(bindparam("names", type_=ARRAY(String))).table_valued("name").render_derived()
_FIRST = _DUE.where(column.queue == _NAMED.c.name).lateral()
_DUE_IN_EACH = select(_NAMED.c.name, _FIRST).join_from(_NAMED, _FIRST, true())
_ALARMED = _TAKE.where(column.alarm_at <= bindparam("now")).order_by(column.alarm_at)
_WOKEN = (
    _TAKE.add_columns(wakeups.c.position)
    .join_from(wakeups, effects, wakeups.c.effect == column.id)
    .order_by(wakeups.c.position)
)
_NEXT_ALARM = Precompiled(least(column.alarm_at))
_WAKE_DEPENDANTS = Precompiled(
    insert(wakeups).from_select(
        ["effect"],
        select(dependencies.c.dependant).where(
            dependencies.c.dependency.in_(bindparam("ids", expanding=True))
        ),
    )
)


def name_of(queue: Queue) -> str:
    """The principal comes last, since its name may hold any character."""
    name = "\t".join((queue.lane, queue.provider, queue.type, queue.principal))
    return f"{OF_TENANT}{queue.tenant}/{name}" if queue.tenant else name


def named(name: str) -> Queue:
    tenant = None
    if name.startswith(OF_TENANT):
        _, tenant, name = name.split("/", 2)
    lane, provider, type, principal = name.split("\t", 3)
    return Queue(Lane(lane), provider, type, principal, tenant)


def take_due(
    tx: Transaction,
    shares: Mapping[Queue, int],
    only: str | None = None,
    worker: Principal | None = None,
) -> dict[Queue, list[Due]]:
    """Takes up to its share from each queue. A worker gets only the resources in its scopes."""
    taken = {name_of(queue): list[Due]() for queue in shares}
    now, together = to_micros(tx.now), defaultdict[int, list[str]](list)
    for name, (queue, most) in zip(taken, shares.items(), strict=True):
        query = _narrowed(tx, _DUE_IN_ONE, only)
        if worker and "*" not in (resources := worker.resources_of(queue.type)):
            matches = (tx.dialect.glob(column.resource, pattern) for pattern in resources)
            query = query.where(or_(false(), *matches))
        is_in_line = queue.tenant or tx.state.is_crowded
        if is_in_line and query is _DUE_IN_ONE and tx.dialect.has_lateral_joins:
            together[most].append(name)
        else:
            statement = _ALL_DUE_IN_ONE if query is _DUE_IN_ONE else query
            rows = tx.execute(statement, {"name": name, "now": now, "most": most}).all()
            taken[name] += (Due(*row) for row in rows)
    for most, names in together.items():
        for name, *row in tx.execute(_DUE_IN_EACH, {"names": names, "now": now, "most": most}):
            taken[name].append(Due(*row))
    return dict(zip(shares, taken.values(), strict=True))


def take_alarmed(tx: Transaction, most: int, only: str | None = None) -> list[Due]:
    wanted = {"now": to_micros(tx.now), "most": most}
    return [Due(*row) for row in tx.execute(_narrowed(tx, _ALARMED, only), wanted)]


def take_woken(tx: Transaction, most: int, only: str | None = None) -> list[Due]:
    rows = tx.execute(_narrowed(tx, _WOKEN, only), {"most": most}).all()
    if rows:
        tx.execute(delete(wakeups).where(wakeups.c.position.in_([row.position for row in rows])))
    return [Due(*row[:3]) for row in rows]


def wake(tx: Transaction, ids: Collection[str]) -> None:
    tx.insert(wakeups, [{"effect": id} for id in sorted(ids)])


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
    """Makes postponed or held work due again, since what it waited for may have changed."""
    now, entry = to_micros(tx.now), entries.c
    postponed = select(column.id).where(column.due_at > now, column.postponed)
    head = func.coalesce(first_due(entry.queue).scalar_subquery(), 0)
    is_late = and_(entry.check_at > now, entry.check_at > head)
    held = update(entries).where(or_(entry.check_at.is_(None), is_late))
    if tenant:
        own = select(entry.queue).where(entry.party == tenant)
        postponed, held = postponed.where(column.queue.in_(own)), held.where(entry.party == tenant)
    first = column.id.in_(postponed.limit(MOST_MADE_DUE).correlate(None))
    if tx.execute(update(effects).where(first).values(due_at=now)).rowcount == MOST_MADE_DUE:
        rest = postponed.except_(select(wakeups.c.effect))
        tx.execute(insert(wakeups).from_select(["effect"], rest))
    tx.execute(held.values(check_at=now, held_by=None))


def first_due(queue: ColumnElement[str]) -> Query:
    """A subquery for the time at which a queue's first effect is due."""
    return least(column.due_at).where(column.queue == queue)


def set_aside(tx: Transaction, id: str, until: datetime) -> None:
    """Puts off all work on an effect. A pending wake-up becomes an alarm, so it is not lost."""
    row, later = update(effects).where(column.id == id), to_micros(until)
    tx.execute(row.values(alarm_at=later))
    tx.execute(row.where(column.due_at.is_not(None)).values(due_at=later))
    forget_wakeups(tx, id)


def forget_wakeups(tx: Transaction, id: str) -> None:
    tx.execute(delete(wakeups).where(wakeups.c.effect == id))


def skipped(tx: Transaction) -> dict[str, datetime]:
    """The effects that this process leaves alone, each until the given time."""
    return {id: until for id, until in tx.skipped.copy().items() if until > tx.now}


def _narrowed(tx: Transaction, query: Query, only: str | None) -> Query:
    if ids := list(skipped(tx)):
        query = query.where(column.id.not_in(ids))
    return query.where(column.id == only) if only else query
