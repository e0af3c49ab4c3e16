"""The template filters that turn values into words."""

import html
import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from babel import numbers
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from onceward.contract.display import clipped, quantity, visible
from onceward.contract.primitives import Json
from onceward.contract.values import Budget
from onceward.contract.views import Effect
from onceward.contract.vocabulary import CauseCode, EvidenceKind, State
from onceward.domain.views import deception

PROOFS = {
    EvidenceKind.ACCEPTANCE: "the provider's acceptance",
    EvidenceKind.READ_BACK: "the provider's own record",
    EvidenceKind.WEBHOOK: "the provider's webhook",
    EvidenceKind.HUMAN: "a person's word",
}
_TONES = {
    State.PENDING: "wait",
    State.AUTHORIZED: "busy",
    State.DISPATCHED: "busy",
    State.OBSERVED: "busy",
    State.AMBIGUOUS: "bad",
    State.DEAD_LETTER: "bad",
    State.ABANDONED: "bad",
    State.VERIFIED: "good",
}
_URGENT = timedelta(hours=1)
_SPANS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


def tone_of(state: State) -> str:
    return _TONES.get(state, "plain")


def is_asserted(effect: Effect) -> bool:
    """True if a person verified the effect, and not evidence from the provider."""
    by_person = effect.evidence.required is EvidenceKind.HUMAN
    return effect.state is State.VERIFIED and (by_person or effect.cause.code is CauseCode.RESOLVED)


def title(effect: Effect, longest: int = 160) -> str:
    return clipped(effect.summary or effect.id, longest)


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


@pass_context
def person(page: Context, principal: str) -> str:
    """A principal as people know it: by name and email, if it came by single sign-on."""
    return str(page["viewer"].directory.label(principal))


@pass_context
def named(page: Context, message: str | None) -> str:
    """One of the service's own messages, with each principal in it shown as `person` does."""
    return str(page["viewer"].directory.named_in(message or ""))


def decision(effect: Effect) -> str | None:
    """Says who approved the effect or why it was rejected, or returns None."""
    if effect.state is State.REJECTED:
        return effect.cause.message
    voters = " and ".join(vote.by for vote in effect.approval.votes)
    return f"Approved by {voters}." if voters else None


def marked(value: Json) -> Markup:
    """Renders an untrusted value in full, so that it cannot reorder the text around it."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    kind = " json" if isinstance(value, dict | list) else " padded" if text != text.strip() else ""
    return Markup(f'<bdi class="given{kind}">{with_marks(text)}</bdi>')


def with_marks(text: str) -> Markup:
    """Escapes a text. What is unseen in it gets a mark that text cannot fake."""
    return Markup(_spelt_out(text, html.escape, '<mark class="unseen">{}</mark>'))


def spelt_out(text: str) -> str:
    return _spelt_out(text, str, "{}")


def _spelt_out(text: str, escape: Callable[[str], str], mark: str) -> str:
    pieces, start = [], 0
    for at in deception.unseen(text):
        pieces += [escape(text[start:at]), mark.format(escape(visible(text[at])))]
        start = at + 1
    return "".join([*pieces, escape(text[start:])])


def is_brief(value: Json) -> bool:
    """Whether a value fits into a sentence."""
    return isinstance(value, str | int | float) and len(str(value)) <= 60


def unit_name(unit: str) -> str:
    return numbers.get_currency_name(unit, locale="en") if numbers.is_currency(unit) else ""


def of_budget(amount: int, budget: Budget) -> str:
    return quantity(amount, budget.unit, budget.decimals)


def clock(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def for_date_field(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds")


def urgency(deadline: datetime, now: datetime) -> str:
    return "bad" if deadline - now < _URGENT else "plain"


def relative(moment: datetime, now: datetime) -> str:
    distance = abs(moment - now)
    # The span is rounded down, so that a deadline is never further off than it reads.
    unit = next((name for name, span in _SPANS.items() if distance >= 2 * span), None)
    if not unit:
        return "in under 2 minutes" if moment > now else "just now"
    span = f"{distance // _SPANS[unit]} {unit}s"
    return f"in {span}" if moment > now else f"{span} ago"
