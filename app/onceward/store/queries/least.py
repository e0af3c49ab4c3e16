"""The least value in a partial index, found by reading one entry.

`min` will not do. While its statistics say that the index is empty, as they do after a quiet
time, PostgreSQL reads the whole index for it. Queries in plain SQL use this form too.
"""

from typing import Any

from sqlalchemy import ColumnElement, select

from onceward.store.engine.database import Query


def least(column: ColumnElement[Any]) -> Query:
    return select(column).where(column.is_not(None)).order_by(column).limit(1)
