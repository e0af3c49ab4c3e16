"""Keeps a node's principals current by reading only those that have changed."""

from onceward.domain.authority.roster import Roster
from onceward.store.engine.database import Transaction
from onceward.store.queries import documents
from onceward.store.queries.access import principal_rows
from onceward.store.queries.access.principal_rows import Mark

_KEPT = 4
"""A read that began before the latest change cannot see it, and builds on an earlier roster."""


class RosterCache:
    """Shared by threads. At worst, two of them read the same changes."""

    def __init__(self) -> None:
        self._recent: tuple[tuple[Mark, Roster], ...] = ()

    def current(self, tx: Transaction) -> Roster:
        mark = principal_rows.latest_change(tx)
        if (roster := dict(self._recent).get(mark) if mark else None) is None:
            roster = self._read(tx)
            if mark:
                self._recent = ((mark, roster), *self._recent)[:_KEPT]
        return roster

    def _read(self, tx: Transaction) -> Roster:
        for mark, roster in self._recent:
            if (changed := principal_rows.changed_since(tx, mark)) is not None:
                return roster.updated(changed)
        return Roster().updated(documents.principals.all(tx))
