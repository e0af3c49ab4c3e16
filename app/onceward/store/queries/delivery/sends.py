"""What waits in some queues of sends."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import BigInteger, ColumnElement, func, literal, not_, or_, select

from onceward.domain.delivery.schedule import Queue
from onceward.store.engine.database import Transaction
from onceward.store.queries.delivery.queues import column, name_of
from onceward.store.queries.extents import among
from onceward.store.times import to_micros


def count(tx: Transaction, queues: Collection[Queue], due_by: datetime) -> int:
    query = select(func.count(column.due_at)).where(*_waiting(queues, due_by))
    return int(tx.execute(query).scalar_one()) if queues else 0


def any_waiting(tx: Transaction, queues: Collection[Queue], due_by: datetime) -> bool:
    """It leaves out those that are put off, as for a budget, since that may never end."""
    ready = or_(column.due_at <= _micros(tx.now), not_(column.postponed))
    query = select(column.due_at).where(*_waiting(queues, due_by), ready).limit(1)
    return bool(queues) and tx.execute(query).first() is not None


def count_expiring(
    tx: Transaction, queues: Collection[Queue], due_by: datetime, at_once: int, per_second: float
) -> int:
    """How many expire before their turn, if `at_once` go now and the rest follow in order."""
    place = func.row_number().over(order_by=column.due_at).label("place")
    line = select(column.alarm_at, place).where(*_waiting(queues, due_by)).subquery()
    spacing = literal(round(1_000_000 / per_second), BigInteger)
    turn_at = _micros(tx.now) + (line.c.place - at_once) * spacing
    query = select(func.count()).select_from(line).where(line.c.alarm_at < turn_at)
    return int(tx.execute(query).scalar_one())


def _waiting(queues: Collection[Queue], due_by: datetime) -> list[ColumnElement[bool]]:
    return [among(column.queue, [*map(name_of, queues)]), column.due_at <= _micros(due_by)]


def _micros(moment: datetime) -> ColumnElement[int]:
    return literal(to_micros(moment), BigInteger)
