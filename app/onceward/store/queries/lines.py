"""The lines in which tenants' queues wait for a claim, so that it need not read every queue.

Each queue of a tenant that has work has an entry, which is due no later than the work could go.
A save only adds entries, and a claim removes only those that it can see and lock. So nobody waits
for an entry, and an effect that commits during a claim keeps its own.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, bindparam, delete, false, insert, not_, or_, select, text

from onceward.domain.admin.pauses import Extent
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery.schedule import Lane, Line, Queue
from onceward.domain.tenants.accounts import Account
from onceward.store.engine.database import Query, Transaction
from onceward.store.queries import queues, tenants
from onceward.store.queries.extents import within
from onceward.store.queries.queues import entries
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
    tenants: list[str]
    """Those whose turn has come, in order."""
    next_at: datetime | None
    """When another's will come, unless more are waiting already."""


# This query jumps through the index from one line to the next.
_FIRST_OF_EACH = text("""
    WITH RECURSIVE found(line) AS (
        SELECT min(line) FROM onceward_lines WHERE check_at IS NOT NULL
        UNION ALL
        SELECT (SELECT min(line) FROM onceward_lines
                WHERE check_at IS NOT NULL AND line > found.line)
        FROM found WHERE found.line IS NOT NULL
    )
    SELECT line, (SELECT min(check_at) FROM onceward_lines
                  WHERE check_at IS NOT NULL AND line = found.line)
    FROM found WHERE line IS NOT NULL
""")
_FRONT = (
    select(column.tenant, column.check_at)
    .where(column.line == bindparam("line"), column.check_at.is_not(None))
    .order_by(column.check_at, column.position)
    .limit(bindparam("most"))
)
_OF_TENANTS = column.tenant.in_(bindparam("tenants", expanding=True))
_DUE = select(column.queue).where(_OF_TENANTS, column.check_at <= bindparam("now")).distinct()
_FIRST_DUE = queues.first_due(column.queue)
_COPIED = column.line, column.queue, column.type, column.principal, column.tenant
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
        .where(_OF_TENANTS, column.queue.in_(bindparam("names", expanding=True)))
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
            "tenant": queue.tenant,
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
    wanted = {"names": list(names), "tenants": list({queue.tenant for queue in leaving})}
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
        query = query.where(or_(false(), *types), *tenants.acted_for_by(tx, worker, column.tenant))
    rows = tx.execute(query, {"line": _name_of(line), "most": most}).all()
    now = to_micros(tx.now)
    due = dict.fromkeys(tenant for tenant, check_at in rows if check_at <= now)
    return Front(list(due), next((from_micros(at) for _, at in rows if at > now), None))


def due_queues(tx: Transaction, of_tenants: Collection[str]) -> list[Queue]:
    if not of_tenants:
        return []
    names = tx.execute(_DUE, {"tenants": list(of_tenants), "now": to_micros(tx.now)}).scalars()
    return list(map(queues.named, sorted(names)))


def queues_of(tx: Transaction, tenant: str) -> list[Queue]:
    """They include any that has just been emptied."""
    query = select(column.queue).where(column.tenant == tenant).distinct()
    return list(map(queues.named, tx.execute(query).scalars()))


def due_by(tx: Transaction, provider: str, moment: datetime) -> dict[str, datetime]:
    """The tenants whose turn at this provider comes by then, each with the time."""
    names = [_name_of(Line(lane, provider)) for lane in Lane]
    query = select(column.tenant, column.check_at).order_by(column.check_at.desc())
    rows = tx.execute(query.where(column.line.in_(names), column.check_at <= to_micros(moment)))
    return {tenant: from_micros(at) for tenant, at in rows}


def _name_of(line: Line) -> str:
    return "\t".join(line)


def _named(name: str) -> Line:
    lane, provider = name.split("\t")
    return Line(Lane(lane), provider)
