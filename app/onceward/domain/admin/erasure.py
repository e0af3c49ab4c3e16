"""Erasing what may be personal from an effect that no longer needs it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from onceward.contract.audit import Need
from onceward.contract.values import Cause, EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.effect.context import Context
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import ERASABLE, Effect
from onceward.domain.limits import budgets

_EFFECT_ID = re.compile("eff_[0-9a-z]+")


def need_for(effect: Effect, *, watched: bool, depended_on: bool) -> Need | None:
    """What still needs the payload. Every unresolved effect is open."""
    if not effect.state.closed:
        return Need.OPEN
    if watched:
        return Need.WATCHED
    return Need.DEPENDANT if depended_on else None


def erase(
    draft: Draft, context: Context, all_budgets: Iterable[budgets.Budget], by: str, reason: str
) -> None:
    """Sets each erasable field to its default, which is what events without payloads add up to."""
    effect, now = draft.effect, draft.now
    blank = Effect(
        id="", key="", principal="", type="", created_at=now, updated_at=now, admitted_at=now
    )
    blank.cause = Cause(code=effect.cause.code, message="The details have been erased.")
    for name in ERASABLE:
        setattr(effect, name, getattr(blank, name))
    effect.erased_shares = budgets.shares_to_keep(
        context, replace(context, effect=effect), all_budgets
    )
    # A watch that has run out would otherwise be planned once more, with nothing left to read by.
    effect.erased, effect.watch_until = True, None
    draft.record(EventKind.ERASED, by, reason=reason)


def concerns(refusal: EventData, subject: str, effects: Collection[str]) -> bool:
    """Whether it was proposed for the subject, or refused because of one of their effects."""
    return refusal.subject == subject or refusal.effect in effects


def tells_of(key: str, effects: Collection[str]) -> bool:
    """The key of a notification names its cause, and that of an update names its message."""
    return any(id in effects for id in _EFFECT_ID.findall(key))
