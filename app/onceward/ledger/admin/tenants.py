"""Adds, changes and lists tenants."""

from datetime import timedelta

from onceward.contract.problems import Forbidden, Invalid, NotFound, OutOfScope, WrongState
from onceward.contract.requests import Paging
from onceward.contract.tenants import Tenant, TenantChange
from onceward.contract.values import EventData
from onceward.contract.views import Page
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.limits import raises
from onceward.domain.tenants import acting, streams, variables
from onceward.ledger.core import journal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs_uncached, reads
from onceward.store.queries.access import tenants
from onceward.store.queries.delivery import queues

READERS = Role.ADMIN, Role.AUDITOR, Role.OPERATOR


@governs_uncached
def put_tenant(
    uow: UnitOfWork, credential: Credential, name: str, change: TenantChange
) -> tuple[Tenant, bool]:
    """Also says whether the tenant is new."""
    admin = _staff_admin(uow, credential)
    if not admin.oversees(name):
        raise OutOfScope(acting.not_acting_for(admin, name))
    variables.require_usable(change.vars)
    before = next(iter(tenants.named(uow.tx, [name])), None)
    if before and before.name != name:
        raise Invalid.at("name", f"it differs from the tenant {before.name} only in letter case")
    if before and before.erased:
        raise _was_erased(name)
    known = before or Tenant(name=name, vars={}, created_at=uow.now)
    tenant = known.model_copy(update={"vars": change.vars})
    uow.catalog.require_usable_vars(tenant)
    _require_right_to_raise(uow, admin, known, tenant)
    return _put(uow, admin, tenant, before), not before


@governs_uncached
def set_disabled(uow: UnitOfWork, credential: Credential, name: str, disabled: bool) -> Tenant:
    admin = _staff_admin(uow, credential)
    before = _named(uow, admin, name)
    return _put(uow, admin, before.model_copy(update={"disabled": disabled}), before)


@reads
def get_tenant(uow: UnitOfWork, credential: Credential, name: str) -> Tenant:
    return _named(uow, uow.caller(credential, *READERS), name)


@reads
def list_tenants(
    uow: UnitOfWork, credential: Credential, paging: Paging, part_of_name: str | None = None
) -> Page[Tenant]:
    found, cursor = tenants.page(uow.tx, uow.caller(credential, *READERS), paging, part_of_name)
    return Page(items=found, next_cursor=cursor)


def _staff_admin(uow: UnitOfWork, credential: Credential) -> Principal:
    """Whoever sets a tenant's variables can point it at any account, and can set its limits."""
    admin = uow.caller(credential, Role.ADMIN)
    if admin.tenants:
        raise Forbidden("Only an admin who is bound to no tenant may change one.")
    return admin


def _require_right_to_raise(
    uow: UnitOfWork, admin: Principal, before: Tenant, after: Tenant
) -> None:
    """A variable that lifts a budget's limit is a raise with no end, also for a new tenant."""
    for budget in uow.catalog.budgets:
        if budget.allowance(after).amount > budget.allowance(before).amount:
            types = filter(budget.covers, uow.catalog.types)
            try:
                raises.require_right(admin, types, uow.principals.values())
            except Forbidden as refusal:
                why = f"These variables raise the limit of the budget {budget.name}."
                raise Forbidden(f"{why} {refusal}") from None


def _named(uow: UnitOfWork, viewer: Principal, name: str) -> Tenant:
    if not (viewer.oversees(name) and (tenant := uow.tenants.get(name))):
        raise NotFound("No tenant that you may see has this name. GET /v1/tenants lists them.")
    return tenant


def _put(uow: UnitOfWork, admin: Principal, tenant: Tenant, before: Tenant | None) -> Tenant:
    if tenant.erased and not tenant.disabled:
        raise _was_erased(tenant.name)
    if tenant != before:
        tenants.put(uow.tx, tenant)
        data = EventData(record=tenant.model_dump(mode="json"))
        note = journal.Note(
            streams.of_record(tenant.name), EventKind.TENANT_CHANGED, admin.name, data
        )
        journal.write(uow, note)
        if before:
            queues.make_due_now(uow.tx, tenant.name)
            uow.wakeups.due_in = uow.wakeups.tickets_in = timedelta(0)
    return tenant


def _was_erased(name: str) -> WrongState:
    return WrongState(f"The tenant {name} was erased. Give a new customer a new name.")
