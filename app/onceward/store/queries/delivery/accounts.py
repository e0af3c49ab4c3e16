"""What is known of each account at a provider. There may be thousands, so they are read by key."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select, text

from onceward.domain.delivery.availability import Availability
from onceward.domain.delivery.limiter import ProviderLimiter
from onceward.domain.tenants.accounts import Account
from onceward.domain.views.provider_health import WELL, AccountState, diagnose
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.engine.precompiled import Precompiled
from onceward.store.tables import TROUBLED, AvailabilityRow, LimiterRow, Row, table_of

Value = TypeVar("Value", ProviderLimiter, Availability)


class ByAccount(Generic[Value]):
    """A table with one document for each account."""

    def __init__(
        self, row: type[Row], value: type[Value], is_troubled: Callable[[Value, datetime], bool]
    ) -> None:
        self._table = table_of(row)
        self._value: type[Value] = value
        self._json: TypeAdapter[Value] = TypeAdapter(value)
        self._is_troubled: Callable[[Value, datetime], bool] = is_troubled
        documents = select(self._table.c.document)
        is_named = self._table.c.provider.in_(bindparam("keys", expanding=True))
        self._named = Precompiled(documents.where(is_named))
        self._troubled = documents.where(text(TROUBLED))

    def of(self, tx: Transaction, accounts: Collection[Account]) -> dict[Account, Value]:
        """An account of which nothing is stored gets a new value."""
        keys = [account.key for account in accounts]
        stored = self._decoded(tx.execute(self._named, {"keys": keys}).scalars() if keys else ())
        return {account: stored.get(account) or self._value(*account) for account in accounts}

    def troubled(self, tx: Transaction) -> dict[Account, Value]:
        """The tenants' accounts that were not well when they were last stored."""
        return self._decoded(tx.execute(self._troubled).scalars())

    def put(self, tx: Transaction, values: Iterable[Value]) -> None:
        """The rows are written in one order, so that two nodes cannot deadlock over them."""
        rows = [
            {
                "provider": value.account.key,
                "document": formats.encode(self._json, value),
                "troubled": bool(value.account_id) and self._is_troubled(value, tx.now),
            }
            for value in sorted(values, key=lambda value: value.account.key)
        ]
        tx.upsert(self._table, rows)

    def _decoded(self, documents: Iterable[str]) -> dict[Account, Value]:
        values = (formats.decode(self._json, document) for document in documents)
        return {value.account: value for value in values}


limiters = ByAccount(
    LimiterRow,
    ProviderLimiter,
    lambda limiter, now: diagnose(AccountState(limiter), now).health not in WELL,
)
availability = ByAccount(AvailabilityRow, Availability, lambda known, _: known.fault is not None)
