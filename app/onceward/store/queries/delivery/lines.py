"""The lines in which queues wait for a claim, so that it need not read every queue.

Each queue of a tenant that has work has an entry, which is due no later than the work could go.
So has every other queue while the service is crowded.

A save only adds entries, and a claim removes only those that it can see and lock. So nobody waits
for an entry, and an effect that commits during a claim keeps its own.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    bindparam,
    delete,
    false,
    func,
    insert,
    not_,
    or_,
    select,
    text,
    update,
)

from onceward.domain.admin.pauses import Extent
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery.schedule import Lane, Line, Queue
from onceward.domain.tenants.accounts import Account
from onceward.store.engine.database import Query, Transaction
from onceward.store.queries.access import tenants
from onceward.store.queries.delivery import queue_heads, queues
from onceward.store.queries.delivery.queues import entries
from onceward.store.queries.extents import among, within
from onceward.store.tables import ServiceRow, table_of
from onceward.store.times import from_micros, to_micros

column = entries.c

_MOST_REMOVED = 2000
"""A queue that has more entries loses the rest in later claims."""


class Entry(NamedTuple):
    queue: Queue
    check_at: datetime | None
    """None while the queue is paused."""
    held_by: Account | None = None


class Front(NamedTuple):
    parties: list[str]
    """Those whose turn has come, in order."""
    next_at: datetime | None
    """When another's will come, unless more are waiting already."""


# This query jumps through the index from one line to the next.
_FIRST_OF_EACH = text("""
    WITH RECURSIVE found(line) AS (
        SELECT (SELECT line FROM onceward_lines WHERE check_at IS NOT NULL ORDER BY 1 LIMIT 1)
        UNION ALL
        SELECT (SELECT line FROM onceward_lines
                WHERE check_at IS NOT NULL AND line > found.line ORDER BY 1 LIMIT 1)
        FROM found WHERE found.line IS NOT NULL
    )
    SELECT line, (SELECT check_at FROM onceward_lines
                  WHERE check_at IS NOT NULL AND line = found.line ORDER BY 1 LIMIT 1)
    FROM found WHERE line IS NOT NULL
""")
_FRONT = (
    select(column.party, column.check_at)
    .where(column.line == bindparam("line"), column.check_at.is_not(None))
    .order_by(column.check_at, column.position)
    .limit(bindparam("most"))
)
_OF_PARTIES = column.party.in_(bindparam("parties", expanding=True))
_DUE = select(column.queue).where(_OF_PARTIES, column.check_at <= bindparam("now")).distinct()
_FIRST_DUE = queues.first_due(column.queue)
_COPIED = column.line, column.queue, column.type, column.principal, column.tenant, column.party
_RELEASE = insert(entries).from_select(
    [*_COPIED, column.check_at],
    select(*_COPIED, bindparam("now", type_=BigInteger))
    .where(column.held_by.is_not(None), column.held_by.in_(bindparam("keys", expanding=True)))
    .distinct(),
)
_DELETE = delete(entries).where(column.position.in_(bindparam("positions", expanding=True)))


def _locking(first_due: Query) -> Query:
    return (
        select(column.position, column.queue, first_due.scalar_subquery())
        .where(_OF_PARTIES, column.queue.in_(bindparam("names", expanding=True)))
        .limit(_MOST_REMOVED)
        .with_for_update(skip_locked=True)
    )


_LOCK = _locking(_FIRST_DUE)


def join(tx: Transaction, joining: Iterable[Entry]) -> None:
    """An entry goes behind those that are due already, however long its work has waited."""
    rows: list[dict[str, Any]] = [
        {
            "line": _name_of(queue.line),
            "queue": queues.name_of(queue),
            "type": queue.type,
            "principal": queue.principal,
            "tenant": queue.tenant or "",
            "party": queue.party,
            "check_at": to_micros(check_at and max(check_at, tx.now)),
            "held_by": held_by and held_by.key,
        }
        for queue, check_at, held_by in joining
    ]
    tx.insert(entries, rows)


