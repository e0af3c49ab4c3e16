"""Limits on facts: the rules and budgets whose `per` reads what the precondition found.

Admission cannot judge them, since it calls no provider. So an effect that they cover is admitted
in two halves. Between the two it waits for its facts: it holds no charge, belongs to no group, is
in nobody's inbox and cannot be sent. `checks.judge_on_facts` is the second half.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Protocol

from onceward.contract.vocabulary import CauseCode, Outcome, State
from onceward.domain.authority.policy import Denial
from onceward.domain.delivery import schedule
from onceward.domain.effect.context import Context
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import UNSENT
from onceward.domain.limits.recent import Split, value_of


class Limit(Split, Protocol):
    @property
    def name(self) -> str: ...


def are_awaited(draft: Draft, limits: Sequence[Limit]) -> bool:
    """An effect that has begun to wait goes on until its read, even if the limits are removed."""
    effect = draft.effect
    are_wanted = effect.awaits_facts or (bool(limits) and effect.facts is None)
    return are_wanted and schedule.needs_inspection(effect, draft.settings)


def wait(draft: Draft, limits: Sequence[Limit]) -> None:
    effect = draft.effect
    if not effect.awaits_facts:
        effect.awaits_facts, effect.held = True, False
        message = f"The provider must be read before {names_of(limits)} can be judged."
        draft.move(State.AUTHORIZED, CauseCode.AWAITING_PRECONDITION, message)


def start_over(effect: Effect) -> None:
    """A new admission takes up the charge again, and joins any group whose facts it still has."""
    effect.facts_judged_at = None
    if effect.awaits_facts:
        effect.awaits_facts = False
        effect.held = effect.held or not effect.spent_at


def take_place(effect: Effect, at: datetime) -> None:
    """Joins the groups and shares that its facts name. No attempt so far has taken effect."""
    effect.facts_judged_at, effect.awaits_facts = at, False
    effect.held, effect.spent_at = True, ()


def out_of_reach(draft: Draft, limits: Sequence[Limit]) -> Denial | None:
    """Why no read will bring the facts that a limit needs, if that is so."""
    effect = draft.effect
    for limit in limits:
        if undeclared := min(limit.facts - draft.settings.facts, default=None):
            why = f"its version of {effect.type} does not read facts.{undeclared}"
        elif effect.facts is None and effect.outcome is not Outcome.NOT_HAPPENED:
            why = "its facts were never read, and are not read while it may have happened"
        else:
            continue
        return Denial(limit.name, f"The limit {limit.name} cannot judge it, because {why}.")
    return None


def need_judging(draft: Draft, context: Context, limits: Sequence[Limit]) -> bool:
    """Whether a read has brought the first facts, or ones that put it in another share or group."""
    effect, before = draft.effect, draft.original
    if effect.state not in UNSENT or effect.facts is None or effect.facts is before.facts:
        return False
    if before.facts is None:
        return effect.awaits_facts or bool(limits)
    earlier = replace(context, effect=before)
    return any(value_of(limit, context) != value_of(limit, earlier) for limit in limits)


def with_last_read(draft: Draft) -> Draft | None:
    """A copy of an amended or redelivered draft that keeps its facts, if its target is the same.

    A step that those facts already rule out is refused. It would otherwise close the effect.
    """
    effect, before = draft.effect, draft.original
    is_same = (effect.resource, effect.type_version) == (before.resource, before.type_version)
    if not is_same or effect.facts is not None or before.facts is None:
        return None
    trial = Draft(before, draft.settings, draft.now)
    trial.effect = replace(effect, facts=before.facts)
    return trial


def names_of(limits: Sequence[Limit]) -> str:
    *first, last = dict.fromkeys(limit.name for limit in limits)
    return f"the limits {', '.join(first)} and {last}" if first else f"the limit {last}"
