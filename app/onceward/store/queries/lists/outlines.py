"""What the columns say of many effects, without their documents."""

from collections.abc import Collection
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from onceward.contract.requests import Filters
from onceward.domain.authority.principals import Principal
from onceward.store.engine.database import Transaction
from onceward.store.queries.history import events
from onceward.store.queries.lists import listing
from onceward.store.queries.lists.listing import column
from onceward.store.times import to_micros

_IDS_AT_ONCE = 5000


class Outline(NamedTuple):
    id: str
    version: int
    unit: str | None
    decimals: int | None
    amount: int
    likeness: tuple[object, ...]
    """Effects that share it are nearly always open to the same steps."""


def count_up_to(tx: Transaction, viewer: Principal, filters: Filters, most: int) -> int:
    some = select(column.position).where(*listing.matching(tx, viewer, filters)).limit(most)
    return int(tx.execute(select(func.count()).select_from(some.subquery())).scalar_one())


def matching(tx: Transaction, viewer: Principal, filters: Filters) -> list[Outline]:
    """Oldest first."""
    return _outlines(tx, listing.matching(tx, viewer, filters))


def by_id(tx: Transaction, viewer: Principal, ids: Collection[str]) -> list[Outline]:
    wanted, visible = list(ids), listing.visible_to(tx, viewer)
    parts = (wanted[at : at + _IDS_AT_ONCE] for at in range(0, len(wanted), _IDS_AT_ONCE))
    return [each for part in parts for each in _outlines(tx, [column.id.in_(part), *visible])]


def _outlines(tx: Transaction, conditions: list[ColumnElement[bool]]) -> list[Outline]:
    version = select(func.max(events.column.seq)).where(events.column.stream == column.id)
    query = select(
        column.position,
        *(column.id, version.scalar_subquery(), column.unit, column.decimals, column.amount),
        *(column.type, column.state, column.outcome, column.situation, column.erased),
        column.key_lapses_at > to_micros(tx.now),
    ).where(*conditions)
    return [
        Outline(id, version, unit, decimals, amount, tuple(likeness))
        for _, id, version, unit, decimals, amount, *likeness in sorted(
            tx.execute(query).all(), key=itemgetter(0)
        )
    ]