def leave(tx: Transaction, leaving: Collection[Queue]) -> dict[Queue, datetime | None]:
    """Removes the queues' entries, and says when each is next due. The caller must `join` again.

    A queue is left out if another node has locked its entries, or it has none.
    """
    names, skipped = {queues.name_of(queue): queue for queue in leaving}, queues.skipped(tx)
    query = _locking(_FIRST_DUE.where(queues.column.id.not_in(skipped))) if skipped else _LOCK
    wanted = {"names": list(names), "parties": list({queue.party for queue in leaving})}
    if not (rows := tx.execute(query, wanted).all() if names else []):
        return {}
    tx.execute(_DELETE, {"positions": [row.position for row in rows]})
    # Any of these queues may hold a skipped effect, which must be found again afterwards.
    return {
        names[name]: min(filter(None, (at and from_micros(at), *skipped.values())), default=None)
        for _, name, at in rows
    }


def release(tx: Transaction, accounts: Collection[Account]) -> None:
    """Makes due the queues that these accounts have held back."""
    if keys := [account.key for account in accounts if account.id]:
        tx.execute(_RELEASE, {"keys": keys, "now": to_micros(tx.now)})


def first_of_each(tx: Transaction) -> dict[Line, datetime]:
    """Every line, with the time at which its first entry is due."""
    return {_named(name): from_micros(at) for name, at in tx.execute(_FIRST_OF_EACH)}


def front(
    tx: Transaction,
    line: Line,
    most: int,
    passed_over: Sequence[Extent] = (),
    worker: Principal | None = None,
) -> Front:
    """Reads the first entries of a line. A worker is given only those that it may serve."""
    query = _FRONT
    for extent in passed_over:
        if extent.provider in (None, line.provider):
            query = query.where(not_(within(tx, extent._replace(provider=None), entries)))
    if worker:
        types = (tx.dialect.glob(column.type, types) for types, _ in worker.patterns)
        query = query.where(or_(false(), *types), *_acted_for_by(tx, worker))
    rows = tx.execute(query, {"line": _name_of(line), "most": most}).all()
    now = to_micros(tx.now)
    due = dict.fromkeys(party for party, check_at in rows if check_at <= now)
    return Front(list(due), next((from_micros(at) for _, at in rows if at > now), None))


def due_queues(tx: Transaction, parties: Collection[str]) -> list[Queue]:
    if not parties:
        return []
    names = tx.execute(_DUE, {"parties": list(parties), "now": to_micros(tx.now)}).scalars()
    return list(map(queues.named, sorted(names)))


def queues_of(tx: Transaction, tenant: str) -> list[Queue]:
    """They include any that has just been emptied."""
    query = select(column.queue).where(column.party == tenant).distinct()
    return list(map(queues.named, tx.execute(query).scalars()))


def turns_of(tx: Transaction, provider: str, parties: Collection[str]) -> dict[str, datetime]:
    """When each of these parties has its next turn at the provider, if it has one."""
    if not parties:
        return {}
    names = [_name_of(Line(lane, provider)) for lane in Lane]
    # The expression keeps the database from reading the whole line.
    query = select(column.party, func.min(column.check_at)).group_by(column.party)
    query = query.where(among(column.party, parties), column.line.concat("").in_(names))
    return {party: from_micros(at) for party, at in tx.execute(query) if at is not None}


def next_turn(tx: Transaction, provider: str, worker: Principal, by: datetime) -> datetime | None:
    """The provider's first turn, if it comes by then, for anyone whom the worker acts for."""
    query = select(column.check_at).where(column.check_at <= to_micros(by))
    query = query.where(*_acted_for_by(tx, worker)).order_by(column.check_at).limit(1)
    firsts = (query.where(column.line == _name_of(Line(lane, provider))) for lane in Lane)
    times = tx.execute(select(*(each.scalar_subquery() for each in firsts))).one()
    return min((from_micros(at) for at in times if at is not None), default=None)


def set_crowded(tx: Transaction, crowded: bool) -> None:
    """Puts the queues of no tenant in the lines, or takes them out.

    The transaction must govern, so that no save commits without the entry that it then needs.
    """
    tx.execute(update(table_of(ServiceRow)).values(crowded=crowded))
    tx.execute(delete(entries).where(column.tenant == ""))
    if crowded:
        join(tx, (Entry(queue, at) for queue, at in queue_heads.first_of_no_tenant(tx).items()))


def _acted_for_by(tx: Transaction, worker: Principal) -> list[ColumnElement[bool]]:
    tenant: Any = func.nullif(column.tenant, "")
    return tenants.acted_for_by(tx, worker, tenant)


def _name_of(line: Line) -> str:
    return "\t".join(line)


def _named(name: str) -> Line:
    lane, provider = name.split("\t")
    return Line(Lane(lane), provider)
