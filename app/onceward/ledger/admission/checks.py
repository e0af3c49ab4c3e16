"""Loads what the checks of an admission need, and runs them. The rules are in the domain."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from onceward.domain.admission import checks, dependencies
from onceward.domain.admission.checks import Lookalikes
from onceward.domain.admission.dependencies import After
from onceward.domain.admission.twins import add_present_hash, needs_hash
from onceward.domain.authority.authorization import Authority
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.limits import facts
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.sending import Sender
from onceward.ledger.loaders.authority import AuthorityLoader
from onceward.ledger.loaders.budget_totals import BudgetTotals
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.ledger.loaders.rivals import Rivals
from onceward.ledger.loaders.twins import Search, Twins
from onceward.store.engine.dialect import Lock


@dataclass(frozen=True, slots=True)
class AdmissionChecks:
    _authority: AuthorityLoader
    _rivals: Rivals
    _budgets: BudgetTotals
    twins: Twins
    _found: dict[Draft, Authority] = field(default_factory=dict)

    @classmethod
    def lock_and_load(cls, uow: UnitOfWork, wanted: Sequence[Effect], twins: Twins) -> Self:
        """Locks what the effects compete for, so that no other node admits a rival meanwhile."""
        identities = {effect.identity_hash for effect in wanted if effect.identity_hash}
        uow.tx.lock(Lock.RESOURCE, identities | {effect.resource_hash for effect in wanted})
        rivals = Rivals.load(uow, wanted)
        authority = AuthorityLoader.load(uow, wanted, joining=True)
        return cls(authority, rivals, BudgetTotals.load(uow, wanted), twins)

    def admit(self, draft: Draft, after: After, *, is_confined: bool = False) -> None:
        """Leaves the draft pending or authorized, for the caller to record, or else raises."""
        effect = draft.effect
        if draft.original.version:
            facts.start_over(effect)
            self._budgets.release_hold(draft)
        effect.admitted_at = self._authority.neighbours.joining_time(draft)
        effect.dependency_amended = dependencies.any_amended(after)
        authority = self._found[draft] = self._authority.of(draft, after)
        others = Lookalikes(self._rivals.of(effect), self.twins.counting_against(effect))
        checks.admit(draft, authority, others, self._budgets.funds_for(draft), is_confined)

    def add(self, draft: Draft) -> None:
        """Lets the rest of the batch see an admitted draft."""
        self._authority.neighbours.add(draft)
        self._rivals.add(draft.effect)
        self.twins.add(draft.effect)
        self._budgets.add(draft)

    def sender(self, uow: UnitOfWork, admitted: Sequence[Draft]) -> Sender:
        """For attempts in this same transaction, where all that admission found is still true.

        Admit no more afterwards, since the totals go on counting as held what the attempts spend.
        """
        return Sender(
            uow,
            Dependencies.load(uow, (draft.effect for draft in admitted)),
            lambda draft, _: self._found[draft],
            self._rivals,
            self.twins,
            self._budgets,
            SERVICE,
        )


def admit_again(uow: UnitOfWork, draft: Draft, after: After) -> None:
    """Checks a stored effect as if it were new, for an amendment or a redelivery."""
    effect = draft.effect
    is_proposed = not (effect.compensates or effect.is_notification)
    if is_proposed and needs_hash(effect.task, Search.of(uow, effect).window):
        add_present_hash(effect, uow.type_of(effect).spec.after, after)
    twins = Twins.lock_and_load(uow, [Search.of(uow, effect)])
    if uow.limits_on_facts(effect) and (trial := facts.with_last_read(draft)):
        AdmissionChecks.lock_and_load(uow, [trial.effect], twins).admit(trial, after)
    AdmissionChecks.lock_and_load(uow, [effect], twins).admit(draft, after)
