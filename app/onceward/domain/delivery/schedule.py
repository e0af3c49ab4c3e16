"""What happens to an effect next, and when. An open effect with no plan waits on a person."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import NamedTuple

from onceward.contract.vocabulary import EvidenceKind, Outcome, Source, State
from onceward.domain.delivery import recovery
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings


class Operation(StrEnum):
    """A kind of call to the provider."""

    SEND = auto()
    LOOK_UP = auto()
    READ_BACK = auto()
    INSPECT = auto()


class Lane(StrEnum):
    """Sends and reads have slots of their own, so that neither kind's backlog delays the other."""

    SEND = auto()
    RESEND = auto()  # A send that becomes a lookup while it is paused.
    READ = auto()


class Line(NamedTuple):
    """Parties take turns in each lane of each provider."""

    lane: Lane
    provider: str


class Queue(NamedTuple):
    """Due work is split this finely so that a claim can skip a paused queue without reading it."""

    lane: Lane
    provider: str
    type: str
    principal: str
    tenant: str | None = None

    @property
    def line(self) -> Line:
        return Line(self.lane, self.provider)

    @property
    def party(self) -> str:
        """Who takes a turn for it: its tenant, or else its principal. No tenant's name has a /."""
        return self.tenant or f"/{self.principal}"


@dataclass(frozen=True, slots=True)
class Plan:
    operation: Operation | None = None
    due_at: datetime | None = None
    alarm_at: datetime | None = None
    """When time alone changes the effect. It needs no provider, so no backlog can delay it."""


def plan_for(draft: Draft) -> Plan:
    planned = plan(draft.recorded, draft.settings, draft.checked_at)
    if planned.due_at and draft.postponed_until:
        return Plan(planned.operation, max(planned.due_at, draft.postponed_until), planned.alarm_at)
    return planned


def plan(effect: Effect, settings: TypeSettings, checked_at: datetime | None = None) -> Plan:
    checked_at = checked_at or (effect.evidence.at if effect.evidence else effect.updated_at)
    match effect.state:
        case State.PENDING if needs_inspection(effect, settings) and effect.facts is None:
            return Plan(Operation.INSPECT, effect.updated_at, effect.expires_at)
        case State.AUTHORIZED if effect.awaits_facts and not effect.awaits_dependencies:
            return Plan(Operation.INSPECT, effect.updated_at, effect.expires_at)
        case State.AUTHORIZED if not effect.awaits_dependencies:
            waits = (effect.created_at, effect.not_before, effect.retry_at)
            return Plan(Operation.SEND, max(filter(None, waits)), effect.expires_at)
        case State.PENDING | State.AUTHORIZED:
            return Plan(alarm_at=effect.expires_at)
        case State.DISPATCHED:
            return Plan(alarm_at=effect.attempts[-1].lease_until)
        case State.AMBIGUOUS:
            return _recover(effect, settings, checked_at)
        case State.OBSERVED:
            return _await_evidence(effect, settings, checked_at)
        case State.DEAD_LETTER if effect.outcome is Outcome.UNKNOWN:
            return Plan(alarm_at=recovery.key_deadline(effect, settings))
        case State.VERIFIED if effect.watch_until and checked_at < effect.watch_until:
            watched = checked_at - (effect.accepted_at or checked_at)
            due_at = checked_at + max(settings.evidence_every, watched / 4)
            return Plan(Operation.READ_BACK, min(due_at, effect.watch_until))
    return Plan()


def queue_for(operation: Operation, effect: Effect, settings: TypeSettings) -> Queue:
    if operation is not Operation.SEND:
        lane = Lane.READ
    elif effect.state is State.AMBIGUOUS and settings.has_lookup:
        lane = Lane.RESEND
    else:
        lane = Lane.SEND
    return Queue(lane, effect.provider, effect.type, effect.principal, effect.tenant)


def needs_inspection(effect: Effect, settings: TypeSettings) -> bool:
    """A precondition is not checked under doubt, since our own call may have made it false."""
    return settings.has_precondition and effect.outcome is Outcome.NOT_HAPPENED


def needs_operator(effect: Effect, settings: TypeSettings) -> bool:
    return effect.state is State.DEAD_LETTER or (
        effect.state is State.AMBIGUOUS and plan(effect, settings).operation is None
    )


def evidence_deadline(effect: Effect, settings: TypeSettings) -> datetime:
    return (effect.accepted_at or effect.updated_at) + settings.evidence_within


def next_read_back(effect: Effect, settings: TypeSettings, checked_at: datetime) -> datetime:
    waited = checked_at - (effect.accepted_at or checked_at)
    due_at = checked_at + _stretched(settings.evidence_every, waited)
    return min(due_at, evidence_deadline(effect, settings))


def lookup_deadline(effect: Effect, settings: TypeSettings) -> datetime | None:
    if settings.lookup_within is None:
        return None
    return recovery.settled_at(effect, settings) + settings.lookup_within


def _recover(effect: Effect, settings: TypeSettings, checked_at: datetime) -> Plan:
    """Resends while that is safe, else looks the effect up, else leaves it to an operator."""
    latest = effect.attempts[-1]
    retry_at = effect.retry_at or effect.updated_at
    not_looked_up = effect.looked_up_after < latest.number
    key_deadline = recovery.key_deadline(effect, settings)
    if recovery.expects_resend(effect, settings):
        alarm_at = min(filter(None, (effect.expires_at, key_deadline)), default=None)
        resent = sum(attempt.ref == effect.ref for attempt in effect.attempts) > 1
        look_first = settings.has_lookup and resent and not_looked_up
        return Plan(Operation.LOOK_UP if look_first else Operation.SEND, retry_at, alarm_at)
    if (deadline := lookup_deadline(effect, settings)) is None:
        return Plan(alarm_at=key_deadline)
    if not_looked_up:
        return Plan(Operation.LOOK_UP, min(retry_at, deadline), key_deadline)
    settled_at = recovery.settled_at(effect, settings)
    decisive_at = settled_at if checked_at < settled_at else deadline
    waited = checked_at - latest.at
    due_at = checked_at + _stretched(recovery.poll_interval(waited, settings), waited)
    return Plan(Operation.LOOK_UP, min(due_at, decisive_at), key_deadline)


def _await_evidence(effect: Effect, settings: TypeSettings, checked_at: datetime) -> Plan:
    deadline = evidence_deadline(effect, settings)
    if settings.evidence is not EvidenceKind.READ_BACK:
        return Plan(alarm_at=deadline)
    # The deadline is applied by a last read, so our own downtime never counts against an effect.
    if effect.evidence is None or effect.evidence.source is not Source.READ_BACK:
        return Plan(Operation.READ_BACK, checked_at)
    return Plan(Operation.READ_BACK, next_read_back(effect, settings, checked_at))


def _stretched(interval: timedelta, waited: timedelta) -> timedelta:
    """Providers ration reads, so polls slow down: two weeks of waiting take under a hundred."""
    return max(interval, waited / 10)
