"""What an effect must pass to be admitted, and must pass again before each attempt.

Time goes by between the two, and tokens, votes, rules and budgets change meanwhile. So a
later transaction that records an attempt trusts nothing that admission found. That is promise 4.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from onceward.contract.vocabulary import CauseCode, EventKind, State
from onceward.domain.admission import duplicates, twins
from onceward.domain.authority import authorization
from onceward.domain.authority.authorization import Authority
from onceward.domain.delivery import attempts, waiting
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import budgets, fitting
from onceward.domain.limits.budgets import Funds
from onceward.domain.limits.fitting import NoRoom


class Lookalikes(NamedTuple):
    """The other effects that do the same as one effect."""

    rivals: Iterable[Effect]
    """They have its `unique_by`, or compensate the same original."""
    twins: Iterable[Effect]
    """They have its content, and count."""


def admit(
    draft: Draft, authority: Authority, others: Lookalikes, funds: Funds | None, is_confined: bool
) -> None:
    """Leaves a new, amended or redelivered effect pending or authorized, or else raises.

    `funds` is None if the effect holds no charge. The caller records the event.
    """
    authorization.require(draft, authority)
    duplicates.require_no_rival(draft, others.rivals, is_confined=is_confined)
    twins.require_none(others.twins)
    if funds:
        fitting.require_room(draft.effect, funds, counting_held=True)
    authorization.count_votes(draft, authority)


def judge_on_facts(draft: Draft, authority: Authority, funds: Funds | None) -> None:
    """Finishes an admission once the facts are in. What would have been refused is rejected."""
    effect = draft.effect
    if authorization.stop_if_lost(draft, authority):
        return
    try:
        if funds:
            fitting.require_room(effect, funds, counting_held=True)
    except NoRoom as full:
        message, budget = full.problem.detail, full.problem.budget
        if budget and budget.per == budgets.UNKNOWN_SHARE:
            message += " Its facts name no share, and all such effects count together."
        draft.move(State.REJECTED, CauseCode.OVER_BUDGET, message, budget=full.problem.budget_name)
        draft.record(EventKind.STOPPED)
        return
    draft.move(State.PENDING, CauseCode.APPROVAL_REQUIRED, "Its facts are being judged.")
    authorization.count_votes(draft, authority)
    draft.record(EventKind.REASSESSED, requirements=effect.requirements)
    if draft.original.facts is not None:
        waiting.back_off(draft)  # Facts that differ at every read must not keep a provider busy.


def clear_to_send(
    draft: Draft,
    authority: Authority,
    others: Lookalikes,
    funds: Funds | None,
    span: timedelta,
) -> bool:
    """Says whether an attempt may begin now. If not, the draft has recorded why."""
    if not authorization.reassess(draft, authority):
        return False
    if duplicates.stop_if_done_by_rival(draft, others.rivals):
        return False
    if duplicates.stop_if_done(draft, others.twins):
        return False
    if not attempts.is_safe(draft, span):
        attempts.lapse_key(draft)
        return False
    try:
        if funds:
            fitting.require_room(draft.effect, funds, counting_held=False)
    except NoRoom as full:
        waiting.await_room(draft, full.problem, full.fits_at)
        return False
    return True
