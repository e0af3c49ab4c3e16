"""An admin lifts a budget's limit until a stated time, and can end that early."""

from dataclasses import replace
from datetime import timedelta

from onceward.catalog.rules import Budget
from onceward.contract.budgets import BudgetRaise, NewBudgetRaise
from onceward.contract.display import quantity
from onceward.contract.problems import Invalid, NotFound, OutOfScope
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.limits import raises
from onceward.domain.limits.budgets import pseudonym
from onceward.domain.limits.raises import Raise
from onceward.domain.tenants import acting
from onceward.ledger.core import journal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs
from onceward.store.queries import documents
from onceward.store.queries.delivery import queues


@governs
def raise_budget(uow: UnitOfWork, credential: Credential, request: NewBudgetRaise) -> BudgetRaise:
    """A repeat returns the raise that it made, even one that was ended since, and does no more."""
    admin = uow.caller(credential, Role.ADMIN)
    budget = next((each for each in uow.catalog.budgets if each.name == request.budget), None)
    if not budget:
        raise NotFound("No budget has this name. GET /v1/budgets lists them.")
    raises.require_right(admin, filter(budget.covers, uow.catalog.types), uow.principals.values())
    raises.require_end(request.until, uow.now)
    request = _for_its_tenant(budget, request, admin)
    if made := next((r for r in uow.raises if r.repeats(budget.key, request, admin.name)), None):
        return made.terms
    usual = _checked_terms(uow, budget, request)
    forget_past(uow)
    for each in uow.raises:
        old = each.terms
        if (old.budget, old.tenant, old.per) == (budget.name, request.tenant, request.per):
            _end(uow, admin.name, each)
    terms = BudgetRaise(id=uow.new_id("raise"), by=admin.name, at=uow.now, **request.model_dump())
    more = {"usual_limit": usual, "unit": budget.unit}
    _keep(uow, admin.name, EventKind.BUDGET_RAISED, Raise(budget.key, terms), **more)
    return terms


@governs
def end_raise(uow: UnitOfWork, credential: Credential, raise_id: str) -> None:
    """Any admin may, since it only takes room away. One that is over already stays as it is."""
    admin = uow.caller(credential, Role.ADMIN)
    found = next((each for each in uow.raises if each.id == raise_id), None)
    if not (found and admin.oversees(found.terms.tenant)):
        raise NotFound("No raise has this id. GET /v1/budgets shows those in force.")
    _end(uow, admin.name, found)


def forget_past(uow: UnitOfWork) -> None:
    """A raise may name a person's share, so it goes once its time has passed."""
    for each in documents.raises.all(uow.tx):
        if each.terms.until <= uow.now:
            documents.raises.delete(uow.tx, id=each.id)


def _for_its_tenant(budget: Budget, request: NewBudgetRaise, admin: Principal) -> NewBudgetRaise:
    """Where a tenant has one share, under its own name, `per` and `tenant` each name both."""
    tenant, per = request.tenant or admin.within, request.per
    if budget.is_per_tenant:
        if tenant and per not in (None, tenant):
            raise Invalid.at("per", f"leave it out, since {budget.name} has one share for a tenant")
        tenant = per = tenant or per
    if not admin.oversees(tenant):
        raise OutOfScope(acting.not_acting_for(admin, tenant))
    return request.model_copy(update={"tenant": tenant, "per": per})


def _checked_terms(uow: UnitOfWork, budget: Budget, request: NewBudgetRaise) -> int | None:
    """Gives the usual limit, or None if the raise is for tenants whose limits differ."""
    if (request.per or request.tenant) and not budget.has_per:
        field = "per" if request.per else "tenant"
        raise Invalid.at(field, f"leave it out, since {budget.name} is not split into shares")
    tenant = uow.tenants.get(request.tenant)
    if request.tenant and not tenant:
        raise acting.unknown(request.tenant)
    usual, fault = budget.allowance(tenant)
    if fault and (tenant or request.per):
        raise Invalid.at("tenant", f"the budget {budget.name} has no limit to raise: {fault}")
    if request.limit <= usual:
        shown = quantity(usual, budget.unit, budget.decimals)
        raise Invalid.at("limit", f"give the whole new limit, which must be above {shown}")
    return None if fault else usual


def _end(uow: UnitOfWork, by: str, lifted: Raise) -> None:
    if lifted.lasts(uow.now):
        ended = replace(lifted, terms=lifted.terms.model_copy(update={"ended_at": uow.now}))
        _keep(uow, by, EventKind.BUDGET_RAISE_ENDED, ended)


def _keep(uow: UnitOfWork, by: str, kind: EventKind, lifted: Raise, **more: object) -> None:
    documents.raises.put(uow.tx, [lifted])
    # No erasure reaches this stream, so it has a share only by its pseudonym.
    share = lifted.terms.per and pseudonym(lifted.terms.per)
    unset = None if lifted.terms.tenant else {"tenant"}
    record = lifted.terms.model_dump(mode="json", exclude=unset) | {"per": share} | more
    journal.write(uow, journal.Note("budgets", kind, by, EventData(record=record)))
    queues.make_due_now(uow.tx, lifted.terms.tenant)
    uow.wakeups.due_in = uow.wakeups.tickets_in = timedelta(0)
