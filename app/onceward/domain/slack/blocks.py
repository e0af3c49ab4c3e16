"""A card in Slack's Block Kit. Only the service's own words are ever sent as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from onceward.contract.currencies import decimals_of
from onceward.contract.display import visible
from onceward.contract.primitives import JsonObject
from onceward.contract.values import Charge
from onceward.contract.views import Effect
from onceward.contract.vocabulary import State, Step
from onceward.domain.slack.card import LONGEST_PART, Card, ConsoleOnly, one_line
from onceward.domain.slack.clicks import Button

ACTION_PREFIX = "onceward_"
_AMENDED = "It was amended after this message, so decide on it as it is now."


@dataclass(frozen=True, slots=True, kw_only=True)
class Frame:
    """What stands around a card."""

    link: str
    text: str = ""
    mention: Sequence[str] = ()


def message_for(effect: Effect, card: Card, frame: Frame) -> JsonObject:
    blocks = [*_opening(frame), section(card.title)]
    for heading, text in card.parts.items():
        blocks += [_markup(f"*{heading}*"), section(text)]
    blocks += [{"type": "divider"}, section(card.status)]
    is_pending = effect.state is State.PENDING
    if is_pending and card.console_only is ConsoleOnly.UNREAD:
        blocks.append(section("It can be approved here once the provider has answered."))
    elif is_pending and card.console_only:
        blocks.append(section(f"It can be approved only in the console: {card.console_only}."))
    if is_pending:
        approve = [] if card.console_only else [_button(effect, Step.APPROVE, "primary")]
        buttons = [*approve, _button(effect, Step.REJECT, "danger")]
        blocks.append({"type": "actions", "elements": buttons})
    headline = "Approval needed" if is_pending else "No longer waiting"
    return {
        "text": f"{headline}: {_named(effect, card.charge)}",
        "blocks": [*blocks, _footer(effect, frame)],
    }


def amended_message(effect: Effect, frame: Frame) -> JsonObject:
    """A message is about one digest. New content must not appear under a finger about to click."""
    blocks = [section(_AMENDED), _footer(effect, frame)]
    return {"text": f"Amended: {effect.type}", "blocks": blocks}


def section(text: str) -> JsonObject:
    # Without `expand`, Slack folds a long text away, and it could be approved unread.
    return {"type": "section", "text": plain(text), "expand": True}


def plain(text: str) -> JsonObject:
    """Slack finds no mention, link, emoji or formatting in this kind of text."""
    return {"type": "plain_text", "text": text, "emoji": False}


def _opening(frame: Frame) -> Iterator[JsonObject]:
    if frame.mention:
        ids = (f"<!subteam^{id}>" if id[0] == "S" else f"<@{id}>" for id in frame.mention)
        yield {"type": "section", "text": {"type": "mrkdwn", "text": " ".join(ids)}}
    if text := one_line(frame.text):
        yield section(visible(text)[: LONGEST_PART // 2])


def _button(effect: Effect, step: Step, style: str) -> JsonObject:
    value = {"step": step, "effect": effect.id, "version": effect.version, "digest": effect.digest}
    return {
        "type": "button",
        "action_id": f"{ACTION_PREFIX}{step}",
        "text": plain(step.capitalize()),
        "style": style,
        "value": Button.model_validate(value).model_dump_json(),
    }


def _footer(effect: Effect, frame: Frame) -> JsonObject:
    link = f"<{escape(frame.link, quote=False)}|Open in the console>"
    return _markup(f"{link} · `{effect.type}` · `{effect.id}`")


def _markup(text: str) -> JsonObject:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": text, "verbatim": True}]}


def _named(effect: Effect, charge: Charge | None) -> str:
    """For the line that a phone shows, which is markup. An agent may have chosen the unit."""
    is_money = charge and charge.unit.isalpha() and decimals_of(charge.unit) is not None
    return f"{effect.type}, {charge}" if is_money else effect.type
