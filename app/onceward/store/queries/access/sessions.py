"""The console's sessions, and the forms that it keeps while a person signs in again."""

from datetime import datetime

from sqlalchemy import Table, select

from onceward.domain.authority.sessions import Session
from onceward.store.engine.database import Transaction
from onceward.store.tables import KeptFormRow, SessionRow, table_of
from onceward.store.times import from_micros, to_micros

sessions = table_of(SessionRow)
kept_forms = table_of(KeptFormRow)


def add(tx: Transaction, session: Session, *, most: int) -> None:
    _make_room(tx, sessions, session.principal, most)
    row = {
        "id": session.id,
        "principal": session.principal,
        "expires_at": to_micros(session.expires_at),
        "gap_since": session.gap_since and to_micros(session.gap_since),
    }
    tx.insert(sessions, [row])


def get(tx: Transaction, id: str) -> Session | None:
    if not (row := tx.execute(sessions.select().filter_by(id=id)).first()):
        return None
    gap_since = row.gap_since and from_micros(row.gap_since)
    return Session(row.id, row.principal, from_micros(row.expires_at), gap_since)


def remove(tx: Transaction, id: str) -> None:
    tx.execute(sessions.delete().filter_by(id=id))


def remove_those_of(tx: Transaction, principal: str) -> None:
    tx.execute(sessions.delete().filter_by(principal=principal))


def remove_all(tx: Transaction) -> None:
    tx.execute(sessions.delete())


def remove_expired(tx: Transaction) -> None:
    for table in (sessions, kept_forms):
        tx.execute(table.delete().where(table.c.expires_at <= to_micros(tx.now)))


def keep_form(
    tx: Transaction, id: str, principal: str, sealed: str, until: datetime, *, most: int
) -> None:
    _make_room(tx, kept_forms, principal, most)
    row = {"id": id, "principal": principal, "sealed": sealed, "expires_at": to_micros(until)}
    tx.insert(kept_forms, [row])


def kept_form(tx: Transaction, id: str, principal: str) -> str | None:
    query = select(kept_forms.c.sealed).filter_by(id=id, principal=principal)
    return tx.execute(query.where(kept_forms.c.expires_at > to_micros(tx.now))).scalar()


def remove_form(tx: Transaction, id: str, principal: str) -> None:
    tx.execute(kept_forms.delete().filter_by(id=id, principal=principal))


def _make_room(tx: Transaction, table: Table, principal: str, most: int) -> None:
    """Removes the principal's rows that expire first, so that one more makes at most `most`."""
    latest_first = (
        select(table.c.id).filter_by(principal=principal).order_by(table.c.expires_at.desc())
    )
    tx.execute(table.delete().where(table.c.id.in_(latest_first.offset(most - 1))))
