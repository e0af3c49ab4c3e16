"""What a pause covers, as SQL."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Column, ColumnElement, Table, and_, bindparam, true

from onceward.domain.admin.pauses import Extent
from onceward.store.engine.database import Transaction


def within(tx: Transaction, extent: Extent, table: Table) -> ColumnElement[bool]:
    column = table.c
    return and_(
        column.provider == extent.provider if extent.provider else true(),
        tx.dialect.glob(column.type, extent.type) if extent.type else true(),
        column.principal == extent.principal if extent.principal else true(),
        among(column.tenant, extent.tenants) if extent.tenants else true(),
    )


def among(column: Column[Any], values: Collection[str]) -> ColumnElement[bool]:
    """The values are written into the statement, since there may be too many for parameters."""
    return column.in_(bindparam(None, list(values), expanding=True, literal_execute=True))
