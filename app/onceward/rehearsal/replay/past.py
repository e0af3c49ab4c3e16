"""What was proposed and what became of it, in order of admission. Every read is a short one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from onceward.catalog.effect_type import EffectType
from onceward.contract.tenants import Tenant
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.admission.dependencies import After
from onceward.domain.effect.history import Entry
from onceward.domain.effect.model import Effect
from onceward.domain.limits.recent import Membership
from onceward.domain.tenants import streams
from onceward.ledger.core import journal
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.rehearsal.decision import REFUSALS, Decision, Kind
from onceward.store.queries.history import past
from onceward.store.times import to_micros

_SCANNED_AT_ONCE, _READ_AT_ONCE = 10_000, 250
_NUDGE_MICROS = 1000
"""Admission moves a time on by a few microseconds, to come after a batch-mate on its resource."""
# A turn is one number, which sorts by time, then effects before refusals, then by position.
_IS_REFUSAL = 1 << 48
_MICROSECOND = _IS_REFUSAL << 1
_ADMISSIONS = (EventKind.ADMITTED, EventKind.AMENDED, EventKind.REDELIVERED)
_STOPS = (Kind.DENIED, Kind.OVER_BUDGET, Kind.PRECONDITION_FAILED)
# What was stored before format 3 names its rule or budget only in its message.
_NAMED = re.compile(r"^The rule (?P<rule>\S+) |, and the budget (?P<budget>\S+) ")


@dataclass(frozen=True, slots=True)
class Past:
    """An effect, or a refused proposal in the shape of one."""

    effect: Effect
    was: Decision
    type: EffectType | None = None
    """The version that it was admitted under. A refused proposal has none."""
    is_kept: bool = True
    after: After = field(default_factory=dict)
    groups: Mapping[str, Membership] = field(default_factory=dict)
    """Where an erased effect was filed."""
    tenant: Tenant | None = None
    """As it is today."""


@dataclass(frozen=True, slots=True)
class Turns:
    earlier: Sequence[int]
    """What came before the span, and may still count within it."""
    within: Sequence[int]

    @classmethod
    def find(cls, ledger: Ledger, since: datetime, horizon: datetime | None) -> Self:
        start, turns = (to_micros(since) or 0) * _MICROSECOND, list[int]()
        for first in range(0, ledger.run(_last_position) + 1, _SCANNED_AT_ONCE):
            turns += ledger.run(_admissions, range(first, first + _SCANNED_AT_ONCE), horizon)
        last = 0
        while refusals := ledger.run(_refusal_times, last):
            found = (at * _MICROSECOND + _IS_REFUSAL + position for position, at in refusals)
            turns += (turn for turn in found if turn >= start)
            last = refusals[-1][0]
        turns.sort()
        return cls([t for t in turns if t < start], [t for t in turns if t >= start])


def read(ledger: Ledger, turns: Sequence[int]) -> Iterator[Past]:
    for first in range(0, len(turns), _READ_AT_ONCE):
        yield from ledger.run(_page, turns[first : first + _READ_AT_ONCE])


@reads
def erased_refusals(uow: UnitOfWork, since: datetime) -> int:
    return past.erased_refusals(uow.tx, [journal.REFUSALS + name for name in uow.principals], since)


@reads
def _last_position(uow: UnitOfWork) -> int:
    return past.last_position(uow.tx)


@reads
def _admissions(uow: UnitOfWork, positions: range, horizon: datetime | None) -> list[int]:
    return [
        (created if admitted - created < _NUDGE_MICROS else admitted) * _MICROSECOND + position
        for position, created, admitted in past.admissions(uow.tx, positions, horizon)
    ]


@reads
def _refusal_times(uow: UnitOfWork, after: int) -> list[tuple[int, int]]:
    return past.refusal_times(uow.tx, after, _SCANNED_AT_ONCE)


@reads
def _page(uow: UnitOfWork, turns: Sequence[int]) -> list[Past]:
    tx, wanted = uow.tx, [turn % _MICROSECOND for turn in turns]
    effects = past.effects_at(tx, [each for each in wanted if each < _IS_REFUSAL])
    refusals = past.refusals_at(tx, [each - _IS_REFUSAL for each in wanted if each > _IS_REFUSAL])
    dependencies = Dependencies.load(uow, effects.values())
    histories = past.reassessed(tx, [each.id for each in effects.values()])
    groups = past.filed_groups(tx, [each.id for each in effects.values() if each.erased])
    found = {
        position: Past(
            effect,
            _decision_on(effect, histories.get(effect.id, ())),
            uow.type_of(effect),
            is_kept=not effect.erased,
            after=dependencies.of(effect),
            groups=groups.get(effect.id, {}),
        )
        for position, effect in effects.items()
    }
    for position, (entry, data) in refusals.items():
        if refusal := _refusal(entry, data):
            found[position + _IS_REFUSAL] = refusal
    pasts = [found[each] for each in wanted if each in found]
    uow.tenants.load(each.effect.tenant for each in pasts)
    return [replace(each, tenant=uow.tenants.get(each.effect.tenant)) for each in pasts]


def _decision_on(effect: Effect, history: Sequence[Entry]) -> Decision:
    """What stopped it, or else what it needed at its admission, once its facts were judged."""
    decision = Decision.on(effect)
    if effect.state.closed and decision.kind in _STOPS:
        return _with_name(decision)
    asked, before = effect.requirements, None
    for entry in history:
        is_of_facts = before and (before.kind, before.at) == (EventKind.INSPECTED, entry.at)
        decides = entry.kind in _ADMISSIONS or (entry.kind is EventKind.REASSESSED and is_of_facts)
        if decides and entry.payload:
            asked = entry.view().data.requirements or ()
        before = entry
    return Decision.admitting(asked)


def _refusal(entry: Entry, data: EventData) -> Past | None:
    """None unless a rule or a budget refused it."""
    kind = REFUSALS.get(data.code) if data.code else None
    if kind not in (Kind.DENIED, Kind.OVER_BUDGET):
        return None
    kept = data.proposal or {}
    effect = Effect(
        id=f"{entry.stream}#{entry.seq}",
        key=data.key or "",
        key_is_derived=not data.key,
        principal=entry.actor,
        type=data.type or "",
        tenant=streams.tenant_of(entry.stream),
        subject=data.subject,
        params=kept.get("params", {}),
        task=kept.get("task"),
        reason=kept.get("reason"),
        created_at=entry.at,
        updated_at=entry.at,
        admitted_at=entry.at,
    )
    was = Decision(kind=kind, rule=data.rule, budget=data.budget, message=data.reason)
    return Past(effect, _with_name(was), is_kept=bool(kept))


def _with_name(stop: Decision) -> Decision:
    is_complete = stop.rule or stop.budget or stop.kind is Kind.PRECONDITION_FAILED
    named = None if is_complete else _NAMED.search(stop.message or "")
    return stop.model_copy(update=named.groupdict()) if named else stop
