"""Judges the limits on facts, in the transaction that records the facts."""

from collections.abc import Collection, Iterable

from onceward.domain.admission import checks
from onceward.domain.effect.draft import Draft
from onceward.domain.limits import facts
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.isolation import isolating
from onceward.ledger.loaders.authority import AuthorityLoader
from onceward.ledger.loaders.budget_totals import BudgetTotals
from onceward.ledger.loaders.dependencies import Dependencies


def judge_new_facts(uow: UnitOfWork, drafts: Iterable[Draft], sends: Collection[Draft]) -> set[str]:
    """Gives the ids of the effects that it judged, whose attempts must wait for the commit.

    The budgets of `sends` are locked together with theirs, to keep to one order of locks.
    """
    due = [draft for draft in drafts if _needs_judging(uow, draft)]
    if not due:
        return set()
    wanted = [draft.effect for draft in due]
    after = Dependencies.load(uow, wanted)
    authority = AuthorityLoader.load(uow, wanted, joining=True)
    budgets = BudgetTotals.load(uow, wanted + [draft.effect for draft in sends])
    for draft in uow.time_budget.all_of(due):
        with isolating(draft):
            effect = draft.effect
            facts.take_place(effect, authority.neighbours.joining_time(draft, on_resource=False))
            budgets.release_hold(draft)
            checks.judge_on_facts(
                draft, authority.of(draft, after.of(effect)), budgets.funds_for(draft)
            )
            budgets.take_hold(draft)
            if not effect.state.closed:
                authority.neighbours.add(draft, on_resource=False)
    return {effect.id for effect in wanted}


def _needs_judging(uow: UnitOfWork, draft: Draft) -> bool:
    effect = draft.effect
    limits = uow.limits_on_facts(effect)
    is_covered = bool(limits) or effect.awaits_facts
    return is_covered and facts.need_judging(draft, uow.context(effect), limits)
