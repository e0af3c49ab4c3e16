"""A person takes a step on an effect as they saw it, which may be some versions ago.

Most new versions do not matter to them: Onceward read a precondition, or tried again. So a step
is stale only if something that it relies on has changed, and a step sent twice is taken once.
"""

from collections.abc import Callable, Iterable
from enum import StrEnum

from onceward.contract.problems import StaleDigest, VersionConflict
from onceward.contract.requests import StepRequest
from onceward.contract.views import Event
from onceward.contract.vocabulary import CauseCode, EventKind, Shows, Source, State, Step
from onceward.domain.admission.proposals import differing
from onceward.domain.effect.model import Effect


class Changed(StrEnum):
    """What a step may rely on. Each value says that it is no longer as it was."""

    CONTENT = "What it will do has changed"
    DEPENDENCY = "What it follows has been amended"
    FACTS = "What the provider says about it has changed"
    APPROVAL = "Someone else has approved it"
    DELIVERY = "What is known of its delivery has changed"
    CLOSURE = "It has closed, or been opened again,"
    REMARKS = "Someone else has acknowledged it, assigned it or left a note"
    OWNER = "It has been given to another owner"
    COMPENSATION = "A compensation has been proposed"


_RELIES_ON = {
    Step.APPROVE: (Changed.CONTENT, Changed.DEPENDENCY, Changed.FACTS, Changed.DELIVERY),
    Step.REJECT: (Changed.CONTENT, Changed.APPROVAL),
    Step.REVOKE: (Changed.CONTENT,),
    Step.AMEND: (Changed.CONTENT, Changed.FACTS),
    Step.CONFIRM: (Changed.CONTENT, Changed.DELIVERY),
    Step.CANCEL: (Changed.CONTENT,),
    Step.RECONCILE: (),
    Step.RESOLVE: (Changed.CONTENT, Changed.DELIVERY, Changed.REMARKS),
    Step.REDELIVER: (Changed.CONTENT, Changed.DELIVERY, Changed.CLOSURE, Changed.REMARKS),
    Step.ASSIGN: (Changed.OWNER,),
    Step.COMPENSATE: (Changed.CONTENT, Changed.DELIVERY, Changed.COMPENSATION),
    Step.ACKNOWLEDGE: (Changed.DELIVERY, Changed.CLOSURE),
    Step.NOTE: (),
}
_DIFFERS: dict[Changed, Callable[[Effect, Effect], bool]] = {
    Changed.CONTENT: lambda seen, now: seen.digest != now.digest,
    # Nobody relied on facts that had not been read yet.
    Changed.FACTS: lambda seen, now: bool(seen.facts) and now.facts not in (None, seen.facts),
    Changed.APPROVAL: lambda seen, now: (
        now.state is State.AUTHORIZED and any(vote not in seen.votes for vote in now.votes)
    ),
    Changed.DELIVERY: lambda seen, now: _delivery(seen) != _delivery(now),
    Changed.CLOSURE: lambda seen, now: seen.state.closed != now.state.closed,
    Changed.OWNER: lambda seen, now: seen.owner != now.owner,
    Changed.COMPENSATION: lambda seen, now: seen.compensated_by != now.compensated_by,
}
_STEP_RECORDED_AS = {
    EventKind.APPROVED: Step.APPROVE,
    EventKind.REJECTED: Step.REJECT,
    EventKind.REVOKED: Step.REVOKE,
    EventKind.AMENDED: Step.AMEND,
    EventKind.STOPPED: Step.CANCEL,
    EventKind.RESOLVED: Step.RESOLVE,
    EventKind.REDELIVERED: Step.REDELIVER,
    EventKind.ASSIGNED: Step.ASSIGN,
    EventKind.COMPENSATED: Step.COMPENSATE,
}


