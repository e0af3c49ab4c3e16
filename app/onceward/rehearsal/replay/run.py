"""Replays a span of the past under a configuration that is not in force."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import count

from onceward.catalog.catalog import Catalog
from onceward.domain.authority.policy import REJECTION_LASTS
from onceward.domain.limits import windows
from onceward.ledger.core.runner import Ledger
from onceward.rehearsal.replay import past
from onceward.rehearsal.replay.findings import Finding
from onceward.rehearsal.replay.judge import Judge
from onceward.rehearsal.replay.past import Past, Turns
from onceward.rehearsal.replay.raises import past_raises
from onceward.rehearsal.replay.running_totals import RunningTotals

LONG_PAST = 20_000
"""With more earlier effects than this, the span is read twice, to keep only those that it needs."""


def replay(
    ledger: Ledger,
    catalog: Catalog,
    since: datetime,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Finding]:
    """Gives the findings in order of decision. No transaction is open while the caller runs."""
    turns = Turns.find(ledger, since, _horizon(catalog, since))
    raises, is_long = ledger.run(past_raises, catalog), len(turns.earlier) > LONG_PAST
    done, total = count(1), len(turns.earlier) + len(turns.within) * (1 + is_long)

    def read(some: Sequence[int]) -> Iterator[Past]:
        for each in past.read(ledger, some):
            yield each
            progress(next(done), total)

    totals = RunningTotals(catalog)
    judge = Judge(catalog, totals, raises)
    if is_long:
        totals.needed = {key for each in read(turns.within) for key in judge.keys_of(each)}
    for each in read(turns.earlier):
        judge.count(each)
    totals.needed = None
    yield from judge.judge_all(read(turns.within))


def _horizon(catalog: Catalog, since: datetime) -> datetime | None:
    """An effect that was closed before this time has no bearing on the span."""
    rules = (rule for name in catalog.types for rule in catalog.rules_for(name))
    starts = [
        since - REJECTION_LASTS,
        *(since - rule.window if rule.window else None for rule in rules if rule.reads_recent),
        *(windows.counted_from(budget, since) for budget in catalog.budgets),
        *(None for spec in catalog.config.types.values() if spec.unique_by),
    ]
    return None if None in starts else min(filter(None, starts))
