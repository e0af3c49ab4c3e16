"""Checks a database in short snapshots, so that it can run for hours beside a working service."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy.exc import NoResultFound

from onceward.audit import checkpoints, rows, subtotals
from onceward.audit.checkpoints import Checkpoint, Tip
from onceward.audit.report import Report
from onceward.audit.streams import whole_stream
from onceward.audit.totals import Totals
from onceward.domain.admin.config_history import STREAM, Timeline, text_fault
from onceward.domain.effect import history
from onceward.domain.limits.budgets import Line
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.engine.database import AnyRow
from onceward.store.queries import configs
from onceward.store.queries.history import audit, events, feed, past
from onceward.store.queries.history.audit import StoredCheckpoint
from onceward.store.queries.history.feed import Link, Mark

EFFECTS_AT_ONCE = 200
EVENTS_AT_ONCE = 1000
_UNREADABLE = (ValueError, TypeError, LookupError, OverflowError, NoResultFound)


class _Baseline(NamedTuple):
    """The database as the check first found it. Events that commit later are left out of totals."""

    namespace: str
    totals: Totals
    timeline: Timeline
    end: Mark
    last_effect: int
    latest_checkpoint: StoredCheckpoint | None
    horizon: Mark
    past_horizon: set[Mark]
    """The events after the horizon that had already committed."""

    def had(self, event: AnyRow) -> bool:
        mark = Mark(event.transaction_id, event.position)
        return mark <= self.horizon or mark in self.past_horizon


@reads
def _read_baseline(uow: UnitOfWork) -> _Baseline:
    end, horizon = feed.end(uow.tx), feed.horizon(uow.tx)
    return _Baseline(
        namespace=uow.namespace,
        totals=Totals.load(uow),
        timeline=_timeline(uow),
        end=end,
        last_effect=past.last_position(uow.tx),
        latest_checkpoint=audit.latest_checkpoint(uow.tx),
        horizon=horizon,
        past_horizon={link.mark for link in feed.between(uow.tx, horizon, end)},
    )


def _timeline(uow: UnitOfWork) -> Timeline:
    try:
        return configs.timeline(uow.tx)
    except _UNREADABLE:  # The check of its stream reports that.
        return Timeline(())


@reads
def _text_fault(uow: UnitOfWork, digest: str) -> str | None:
    return text_fault(digest, configs.document_if_kept(uow.tx, digest))


class _Checked(NamedTuple):
    fault: str | None
    usage: Counter[Line]
    erased: bool = False


class _FeedBatch(NamedTuple):
    links: list[Link]
    effects: set[str]
    checkpoints: list[StoredCheckpoint]


def verify(
    ledger: Ledger, report: Report, saved: Mapping[str, Checkpoint], trusted: Collection[str]
) -> None:
    """Checks effects, totals and checkpoints, and blocks until it is done.

    `saved` holds the checkpoints that were kept outside the database, by name.
    """
    baseline = ledger.run(_read_baseline)
    last: int | None = None
    while batch := ledger.run(_check_effects, baseline, last):
        for row, checked in batch:
            report.effects += 1
            report.add(row.id, checked.fault)
            baseline.totals.count(checked.usage, erased=checked.erased)
            last = row.position
    baseline.totals.check(report)
    subtotals.check(ledger, report)
    for digest in sorted({each.digest for each in baseline.timeline.applied}):
        report.add(STREAM, ledger.run(_text_fault, digest))
    checker = _CheckpointChecker(report, baseline)
    for name, checkpoint in saved.items():
        checker.add_saved(name, checkpoint, trusted)
    for stream in sorted(_walk(ledger, report, baseline, checker)):
        if history.is_of_effect(stream):
            report.add(stream, "it has events, but its row is gone")
        report.add(stream, _stream_fault(ledger, stream))


class _CheckpointChecker:
    """Compares each checkpoint with the running hash when the check reaches its last event."""

    def __init__(self, report: Report, baseline: _Baseline) -> None:
        self._report, self._baseline = report, baseline
        self._due = defaultdict[int, list[tuple[str | None, Checkpoint]]](list)
        self._intact = 0
        self._broken = False

    def add_saved(self, name: str, checkpoint: Checkpoint, trusted: Collection[str]) -> None:
        if fault := checkpoint.signed.fault(trusted):
            self._report.add(name, fault)
        elif checkpoint.namespace != self._baseline.namespace:
            self._report.add(name, f"it is of another database, {checkpoint.namespace}")
        else:
            self._due[checkpoint.events].append((name, checkpoint))

    def add_stored(self, stored: StoredCheckpoint) -> None:
        """Accepts a signature by any key, because the key may have been retired long ago.

        Nothing is lost by that: whoever could forge a stored checkpoint could also delete them all.
        """
        where = f"the stored checkpoint of {stored.events:,} events"
        try:
            checkpoint = Checkpoint.model_validate_json(stored.document)
        except ValidationError:
            self._report.add(where, "it cannot be read")
            return
        self._report.add(where, checkpoint.signed.fault(None))
        self._due[stored.events].append((None, checkpoint))

    def compare(self, tip: Tip) -> None:
        for name, checkpoint in self._due.pop(tip.events, ()):
            if checkpoint.root == tip.root:
                self._report.checkpoints += 1
                self._intact = tip.events
            else:
                held = f" after the first {self._intact:,}" if self._intact else ""
                self._fail(name, checkpoint, f"events have been changed, removed or added{held}")

    def finish(self, tip: Tip) -> None:
        latest = self._baseline.latest_checkpoint
        if latest and latest.events > tip.events:
            self.add_stored(latest)
        for count, unreached in sorted(self._due.items()):
            for name, checkpoint in unreached:
                self._fail(name, checkpoint, f"it covers {count:,} events; {tip.events:,} are left")

    def _fail(self, name: str | None, checkpoint: Checkpoint, fault: str) -> None:
        # Once one stored checkpoint fails, all later ones do, so only the first is reported.
        if name or not self._broken:
            self._report.add(name or f"the checkpoint of {checkpoint.at}", fault)
        self._broken = self._broken or not name


def _walk(
    ledger: Ledger, report: Report, baseline: _Baseline, checker: _CheckpointChecker
) -> set[str]:
    """Goes through all events in the feed's order. Returns the streams that have no row."""
    tip, rowless = Tip(), set[str]()
    checker.compare(tip)
    while (batch := ledger.run(_next_batch, baseline, tip)).links:
        for stored in batch.checkpoints:
            checker.add_stored(stored)
        for link in batch.links:
            checker.compare(tip := tip.after(link))
        rowless |= {link.stream for link in batch.links} - batch.effects
    checker.finish(tip)
    report.events = tip.events
    return rowless


