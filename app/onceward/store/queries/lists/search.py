"""Finds effects by any part of their names, by reading through one narrow table.

An index of trigrams would answer sooner. But it would cost every proposal several times as much
to write, and SQLite's keeps pieces of a text after the text is erased.
"""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import ColumnElement, and_, bindparam, select

from onceward.domain.effect import searching
from onceward.domain.effect.model import Effect
from onceward.store.engine.database import Query, Transaction
from onceward.store.tables import EffectRow, SearchTextRow, table_of

MOST_LISTED = 2000
"""The effects that have a term are listed by position, up to this many."""

_texts = table_of(SearchTextRow)
_position = table_of(EffectRow).c.position


def file(tx: Transaction, effects: Sequence[Effect]) -> None:
    """Stores or replaces the text of effects whose rows are already stored."""
    if effects:
        texts = {effect.id: searching.text_of(effect) for effect in effects}
        tx.dialect.put_search_texts(tx.connection, texts)


def having(tx: Transaction, term: str) -> ColumnElement[bool]:
    """The condition that an effect has the term."""
    found = _some_positions(tx, term)
    return at_positions(found) if len(found) <= MOST_LISTED else tested(tx, term)


def in_turn(tx: Transaction, term: str, order: Literal["asc", "desc"]) -> list[ColumnElement[bool]]:
    """`having`, split into conditions whose effects follow one another in this order.

    The first is quick wherever in the history its effects are, and usually fills a page.
    """
    if len(found := _some_positions(tx, term)) <= MOST_LISTED:
        return [at_positions(found)]
    position = _texts.c.position
    query = select(position).where(_holds(tx, term)).limit(MOST_LISTED)
    first = _remembered(
        tx, (term, order), query.order_by(position.desc() if order == "desc" else position)
    )
    beyond = _position < first[-1] if order == "desc" else _position > first[-1]
    return [at_positions(first), and_(beyond, tested(tx, term))]


def _some_positions(tx: Transaction, term: str) -> Sequence[int]:
    """Asks for no order, so that the database may read the table in the quickest one."""
    query = select(_texts.c.position).where(_holds(tx, term)).limit(MOST_LISTED + 1)
    return _remembered(tx, (term, None), query)


def _remembered(tx: Transaction, key: tuple[str, str | None], query: Query) -> Sequence[int]:
    """A list and its count share one reading of the table."""
    if key not in tx.searches:
        tx.searches[key] = tx.execute(query).scalars().all()
    return tx.searches[key]


def at_positions(positions: Sequence[int]) -> ColumnElement[bool]:
    return _position.in_(bindparam(None, positions, expanding=True, literal_execute=True))


def tested(tx: Transaction, term: str) -> ColumnElement[bool]:
    """Looks up the text of each effect that the other conditions leave."""
    own = select(_texts.c.text).where(_texts.c.position == _position).scalar_subquery()
    return tx.dialect.contains(own, searching.folded(term))


def _holds(tx: Transaction, term: str) -> ColumnElement[bool]:
    return tx.dialect.contains(_texts.c.text, searching.folded(term))
