"""Reads the members of groups, by spans of time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from onceward.domain.limits.recent import Group, Neighbour
from onceward.domain.limits.tallies import Seat
from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.times import from_micros, to_micros

NEVER = 2**62
_MOST_ROWS = 2000


class Span(NamedTuple):
    group: Group
    since: datetime | None
    until: datetime | None = None

    @property
    def values(self) -> tuple[str, str, int, int]:
        until = NEVER if self.until is None else to_micros(self.until)
        return self.group.name, self.group.type, to_micros(self.since) or 0, until or 0


class _Source(NamedTuple):
    tables: str
    name: str
    time: str

    def query(self, name: str, type: str, since: str, until: str) -> tuple[str, str]:
        """What to select, and what follows FROM."""
        return (
            f"e.id, {self.time}, e.unit, e.amount, e.decimals, e.counts",
            f"{self.tables} {self.name} = {name} AND e.type = {type} "
            f"AND {self.time} > {since} AND {self.time} <= {until}",
        )


_BY_RESOURCE = _Source("onceward_effects AS e WHERE", "e.resource_hash", "e.admitted_at")
_BY_PER = _Source(
    "onceward_memberships AS m CROSS JOIN onceward_effects AS e WHERE e.id = m.effect AND",
    "m.group_hash",
    "m.joined_at",
)


def in_spans(tx: Transaction, spans: Sequence[Span]) -> list[list[Seat]]:
    found: list[list[Seat]] = [[] for _ in spans]
    for source in (_BY_RESOURCE, _BY_PER):
        columns, rest = source.query("w.name", "w.type", "w.since", "w.until")
        # Each form makes its database go to the index once for each span.
        query = (
            f"SELECT w.n, f.* FROM w, LATERAL (SELECT {columns} FROM {rest} OFFSET 0) AS f"
            if tx.dialect.has_lateral_joins
            else f"SELECT w.n, {columns} FROM w CROSS JOIN {rest}"
        )
        wanted = [(at, *each.values) for at, each in enumerate(spans) if _source(each) is source]
        for row in for_each(tx, "w (n, name, type, since, until)", wanted, query):
            found[row[0]].append(_seat(*row[1:]))
    return found


def earliest(tx: Transaction, span: Span, most: int) -> list[Seat]:
    columns, rest = _source(span).query(*[_slot(tx)] * 4)
    query = f"SELECT {columns} FROM {rest} ORDER BY {_source(span).time} LIMIT {most:d}"
    return [_seat(*row) for row in tx.connection.exec_driver_sql(query, span.values).all()]


def for_each(
    tx: Transaction, table: str, rows: Sequence[tuple[Any, ...]], query: str
) -> list[AnyRow]:
    """Runs a query that reads the rows as a table."""
    found: list[AnyRow] = []
    for start in range(0, len(rows), _MOST_ROWS):
        some = rows[start : start + _MOST_ROWS]
        slots = ", ".join([f"({', '.join([_slot(tx)] * len(some[0]))})"] * len(some))
        values = tuple(value for row in some for value in row)
        sql = f"WITH {table} AS (VALUES {slots}) {query}"
        found += tx.connection.exec_driver_sql(sql, values).all()
    return found


def _source(span: Span) -> _Source:
    return _BY_PER if span.group.per else _BY_RESOURCE


def _slot(tx: Transaction) -> str:
    return "?" if tx.connection.dialect.positional else "%s"


def _seat(
    id: str, micros: int, unit: str | None, amount: int, decimals: int | None, counts: bool
) -> Seat:
    joined_at = from_micros(micros)
    return Seat(joined_at, Neighbour(id, joined_at, unit, amount, decimals) if counts else None)
