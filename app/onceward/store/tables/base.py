"""What every table is made of."""

from typing import Any

from sqlalchemy import BigInteger, Index, Integer, MetaData, Table, Text, text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

metadata = MetaData(naming_convention={"pk": "%(table_name)s_pk"})


class Row(SQLModel, registry=registry(metadata=metadata)):
    """The base of every table. Its own registry keeps them out of an application's migrations."""


def table_of(row: type[Row]) -> Table:
    return metadata.tables[str(row.__tablename__)]


def serial(**options: Any) -> Any:
    # SQLite counts up by itself only in a column declared INTEGER.
    kind: Any = BigInteger().with_variant(Integer(), "sqlite")
    return Field(primary_key=True, sa_type=kind, **options)


def big_integer(**options: Any) -> Any:
    return Field(sa_type=BigInteger, **options)


def long_text() -> Any:
    return Field(sa_type=Text)


def index_where(name: str, *columns: str, holds: str) -> Index:
    condition = text(holds)
    return Index(f"onceward_{name}", *columns, sqlite_where=condition, postgresql_where=condition)


def index_where_set(name: str, *columns: str, column: str) -> Index:
    """A partial index, which holds only the few rows that have the column."""
    return index_where(name, *columns, holds=f"{column} IS NOT NULL")
