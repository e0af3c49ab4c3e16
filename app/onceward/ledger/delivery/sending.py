"""Begins attempts: each is authorized again in the transaction that records it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from onceward.catalog.spec.providers import Provider
from onceward.contract.vocabulary import CauseCode
from onceward.domain.admission import checks, dependencies
from onceward.domain.admission.checks import Lookalikes
from onceward.domain.admission.dependencies import After
from onceward.domain.authority.authorization import Authority
from onceward.domain.delivery import attempts, doubt, schedule
from onceward.domain.delivery.schedule import Operation
from onceward.domain.effect.context import Unevaluable
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import SERVICE
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.isolation import isolating
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.loaders.authority import AuthorityLoader
from onceward.ledger.loaders.budget_totals import BudgetTotals
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.ledger.loaders.rivals import Rivals
from onceward.ledger.loaders.twins import Twins


@dataclass(frozen=True, slots=True)
class Sender:
    """Holds what is needed to authorize a batch of effects, loaded once for all of them."""

    _uow: UnitOfWork
    _dependencies: Dependencies
    _authority_of: Callable[[Draft, After], Authority]
    _rivals: Rivals
    _twins: Twins
    _budgets: BudgetTotals
    _by: str

    @classmethod
    def load(cls, uow: UnitOfWork, drafts: Sequence[Draft], by: str = SERVICE) -> Self:
        """`by` is who makes the attempts: the service, or the worker that claims them."""
        wanted = [draft.effect for draft in drafts]
        return cls(
            uow,
            Dependencies.load(uow, wanted),
            AuthorityLoader.load(uow, wanted).of,
            Rivals.load(uow, wanted),
            Twins.load_for_sends(uow, wanted),
            BudgetTotals.for_sends(uow, [effect for effect in wanted if effect.held]),
            by,
        )

    def job_for(self, draft: Draft, *, inspected: bool = False) -> Job | None:
        """Gives the send, or the precondition's check before it. None if it may not be sent."""
        with isolating(draft):
            after = self._dependencies.of(draft.effect)
            dependencies.follow(draft, after)
            provider = target_of(self._uow, draft) if self._is_due(draft) else None
            if provider and self._is_cleared(draft, after, provider):
                return self._begin(draft, after, provider, inspected)
        return None

    def _is_due(self, draft: Draft) -> bool:
        plan = schedule.plan(draft.effect, draft.settings)
        stopped = self._uow.is_paused(draft.effect) or self._uow.tx.hold
        return (
            plan.operation is Operation.SEND
            and (plan.due_at or draft.now) <= draft.now
            and not stopped
        )

    def _is_cleared(self, draft: Draft, after: After, provider: Provider) -> bool:
        return checks.clear_to_send(
            draft,
            self._authority_of(draft, after),
            Lookalikes(self._rivals.of(draft.effect), self._twins.counting_against(draft.effect)),
            self._budgets.funds_for(draft),
            self._uow.span_for(provider),
        )

    def _begin(self, draft: Draft, after: After, provider: Provider, inspected: bool) -> Job | None:
        uow, effect = self._uow, draft.effect
        effect_type, lease = uow.type_of(effect), uow.lease_for(provider)
        checks_first = draft.settings.is_pinned or schedule.needs_inspection(effect, draft.settings)
        if checks_first and not inspected:
            draft.postponed_until = draft.now + lease
            context = uow.context(draft.recorded, after)
            return Job(Operation.INSPECT, provider, effect_type, context, lease, precedes_send=True)
        try:
            call = effect.call or effect_type.render(uow.context(effect, after)).stored()
        except Unevaluable as fault:
            doubt.hand_over(draft, CauseCode.UNRENDERABLE, f"Its call cannot be made: {fault}")
            return None
        attempts.begin(draft, call, lease, provider.runtime_limit, self._by)
        self._twins.add(draft.recorded)
        self._budgets.add(draft)
        context = uow.context(draft.recorded, after)
        return Job(Operation.SEND, provider, effect_type, context, lease, self._by)


def target_of(uow: UnitOfWork, draft: Draft) -> Provider | None:
    """The effect's provider. If that is now another account, the effect goes to its owner.

    A key or a lookup means nothing at another account, so neither a send nor a read would be safe.
    """
    provider = uow.provider_of(draft.effect)
    if not provider:
        message = f"The provider {draft.effect.provider} is gone, or is now another account."
        doubt.hand_over(draft, CauseCode.TARGET_CHANGED, message)
    return provider