def what_changed(
    step: Step, by: str, seen: Effect, since: Iterable[Event], now: Effect
) -> Changed | None:
    """The first thing that the step relies on and that is no longer as the person saw it."""
    changes = {change for change, differs in _DIFFERS.items() if differs(seen, now)}
    events = list(since)
    if _was_voided_by_release(by, seen, events, now):
        changes.add(Changed.DEPENDENCY)
    # Only the history has a remark, which may say that the thing was done by hand.
    if any(event.kind is EventKind.ASSIGNED and event.actor != by for event in events):
        changes.add(Changed.REMARKS)
    return next((each for each in _RELIES_ON[step] if each in changes), None)


def require_unchanged(
    step: Step, by: str, seen: Effect, since: Iterable[Event], now: Effect
) -> None:
    if changed := what_changed(step, by, seen, since, now):
        raise refusal(changed, now)


def refusal(changed: Changed, now: Effect) -> StaleDigest | VersionConflict:
    kind = StaleDigest if changed in (Changed.CONTENT, Changed.DEPENDENCY) else VersionConflict
    return kind(
        f"{changed} since you saw it. {now.cause.message} Read it again, then decide.",
        effect_id=now.id,
        state=now.state,
    )


def already_taken(
    step: Step, request: StepRequest, by: str, since: Iterable[Event], now: Effect
) -> bool:
    """Whether this person has taken this very step since they saw the effect, and it stands."""
    taken = False
    for event in since:
        if event.actor == by and _records(event, step, request, now):
            taken = True
        elif event.kind is EventKind.REDELIVERED or _overrides(event, step):
            taken = False
    has_voted = any(vote.by == by for vote in now.votes)
    return taken and {Step.APPROVE: has_voted, Step.REVOKE: not has_voted}.get(step, True)


def _was_voided_by_release(by: str, seen: Effect, since: list[Event], now: Effect) -> bool:
    voters = {vote.by for vote in seen.votes}
    voters |= {event.actor for event in since if event.kind is EventKind.APPROVED}
    is_released = now.dependency_amended and any(each.kind is EventKind.RELEASED for each in since)
    return is_released and by in voters - {vote.by for vote in now.votes}


def _records(event: Event, step: Step, request: StepRequest, now: Effect) -> bool:
    asked, data = request.model_dump(), event.data
    if _step_of(event) is not step:
        return False
    match step:
        case Step.RECONCILE if data.evidence:
            return data.evidence.shows is not Shows.CANNOT_TELL
        case Step.CONFIRM if data.evidence:
            return bool((data.evidence.shows is Shows.VERIFIED) == (asked["outcome"] == "happened"))
        case Step.APPROVE:
            return bool(data.digest == asked["digest"] == now.digest)
        case Step.AMEND:
            return data.digest == now.digest and not differing(asked["params"], now.params)
        case Step.ASSIGN:
            return bool(data.owner == asked["owner"] and data.reason == asked["reason"])
        case Step.RESOLVE if (now.outcome, data.result) != (asked["outcome"], asked["result"]):
            return False
    return bool(data.reason == asked["reason"])


def _overrides(event: Event, step: Step) -> bool:
    """Votes add up, but a later owner, verdict or amendment replaces the earlier one."""
    if step is Step.CONFIRM:
        return event.kind is EventKind.RESOLVED
    return step in (Step.ASSIGN, Step.RESOLVE, Step.AMEND) and _step_of(event) is step


def _step_of(event: Event) -> Step | None:
    if event.kind is EventKind.EVIDENCE and event.data.evidence:
        return Step.CONFIRM if event.data.evidence.source is Source.HUMAN else Step.RECONCILE
    # Notes and acknowledgements share the kind of an assignment.
    return Step(event.data.remark) if event.data.remark else _STEP_RECORDED_AS.get(event.kind)


def _delivery(effect: Effect) -> tuple[object, ...]:
    verdict = effect.cause if effect.cause.code is CauseCode.RESOLVED else None
    is_withdrawn = effect.halt is not None and effect.halt.code is CauseCode.CANCELLED
    sends = (effect.ref, len(effect.attempts), effect.earlier_attempts, is_withdrawn)
    return (*sends, effect.outcome, effect.result, effect.disputed, verdict)
