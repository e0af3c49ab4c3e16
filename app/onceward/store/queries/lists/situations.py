"""An effect's situation as SQL. The backlog counts by it and lists filter by it, so they agree."""

from sqlalchemy import ColumnElement, and_, case, null, select, true

from onceward.contract.operating.situations import Situation
from onceward.domain.views.situations import GRACE, HELD, QUEUED, Obstacle
from onceward.store.engine.database import Transaction
from onceward.store.queries.extents import among, within
from onceward.store.tables import EffectRow, table_of
from onceward.store.times import to_micros

effects = table_of(EffectRow)
column = effects.c


def situation(tx: Transaction) -> ColumnElement[str | None]:
    """It is null for an effect that is not in the backlog."""
    if tx.obstacles is None:
        raise RuntimeError("call `filters.normalized` or `UnitOfWork.load_obstacles` first")
    is_queued = column.situation.in_([each.value for each in QUEUED])
    is_only_just_due = column.situation_since > to_micros(tx.now - GRACE)
    return case(
        (column.situation_since > to_micros(tx.now), null()),
        *(
            (and_(is_queued, _covers(tx, obstacle)), obstacle.situation.value)
            for obstacle in tx.obstacles
        ),
        (and_(column.situation == Situation.LATE.value, is_only_just_due), null()),
        else_=column.situation,
    )


def is_in(tx: Transaction, wanted: Situation, provider: str | None) -> ColumnElement[bool]:
    """It is a subquery, so that a list in any order still begins with the backlog's index."""
    stored = QUEUED if wanted in HELD else (wanted,)
    query = select(column.position).where(
        column.situation.in_([each.value for each in stored]),
        column.provider == provider if provider else true(),
        situation(tx) == wanted.value,
    )
    return column.position.in_(query.correlate(None))


def _covers(tx: Transaction, obstacle: Obstacle) -> ColumnElement[bool]:
    at_accounts = among(column.account, obstacle.accounts) if obstacle.accounts else true()
    return and_(within(tx, obstacle.extent, effects), at_accounts)
