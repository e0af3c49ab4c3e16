"""What became of one member, in words that quote nothing erasable."""

from collections.abc import Sequence

from onceward.contract import views
from onceward.contract.operating.group_steps import Action, Item, ResultKind, Seen
from onceward.contract.problems import Problem, TooLate
from onceward.contract.vocabulary import ErrorCode, EventKind, Shows, State, Step
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.groups import refusals

_MAY_MEAN_CHANGED = (ErrorCode.VERSION_CONFLICT, ErrorCode.STALE_DIGEST, ErrorCode.WRONG_STATE)
_REMARKS: dict[str, str] = {Step.NOTE: "noted", Step.ACKNOWLEDGE: "acknowledged"}


def of_step(step: Action, before: Effect, after: views.Effect) -> Item:
    """A step that had nothing left to do records nothing."""
    if after.evidence.no_news:
        return _item(after, ResultKind.NO_NEWS, "The provider could not be asked, or cannot tell.")
    if step is Action.CANCEL and after.state is not State.CANCELLED:
        return of_refusal(after.id, TooLate("").problem, after)
    is_new = after.version != before.version
    return _item(after, ResultKind.DONE if is_new else ResultKind.ALREADY_DONE)


def of_refusal(id: str, problem: Problem, effect: Effect | views.Effect | None) -> Item:
    return refused(id, refusals.why(problem), effect)


def refused(id: str, why: refusals.Why, effect: Effect | views.Effect | None) -> Item:
    code, detail = why
    if not effect:
        return Item(id=id, result=ResultKind.REFUSED, code=code, detail=detail)
    return _item(effect, ResultKind.REFUSED, detail).model_copy(update={"code": code})


def if_changed(
    seen: Seen, problem: Problem, effect: Effect, history: Sequence[views.Event]
) -> Item | None:
    """The result, if the refusal is due to what has happened since the effect was seen."""
    if problem.code not in _MAY_MEAN_CHANGED:
        return None
    if not 0 < seen.version <= len(history):
        return _item(effect, ResultKind.SKIPPED, f"It has no version {seen.version}.")
    since, has_moved = history[seen.version :], history[seen.version - 1].state != effect.state
    if not since or (problem.code is ErrorCode.WRONG_STATE and not has_moved):
        return None
    change = next((each for each in reversed(since) if each.actor != SERVICE), since[-1])
    what = _REMARKS.get(change.data.remark or "", change.kind)
    detail = f"It changed since it was seen: {what} by {change.actor}."
    return _item(effect, ResultKind.SKIPPED, detail)


def if_reconciled(by: str, effect: Effect, since: Sequence[views.Event]) -> Item | None:
    """The result, if this person has asked since they saw the effect, and learnt something."""
    for event in since:
        told = event.data.evidence and event.data.evidence.shows is not Shows.CANNOT_TELL
        if told and (event.kind, event.actor) == (EventKind.EVIDENCE, by):
            return _item(effect, ResultKind.ALREADY_DONE)
    return None


def of_fault(id: str) -> Item:
    detail = "Onceward failed on this effect, and changed nothing. Its log has the reason."
    return Item(id=id, result=ResultKind.FAILED, detail=detail)


def _item(effect: Effect | views.Effect, result: ResultKind, detail: str = "") -> Item:
    return Item(
        id=effect.id, result=result, state=effect.state, outcome=effect.outcome, detail=detail
    )
