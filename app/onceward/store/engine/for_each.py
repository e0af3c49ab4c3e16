"""Queries that join the caller's own rows as a table, so that one statement serves them all."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Select, TableClause

from onceward.store.engine.database import AnyRow, Transaction

_MOST_ROWS = 2000


class ForEach:
    """The query is compiled once. SQLAlchemy's own `values` would be compiled at every run."""

    def __init__(self, given: TableClause, query: Select[*tuple[Any, ...]]) -> None:
        """The query reads `given`, and has no parameters."""
        self._given, self._query = given, query
        self._texts: dict[str, tuple[str, str, str]] = {}

    def run(self, tx: Transaction, rows: Sequence[tuple[Any, ...]]) -> Iterator[AnyRow]:
        for start in range(0, len(rows), _MOST_ROWS):
            some, (table, slots, query) = rows[start : start + _MOST_ROWS], self._texts_for(tx)
            sql = f"WITH {table} AS (VALUES {', '.join([slots] * len(some))}) {query}"
            values = tuple(value for row in some for value in row)
            yield from tx.connection.exec_driver_sql(sql, values).all()

    def _texts_for(self, tx: Transaction) -> tuple[str, str, str]:
        if tx.dialect.name not in self._texts:
            dialect, names = tx.connection.dialect, self._given.c.keys()
            self._texts[tx.dialect.name] = (
                f"{self._given.name} ({', '.join(names)})",
                f"({', '.join(['?' if dialect.positional else '%s'] * len(names))})",
                str(self._query.compile(dialect=dialect, compile_kwargs={"literal_binds": True})),
            )
        return self._texts[tx.dialect.name]
