"""How many effects there are, and how much they come to."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from onceward.contract.operating import sums
from onceward.contract.values import Charge
from onceward.contract.vocabulary import State


class Tally(NamedTuple):
    effects: int
    totals: tuple[Charge, ...]
    """The sum of their charges in each unit."""


class Slice(NamedTuple):
    """Effects of one type that were proposed in one span of time, and are now in one state."""

    start: datetime
    type: str
    state: State
    tally: Tally


def tally_of(effects: int, charge: Charge | None) -> Tally:
    return Tally(effects, (charge,) if charge else ())


def added(tallies: Iterable[Tally]) -> Tally:
    parts = list(tallies)
    charges = (charge for each in parts for charge in each.totals)
    return Tally(sum(each.effects for each in parts), sums.totals(charges))
