"""Principals, and the order of their changes, by which a node reads only what it has not seen."""

import secrets
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, select

from onceward.domain.authority.principals import Principal
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.queries import documents
from onceward.store.tables import PrincipalChangeRow, PrincipalRow, table_of

changes, principals = table_of(PrincipalChangeRow), table_of(PrincipalRow)
_JSON = TypeAdapter(Principal)


class Mark(NamedTuple):
    """One change. Numbers are used again after a restore, and the random stamps are not."""

    number: int
    stamp: str


def put(tx: Transaction, principal: Principal) -> None:
    """Nodes learn only of changes that are stored here.

    The transaction must govern. Those run one at a time, so numbers are committed in order.
    """
    documents.principals.put(tx, [principal])
    last = latest_change(tx)
    mark = Mark(last.number + 1 if last else 1, secrets.token_hex(8))
    tx.insert(changes, [{**mark._asdict(), "name": principal.name}])


def latest_change(tx: Transaction) -> Mark | None:
    query = select(changes.c.number, changes.c.stamp).order_by(changes.c.number.desc()).limit(1)
    row = tx.execute(query).first()
    return Mark(*row) if row else None


def changed_since(tx: Transaction, mark: Mark) -> list[Principal] | None:
    """The principals that have changed after it, or None if this database never saw that change."""
    if not tx.execute(select(changes.c.number).filter_by(**mark._asdict())).first():
        return None
    names = select(changes.c.name).where(changes.c.number > mark.number)
    return _where(tx, principals.c.name.in_(names))


def of_sign_on(tx: Transaction) -> list[Principal]:
    """Only their names have a `#`."""
    return _where(tx, principals.c.name.contains("#"))


def _where(tx: Transaction, condition: ColumnElement[bool]) -> list[Principal]:
    found = tx.execute(select(principals.c.document).where(condition))
    return [formats.decode(_JSON, document) for document in found.scalars()]
