"""Statements that run for every effect, compiled once and then handed to the driver as text.

SQLAlchemy caches what it compiles, but still spends longer on preparing each run than the database
does on running it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, CursorResult, Insert, Select, TextClause
from sqlalchemy.engine import Dialect
from sqlalchemy.sql.compiler import SQLCompiler


class _Text(NamedTuple):
    sql: str
    slot: str
    """The driver's placeholder for one value."""
    names: list[str]
    """The parameters, in the order of their placeholders."""
    lists: frozenset[str]
    """The parameters that stand for a list, as after IN."""
    constants: dict[str, Any]


class Precompiled:
    """Values pass to and from the driver unconverted, so SQLite gives 0 or 1 for a boolean."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert | TextClause) -> None:
        self._statement = statement
        self._texts: dict[type[Dialect], _Text] = {}

    def run(
        self, connection: Connection, parameters: Mapping[str, Any] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        sql, slot, names, lists, constants = self._text_for(connection.dialect)
        given, values = {**constants, **(parameters or {})}, []
        for name in names:
            if name not in lists:
                values.append(given[name])
            elif listed := given[name]:
                values += listed
                sql = sql.replace(f"__[POSTCOMPILE_{name}]", ", ".join([slot] * len(listed)))
            else:  # Each database has its own way to write an empty list.
                return connection.execute(self._statement, parameters)
        return connection.exec_driver_sql(sql, tuple(values))

    def _text_for(self, dialect: Dialect) -> _Text:
        kind: Any = type(dialect)
        if kind not in self._texts:
            style, slot = ("qmark", "?") if dialect.positional else ("format", "%s")
            compiled: SQLCompiler = self._statement.compile(dialect=kind(paramstyle=style))
            binds = {name: compiled.binds[name] for name in compiled.positiontup or ()}
            self._texts[kind] = _Text(
                compiled.string,
                slot,
                list(compiled.positiontup or ()),
                frozenset(name for name, bind in binds.items() if bind.expanding),
                {name: bind.value for name, bind in binds.items() if not bind.required},
            )
        return self._texts[kind]