@reads
def _next_batch(uow: UnitOfWork, baseline: _Baseline, tip: Tip) -> _FeedBatch:
    links = feed.between(uow.tx, tip.mark, baseline.end, checkpoints.BATCH)
    latest = baseline.latest_checkpoint.events if baseline.latest_checkpoint else 0
    return _FeedBatch(
        links,
        feed.effects_among(uow.tx, {link.stream for link in links}),
        audit.checkpoints_between(uow.tx, tip.events, min(tip.events + len(links), latest)),
    )


@reads
def _check_effects(
    uow: UnitOfWork, baseline: _Baseline, after: int | None
) -> list[tuple[AnyRow, _Checked]]:
    found = audit.effect_rows(uow.tx, after, baseline.last_effect, EFFECTS_AT_ONCE)
    streams = audit.event_rows(uow.tx, [row.id for row in found])
    return [(row, _check_effect(uow, baseline, row, streams[row.id])) for row in found]


def _check_effect(
    uow: UnitOfWork, baseline: _Baseline, row: AnyRow, stream: Sequence[AnyRow]
) -> _Checked:
    fault = None
    try:
        entries = [events.entry_of(event) for event in stream]
        fault = rows.history_fault(entries)
        effect = history.rebuild(entries, baseline.timeline.at_position)
        fault = fault or rows.filing_fault(entries, effect)
        fault = fault or rows.row_fault(row, effect, uow.type_of(effect).settings, entries[-1].hash)
        if not (known := sum(map(baseline.had, stream))):
            return _Checked(fault, Counter())
        then = effect if known == len(entries) else history.rebuild(entries[:known])
        return _Checked(fault, baseline.totals.usage(uow, then), effect.erased)
    except _UNREADABLE:
        return _Checked(fault or "its events, or its type, cannot be read", Counter())


def _stream_fault(ledger: Ledger, stream: str) -> str | None:
    try:
        stored = whole_stream(ledger, stream, EVENTS_AT_ONCE)
        return history.first_fault(map(events.entry_of, stored))
    except _UNREADABLE:
        return "its events cannot be read"
