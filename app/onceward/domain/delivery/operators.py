"""What an operator does with an effect that automation could not settle."""

from datetime import timedelta

from onceward.contract.primitives import JsonObject, format_time
from onceward.contract.problems import DuplicateRisk, Invalid
from onceward.contract.values import Acknowledgement, Evidence
from onceward.contract.vocabulary import CauseCode, EventKind, Outcome, Shows, Source, State, Step
from onceward.domain.delivery import doubt, recovery
from onceward.domain.effect import identity, steps
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Fate

_VERDICTS = {
    Outcome.HAPPENED: (State.VERIFIED, Shows.VERIFIED, "it happened"),
    Outcome.NOT_HAPPENED: (State.FAILED, Shows.ABSENT, "it did not happen"),
    Outcome.UNKNOWN: (State.ABANDONED, Shows.CANNOT_TELL, "nobody can tell"),
}


def resolve(
    draft: Draft, by: str, outcome: Outcome, reason: str, result: JsonObject | None
) -> None:
    effect = draft.effect
    steps.require(draft, Step.RESOLVE)
    if result is not None and outcome is not Outcome.HAPPENED:
        raise Invalid.at("result", "give a result only with the outcome happened")
    if outcome is Outcome.NOT_HAPPENED:
        _require_settled(draft)
        doubt.rule_out(effect)
    elif not effect.in_doubt:
        effect.doubted_by_verdict = True
    state, shows, words = _VERDICTS[outcome]
    message = f"{by} asserted that {words}: {reason}"
    # A result that only an earlier verdict gave goes with that verdict. The provider's stays.
    is_asserted = effect.cause.code is CauseCode.RESOLVED and effect.accepted_at is None
    effect.result = result if is_asserted else result or effect.result
    effect.watch_until = None
    effect.evidence = Evidence(
        source=Source.OPERATOR, shows=shows, at=draft.now, message=message, by=by
    )
    draft.move(state, CauseCode.RESOLVED, message)
    draft.record(EventKind.RESOLVED, by, reason=reason, evidence=effect.evidence, result=result)


def assign(draft: Draft, by: str, owner: str, reason: str | None = None) -> None:
    steps.require(draft, Step.ASSIGN)
    if owner != draft.effect.owner:
        draft.effect.owner = owner
        _remark(draft, by, reason)


def note(draft: Draft, by: str, text: str) -> None:
    steps.require(draft, Step.NOTE)
    _remark(draft, by, text, Step.NOTE)


def acknowledge(draft: Draft, by: str, reason: str) -> None:
    """Takes an effect that closed undone off the backlog, until it next changes state."""
    effect = draft.effect
    if effect.acknowledged and effect.acknowledged.by == by:
        return
    steps.require(draft, Step.ACKNOWLEDGE)
    effect.acknowledged = Acknowledgement(by=by, at=draft.now)
    _remark(draft, by, reason, Step.ACKNOWLEDGE)


def reopen(draft: Draft, span: timedelta, accept_duplicate: bool) -> None:
    """Prepares a redelivery, which admission must then authorize like any new effect."""
    effect = draft.effect
    steps.require(draft, Step.REDELIVER)
    effect.duplicate_accepted = effect.cancelled_by_operator = False
    if effect.outcome is Outcome.NOT_HAPPENED:
        # Providers store failures under a key, so the old one would only replay the failure.
        effect.ref = identity.next_ref(effect.ref)
        effect.call = effect.result = effect.evidence = effect.accepted_at = effect.facts = None
        effect.key_lapsed = effect.failure_seen = False
        effect.held, effect.spent_at, effect.charges_on_revival = True, (), 1
    elif recovery.key_is_live(effect, draft.settings, draft.now, span):
        effect.held = False
    elif accept_duplicate:
        effect.held = effect.duplicate_accepted = True
    else:
        raise DuplicateRisk(
            "It may have happened, and no live key would stop a second one. Reconcile or resolve "
            "it, or redeliver with `accept_duplicate`.",
            effect_id=effect.id,
            state=effect.state,
        )
    effect.earlier_attempts = len(effect.attempts)
    effect.halt = effect.retry_at = effect.watch_until = None
    effect.votes, effect.expiry_is_fixed, effect.epoch = (), False, None
    effect.expires_in = draft.settings.expires_in
    draft.move(State.PENDING, CauseCode.APPROVAL_REQUIRED, "It is being admitted afresh.")


def _remark(draft: Draft, by: str, reason: str | None, step: Step | None = None) -> None:
    """They all share one kind of event, since the first release's clients refuse a new kind."""
    effect = draft.effect
    effect.remarked = (effect.version + 1, effect.progressed_at)
    draft.record(EventKind.ASSIGNED, by, owner=effect.owner, reason=reason, remark=step)


def _require_settled(draft: Draft) -> None:
    effect = draft.effect
    if any(attempt.fate is Fate.UNKNOWN for attempt in effect.attempts):
        settled_at = recovery.settled_at(effect, draft.settings)
        if draft.now < settled_at:
            when = format_time(settled_at + timedelta(seconds=1))
            raise steps.wrong_state(
                effect, f"A request may still be on its way. Check again after {when}."
            )
