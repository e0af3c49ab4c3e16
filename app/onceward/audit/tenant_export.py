"""Writes a tenant's record, effects and events as signed JSON Lines, and nothing of another's."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from onceward.audit.export import BATCH, Unsignable, exported, settled_time, signed_lines
from onceward.audit.export_file import Exported, ExportedEffect, TenantHeader
from onceward.audit.keys import AuditKey
from onceward.audit.streams import whole_stream
from onceward.contract.requests import Filters, Paging
from onceward.contract.tenants import Tenant
from onceward.contract.vocabulary import Role
from onceward.domain.effect import history
from onceward.domain.tenants import acting, streams
from onceward.ledger.core.own_effects import AS_SERVICE
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.engine.database import AnyRow, Database
from onceward.store.queries.history import audit, events
from onceward.store.queries.lists import listing

EFFECTS_AT_ONCE = 100

Content = Exported | ExportedEffect


def tenant_export_lines(
    ledger: Ledger, database: Database, key: AuditKey, name: str
) -> Iterator[str]:
    until, (namespace, tenant) = settled_time(database), ledger.run(_record, name)
    header = TenantHeader(
        format="onceward-export-1", namespace=namespace, since=None, until=until, tenant=tenant
    )
    return signed_lines(header, _contents(ledger, name), key)


def _contents(ledger: Ledger, name: str) -> Iterator[Content]:
    for stream in streams.of_record(name), streams.of_refusals(name):
        yield from _chained(whole_stream(ledger, stream, BATCH))
    cursor = None
    while True:
        found, cursor = ledger.run(_effects, name, cursor)
        yield from found
        if not cursor:
            return


def _chained(rows: Iterable[AnyRow]) -> Iterator[Exported]:
    previous = history.GENESIS
    for row in rows:
        try:
            yield exported(events.entry_of(row), previous)
        except ValueError as fault:
            raise Unsignable(f"An event cannot be read: {fault}") from None
        previous = row.hash


@reads
def _record(uow: UnitOfWork, name: str) -> tuple[str, Tenant]:
    if not (tenant := uow.tenants.get(name)):
        raise acting.unknown(name)
    return uow.namespace, tenant


@reads
def _effects(uow: UnitOfWork, name: str, cursor: str | None) -> tuple[list[Content], str | None]:
    """Each effect is followed by its events. It is shown as the tenant's own auditor sees it."""
    auditor = replace(AS_SERVICE, roles=(Role.AUDITOR,), tenants=(name,))
    paging = Paging(limit=EFFECTS_AT_ONCE, cursor=cursor)
    found, cursor = listing.page(uow.tx, auditor, Filters(), paging)
    rows, contents = audit.event_rows(uow.tx, [each.id for each in found]), list[Content]()
    for view in uow.views(found, auditor):
        contents.append(ExportedEffect(effect=view.model_dump(mode="json")))
        contents += _chained(rows[view.id])
    return contents, cursor
