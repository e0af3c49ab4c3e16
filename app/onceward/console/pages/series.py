"""The four groups of states that the overview adds up. Each state is in exactly one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from onceward.contract.vocabulary import State
from onceward.domain.views.tallies import Slice, Tally, added


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    tone: str
    states: tuple[State, ...]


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


def series_of(state: State) -> Series:
    return next(each for each in SERIES if state in each.states)


def tallied(slices: Iterable[Slice]) -> dict[Series, Tally]:
    parts: dict[Series, list[Tally]] = {series: [] for series in SERIES}
    for each in slices:
        parts[series_of(each.state)].append(each.tally)
    return {series: added(tallies) for series, tallies in parts.items()}


def by_type(slices: Iterable[Slice]) -> dict[str, dict[Series, Tally]]:
    parts = defaultdict[str, list[Slice]](list)
    for each in slices:
        parts[each.type].append(each)
    return {type: tallied(parts[type]) for type in sorted(parts)}
