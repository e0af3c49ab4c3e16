"""Answers an interaction, whether it came by a signed request or over a socket.

Slack waits three seconds, so only the commit comes before the acknowledgement. What the person is
told goes to the provider's own address afterwards. A payload's `response_url` is never called.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import structlog
from pydantic import ValidationError

from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid, OncewardError, Unavailable
from onceward.contract.vocabulary import State, Step
from onceward.domain.slack.blocks import ACTION_PREFIX, section
from onceward.ledger.core.runner import Ledger
from onceward.ledger.slack import votes
from onceward.ledger.steps.as_seen import Taken
from onceward.slack.app import SlackApp, described
from onceward.slack.payloads import INTERACTION, REASON, Pressed, Submitted, reason_form

if TYPE_CHECKING:
    from slack_sdk.web.async_client import AsyncWebClient

_NOTHING = "Nothing was changed."
_LONGEST_REPLY = 1000

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Answer:
    acknowledgement: JsonObject | None = None
    call: Callable[["AsyncWebClient"], Awaitable[object]] | None = None

    async def follow_up(self, app: SlackApp) -> None:
        """Never raises: the vote stands even if its voter cannot be told."""
        try:
            if self.call:
                await self.call(await app.web_client())
        except Exception as fault:
            log.warning("click cannot be answered", provider=app.name, reason=described(fault))


async def answer(ledger: Ledger, app: SlackApp, payload: Json) -> Answer:
    """The app may have other uses, so whatever is not about our buttons is only acknowledged."""
    try:
        interaction = INTERACTION.validate_python(payload)
    except ValidationError:
        return Answer()
    if isinstance(interaction, Submitted):
        return await _submitted(ledger, app, interaction)
    if interaction.actions[0].action_id.startswith(ACTION_PREFIX):
        return await _pressed(ledger, app, interaction)
    return Answer()


async def _pressed(ledger: Ledger, app: SlackApp, pressed: Pressed) -> Answer:
    try:
        click = pressed.click(app.name)
    except ValidationError:
        return _telling(pressed, f"{_NOTHING} Onceward did not make this button.")
    try:
        if click.button.step is Step.APPROVE:
            return _telling(pressed, _approval(await ledger.call(votes.approve, click)))
        title = await ledger.call(votes.to_reject, click)
    except OncewardError as refusal:
        log.info("click is refused", by=click.link, code=refusal.problem.code.value)
        return _telling(pressed, _why_not(refusal))
    form = reason_form(title, pressed.container, click.button)
    return Answer(call=lambda client: client.views_open(trigger_id=pressed.trigger_id, view=form))


async def _submitted(ledger: Ledger, app: SlackApp, submitted: Submitted) -> Answer:
    try:
        await ledger.call(votes.reject, submitted.click(app.name), submitted.reason)
    except OncewardError as refusal:
        # The form stays open with what was typed.
        why = "Write a reason." if isinstance(refusal, Invalid) else _why_not(refusal)
        return Answer({"response_action": "errors", "errors": {REASON: why}})
    return Answer()


def _approval(taken: Taken) -> str:
    if taken.is_repeat:
        return "You have approved it already."
    if taken.effect.state is State.PENDING:
        return "Your approval is recorded. It needs more before it goes."
    if taken.effect.state.closed or not taken.effect.approval.votes:
        return f"Your approval was not counted. {taken.effect.cause.message}"[:_LONGEST_REPLY]
    return "Your approval is recorded."


def _why_not(refusal: OncewardError) -> str:
    if isinstance(refusal, Unavailable):  # A commit that seems to fail may have gone through.
        return "Onceward cannot take votes just now. Try again in a moment: yours counts once."
    return f"{_NOTHING} {refusal.problem.detail}"[:_LONGEST_REPLY]


def _telling(pressed: Pressed, text: str) -> Answer:
    """Only the person who clicked sees it. A refusal may quote an agent, so it is plain text."""
    return Answer(
        call=lambda client: client.chat_postEphemeral(
            channel=pressed.container.channel_id,
            user=pressed.user.id,
            text="Onceward has answered your click.",
            blocks=[section(text)],
        )
    )
