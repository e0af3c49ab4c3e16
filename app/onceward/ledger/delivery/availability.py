"""Stores what dispatchers and workers show of a provider, so that its effects say why they wait."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from onceward.domain.tenants.accounts import Account
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.store.queries.delivery import accounts, lines


class Start(NamedTuple):
    """The result of a try to make an account ready."""

    account: Account
    fault: str | None
    tenant: str | None = None


@writes
def note_starts(uow: UnitOfWork, starts: Sequence[Start]) -> list[None]:
    known, changed = accounts.availability.of(uow.tx, {each.account for each in starts}), set()
    for account, fault, tenant in starts:
        if known[account].note_start(fault, uow.now):
            known[account].tenant = tenant
            changed.add(account)
    accounts.availability.put(uow.tx, (known[account] for account in changed))
    if ready := {account for account, fault, _ in starts if account.id and not fault}:
        lines.release(uow.tx, ready)
        uow.wakeups.due_in = timedelta(0)
    return [None] * len(starts)


@writes
def note_start(uow: UnitOfWork, provider: str, fault: str | None) -> None:
    note_starts.work(uow, [Start(Account(provider), fault)])


def note_worker(uow: UnitOfWork, provider: str) -> None:
    """Call this last in a transaction, so that the row's lock cannot be part of a deadlock."""
    [known] = accounts.availability.of(uow.tx, [Account(provider)]).values()
    if known.note_worker(uow.now):
        accounts.availability.put(uow.tx, [known])
