"""An effect as callers see it."""

from collections.abc import Mapping
from datetime import datetime

from onceward.contract import views
from onceward.contract.values import Evidence, Vote
from onceward.contract.vocabulary import Outcome, State
from onceward.domain.authority import authorization
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import recovery, schedule
from onceward.domain.effect import steps
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.domain.views import advice, amendments, compensations, holds


def key_lapses_at(effect: Effect, settings: TypeSettings) -> datetime | None:
    matters = effect.outcome is Outcome.UNKNOWN and not effect.state.closed
    return recovery.key_deadline(effect, settings) if matters else None


def approval_of(effect: Effect, principals: Mapping[str, Principal]) -> views.Approval:
    required = max((each.approvals for each in effect.requirements), default=0)
    is_pending = effect.state is State.PENDING
    return views.Approval(
        required=required,
        votes=tuple(_named(vote, principals.get(vote.by)) for vote in effect.votes),
        rules=effect.requirements,
        needed=authorization.still_needed(effect, principals) if is_pending else (),
        approvers=tuple(
            views.Approver(name=name, **_names(principals.get(name)))
            for name in effect.provenance.approvers
        ),
        automatic=effect.provenance.automatic,
    )


def _named(vote: Vote, voter: Principal | None) -> views.NamedVote:
    return views.NamedVote(**dict(vote), **_names(voter))


def _names(voter: Principal | None) -> dict[str, str | None]:
    return {"display_name": voter.display_name, "email": voter.email} if voter else {}


def view_of(
    effect: Effect,
    settings: TypeSettings,
    viewer: Principal,
    *,
    principals: Mapping[str, Principal],
    charge_params: frozenset[str],
    conditions: holds.Conditions,
    compensation: Effect | None,
) -> views.Effect:
    amendment = amendments.in_words(effect, settings, charge_params)
    waiting = holds.longest_hold(effect, settings, conditions)
    progress = compensations.progress_of(compensation) if compensation else None
    permitted = steps.permitted(effect, settings)
    return views.Effect(
        id=effect.id,
        type=effect.type,
        key=effect.key,
        task=effect.task,
        tenant=effect.tenant,
        ref=effect.ref,
        state=effect.state,
        outcome=effect.outcome,
        advice=advice.advice(effect, amendment, waiting, progress),
        cause=effect.cause,
        params=effect.params if viewer.sees_unmasked(effect) else settings.masked(effect.params),
        summary=effect.summary,
        principal=effect.principal,
        subject=effect.subject,
        reason=effect.reason,
        provider=effect.provider,
        resource=effect.resource,
        charge=effect.charge,
        digest=effect.digest,
        approval=approval_of(effect, principals),
        facts=effect.facts,
        created_at=effect.created_at,
        updated_at=effect.updated_at,
        not_before=effect.not_before,
        expires_at=effect.expires_at,
        attempts=len(effect.attempts),
        key_lapses_at=key_lapses_at(effect, settings),
        result=effect.result,
        evidence=views.EvidenceStatus(required=settings.evidence, last=effect.evidence),
        owner=effect.owner,
        needs_operator=schedule.needs_operator(effect, settings),
        next_step=advice.next_step(effect, settings),
        next_actions=tuple(step for step in permitted if step not in steps.REMARKS),
        run=effect.run,
        after=effect.after,
        repeat_of=effect.repeat_of,
        compensates=effect.compensates,
        compensated_by=effect.compensated_by,
        erased=effect.erased,
        version=effect.version,
        waiting=waiting,
        compensation=progress,
        more_actions=tuple(step for step in permitted if step in steps.REMARKS),
        acknowledged=effect.acknowledged,
        configs=effect.provenance.configs,
        configs_inferred=effect.provenance.inferred,
    )


def with_no_news(view: views.Effect, no_news: Evidence) -> views.Effect:
    """Marks the answer to a reconcile that learnt nothing, so that it reads as no confirmation."""
    evidence = view.evidence.model_copy(update={"no_news": no_news})
    words = f"This reconcile learnt nothing. {view.advice}"
    return view.model_copy(update={"evidence": evidence, "advice": words})
