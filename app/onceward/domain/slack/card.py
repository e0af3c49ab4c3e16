"""What a message says of an effect. All of it is plain text, and none of it is cut short."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from onceward.contract.display import MASK, visible
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.values import Charge
from onceward.contract.views import Effect
from onceward.contract.vocabulary import CauseCode, Outcome, State
from onceward.domain.authority.directory import Directory
from onceward.domain.views import deception, needs
from onceward.domain.views.cautions import Caution, caution_for

LONGEST_PART = 2800
"""Slack takes 3,000 characters in a section."""
_BEFORE_FACTS = (CauseCode.AWAITING_PRECONDITION, CauseCode.FACTS_MISSING)


class ConsoleOnly(StrEnum):
    """Why an approver would see less in Slack than in the console, and so cannot approve there."""

    SENSITIVE = "some of its parameters are sensitive"
    STAGED = "it is staged with other effects"
    TOO_LONG = "it is too long to show whole"
    DECEPTIVE = "it has text that could deceive"
    EMAIL = "it sends an email"
    UNREAD = "what the provider says has not been read yet"


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting:
    """What is known of an effect beyond its own fields."""

    has_sensitive: bool
    has_sensitive_charge: bool
    is_irreversible: bool
    is_staged: bool
    is_email: Callable[[], bool]
    """It renders the request, so it is asked only if need be."""
    awaits_facts: bool
    money: Mapping[str, str]
    """The parameters that are amounts, in major units."""
    is_amended: bool
    proposed_charge: Charge | None
    directory: Directory


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    title: str
    parts: dict[str, str]
    """Each text by its heading."""
    status: str
    charge: Charge | None
    """None also if the channel must not see it."""
    console_only: ConsoleOnly | Caution | None


def card_of(effect: Effect, setting: Setting) -> Card:
    parts = _parts(effect, setting)
    console_only = _why_console_only(effect, setting, parts)
    if console_only in (ConsoleOnly.TOO_LONG, ConsoleOnly.DECEPTIVE, ConsoleOnly.EMAIL):
        parts = {}
    if effect.tenant:
        parts = {"Tenant": effect.tenant, **parts}
    title = one_line(effect.summary)
    return Card(
        title=title if title and _is_showable(title) else effect.type,
        parts={heading: text for heading, text in parts.items() if _is_showable(text)},
        status=_status(effect, setting)[: LONGEST_PART // 2],
        charge=None if setting.has_sensitive_charge else effect.charge,
        console_only=console_only,
    )


def _why_console_only(
    effect: Effect, setting: Setting, parts: Mapping[str, str]
) -> ConsoleOnly | Caution | None:
    if setting.has_sensitive:
        return ConsoleOnly.SENSITIVE
    if setting.is_staged:
        return ConsoleOnly.STAGED
    if not all(map(_fits, (effect.summary, *parts.values()))):
        return ConsoleOnly.TOO_LONG
    shown = [effect.params, effect.summary, effect.reason, effect.subject, effect.facts]
    if any(map(_deceives, deception.texts_in([*shown, *parts.values()]))):
        return ConsoleOnly.DECEPTIVE
    if setting.is_email():
        return ConsoleOnly.EMAIL
    return caution_for(effect) or (ConsoleOnly.UNREAD if setting.awaits_facts else None)


def _parts(effect: Effect, setting: Setting) -> dict[str, str]:
    facts = "Nothing has been read yet." if setting.awaits_facts else _lines(effect.facts or {}, {})
    parts = {
        "Amount": MASK if setting.has_sensitive_charge else one_line(str(effect.charge or "")),
        "Take note": "\n".join(_notes(effect, setting)),
        "An approver amended it": _amendment(setting),
        "Parameters": _lines(effect.params, setting.money),
        "The provider says": facts,
        "The agent says (unchecked)": "\n".join(_claims(effect, setting.directory)),
    }
    return {heading: text for heading, text in parts.items() if text}


def _notes(effect: Effect, setting: Setting) -> Iterator[str]:
    if effect.compensates:
        yield f"It compensates for {effect.compensates}."
    if setting.is_irreversible:
        yield "It cannot be undone."


def _amendment(setting: Setting) -> str:
    if setting.proposed_charge and not setting.has_sensitive_charge:
        return one_line(f"It was proposed as {setting.proposed_charge}.")
    return "Its parameters are not as they were proposed." if setting.is_amended else ""


def _claims(effect: Effect, directory: Directory) -> Iterator[str]:
    yield _quoted(effect.reason) if effect.reason else "It gave no reason."
    behalf = f", on behalf of {_quoted(effect.subject)}" if effect.subject else ""
    yield f"Proposed by {directory.label(effect.principal)}{behalf}"


def _lines(values: JsonObject, money: Mapping[str, str]) -> str:
    return "\n".join(
        f"{name if name.isidentifier() else _quoted(name)}: "
        f"{one_line(money[name]) if name in money else _quoted(value)}"
        for name, value in values.items()
    )


def one_line(text: str) -> str:
    return " ".join(text.split())


def _quoted(value: Json) -> str:
    """In quotes and on one line, a value cannot pass for another parameter."""
    return json.dumps(value, ensure_ascii=False)


def _status(effect: Effect, setting: Setting) -> str:
    voters = " and ".join(setting.directory.label(vote.by) for vote in effect.approval.votes)
    if effect.state is State.PENDING:
        needed = map(needs.who_is_needed, needs.worth_naming(effect.approval.needed))
        lines = [f"Approved so far by {voters}."] if voters else []
        return "\n".join([*lines, *(f"It needs {each}" for each in needed)]) or "It is pending."
    if effect.state.closed and effect.outcome is Outcome.NOT_HAPPENED:
        return _why_not_done(effect, setting)
    if effect.facts is None and effect.cause.code in _BEFORE_FACTS:
        return "Nothing is sent until it has been checked at the provider."
    return f"Approved by {voters}." if voters else "It needs no approval."


def _why_not_done(effect: Effect, setting: Setting) -> str:
    # A provider's refusal may quote what is sensitive, and an agent words its own cancellation.
    message, is_rejected = effect.cause.message, effect.state is State.REJECTED
    if is_rejected and not setting.has_sensitive:
        return visible(setting.directory.named_in(message))
    if effect.cause.code is CauseCode.REJECTED_BY_APPROVER:
        who, _, _reason = message.partition(": ")
        return visible(setting.directory.named_in(f"{who}."))
    was_stopped = is_rejected or effect.state is State.CANCELLED
    ending = f"was {effect.state}" if was_stopped else effect.state
    return f"It {ending}, and nothing was done."


def _is_showable(text: str) -> bool:
    return _fits(text) and not _deceives(text)


def _fits(text: str) -> bool:
    """An emoji may count as two characters."""
    return len(text.encode("utf-16-le", "replace")) <= 2 * LONGEST_PART


def _deceives(text: str) -> bool:
    return deception.has_unseen(text) or any(deception.lookalikes(text))
