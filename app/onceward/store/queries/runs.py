"""Runs, each of one principal and one tenant or none."""

from pydantic import TypeAdapter
from sqlalchemy import select

from onceward.domain.admission.runs import Run
from onceward.domain.effect.model import Effect
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.queries import effects
from onceward.store.tables import RunRow, table_of

runs = table_of(RunRow)
_JSON = TypeAdapter(Run)


def get(tx: Transaction, principal: str, name: str, tenant: str | None) -> Run | None:
    query = select(runs.c.document).filter_by(tenant=tenant or "", principal=principal, name=name)
    document = tx.execute(query).scalar()
    return None if document is None else formats.decode(_JSON, document)


def put(tx: Transaction, run: Run) -> None:
    key = {"tenant": run.tenant or "", "principal": run.principal, "name": run.name}
    tx.upsert(runs, [key | {"document": formats.encode(_JSON, run)}])


def effects_of(tx: Transaction, run: Run) -> list[Effect]:
    column = effects.column
    query = select(column.id, column.document).order_by(column.position)
    rows = tx.execute(query.filter_by(run=run.name, principal=run.principal, tenant=run.tenant))
    return [effects.decode(tx, id, document) for id, document in rows.all()]
