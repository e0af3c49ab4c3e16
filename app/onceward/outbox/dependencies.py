"""Holds a row back until the service has everything that it comes `after`."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from onceward.client.blocking import Client
from onceward.contract.problems import Invalid
from onceward.outbox.rows import KeyedRow, Staged, Verdict
from onceward.outbox.table import RowState

_ASK_EVERY = timedelta(seconds=15)


class Dependencies:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._absent_until: dict[tuple[str | None, str], datetime] = {}
        self._tenants: tuple[str, ...] | None = None

    def obstacle(
        self, row: Staged, name: str, same_key: Sequence[KeyedRow], principal: str, now: datetime
    ) -> Verdict | None:
        """What keeps `row` from going, given the rows with the key of its dependency `name`."""
        field, named = f"after.{name}", (row.proposal.after or {})[name]
        tenant = row.proposal.tenant
        same_key = [each for each in same_key if self._are_alike(each.tenant, tenant)]
        # A key may have been staged several times. The last row before this one counts, and so does
        # any later row, which may have been staged to replace a refused one.
        meant = max((each.id for each in same_key if each.id < row.id), default=0)
        states = {each.state for each in same_key if each.id >= meant}
        if RowState.FORWARDED in states:
            return None
        if RowState.PENDING in states:
            return Verdict.waiting(Invalid.at(field, f"it waits for the row with the key {named}"))
        if states:
            return Verdict.refused(Invalid.at(field, f"the row with the key {named} was refused"))
        # An id is either known already or never will be. A key's transaction may yet commit.
        if named.startswith("eff_") or self._is_proposed(principal, tenant, named, now):
            return None
        return Verdict.waiting(Invalid.at(field, f"nothing has the key {named} yet"))

    def forget_old_answers(self, now: datetime) -> None:
        self._absent_until = {key: at for key, at in self._absent_until.items() if at > now}
        self._tenants = None

    def _are_alike(self, one: str | None, other: str | None) -> bool:
        """Whether two rows are for one tenant. A principal's only tenant may be left out."""
        if one == other or (one and other):
            return one == other
        if self._tenants is None:
            self._tenants = self._client.whoami().tenants
        return self._tenants == (one or other,)

    def _is_proposed(self, principal: str, tenant: str | None, key: str, now: datetime) -> bool:
        if (tenant, key) in self._absent_until:
            return False
        if any(self._client.list_effects(key=key, principal=principal, tenant=tenant)):
            return True
        self._absent_until[tenant, key] = now + _ASK_EVERY
        return False
