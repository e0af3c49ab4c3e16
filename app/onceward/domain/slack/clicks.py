"""A click on a button, and the refusals that only a click can meet."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NoReturn

from onceward.contract.primitives import Counter, Name, Request
from onceward.contract.problems import Forbidden, StaleDigest, VersionConflict, WrongState
from onceward.contract.views import Event
from onceward.contract.vocabulary import EventKind, State, Step
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect


class Button(Request):
    """A button's value: the step, and the effect as its message shows it."""

    step: Literal[Step.APPROVE, Step.REJECT]
    effect: Name
    version: Counter
    digest: Name


@dataclass(frozen=True, slots=True, kw_only=True)
class Click:
    provider: str
    link: str
    """The account that clicked, as a principal's link names it."""
    channel: str
    ts: str
    button: Button


def linked_to(link: str, principals: Iterable[Principal]) -> Principal:
    for principal in principals:
        if link in principal.links:
            if principal.disabled:
                raise Forbidden(f"{principal.name} is disabled. Ask an admin.")
            return principal
    raise Forbidden(
        f"Your Slack account is not linked to an approver. Give an admin this: {link}. "
        f"They can link it with: onceward principals link NAME {link}"
    )


def require_same_content(button: Button, effect: Effect) -> None:
    if button.digest != effect.digest:
        raise StaleDigest(
            "It has been amended since this message was written. "
            "Decide on the newer message, or in the console."
        )


def require_facts_shown(shown: Effect, effect: Effect) -> None:
    if effect.facts and shown.facts is None:
        raise VersionConflict(
            "The provider has answered since this button was made. "
            "Read the updated message, then decide."
        )


def refuse_unknown_message(effect: Effect) -> NoReturn:
    """Whoever else can post as the app could put a true button under a false description."""
    if effect.state is not State.PENDING:
        raise WrongState(f"It has been decided already, and is now {effect.state}.")
    raise Forbidden(
        "Onceward has no record of posting this message, so its buttons do not count. "
        "Try again in a moment, use another copy of it, or decide in the console."
    )


def require_unspent(voter: Principal, since: Iterable[Event], effect: Effect) -> None:
    """Slack's signature holds for minutes, and a replay must not bring back a vote that is gone."""
    voted = any(each.kind is EventKind.APPROVED and each.actor == voter.name for each in since)
    if voted and all(vote.by != voter.name for vote in effect.votes):
        raise VersionConflict(
            "You approved it after this button was made, and that vote no longer stands. "
            "To approve it again, use the updated message or the console."
        )


def require_one_vote(voter: Principal, events: Iterable[Event], effect: Effect) -> None:
    """An admin can move a link, and one account must not thereby count as two people."""
    others = {vote.by for vote in effect.votes} - {voter.name}
    for each in events:
        if each.kind is EventKind.APPROVED and each.actor in others and each.data.via == voter.via:
            raise Forbidden(f"Your Slack account has approved it already, as {each.actor}.")
