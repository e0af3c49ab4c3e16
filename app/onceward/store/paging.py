"""Pages by a column's value and not by offset, so a deep page costs no more than the first."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, Column, Integer, literal

from onceward.contract.problems import Invalid
from onceward.contract.requests import Paging
from onceward.store.engine.database import AnyRow, Query, Transaction

_NUMBER = re.compile("[0-9]{1,18}")


def page_by(
    tx: Transaction, query: Query, key: Column[Any], paging: Paging
) -> tuple[Sequence[AnyRow], str | None]:
    """Returns a page and the next cursor. `query` must select `key`, whose values are unique."""
    descending = paging.order == "desc"
    if paging.cursor:
        last = _number(paging.cursor) if isinstance(key.type, Integer) else paging.cursor
        query = query.where(key < last if descending else key > last)
    query = query.order_by(key.desc() if descending else key).limit(paging.limit + 1)
    rows = tx.execute(query).all()
    page = rows[: paging.limit]
    return page, str(page[-1]._mapping[key]) if len(rows) > paging.limit else None


def page_by_parts(
    tx: Transaction, parts: Sequence[Query], key: Column[Any], paging: Paging
) -> tuple[Sequence[AnyRow], str | None]:
    """Returns one page of the union of several queries, which must have no row in common."""
    pages = [page_by(tx, part, key, paging) for part in parts]
    rows = [row for page, _ in pages for row in page]
    rows.sort(key=lambda row: row._mapping[key], reverse=paging.order == "desc")
    has_more = len(rows) > paging.limit or any(cursor for _, cursor in pages)
    return rows[: paging.limit], str(rows[paging.limit - 1]._mapping[key]) if has_more else None


def page_in_turn(
    tx: Transaction, turns: Sequence[Query], key: Column[Any], paging: Paging
) -> tuple[Sequence[AnyRow], str | None]:
    """Returns one page of queries whose rows follow one another. It runs only those it needs."""
    rows: list[AnyRow] = []
    for query in turns:
        page, cursor = page_by(tx, query, key, paging)
        rows += page
        if cursor or len(rows) > paging.limit:
            return rows[: paging.limit], str(rows[paging.limit - 1]._mapping[key])
    return rows, None


def bad_cursor() -> Invalid:
    return Invalid.at("cursor", "pass the `next_cursor` of the previous page, unchanged")


def numbers_in(cursor: str, count: int) -> list[int]:
    """Reads a cursor of the console, which is `count` numbers joined by dots."""
    parts = cursor.split(".")
    if len(parts) != count or not all(map(_NUMBER.fullmatch, parts)):
        raise Invalid.at("cursor", "it is not from this list; remove it to start again")
    return [int(part) for part in parts]


def _number(cursor: str) -> Any:
    if not _NUMBER.fullmatch(cursor):
        raise bad_cursor()
    return literal(int(cursor), BigInteger)
