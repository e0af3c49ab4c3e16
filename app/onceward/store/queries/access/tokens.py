"""The record of issued tokens."""

from collections.abc import Sequence

from sqlmodel import col, select

from onceward.contract.requests import Paging
from onceward.contract.views import Token
from onceward.store.engine.database import AnyRow, Transaction
from onceward.store.paging import page_by_parts
from onceward.store.tables import TokenRow, table_of
from onceward.store.times import from_micros, to_micros

tokens = table_of(TokenRow)
_NAMES_IN_QUERY = 10_000
"""Both databases limit the number of parameters of a statement."""


def put(tx: Transaction, token: Token) -> None:
    times = {"issued_at": to_micros(token.issued_at), "expires_at": to_micros(token.expires_at)}
    tx.upsert(tokens, [token.model_dump() | times])


def get(tx: Transaction, id: str) -> Token | None:
    row = tx.fetch_first(select(TokenRow).where(TokenRow.id == id))
    return _token(row) if row else None


def page(
    tx: Transaction, holders: Sequence[str] | None, paging: Paging
) -> tuple[list[Token], str | None]:
    """The tokens of these principals, or else of all."""
    parts = [tokens.select()]
    if holders is not None:
        parts = [
            tokens.select().where(tokens.c.principal.in_(holders[start : start + _NAMES_IN_QUERY]))
            for start in range(0, len(holders), _NAMES_IN_QUERY)
        ]
    rows, cursor = page_by_parts(tx, parts, tokens.c.id, paging)
    return [_token(row) for row in rows], cursor


def revoked_ids(tx: Transaction) -> frozenset[str]:
    """The ids of revoked tokens that have not yet expired."""
    unexpired = col(TokenRow.expires_at) > to_micros(tx.now)
    return frozenset(tx.fetch(select(TokenRow.id).where(TokenRow.revoked, unexpired)))


def _token(row: TokenRow | AnyRow) -> Token:
    return Token(
        id=row.id,
        principal=row.principal,
        issued_at=from_micros(row.issued_at),
        expires_at=from_micros(row.expires_at),
        revoked=row.revoked,
    )
