"""Erases all that is held of a tenant that has left."""

from onceward.contract.audit import Erasure
from onceward.contract.problems import WrongState
from onceward.contract.tenants import Tenant
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.tenants import acting, streams
from onceward.ledger.admin.erasable import Selection
from onceward.ledger.admin.erasure import erase_selected
from onceward.ledger.core import journal
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs_uncached, reads, writes
from onceward.ledger.groups.preview import MEMBERS_AT_ONCE
from onceward.ledger.steps.step import require_whole_history
from onceward.store.engine.database import Database
from onceward.store.queries import group_steps
from onceward.store.queries.access import tenants
from onceward.store.queries.history import retention

_RUNS_AT_ONCE = 1000


def erase_tenant(
    ledger: Ledger, database: Database, actor: str, name: str, reason: str, *, preview: bool = False
) -> Erasure:
    """While an effect is left the tenant keeps its variables, which that effect's lookups need."""
    ledger.run(_disabled, name)
    done = erase_selected(ledger, Selection(None, name), actor, reason, preview=preview)
    if preview:
        return done
    if not done.left:
        ledger.run(_erase_record, name, actor, reason)
        while ledger.run(_forget_some, name):
            pass
    database.dialect.drop_old_pages()
    return done


@reads
def _disabled(uow: UnitOfWork, name: str) -> Tenant:
    if not (tenant := uow.tenants.get(name)):
        raise acting.unknown(name)
    if not tenant.disabled:
        raise WrongState(f"Disable the tenant first, with `onceward tenants disable {name}`.")
    return tenant


@governs_uncached
def _erase_record(uow: UnitOfWork, name: str, actor: str, reason: str) -> None:
    require_whole_history(uow)
    tenant, stream = _disabled.work(uow, name), streams.of_record(name)
    if retention.has_unerased(uow.tx, name):
        raise WrongState(f"The tenant {name} got new effects meanwhile. Erase it again.")
    if not tenant.erased:
        tenants.put(uow.tx, tenant.model_copy(update={"vars": {}, "erased": True}))
        journal.write(uow, journal.Note(stream, EventKind.ERASED, actor, EventData(reason=reason)))
        retention.drop_payloads(uow.tx, [stream])


@writes
def _forget_some(uow: UnitOfWork, name: str) -> bool:
    """Deletes a part of the tenant's group steps or runs, and says whether there was any."""
    id = group_steps.of_tenant(uow.tx, name)
    if id and (group := group_steps.get(uow.tx, id)):
        group.stop("Its tenant was erased.", uow.now)
        group_steps.put(uow.tx, group)
        group_steps.forget_part(uow.tx, id, MEMBERS_AT_ONCE)
        return True
    return bool(retention.drop_runs(uow.tx, name, _RUNS_AT_ONCE))
