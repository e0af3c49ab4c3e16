"""Checks one effect's row against its events."""

from collections.abc import Sequence
from datetime import timedelta

from pydantic import ValidationError

from onceward.contract.vocabulary import EventKind, State
from onceward.domain.admission import proposals
from onceward.domain.delivery import schedule
from onceward.domain.effect import history, searching
from onceward.domain.effect.history import EFFECT_JSON, Entry
from onceward.domain.effect.model import Effect
from onceward.domain.effect.type_settings import TypeSettings
from onceward.store.engine import formats
from onceward.store.engine.database import AnyRow
from onceward.store.queries import effects
from onceward.store.times import from_micros

_UNSEEN_AT_UPGRADE = timedelta(days=7)


def history_fault(entries: Sequence[Entry]) -> str | None:
    if not entries:
        return "it has no events"
    if entries[-1].kind is EventKind.ERASED and any(each.payload for each in entries[:-1]):
        return "it was erased, but an earlier payload is still there"
    return history.first_fault(entries)


def filing_fault(entries: Sequence[Entry], effect: Effect) -> str | None:
    """An event under another tenant, or under none, would be missing from its tenant's feed."""
    misfiled = next((each for each in entries if each.tenant != effect.tenant), None)
    return f"event {misfiled.seq} is filed under the wrong tenant" if misfiled else None


def row_fault(row: AnyRow, effect: Effect, settings: TypeSettings, head: str) -> str | None:
    """`effect` and `head` are what its events add up to."""
    columns = (
        effects.fixed_columns(effect)
        | effects.status_columns(effect, settings)
        | {"head": head, "search_text": searching.text_of(effect)}
    )
    stored = row._mapping
    names = [name for name, value in columns.items() if stored[name] != value]
    names += _differing_situation(row, effect, settings)
    names += _differing_fields(row.document, effect)
    if names:
        return f"its row differs from its events in {', '.join(names)}"
    plan = schedule.plan(effect, settings)
    dropped = (plan.operation and None in (row.due_at, row.queue)) or (
        plan.alarm_at and row.alarm_at is None
    )
    return "its next step is not scheduled" if dropped and not effect.state.closed else None


def _differing_situation(row: AnyRow, effect: Effect, settings: TypeSettings) -> list[str]:
    derived = effects.situation_columns(effect, settings)
    filled_at = row.situations_filled_at and from_micros(row.situations_filled_at)
    if not filled_at or effect.updated_at > filled_at:
        return [name for name, value in derived.items() if row._mapping[name] != value]
    # The upgrade estimated these columns. It left out old failures, and what followed from a no,
    # which earlier events do not record.
    is_old = effect.state.closed and effect.updated_at <= filled_at - _UNSEEN_AT_UPGRADE
    if is_old or effect.state is State.CANCELLED:
        return []
    return [name for name, value in derived.items() if value and not row._mapping[name]]


def _differing_fields(document: str, effect: Effect) -> list[str]:
    if document == effects.encode(effect):
        return []
    try:
        stored = formats.decode(EFFECT_JSON, document)
    except ValidationError:
        return ["document"]
    both = (EFFECT_JSON.dump_python(each, mode="json") for each in (stored, effect))
    return [f"document.{name}" for name in proposals.differing(*both)]
