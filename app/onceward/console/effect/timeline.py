"""An effect's history in words. It shows sent, accepted and verified as three separate facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from itertools import pairwise

from onceward.console.effect.approval import with_reasons
from onceward.console.wording import PROOFS, is_asserted, tone_of
from onceward.contract.display import counted
from onceward.contract.values import EventData
from onceward.contract.views import Effect, Event
from onceward.contract.vocabulary import (
    CauseCode,
    EventKind,
    EvidenceKind,
    ObservationKind,
    Outcome,
    Shows,
    Source,
    State,
    Step,
)

_TITLES = {
    EventKind.ADMITTED: "Proposed",
    EventKind.REVOKED: "Approval taken back",
    EventKind.REASSESSED: "Checked against today's rules",
    EventKind.INSPECTED: "Target read at the provider",
    EventKind.DEFERRED: "Waiting",
    EventKind.EXTENDED: "The worker is still at it",
    EventKind.ANSWERED_LATE: "A late answer came",
    EventKind.LEASE_EXPIRED: "No answer was recorded",
    EventKind.KEY_LAPSED: "The provider's key lapsed",
    EventKind.RESOLVED: "Outcome asserted by a person",
    EventKind.COMPENSATED: "Compensation proposed",
}
_ANSWERS = {
    ObservationKind.ACCEPTED: "Observed: the provider accepted it",
    ObservationKind.REFUSED: "The provider refused it",
    ObservationKind.RETRY: "This attempt did nothing",
    ObservationKind.UNKNOWN: "The answer left it in doubt",
}
_SOURCES = {
    Source.ANSWER: "Evidence from the provider's answer",
    Source.LOOKUP: "Evidence from a lookup",
    Source.READ_BACK: "Evidence read back from the provider",
    Source.WEBHOOK: "Evidence from the provider's webhook",
    Source.HUMAN: "Asserted by a person",
    Source.OPERATOR: "Asserted by a person",
}


@dataclass(frozen=True, slots=True)
class Milestone:
    name: str
    at: datetime | None
    """None if the effect has not reached this milestone."""
    note: str
    tone: str = "busy"


@dataclass(frozen=True, slots=True)
class Entry:
    event: Event
    title: str
    tone: str
    moved: bool
    """True if the event changed the effect's state."""
    remarks: list[str]


def milestones(effect: Effect, events: Sequence[Event]) -> list[Milestone]:
    # An acceptance from before a redelivery says nothing of the new attempt.
    fresh = max((each.seq for each in events if each.kind is EventKind.REDELIVERED), default=0)
    accepted = _entered(State.OBSERVED, [each for each in events if each.seq >= fresh])
    return [
        _dispatch(events),
        Milestone(
            "Observed",
            accepted.at if accepted else None,
            "The provider accepted it" if accepted else "No acceptance seen",
        ),
        _verification(effect, events),
    ]


def entries(effect: Effect, events: Sequence[Event]) -> list[Entry]:
    earlier = [None, *(each.state for each in events)]
    return [
        _entry(effect, event, event.state is not state)
        for event, state in zip(events, earlier, strict=False)
    ]


def _dispatch(events: Sequence[Event]) -> Milestone:
    attempts = [each for each in events if each.kind is EventKind.DISPATCHED]
    answers = {each.data.attempt: each.data for each in events if each.data.observation}
    unsent = {number for number, answer in answers.items() if _was_never_sent(answer)}
    sent = [each for each in attempts if each.data.attempt not in unsent]
    failures = f"{counted(len(unsent), 'attempt')} did not reach the provider"
    if not sent:
        return Milestone("Dispatched", None, f"Not sent: {failures}" if unsent else "Not sent")
    # An attempt with no recorded answer may have ended before its first byte.
    once = len(sent) == 1 and sent[0].data.attempt in answers
    note = "Sent once" if once else counted(len(sent), "attempt")
    return Milestone("Dispatched", sent[-1].at, f"{note}; another {failures}" if unsent else note)


def _was_never_sent(answer: EventData) -> bool:
    """An attempt that provably did nothing, yet has no answer from the provider, was not sent."""
    status = answer.receipt.status if answer.receipt else None
    unanswered = status in (None, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
    return answer.observation is ObservationKind.RETRY and unanswered


def _verification(effect: Effect, events: Sequence[Event]) -> Milestone:
    proof, event = PROOFS[effect.evidence.required], _entered(State.VERIFIED, events)
    if effect.state is not State.VERIFIED or not event:
        undone = effect.state.closed and effect.outcome is Outcome.NOT_HAPPENED
        note = "Nobody could tell" if effect.state.closed else f"Needs {proof}"
        return Milestone("Verified", None, "It did not happen" if undone else note)
    if is_asserted(effect):
        return Milestone("Asserted", event.at, f"By a person: {event.actor}", "word")
    return Milestone("Verified", event.at, f"By evidence: {proof}", "good")


def _entered(state: State, events: Sequence[Event]) -> Event | None:
    entering = [now for before, now in pairwise(events) if before.state is not now.state is state]
    return entering[-1] if entering else None


def _entry(effect: Effect, event: Event, moved: bool) -> Entry:
    data, tone = event.data, tone_of(event.state) if moved and event.state else "plain"
    title = _TITLES.get(event.kind, event.kind.replace("_", " ").capitalize())
    by_person = effect.evidence.required is EvidenceKind.HUMAN
    if event.kind is EventKind.DISPATCHED and data.attempt:
        title = f"Dispatched: attempt {data.attempt}"
    elif event.kind is EventKind.ANSWERED and data.observation:
        title = "Not sent" if _was_never_sent(data) else _ANSWERS[data.observation]
    elif event.kind is EventKind.EVIDENCE and data.evidence:
        no_news = data.evidence.shows is Shows.CANNOT_TELL
        title = "No news: nothing was learnt" if no_news else _SOURCES[data.evidence.source]
    elif data.remark:
        title = "Acknowledged" if data.remark == Step.ACKNOWLEDGE else "Note"
    elif event.kind is EventKind.VERIFIED:
        title = "Verified on a person's word" if by_person else "Verified by evidence"
    if event.kind is EventKind.RESOLVED or (by_person and tone == "good"):
        tone = "word"
    return Entry(event, title, tone, moved, _remarks(event.data))


def _remarks(data: EventData) -> list[str]:
    """Returns the lines under an entry. Evidence or a reason that the cause quotes is left out."""
    cause = data.cause.message if data.cause else None
    reason = data.reason or (data.vote.reason if data.vote else None)
    if data.remark:
        return [f"They wrote: {reason}"] if reason else []
    if data.cause and data.cause.code is CauseCode.APPROVAL_REQUIRED:
        cause = with_reasons(data.cause.message)
    remarks: list[str] = []
    for text in (
        cause,
        data.evidence and data.evidence.message,
        # The label keeps an agent's words from being read as the service's own.
        f"Reason given: {reason}" if reason and not (cause or "").endswith(f": {reason}") else None,
        data.via and f"It came from Slack, by the account {data.via}.",
        data.owner and f"Its owner is {data.owner}.",
        "The risk of a duplicate was accepted." if data.accept_duplicate else None,
    ):
        if text and not any(text in earlier for earlier in remarks):
            remarks.append(text)
    return remarks
