"""The checks before a send that mean "not yet": a precondition, and a budget with no room."""

from datetime import datetime, timedelta

from onceward.contract.problems import Problem
from onceward.contract.vocabulary import CauseCode, EventKind, State
from onceward.domain.delivery import doubt, recovery, schedule
from onceward.domain.delivery.calls import Finding, Inspection, Reading
from onceward.domain.delivery.schedule import Operation
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.states import UNSENT


def await_room(draft: Draft, refusal: Problem, fits_at: datetime | None) -> None:
    """Records the wait, and each change in its end. Checks come ever later, but by that end."""
    effect, until = draft.effect, refusal.room.at if refusal.room else None
    is_known = effect.cause.code is CauseCode.AWAITING_BUDGET and effect.room_at == until
    is_known &= effect.cause.budget in (None, refusal.budget_name)
    if effect.state is State.AUTHORIZED and not is_known:
        effect.room_at = until
        draft.move(
            State.AUTHORIZED, CauseCode.AWAITING_BUDGET, refusal.detail, budget=refusal.budget_name
        )
        draft.record(EventKind.DEFERRED)
    _ask_again(draft, draft.now - effect.updated_at, fits_at)


def take_inspection(draft: Draft, inspection: Inspection, digest: str) -> bool:
    """Applies what the precondition found for `digest`, and says whether it holds."""
    effect = draft.effect
    if inspection.is_of_pin:
        return _take_pin_check(draft, inspection)
    applies = effect.state in UNSENT and schedule.needs_inspection(effect, draft.settings)
    if not applies or digest != effect.digest:
        return False
    if inspection.holds is None:
        _await_precondition(draft, inspection.message)
    elif not inspection.holds or inspection.facts != effect.facts or effect.precondition_fault:
        effect.facts, effect.precondition_fault = inspection.facts, None
        if not inspection.holds:
            doubt.stop(draft, State.REJECTED, CauseCode.PRECONDITION_FAILED, inspection.message)
        draft.record(EventKind.INSPECTED, facts=inspection.facts)
    return bool(inspection.holds)


def back_off(draft: Draft) -> None:
    _ask_again(draft, draft.now - draft.effect.admitted_at)


def wait_as_asked(draft: Draft, reading: Reading) -> None:
    """Puts off the effect's next call for as long as the answer to a read has asked."""
    wait = reading.retry_after
    if isinstance(reading, Finding) and reading.credentials:
        # No deadline ends such reads, and one that is past its deadline would be due at once.
        waited = draft.now - draft.effect.admitted_at
        wait = max(wait or timedelta(0), recovery.poll_interval(waited, draft.settings))
    if wait:
        until = draft.now + wait
        draft.postponed_until = max(until, draft.postponed_until or until)


def space_out_paused_lookups(draft: Draft) -> None:
    """A lookup has run in place of a paused resend, which would be due again at once."""
    if schedule.plan(draft.effect, draft.settings).operation is Operation.SEND:
        _ask_again(draft, draft.now - draft.effect.attempts[-1].at)


def _take_pin_check(draft: Draft, check: Inspection) -> bool:
    """A pin is checked before every attempt, even a resend, so that a mismatch uses none."""
    effect = draft.effect
    if schedule.plan(effect, draft.settings).operation is not Operation.SEND:
        return False
    if check.holds is None:  # The provider's availability says why.
        _ask_again(draft, draft.now - effect.updated_at)
    elif not check.holds:
        doubt.hand_over(draft, CauseCode.TARGET_CHANGED, check.message)
    # A precondition may have begun to apply since the claim, if doubt has ended meanwhile.
    return bool(check.holds) and not schedule.needs_inspection(effect, draft.settings)


def _await_precondition(draft: Draft, fault: str) -> None:
    """Records the fault when it first appears, and again whenever it is another."""
    effect, earlier = draft.effect, draft.effect.precondition_fault
    waited = draft.now - effect.updated_at
    if fault != earlier:
        effect.precondition_fault = fault
        if effect.state is State.AUTHORIZED:  # A pending effect's cause says whose vote it needs.
            draft.move(State.AUTHORIZED, CauseCode.AWAITING_PRECONDITION, fault)
        draft.record(EventKind.DEFERRED, reason=fault if effect.state is State.PENDING else None)
        # An event resets `waited`. Tripling it makes a fault that keeps changing back off too.
        waited = 3 * waited if earlier else timedelta(0)
    _ask_again(draft, waited)


def _ask_again(draft: Draft, waited: timedelta, until: datetime | None = None) -> None:
    again_at = draft.now + recovery.poll_interval(waited, draft.settings)
    draft.postponed_until = min(again_at, until or again_at)
