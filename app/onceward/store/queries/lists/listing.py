"""Lists and totals of effects, within what the viewer may see."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

import sqlmodel
from sqlalchemy import ColumnElement, and_, false, func, or_, select, true

from onceward.contract.currencies import rescaled
from onceward.contract.requests import Filters, Grouping, Paging
from onceward.contract.values import Charge
from onceward.contract.views import SummaryRow
from onceward.contract.vocabulary import Role, State
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.effect import identity
from onceward.domain.effect.model import Effect
from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.paging import bad_cursor, page_by_parts, page_in_turn
from onceward.store.queries.access import tenants
from onceward.store.queries.effects import decode
from onceward.store.queries.history import provenance
from onceward.store.queries.lists import access_paths, search, situations
from onceward.store.queries.lists.figures import charge_from, first_key_lapse, halves_of
from onceward.store.tables import DependencyRow, EffectRow, TypeVersionRow, table_of
from onceward.store.times import from_micros, id_start, to_micros

column = table_of(EffectRow).c
dependencies = table_of(DependencyRow).c

Named = Literal["provider", "owner", "principal"]

_EQUAL_TO_THEIR_COLUMN = {
    *("outcome", "provider", "key", "tenant", "task", "subject", "resource"),
    *("principal", "owner", "run", "needs_operator", "next_step"),
}
_MOST_RECENT = 50_000
ROWS = select(column.position, column.id, column.document)
_UNRESOLVED = select(column.position).where(column.next_step.is_not(None)).correlate(None)


def page(
    tx: Transaction, viewer: Principal, filters: Filters, paging: Paging
) -> tuple[list[Effect], str | None]:
    if viewer.bound_to:
        return _page_within_tenants(tx, viewer, filters, paging)
    if filters.q:
        turns = [ROWS.where(*each) for each in in_turn(tx, viewer, filters, paging.order)]
        rows, cursor = page_in_turn(tx, turns, column.position, paging)
    else:
        rows, cursor = _rows(tx, viewer, filters, paging)
    return [decode(tx, row.id, row.document) for row in rows], cursor


def _rows(
    tx: Transaction, viewer: Principal, filters: Filters, paging: Paging
) -> tuple[Sequence[AnyRow], str | None]:
    parts, rest = access_paths.split(tx, viewer, filters, ROWS, descending=paging.order == "desc")
    conditions = matching(tx, viewer, rest)
    # A list that can hold nothing is still asked, so that a bad cursor is refused.
    queries = [part.where(*conditions) for part in parts] or [ROWS.where(false())]
    return page_by_parts(tx, queries, column.position, paging)


def _page_within_tenants(
    tx: Transaction, viewer: Principal, filters: Filters, paging: Paging
) -> tuple[list[Effect], str | None]:
    """The cursor is an effect's id, since a position tells how many effects other tenants have."""
    if paging.cursor:
        own = tenants.overseen_by(tx, viewer, column.tenant)
        last = tx.execute(select(column.position).where(column.id == paging.cursor, *own)).scalar()
        if last is None:
            raise bad_cursor()
        paging = paging.model_copy(update={"cursor": str(last)})
    rows, more = _rows(tx, viewer, filters, paging)
    return [decode(tx, row.id, row.document) for row in rows], rows[-1].id if more else None


def settled_among(tx: Transaction, ids: Collection[str]) -> set[str]:
    """The ids among these whose effects are closed or need an operator."""
    query = select(column.id, column.state, column.needs_operator).where(column.id.in_(set(ids)))
    return {row.id for row in tx.execute(query) if State(row.state).closed or row.needs_operator}


def summary(tx: Transaction, viewer: Principal, filters: Filters, by: Grouping) -> list[SummaryRow]:
    query = (
        select(column[by], column.unit, column.decimals, func.count())
        .add_columns(*halves_of(column.amount), first_key_lapse(tx))
        .where(*matching(tx, viewer, filters))
        .group_by(column[by], column.unit, column.decimals)
    )
    groups = defaultdict[str | None, list[Any]](list)
    for group, *figures in tx.execute(query):
        groups[group].append(figures)
    return [_summed(group, groups[group]) for group in sorted(groups, key=lambda name: name or "")]


def types_ever_configured(tx: Transaction) -> list[str]:
    return list(tx.fetch(sqlmodel.select(TypeVersionRow.name).distinct()))


def any_has(tx: Transaction, viewer: Principal, field: Named, value: str) -> bool:
    """Whether a visible effect has this value. The few unresolved effects are tried first."""
    query = select(column.position).where(column[field] == value, *visible_to(tx, viewer))
    query = query.order_by(column.position.desc()).limit(1)
    unresolved = query.where(column.position.in_(_UNRESOLVED))
    return any(tx.execute(each).first() for each in (unresolved, query))


def values_of(tx: Transaction, viewer: Principal, field: Named) -> set[str]:
    """The field's distinct values. This is slow: it reads every effect that the viewer may see."""
    query = select(column[field]).where(*visible_to(tx, viewer)).distinct()
    return set(tx.execute(query).scalars())


