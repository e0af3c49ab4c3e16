"""The small tables that hold one typed value in each row."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import delete, select

from onceward.contract.views import Pause
from onceward.domain.admin.start_files import AppliedFile
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery.pacing import Pacer
from onceward.domain.limits.raises import Raise
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.tables import (
    AppliedFileRow,
    PacerRow,
    PauseRow,
    PrincipalRow,
    RaiseRow,
    Row,
    table_of,
)

Value = TypeVar("Value")


class Documents(Generic[Value]):
    """One such table. Each column of its key is filled from the value's attribute of that name."""

    def __init__(self, row: type[Row], value: type[Value]) -> None:
        self._table = table_of(row)
        self._keys = self._table.primary_key.columns.keys()
        self._json = TypeAdapter(value)
        self._all = select(self._table.c.document)

    def all(self, tx: Transaction) -> list[Value]:
        return [formats.decode(self._json, each) for each in tx.execute(self._all).scalars()]

    def get(self, tx: Transaction, **key: str) -> Value | None:
        document = tx.execute(self._all.filter_by(**key)).scalar()
        return None if document is None else formats.decode(self._json, document)

    def put(self, tx: Transaction, values: Iterable[Value]) -> None:
        rows = [
            {name: getattr(value, name) for name in self._keys}
            | {"document": formats.encode(self._json, value)}
            for value in values
        ]
        tx.upsert(self._table, rows)

    def delete(self, tx: Transaction, **key: str) -> None:
        tx.execute(delete(self._table).filter_by(**key))


principals = Documents(PrincipalRow, Principal)
pauses = Documents(PauseRow, Pause)
pacers = Documents(PacerRow, Pacer)
raises = Documents(RaiseRow, Raise)
applied_files = Documents(AppliedFileRow, AppliedFile)
