"""Which steps an effect permits now. `next_actions` and the steps' own refusals both read this."""

from onceward.contract.problems import WrongState
from onceward.contract.vocabulary import CauseCode, EvidenceKind, Outcome, Source, State, Step
from onceward.domain.delivery.schedule import Operation
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import STEP_STATES
from onceward.domain.effect.type_settings import TypeSettings

REMARKS = frozenset({Step.ACKNOWLEDGE, Step.NOTE})
"""The first release's clients refuse an answer that names one of these in `next_actions`."""

_STEPS_FROM = {state: [step for step in Step if state in STEP_STATES[step]] for state in State}


def permitted(effect: Effect, settings: TypeSettings) -> tuple[Step, ...]:
    return tuple(step for step in _STEPS_FROM[effect.state] if not _bar(step, effect, settings))


def require(draft: Draft, step: Step) -> None:
    effect = draft.effect
    if effect.state not in STEP_STATES[step]:
        raise wrong_state(effect, f"Cannot {step}: it is {effect.state}. {effect.cause.message}")
    if reason := _bar(step, effect, draft.settings):
        raise wrong_state(effect, f"Cannot {step}: {reason}.")


def wrong_state(effect: Effect, detail: str) -> WrongState:
    return WrongState(detail, effect_id=effect.id, state=effect.state)


def awaits_acknowledgement(effect: Effect) -> bool:
    """Whether it closed without happening, and no person is known to have seen that."""
    return effect.state in STEP_STATES[Step.ACKNOWLEDGE] and not (
        effect.acknowledged or effect.erased or _closed_by_a_person(effect)
    )


def was_declined(effect: Effect) -> bool:
    """Whether someone said no to it, or to an effect that it comes after."""
    if effect.cause.code is CauseCode.DEPENDENCY_FAILED:
        return effect.dependency_declined
    return effect.cause.code in (CauseCode.REJECTED_BY_APPROVER, CauseCode.CANCELLED)


def way_to_reconcile(effect: Effect, settings: TypeSettings) -> Operation | None:
    """Reads the provider's object back if one is known, and otherwise searches for it."""
    known = effect.accepted_at is not None or effect.result is not None
    if settings.evidence is EvidenceKind.READ_BACK and known:
        return Operation.READ_BACK
    return Operation.LOOK_UP if settings.has_lookup else None


def _closed_by_a_person(effect: Effect) -> bool:
    denied_by_witness = (
        effect.cause.code is CauseCode.EVIDENCE_FAILED
        and effect.evidence is not None
        and effect.evidence.source is Source.HUMAN
    )
    return denied_by_witness or was_declined(effect) or effect.cause.code is CauseCode.RESOLVED


def _bar(step: Step, effect: Effect, settings: TypeSettings) -> str | None:
    if effect.erased:
        return "its payload has been erased"
    match step:
        case Step.REVOKE if not effect.votes:
            return "nobody has approved it"
        case Step.AMEND if effect.is_notification:
            return "it is a notification, which only the configuration may word"
        case Step.AMEND if effect.attempts:
            return "an attempt has been made"
        case Step.AMEND if effect.in_doubt:
            return "it may have happened"
        case Step.RECONCILE if not effect.attempts:
            return "no attempt has been made"
        case Step.RECONCILE if not way_to_reconcile(effect, settings):
            return "its type has no lookup, and there is nothing to read back"
        case Step.CONFIRM if settings.evidence is not EvidenceKind.HUMAN:
            return f"its type is verified by {settings.evidence}, not by a person"
        case Step.CONFIRM if effect.outcome is not Outcome.ACCEPTED or effect.disputed:
            return "an operator must resolve it"
        case Step.CANCEL if effect.disputed:
            return "an operator must resolve it"
        case Step.CANCEL if effect.halt and effect.halt.code is CauseCode.CANCELLED:
            return "its sending has been stopped already"
        case Step.RESOLVE if effect.state.closed and effect.cause.code is not CauseCode.RESOLVED:
            return f"it is {effect.state} by evidence, not by an earlier verdict"
        case Step.COMPENSATE if not settings.has_compensation:
            return "its type has no compensation"
        case Step.ASSIGN if effect.state is State.REJECTED and _closed_by_a_person(effect):
            return "a person rejected it"
        case Step.ACKNOWLEDGE if effect.acknowledged:
            return f"{effect.acknowledged.by} has acknowledged it already"
        case Step.ACKNOWLEDGE if _closed_by_a_person(effect):
            return "a person closed it, so it has been seen"
    return None
