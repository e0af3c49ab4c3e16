"""An admin lifts a budget's limit until a stated time, and can end that early."""

from dataclasses import replace
from datetime import timedelta

from onceward.catalog.rules import Budget
from onceward.contract.budgets import BudgetRaise, NewBudgetRaise
from onceward.contract.display import quantity
from onceward.contract.problems import Invalid, NotFound
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.authority.principals import Credential
from onceward.domain.limits import raises
from onceward.domain.limits.budgets import pseudonym
from onceward.domain.limits.raises import Raise
from onceward.ledger.core import journal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs
from onceward.store.queries import documents, queues


@governs
def raise_budget(uow: UnitOfWork, credential: Credential, request: NewBudgetRaise) -> BudgetRaise:
    """A repeat returns the raise that it made, even one that was ended since, and does no more."""
    admin = uow.caller(credential, Role.ADMIN)
    budget = next((each for each in uow.catalog.budgets if each.name == request.budget), None)
    if not budget:
        raise NotFound("No budget has this name. GET /v1/budgets lists them.")
    raises.require_right(admin, filter(budget.covers, uow.catalog.types), uow.principals.values())
    raises.require_end(request.until, uow.now)
    if made := next((r for r in uow.raises if r.repeats(budget.key, request, admin.name)), None):
        return made.terms
    _check_terms(budget, request)
    forget_past(uow)
    for each in uow.raises:
        if (each.terms.budget, each.terms.per) == (budget.name, request.per):
            _end(uow, admin.name, each)
    terms = BudgetRaise(id=uow.new_id("raise"), by=admin.name, at=uow.now, **request.model_dump())
    more = {"usual_limit": budget.limit, "unit": budget.unit}
    _keep(uow, admin.name, EventKind.BUDGET_RAISED, Raise(budget.key, terms), **more)
    return terms


@governs
def end_raise(uow: UnitOfWork, credential: Credential, raise_id: str) -> None:
    """Any admin may, since it only takes room away. One that is over already stays as it is."""
    admin = uow.caller(credential, Role.ADMIN)
    if not (found := next((each for each in uow.raises if each.id == raise_id), None)):
        raise NotFound("No raise has this id. GET /v1/budgets shows those in force.")
    _end(uow, admin.name, found)


def forget_past(uow: UnitOfWork) -> None:
    """A raise may name a person's share, so it goes once its time has passed."""
    for each in documents.raises.all(uow.tx):
        if each.terms.until <= uow.now:
            documents.raises.delete(uow.tx, id=each.id)


def _check_terms(budget: Budget, request: NewBudgetRaise) -> None:
    if request.per and not budget.has_per:
        raise Invalid.at("per", f"leave it out, since {budget.name} is not split into shares")
    if request.limit <= budget.limit:
        usual = quantity(budget.limit, budget.unit, budget.decimals)
        raise Invalid.at("limit", f"give the whole new limit, which must be above {usual}")


def _end(uow: UnitOfWork, by: str, lifted: Raise) -> None:
    if lifted.lasts(uow.now):
        ended = replace(lifted, terms=lifted.terms.model_copy(update={"ended_at": uow.now}))
        _keep(uow, by, EventKind.BUDGET_RAISE_ENDED, ended)


def _keep(uow: UnitOfWork, by: str, kind: EventKind, lifted: Raise, **more: object) -> None:
    documents.raises.put(uow.tx, [lifted])
    # No erasure reaches this stream, so it has a share only by its pseudonym.
    share = lifted.terms.per and pseudonym(lifted.terms.per)
    record = lifted.terms.model_dump(mode="json") | {"per": share} | more
    journal.write(uow, journal.Note("budgets", kind, by, EventData(record=record)))
    queues.make_due_now(uow.tx)
    uow.wakeups.due_in = uow.wakeups.tickets_in = timedelta(0)
