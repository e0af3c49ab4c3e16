"""The tenants that one transaction needs. No node caches them, so a change reloads nothing."""

from collections.abc import Iterable

from onceward.contract.tenants import Tenant
from onceward.store.engine.database import Transaction
from onceward.store.queries.access import tenants


class TenantReader:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._read: dict[str, Tenant | None] = {}

    def load(self, names: Iterable[str | None]) -> None:
        """Reads a batch's tenants in one query, where `get` would take one for each."""
        if missing := {name for name in names if name and name not in self._read}:
            self._read |= dict.fromkeys(missing)
            self._read |= {each.name: each for each in tenants.named(self._tx, missing)}

    def get(self, name: str | None) -> Tenant | None:
        if name is None:
            return None
        self.load([name])
        return self._read[name]
