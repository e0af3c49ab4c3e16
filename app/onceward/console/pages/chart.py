"""The geometry of the chart of outcomes over time, in percentages so that it fits any width."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from onceward.contract.vocabulary import State
from onceward.store.times import EPOCH


@dataclass(frozen=True, slots=True)
class Period:
    name: str
    words: str
    step: timedelta
    steps: int
    label_every: int
    label_format: str

    def moments(self, now: datetime) -> list[datetime]:
        """Returns the times at the edges of the bars. The last bar contains `now`."""
        end = now - (now - EPOCH) % self.step + self.step
        return [end - self.step * back for back in range(self.steps, -1, -1)]


PERIODS = {
    each.name: each
    for each in (
        Period("1h", "Hour", timedelta(minutes=2), 30, 6, "%H:%M"),
        Period("24h", "Day", timedelta(hours=1), 24, 6, "%H:%M"),
        Period("7d", "Week", timedelta(days=1), 7, 2, "%b %d"),
        Period("30d", "Month", timedelta(days=1), 30, 6, "%b %d"),
    )
}


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    tone: str
    states: tuple[State, ...]

    def of(self, tally: Counter[State]) -> int:
        return sum(tally[state] for state in self.states)


SERIES = (
    Series("Happened", "good", (State.VERIFIED,)),
    Series(
        "Under way", "busy", (State.PENDING, State.AUTHORIZED, State.DISPATCHED, State.OBSERVED)
    ),
    Series("In doubt or stuck", "bad", (State.AMBIGUOUS, State.DEAD_LETTER, State.ABANDONED)),
    Series(
        "Did not happen", "plain", (State.FAILED, State.REJECTED, State.EXPIRED, State.CANCELLED)
    ),
)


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
    totals: dict[Series, int]


def draw(period: Period, moments: Sequence[datetime], tallies: Sequence[Counter[State]]) -> Chart:
    ceiling, slot = _round_above(max(each.total() for each in tallies)), 100 / len(tallies)
    bars = [
        Bar(
            start=moments[index],
            middle=slot * (index + 0.5),
            width=slot * 0.7,
            label=_label(period, moments[index], index),
            segments=_stacked(tally, ceiling),
        )
        for index, tally in enumerate(tallies)
    ]
    return Chart(bars, ceiling, {series: sum(map(series.of, tallies)) for series in SERIES})


def _label(period: Period, start: datetime, index: int) -> str | None:
    is_labelled = index % period.label_every == period.label_every // 2
    return start.strftime(period.label_format) if is_labelled else None


def _stacked(tally: Counter[State], ceiling: int) -> list[Segment]:
    segments, top = [], 100.0
    for series in SERIES:
        height = 100 * series.of(tally) / ceiling
        top -= height
        segments.append(Segment(series, series.of(tally), top, height))
    return segments


def _round_above(highest: int) -> int:
    """Returns the top of the axis: a round number whose half, the middle line, is round too."""
    candidates = (factor * 10**power for power in count() for factor in (2, 4, 6, 8, 10))
    return int(next(each for each in candidates if each >= highest))
