"""Workers' tickets. Lock a ticket before its effect."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import bindparam, delete, select

from onceward.domain.delivery.slots import Pool, Slot
from onceward.domain.delivery.tickets import Ticket
from onceward.store.engine import formats
from onceward.store.engine.database import Query, Transaction
from onceward.store.tables import EffectRow, TicketRow, table_of
from onceward.store.times import to_micros

tickets = table_of(TicketRow)
column = tickets.c

_JSON = TypeAdapter(Ticket)
_wanted: Any = bindparam("wanted", expanding=True)
_IS_OPEN = column.open_until.is_not(None), column.open_until > bindparam("now")
_OPEN_OF_PROVIDER = column.provider == bindparam("name"), *_IS_OPEN
_DOCUMENTS = select(column.document)
_BY_ID = _DOCUMENTS.where(column.id.in_(_wanted)).order_by(column.id)
_LOCKED_BY_ID = _BY_ID.with_for_update()
_OF_CLAIM = _DOCUMENTS.where(column.claim == bindparam("key")).order_by(column.id)
_KNOWN_CLAIMS = select(column.claim).where(column.claim.in_(_wanted))
_IS_OFFER = column.claim.is_(None)
_OFFERS = _DOCUMENTS.where(*_OPEN_OF_PROVIDER, _IS_OFFER).order_by(column.open_until, column.id)
_effects = table_of(EffectRow).c
_TENANT = select(_effects.tenant).where(_effects.id == column.effect).scalar_subquery()
_HELD = select(column.sends, _TENANT).where(*_OPEN_OF_PROVIDER)
_OUTLIVED = (
    select(column.id)
    .where(column.forget_at.is_not(None), column.forget_at < bindparam("now"))
    .limit(bindparam("most"))
)


def by_id(tx: Transaction, ids: Collection[str], *, lock: bool = False) -> list[Ticket]:
    return _load(tx, _LOCKED_BY_ID if lock else _BY_ID, wanted=list(ids))


def of_claim(tx: Transaction, key: str) -> list[Ticket]:
    return _load(tx, _OF_CLAIM, key=key)


def known_claims(tx: Transaction, keys: Collection[str]) -> set[str]:
    return set(tx.execute(_KNOWN_CLAIMS, {"wanted": list(keys)}).scalars())


def offers(tx: Transaction, provider: str) -> list[Ticket]:
    """The provider's tickets that wait for a worker, oldest first."""
    return _load(tx, _OFFERS, name=provider, now=to_micros(tx.now))


def count_open(tx: Transaction, provider: str) -> Counter[Slot]:
    """The provider's slots that tickets hold."""
    rows = tx.execute(_HELD, {"name": provider, "now": to_micros(tx.now)})
    return Counter(Slot(Pool(provider, sends), tenant) for sends, tenant in rows)


def add(tx: Transaction, new: Iterable[Ticket]) -> None:
    rows = [
        _changing_columns(each)
        | {name: getattr(each, name) for name in ("provider", "effect", "claim", "sends")}
        for each in new
    ]
    tx.insert(tickets, rows)


def update(tx: Transaction, changed: Iterable[Ticket]) -> None:
    tx.update(tickets, "id", [_changing_columns(each) for each in changed])


def outlived(tx: Transaction, most: int) -> list[str]:
    return list(tx.execute(_OUTLIVED, {"now": to_micros(tx.now), "most": most}).scalars())


def forget(tx: Transaction, ids: Collection[str]) -> None:
    tx.execute(delete(tickets).where(column.id.in_(ids)))


def forget_those_of(tx: Transaction, effect_ids: Collection[str]) -> None:
    tx.execute(delete(tickets).where(column.effect.in_(effect_ids)))


def _changing_columns(ticket: Ticket) -> dict[str, Any]:
    return {
        "id": ticket.id,
        "open_until": to_micros(ticket.open_until),
        "forget_at": to_micros(ticket.forget_at),
        "document": formats.encode(_JSON, ticket),
    }


def _load(tx: Transaction, query: Query, **parameters: object) -> list[Ticket]:
    return [formats.decode(_JSON, each) for each in tx.execute(query, parameters).scalars()]
