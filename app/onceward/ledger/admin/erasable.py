"""Finds what an erasure is about."""

from collections.abc import Collection
from typing import NamedTuple

from onceward.domain.admin import erasure
from onceward.domain.tenants import acting
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.queries.history import retention

_AT_ONCE = 1000


class Selection(NamedTuple):
    """A subject, a tenant, or a subject within a tenant."""

    subject: str | None
    tenant: str | None


def effects_of(ledger: Ledger, selection: Selection) -> list[str]:
    """A notification may have no tenant, and still quote the tenant's effect that it tells of.

    Notifications come first, because once an effect is erased its subject no longer finds it.
    """
    own = ledger.run(_effects, selection)
    known, notices, last = set(own), list[str](), 0
    while selection.tenant and own and (batch := ledger.run(_notices, selection, last)):
        for notice in batch:
            if erasure.tells_of(notice.key, known):
                known.add(notice.id)
                notices.append(notice.id)
        last = batch[-1].position
    return [*reversed(notices), *own]


def refusals_of(ledger: Ledger, selection: Selection, ids: Collection[str]) -> list[int]:
    subject, found, last = selection.subject, list[int](), 0
    while batch := ledger.run(_refusals, selection, last):
        found += [
            each.position
            for each in batch
            if subject is None or erasure.concerns(each.data, subject, ids)
        ]
        last = batch[-1].position
    return found


@reads
def _effects(uow: UnitOfWork, selection: Selection) -> list[str]:
    if selection.tenant and not uow.tenants.get(selection.tenant):
        raise acting.unknown(selection.tenant)
    return retention.selected(uow.tx, *selection)


@reads
def _notices(uow: UnitOfWork, selection: Selection, after: int) -> list[retention.Notice]:
    return retention.notices_after(uow.tx, selection.subject, after, _AT_ONCE)


@reads
def _refusals(uow: UnitOfWork, selection: Selection, after: int) -> list[retention.Refusal]:
    return retention.kept_refusals(uow.tx, after, _AT_ONCE, selection.tenant)
