"""How many notifications each entry has sent and held back, for each tenant."""

from collections.abc import Collection, Iterable

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, select

from onceward.domain.delivery.throttles import Throttle
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.tables import ThrottleRow, table_of
from onceward.store.times import to_micros

throttles = table_of(ThrottleRow)
_JSON = TypeAdapter(Throttle)


def by_key(tx: Transaction, keys: Collection[str]) -> dict[str, Throttle]:
    """One that has counted nothing yet is new."""
    stored = _where(tx, throttles.c.key.in_(keys)) if keys else []
    return {key: Throttle(key) for key in keys} | {each.key: each for each in stored}


def due_for_summary(tx: Transaction) -> list[Throttle]:
    return _where(tx, throttles.c.summary_at <= to_micros(tx.now))


def put(tx: Transaction, changed: Iterable[Throttle]) -> None:
    rows = [
        {
            "key": each.key,
            "document": formats.encode(_JSON, each),
            "summary_at": to_micros(each.held_back.until) if each.held_back else None,
        }
        for each in changed
    ]
    tx.upsert(throttles, rows)


def _where(tx: Transaction, condition: ColumnElement[bool]) -> list[Throttle]:
    found = tx.execute(select(throttles.c.document).where(condition))
    return [formats.decode(_JSON, document) for document in found.scalars()]
