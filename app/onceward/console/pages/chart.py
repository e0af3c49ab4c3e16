"""The geometry of the chart of outcomes over time, in percentages so that it fits any width."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from onceward.console.pages.periods import Period
from onceward.console.pages.series import SERIES, Series, series_of
from onceward.domain.views.tallies import Slice


@dataclass(frozen=True, slots=True)
class Segment:
    series: Series
    count: int
    top: float
    height: float


@dataclass(frozen=True, slots=True)
class Bar:
    start: datetime
    middle: float
    width: float
    label: str | None
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    ceiling: int


def draw(period: Period, now: datetime, slices: Sequence[Slice]) -> Chart:
    """The first and last bars are partial, because the period starts and ends with the clock."""
    counts = defaultdict[datetime, Counter[Series]](Counter)
    starts = period.starts(now)
    for each in slices:
        # What was proposed while the page was being put together belongs to the last bar.
        counts[min(each.start, starts[-1])][series_of(each.state)] += each.tally.effects
    ceiling = _round_above(max(counts[start].total() for start in starts))
    slot = 100 / len(starts)
    bars = [
        Bar(
            start=max(start, period.since(now)),
            middle=slot * (index + 0.5),
            width=slot * 0.7,
            label=_label(period, start, index),
            segments=_stacked(counts[start], ceiling),
        )
        for index, start in enumerate(starts)
    ]
    return Chart(bars, ceiling)


def _label(period: Period, start: datetime, index: int) -> str | None:
    is_labelled = index % period.label_every == period.label_every // 2
    return start.strftime(period.label_format) if is_labelled else None


def _stacked(counts: Counter[Series], ceiling: int) -> list[Segment]:
    segments, top = [], 100.0
    for series in SERIES:
        height = 100 * counts[series] / ceiling
        top -= height
        segments.append(Segment(series, counts[series], top, height))
    return segments


def _round_above(highest: int) -> int:
    """Returns the top of the axis: a round number whose half, the middle line, is round too."""
    candidates = (factor * 10**power for power in count() for factor in (2, 4, 6, 8, 10))
    return int(next(each for each in candidates if each >= highest))
