"""Runs, each of one principal and one tenant or none."""

from collections.abc import Collection

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, select

from onceward.domain.admission.runs import Run
from onceward.domain.effect.model import Effect
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.queries import effects
from onceward.store.states import CLOSED
from onceward.store.tables import RunRow, table_of

runs = table_of(RunRow)
column = effects.column
_JSON = TypeAdapter(Run)
# NOT IN keeps the planner from the index of states, which would lead through every run's effects.
_IS_OPEN = column.state.not_in(CLOSED)


def get(tx: Transaction, principal: str, name: str, tenant: str | None) -> Run | None:
    query = select(runs.c.document).filter_by(tenant=tenant or "", principal=principal, name=name)
    document = tx.execute(query).scalar()
    return None if document is None else formats.decode(_JSON, document)


def put(tx: Transaction, run: Run) -> None:
    key = {"tenant": run.tenant or "", "principal": run.principal, "name": run.name}
    tx.upsert(runs, [key | {"document": formats.encode(_JSON, run)}])


def effects_of(tx: Transaction, run: Run) -> list[Effect]:
    return _effects(tx, *_in(run))


def open_types(tx: Transaction, run: Run) -> list[str]:
    return list(tx.execute(select(column.type).where(*_in(run), _IS_OPEN).distinct()).scalars())


def open_effects(tx: Transaction, run: Run, types: Collection[str]) -> list[Effect]:
    return _effects(tx, *_in(run), _IS_OPEN, column.type.in_(types)) if types else []


def _in(run: Run) -> tuple[ColumnElement[bool], ...]:
    return column.run == run.name, column.principal == run.principal, column.tenant == run.tenant


def _effects(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Effect]:
    query = select(column.id, column.document).where(*conditions).order_by(column.position)
    return [effects.decode(tx, id, document) for id, document in tx.execute(query).all()]