def matching(tx: Transaction, viewer: Principal, filters: Filters) -> list[ColumnElement[bool]]:
    given = filters.model_dump(mode="json", include=_EQUAL_TO_THEIR_COLUMN, exclude_none=True)
    # A tenant's effects are far fewer than those of a shared agent, or of a closed state. A column
    # in an expression keeps the database from taking its index in place of the tenant's.
    by_tenant = viewer.bound_to or filters.tenant
    shared = {"principal"} if by_tenant else set[str]()
    if by_tenant and any(state.closed for state in filters.state):
        shared.add("state")
    compared = {name: column[name].concat("") for name in shared}
    conditions = [compared.get(name, column[name]) == value for name, value in given.items()]
    conditions += provenance.matching(filters)
    if filters.q:
        # The quick search stops after so many matches, which may all be other tenants'.
        conditions.append((search.tested if viewer.bound_to else search.having)(tx, filters.q))
    if type := filters.type:
        conditions.append(
            tx.dialect.glob(column.type, type) if "*" in type else column.type == type
        )
    if filters.state:
        states = [state.value for state in filters.state]
        conditions.append(compared.get("state", column.state).in_(states))
    if filters.resource:
        hashes = identity.resource_hashes(filters.resource)
        on_it: ColumnElement[bool] = column.resource_hash.between(*hashes)
        if not by_tenant:  # SQLite would take a principal's or a state's index over a range.
            on_it = column.position.in_(select(column.position).where(on_it).correlate(None))
        conditions.append(on_it)
    if filters.unresolved or filters.needs_operator:
        conditions.append(column.next_step.is_not(None))
        if filters.principal or not viewer.sees_others:
            # Without this condition, SQLite would read all of the principal's effects.
            conditions.append(column.position.in_(_UNRESOLVED))
    if filters.unresolved is False:
        conditions.append(column.next_step.is_(None))
    if filters.situation:
        conditions.append(situations.is_in(tx, filters.situation, filters.provider))
    if filters.after:
        dependants = select(dependencies.dependant).where(dependencies.dependency == filters.after)
        conditions.append(column.id.in_(dependants))
    if filters.since:
        conditions.append(column.created_at >= to_micros(filters.since))
        conditions.append(_past_older_rows(tx, filters.since))
    if filters.until:
        conditions.append(column.created_at < to_micros(filters.until))
    return conditions + visible_to(tx, viewer)


def in_turn(
    tx: Transaction, viewer: Principal, filters: Filters, order: Literal["asc", "desc"]
) -> list[list[ColumnElement[bool]]]:
    """`matching`, split as `search.in_turn` splits it."""
    if viewer.bound_to or not filters.q:
        return [matching(tx, viewer, filters)]
    others = matching(tx, viewer, filters.model_copy(update={"q": None}))
    return [[*others, each] for each in search.in_turn(tx, filters.q, order)]


def visible_to(tx: Transaction, viewer: Principal) -> list[ColumnElement[bool]]:
    """`Principal.may_see`, as SQL."""
    if viewer.sees_others:
        conditions = tenants.overseen_by(tx, viewer, column.tenant)
    else:
        conditions = tenants.acted_for_by(tx, viewer, column.tenant)
        proposer = column.principal.concat("") if viewer.only_tenant else column.principal
        conditions.append(proposer == viewer.name if Role.AGENT in viewer.roles else false())
    if viewer.confined_to:
        conditions.append(column.task == viewer.confined_to)
    if EVERYTHING not in viewer.scopes:
        glob = tx.dialect.glob
        # A scope that does not name the resource can be judged from an index that has the type.
        scopes = (
            and_(
                glob(column.type, types),
                true() if resources == "*" else glob(column.resource, resources),
            )
            for types, resources in viewer.patterns
        )
        conditions.append(or_(false(), *scopes))
    return conditions


def _past_older_rows(tx: Transaction, since: datetime) -> ColumnElement[bool]:
    """Skips older rows by the index of ids, which start with the time. `created_at` has none."""
    recent = select(column.position).where(column.id >= id_start("eff", since))
    positions = recent.order_by(column.id).limit(_MOST_RECENT).subquery().c.position
    count, first = tx.execute(select(func.count(), func.min(positions))).one()
    if count == _MOST_RECENT:
        return true()
    return column.position >= first if count else false()


def _summed(group: str | None, rows: list[Any]) -> SummaryRow:
    lapses = [lapses_at for *_, lapses_at in rows if lapses_at]
    totals: list[Charge] = []
    by_unit = defaultdict[str, dict[int | None, int]](dict)
    for unit, decimals, _, high, low, _ in rows:
        if charge := charge_from(unit, decimals, high, low):
            by_unit[unit][decimals] = charge.amount
    for unit, sums in sorted(by_unit.items()):
        finest = max(filter(None, sums), default=None)
        amount = sum(rescaled(each, unit, decimals, finest) for decimals, each in sums.items())
        totals.append(Charge(amount=amount, unit=unit, decimals=finest))
    return SummaryRow(
        group=group,
        count=sum(count for _, _, count, *_ in rows),
        totals=tuple(totals),
        key_lapses_at=from_micros(min(lapses)) if lapses else None,
    )
