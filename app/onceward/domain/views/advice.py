"""What to tell a model, and an operator, to do about an effect."""

from onceward.contract.primitives import format_time
from onceward.contract.views import Compensation, Waiting
from onceward.contract.vocabulary import CauseCode, EvidenceKind, NextStep, Outcome, Shows, State
from onceward.domain.admin import restore
from onceward.domain.delivery import recovery, schedule
from onceward.domain.effect import steps
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.domain.views.compensations import MAY_HAVE_UNDONE
from onceward.domain.views.holds import Reason

_LEAVE_IT = "Do not say that it is done, and do not propose it again"
_ADVICE = {
    State.PENDING: f"Not done yet: it waits for a person's approval. {_LEAVE_IT}; "
    "it goes by itself once approved.",
    State.AUTHORIZED: f"Not done yet: it is queued. {_LEAVE_IT}; it goes by itself.",
    State.DISPATCHED: f"It is being sent, and the outcome is not known yet. {_LEAVE_IT}; "
    "check again shortly.",
    State.OBSERVED: "The provider has accepted it, but it is not verified. You may say that it is "
    f"under way. {_LEAVE_IT}.",
    State.AMBIGUOUS: "It may or may not have happened. Claim neither, and do not propose it again "
    "under any key; Onceward or its owner will settle it.",
    State.DEAD_LETTER: f"It is stuck, and its owner must act. {_LEAVE_IT}; "
    "say that a person is needed.",
    State.VERIFIED: "It happened, and you may say that it is done. Do not repeat it.",
    State.FAILED: "It did not happen: it failed at the provider. Report the cause, and propose it "
    "again only once that is put right.",
    State.REJECTED: "It did not happen: it was rejected. Report the cause, and do not try to get "
    "round it with another key, wording or amount.",
    State.EXPIRED: "It did not happen: it expired. Say so, and ask whether it is still wanted.",
    State.CANCELLED: "It did not happen: it was cancelled. Say so.",
    State.ABANDONED: "Nobody could tell whether it happened, and an operator closed it. Claim "
    "neither, and do not propose it again without a person's say-so.",
}
_AWAITS_FACTS = (
    f"Not done yet, and not decided: it may still need an approval, or be rejected. {_LEAVE_IT}; "
    "check again shortly."
)
_OVER_BUDGET = (
    "It did not happen: a budget has no room. Report the cause, and do not try to get round it. "
    "If it is still wanted once there is room, propose it again as a new effect."
)
_ASSERTED = "An operator asserted that it happened. You may say so. Do not repeat it."
_UNDONE = "It happened, but do not say that it still stands, and do not repeat it."


def advice(
    effect: Effect,
    amendment: str | None = None,
    waiting: Waiting | None = None,
    compensation: Compensation | None = None,
) -> str:
    """An amendment comes first, because all that follows is true only of the changed effect."""
    parts = [amendment, _by_state(effect)]
    if waiting and waiting.reason == Reason.FAILOVER and effect.outcome is Outcome.NOT_HAPPENED:
        parts[-1] = _ADVICE[State.AMBIGUOUS]  # The lost history may have sent it.
    if compensation:
        if effect.state is State.VERIFIED and compensation.status in MAY_HAVE_UNDONE:
            parts[-1] = _UNDONE
        parts.append(compensation.message)
    if waiting:
        parts.append(f"It has to wait. {waiting.message}")
        if waiting.until:
            parts.append(f"It waits until at least {format_time(waiting.until)}.")
    return " ".join(filter(None, parts))


def _by_state(effect: Effect) -> str:
    if effect.state is State.VERIFIED and effect.cause.code is CauseCode.RESOLVED:
        return _ASSERTED
    if effect.state in (State.PENDING, State.AUTHORIZED) and effect.in_doubt:
        return _ADVICE[State.AMBIGUOUS]
    if effect.is_unjudged:
        return _AWAITS_FACTS
    if effect.state is State.REJECTED and effect.cause.code is CauseCode.OVER_BUDGET:
        return _OVER_BUDGET
    return _ADVICE[effect.state]


def next_step(effect: Effect, settings: TypeSettings) -> NextStep | None:
    """The safe way forward, for an effect that is unresolved."""
    undone = effect.outcome is Outcome.NOT_HAPPENED
    if effect.state.closed or (undone and effect.state is not State.DEAD_LETTER):
        return None
    if effect.disputed:
        return NextStep.RESOLVE
    if effect.outcome is Outcome.ACCEPTED and settings.evidence is EvidenceKind.HUMAN:
        return NextStep.CONFIRM
    if not schedule.needs_operator(effect, settings):
        return NextStep.WAIT
    halt = effect.halt.code if effect.halt else None
    if undone:
        unwanted = halt is CauseCode.CANCELLED or restore.needs_verdict(effect)
        return NextStep.RESOLVE if unwanted else NextStep.REDELIVER
    if effect.cause.code is CauseCode.TARGET_CHANGED:
        return NextStep.RESOLVE
    # After a restore it may never have been sent, and a resend would skip its precondition.
    only_the_key_can_tell = halt is CauseCode.RESTORED and not (
        settings.has_lookup or settings.has_precondition
    )
    resend_would_help = halt is CauseCode.ATTEMPTS_EXHAUSTED or only_the_key_can_tell
    in_doubt = effect.outcome is Outcome.UNKNOWN
    if resend_would_help and in_doubt and recovery.key_deadline(effect, settings):
        return NextStep.REDELIVER
    searched_in_vain = effect.evidence and effect.evidence.shows is Shows.NO_MATCH
    if steps.way_to_reconcile(effect, settings) and (
        recovery.absence_is_trusted(effect, settings) or not searched_in_vain
    ):
        return NextStep.RECONCILE
    return NextStep.RESOLVE
