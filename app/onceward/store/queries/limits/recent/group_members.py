"""Reads the members of the groups that `recent` adds up, by spans of time."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Table, and_, case, column, select, table, true

from onceward.domain.limits.recent import Group, Neighbour
from onceward.store.engine.database import Transaction
from onceward.store.engine.for_each import ForEach
from onceward.store.queries.effects import effects
from onceward.store.queries.limits.recent.memberships import memberships
from onceward.store.queries.limits.recent.subtotals import NEVER, id_of, subtotals
from onceward.store.times import from_micros, to_micros

_spans = table("spans", *map(column, ("n", "name", "type", "since", "until", "unless")))
"""`unless` is the id of a subtotal. If that exists, the span is not read."""


class Span(NamedTuple):
    """The members who joined after `since`, up to and including `until`."""

    group: Group
    since: datetime | None
    until: datetime | None = None

    @property
    def bounds(self) -> tuple[str, str, int, int]:
        since, until = to_micros(self.since) or 0, to_micros(self.until) or NEVER
        return self.group.name, self.group.type, since, until


class _Index(NamedTuple):
    """Where one kind of group is filed."""

    table: Table
    name: ColumnElement[str]
    joined_at: ColumnElement[int]

    @property
    def columns(self) -> tuple[ColumnElement[Any], ...]:
        own = effects.c
        return own.id, self.joined_at, own.unit, own.amount, own.decimals, own.counts

    def within(self, name: Any, type: Any, since: Any, until: Any) -> ColumnElement[bool]:
        found = and_(self.name == name, self.joined_at > since, self.joined_at <= until)
        # The name of a membership's group covers its type.
        return found & (effects.c.type == type) if self.table is effects else found

    def members(self, *bounds: Any) -> Select[*tuple[Any, ...]]:
        query = select(*self.columns).where(self.within(*bounds))
        return query if self.table is effects else query.where(_IS_ITS_EFFECT)


_IS_ITS_EFFECT = effects.c.id == memberships.c.effect
_INDEXES = {
    False: _Index(effects, effects.c.resource_hash, effects.c.admitted_at),
    True: _Index(memberships, memberships.c.group_hash, memberships.c.joined_at),
}
"""By whether the group is one of a `per`."""


def in_spans(tx: Transaction, spans: Sequence[Span]) -> list[list[Neighbour]]:
    return list(_read(tx, [(span, "") for span in spans]).values())


def of_small_groups(
    tx: Transaction, since: Mapping[Group, datetime | None]
) -> dict[Group, list[Neighbour]]:
    """It leaves out the groups that have subtotals, and reads none of their members."""
    spans = [(Span(group, start), id_of(group, 1)) for group, start in since.items()]
    return {spans[n][0].group: members for n, members in _read(tx, spans).items()}


def earliest(tx: Transaction, span: Span, most: int) -> list[Neighbour]:
    index = _INDEXES[bool(span.group.per)]
    query = index.members(*span.bounds).order_by(index.joined_at).limit(most)
    return [_member(*row) for row in tx.execute(query).all()]


def _read(tx: Transaction, spans: Sequence[tuple[Span, str]]) -> dict[int, list[Neighbour]]:
    """Takes each span with its `unless`, and gives the members by the span's position."""
    found: dict[int, list[Neighbour]] = {n: [] for n in range(len(spans))}
    for has_per in _INDEXES:
        given = [
            (n, *span.bounds, unless)
            for n, (span, unless) in enumerate(spans)
            if bool(span.group.per) is has_per
        ]
        for n, subtotal, id, *rest in _query(has_per, tx.dialect.has_lateral_joins).run(tx, given):
            if subtotal:
                del found[n]
            elif id:
                found[n].append(_member(id, *rest))
    return found


@cache
def _query(has_per: bool, is_lateral: bool) -> ForEach:
    """Each form makes its database go to the index once for each span."""
    index, span = _INDEXES[has_per], _spans.c
    joined = _spans.outerjoin(subtotals, subtotals.c.id == span.unless)
    bounds = span.name, span.type, span.since, case((subtotals.c.id.is_(None), span.until))
    if is_lateral:
        members = index.members(*bounds).offset(0).lateral()
        joined, columns = joined.outerjoin(members, true()), tuple[Any, ...](members.c)
    else:
        joined, columns = joined.outerjoin(index.table, index.within(*bounds)), index.columns
        joined = joined.outerjoin(effects, _IS_ITS_EFFECT) if has_per else joined
    return ForEach(_spans, select(span.n, subtotals.c.number, *columns).select_from(joined))


def _member(
    id: str, micros: int, unit: str | None, amount: int, decimals: int | None, counts: bool
) -> Neighbour:
    return Neighbour(id, from_micros(micros), unit, amount if counts else 0, decimals, int(counts))
