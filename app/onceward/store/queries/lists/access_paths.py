"""Chooses the index that a page of effects follows.

A database assumes that matching effects are spread evenly through the history. They seldom are,
and it would then read past a great many others to fill one page.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, String, literal, literal_column, select, text, true

from onceward.contract.requests import Filters
from onceward.contract.vocabulary import Outcome, State
from onceward.domain.authority import globs
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.effect.states import REQUIRED_OUTCOME, UNSENT
from onceward.store.engine.database import Query, Transaction
from onceward.store.queries.lists import search
from onceward.store.tables import KIND, UNSENT_AGAIN, EffectRow, table_of
from onceward.store.times import EPOCH, id_start

effects = table_of(EffectRow)
column = effects.c

FEW = 500
"""If one filter leaves no more effects than this, they are looked up by position."""
_MOST_MERGED = 16

_KIND = literal_column(f"({KIND})", String)
# This query jumps through the index from one provider and type to the next.
_KINDS = text(f"""
    WITH RECURSIVE found(kind) AS (
        SELECT min({KIND}) FROM onceward_effects
        UNION ALL
        SELECT (SELECT {KIND} FROM onceward_effects WHERE {KIND} > found.kind ORDER BY 1 LIMIT 1)
        FROM found WHERE found.kind IS NOT NULL
    )
    SELECT kind FROM found WHERE kind IS NOT NULL
""")


class Range(NamedTuple):
    """The entries of an index that share a value. They are in the order of positions."""

    key: ColumnElement[str]
    value: str
    also: ColumnElement[bool] = true()

    def followed_by(self, query: Query, *, descending: bool = False) -> Query:
        # Given one value, PostgreSQL drops the key from the order, and may walk the whole table.
        query = query.where(self.key.in_([literal(self.value), literal(self.value)]), self.also)
        return query.order_by(self.key.desc() if descending else self.key)


class Path(NamedTuple):
    """Ranges that between them hold every effect of a list."""

    ranges: list[Range]
    replaces: dict[str, Any]
    """The filters that the ranges apply in full, each with the value that turns it off."""


def split(
    tx: Transaction, viewer: Principal, filters: Filters, query: Query, *, descending: bool
) -> tuple[list[Query], Filters]:
    """Queries that have no row in common, and the filters that each must still be given."""
    if not is_selective(filters):
        paths = dict(_paths(tx, viewer, filters))
        # A tenant's or a task's effects are usually far fewer than those of a state.
        by_state = paths.get("state") if {"tenant", "task"}.isdisjoint(paths) else None
        path = next(iter(paths.values())) if len(paths) == 1 else by_state
        path = path if path and len(path.ranges) <= _MOST_MERGED else None
        for few in _few(tx, filters, [] if path and len(paths) == 1 else list(paths.values())):
            return [query.where(search.at_positions(few))], filters
        if path:
            parts = [each.followed_by(query, descending=descending) for each in path.ranges]
            return parts, filters.model_copy(update=path.replaces)
    if not filters.state or viewer.bound_to:
        return [query], filters
    # The index has each state in order, but not several together.
    parts = [query.where(column.state == state.value) for state in set(filters.state)]
    return parts, filters.model_copy(update={"state": []})


def is_selective(filters: Filters) -> bool:
    """Whether a filter has an index of its own that leaves few effects."""
    named = (filters.q, filters.key, filters.subject, filters.resource, filters.run, filters.after)
    unresolved = (filters.unresolved, filters.needs_operator, filters.next_step, filters.situation)
    return any((*named, *unresolved))


def _paths(tx: Transaction, viewer: Principal, filters: Filters) -> Iterator[tuple[str, Path]]:
    if filters.state or filters.outcome:
        yield "state", Path(_by_state(filters), {"state": []})
    values = {
        "task": filters.task or viewer.confined_to,
        "tenant": filters.tenant or viewer.only_tenant,
        "principal": filters.principal or (None if viewer.sees_others else viewer.name),
    }
    for name, value in values.items():
        if value:
            yield name, Path([Range(column[name], value)], {name: None})
    if filters.type or filters.provider or EVERYTHING not in viewer.scopes:
        kinds = tx.execute(_KINDS).scalars().all()
        wanted = [Range(_KIND, kind) for kind in kinds if _is_wanted(kind, viewer, filters)]
        if len(wanted) < len(kinds):
            yield "kind", Path(wanted, {"type": None, "provider": None})


def _by_state(filters: Filters) -> list[Range]:
    outcome, states = filters.outcome, set(filters.state or State)
    is_unusual = outcome not in (None, Outcome.NOT_HAPPENED)
    again: ColumnElement[bool] = literal_column(f"({UNSENT_AGAIN})")
    return [
        Range(column.state, state.value, again if is_unusual and state in UNSENT else true())
        for state in states
        if not outcome or REQUIRED_OUTCOME.get(state, outcome) is outcome
    ]


def _is_wanted(kind: str, viewer: Principal, filters: Filters) -> bool:
    provider, type = kind.split("\t", 1)
    is_asked_for = filters.provider in (None, provider) and globs.matches(filters.type or "*", type)
    return is_asked_for and viewer.covers_type(type)


def _few(tx: Transaction, filters: Filters, paths: Sequence[Path]) -> Iterator[list[int]]:
    """The positions on each path that has few, and those before `until` if they are few."""
    every = select(column.position)
    probes = [
        [each.followed_by(every).order_by(column.position) for each in p.ranges] for p in paths
    ]
    if filters.until:  # An id starts with the time, which has no index of its own.
        older = every.where(column.id < id_start("eff", max(filters.until, EPOCH)))
        probes.append([older.order_by(column.id)])
    for queries in probes:
        found = list[int]()
        for query in queries:
            found += tx.execute(query.limit(FEW + 1 - len(found))).scalars()
            if len(found) > FEW:
                break
        else:
            yield found
