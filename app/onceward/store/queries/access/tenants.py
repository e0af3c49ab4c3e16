"""The tenants, and the condition that keeps any query within a caller's own."""

from collections.abc import Collection
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Column, ColumnElement, bindparam, or_, select

from onceward.contract.requests import Paging
from onceward.contract.tenants import Tenant
from onceward.domain.authority.principals import Principal
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.engine.precompiled import Precompiled
from onceward.store.paging import page_by
from onceward.store.tables import TenantRow, table_of

tenants = table_of(TenantRow)
_JSON = TypeAdapter(Tenant)
_NAMED = Precompiled(
    select(tenants.c.document).where(tenants.c.folded.in_(bindparam("names", expanding=True)))
)


def named(tx: Transaction, names: Collection[str]) -> list[Tenant]:
    """The tenants that have these names, in any letter case."""
    found = tx.execute(_NAMED, {"names": [name.lower() for name in names]})
    return [formats.decode(_JSON, document) for document in found.scalars()]


def page(
    tx: Transaction, viewer: Principal, paging: Paging, part_of_name: str | None = None
) -> tuple[list[Tenant], str | None]:
    query = tenants.select().where(*overseen_by(tx, viewer, tenants.c.name))
    if part_of_name:
        query = query.where(tx.dialect.contains(tenants.c.folded, part_of_name.lower()))
    rows, cursor = page_by(tx, query, tenants.c.folded, paging)
    return [formats.decode(_JSON, row.document) for row in rows], cursor


def first(tx: Transaction, most: int) -> list[Tenant]:
    found = tx.execute(select(tenants.c.document).order_by(tenants.c.folded).limit(most))
    return [formats.decode(_JSON, document) for document in found.scalars()]


def put(tx: Transaction, tenant: Tenant) -> None:
    document = formats.encode(_JSON, tenant)
    tx.upsert(tenants, [{"folded": tenant.name.lower(), "name": tenant.name, "document": document}])


def overseen_by(
    tx: Transaction, viewer: Principal, tenant: Column[Any]
) -> list[ColumnElement[bool]]:
    """`Principal.oversees`, as SQL over a column that holds a tenant's name."""
    matches = [
        tx.dialect.glob(tenant, pattern) if "*" in pattern else tenant == pattern
        for pattern in viewer.bound_to
    ]
    return [or_(*matches)] if matches else []


def acted_for_by(
    tx: Transaction, agent: Principal, tenant: Column[Any]
) -> list[ColumnElement[bool]]:
    """`Principal.acts_for`, in the same way."""
    return overseen_by(tx, agent, tenant) + ([] if agent.tenants else [tenant.is_(None)])


def reached_by(
    tx: Transaction, viewer: Principal, tenant: Column[Any]
) -> list[ColumnElement[bool]]:
    """`Principal.reaches_tenant`, in the same way."""
    return (overseen_by if viewer.is_overseer else acted_for_by)(tx, viewer, tenant)
