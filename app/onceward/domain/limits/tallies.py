"""Running totals of a large group, so that `recent` need not read all its members.

A group's members are cut, in order of time, into numbered blocks. Those that follow the last block
are the tail, and a small group is all tail. The blocks' totals form a Fenwick tree: a block's tally
covers itself and some before it, so any run of blocks is summed, or changed, in a few tallies. The
blocks in which a window begins and ends are read member by member, which keeps its edges exact.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from onceward.contract.currencies import rescaled, stated_decimals
from onceward.domain.effect.model import Effect
from onceward.domain.limits.recent import Group, Membership, Neighbour

BLOCK = 16
LONGEST_TAIL = 48
"""A longer tail is cut into blocks."""

Sums = Counter[str]
"""The number of members in each unit, and their amount on each scale that the unit can have."""


class Tally(NamedTuple):
    number: int
    since: datetime | None
    """The block has the members who joined after this, up to and including `until`."""
    until: datetime
    sums: Sums


class Seat(NamedTuple):
    """An effect that is filed in a group. One that closed as not happened has no `member`."""

    joined_at: datetime
    member: Neighbour | None


class Move(NamedTuple):
    """A member arrives in a group, or with a `sign` of -1 leaves it."""

    group: Group
    member: Neighbour
    sign: int


@dataclass(slots=True)
class Tallies:
    """Some of a group's tallies, always with the last one."""

    by_number: dict[int, Tally] = field(default_factory=dict)
    _in_order: list[Tally] = field(init=False)

    def __post_init__(self) -> None:
        self._in_order = sorted(self.by_number.values())

    @property
    def tail(self) -> int:
        """The number that the next block will have."""
        return self._in_order[-1].number + 1 if self._in_order else 1

    @property
    def until(self) -> datetime | None:
        return self._in_order[-1].until if self._in_order else None

    def block_at(self, moment: datetime) -> int | None:
        """None if its tally is not among these."""
        at = bisect_left(self._in_order, moment, key=lambda each: each.until)
        if at == len(self._in_order):
            return self.tail
        tally = self._in_order[at]
        return tally.number if tally.since is None or tally.since < moment else None

    def between(self, first: int, last: int, own: Neighbour) -> Neighbour:
        """The members in `own`'s unit of the blocks between two, as one member on its scale."""

        def total(name: str) -> int:
            upper, lower = (
                sum(self.by_number[number].sums[name] for number in summing(end))
                for end in (last - 1, first)
            )
            return upper - lower

        unit, joined_at = own.unit or "", self.by_number[last - 1].until
        amount = total(_amount_in(unit, own.decimals))
        return Neighbour("", joined_at, own.unit, amount, own.decimals, total(unit))


@dataclass(frozen=True, slots=True)
class Excerpt:
    """What has been read of one group."""

    tallies: Tallies
    members: Mapping[int, Sequence[Neighbour]]
    """Those of the tail, and of each block that was opened."""
    horizon: datetime | None
    """The tail's members up to this time are left out."""

    @property
    def tail(self) -> Sequence[Neighbour]:
        return self.members[self.tallies.tail]

    def around(
        self, own: Neighbour, since: datetime | None, apart: Iterable[datetime]
    ) -> list[Neighbour] | None:
        """Enough for `own`'s total from `since`, or None if more must be read.

        The members who joined at the times `apart` are given singly, so that they can be left out.
        """
        if self.horizon and (since is None or since < self.horizon):
            return None
        if self.tallies.tail == 1:
            return list(self.tail)
        opened = []
        for moment in (since or own.joined_at, own.joined_at, *apart):
            if (number := self.tallies.block_at(moment)) is None or number not in self.members:
                return None
            opened.append(number)
        first, last = opened[0] if since else 0, opened[1]
        cuts = sorted({first, *(number for number in opened if first <= number <= last)})
        return [
            *(member for number in cuts if number for member in self.members[number]),
            *(self.tallies.between(*pair, own) for pair in pairwise(cuts) if pair[1] > pair[0] + 1),
        ]


def summing(number: int) -> Iterator[int]:
    """The tallies that add up to the blocks from the first to this one."""
    while number:
        yield number
        number &= number - 1


def covering(number: int, tail: int) -> Iterator[int]:
    """The tallies that include this block."""
    while number < tail:
        yield number
        number += number & -number


def add(sums: Sums, member: Neighbour, sign: int = 1) -> None:
    """An amount is rounded up when it changes scale, so each scale has a sum of its own."""
    unit = member.unit or ""
    sums[unit] += sign
    for decimals in {None, stated_decimals(unit, "iso4217")}:
        amount = rescaled(member.amount, unit, member.decimals, decimals)
        sums[_amount_in(unit, decimals)] += sign * amount


def moves(
    per: str, before: tuple[Effect, Membership | None], after: tuple[Effect, Membership | None]
) -> list[Move]:
    """What a change to an effect, and to where it is filed under one `per`, does to the groups."""
    found = [
        Move(Group(effect.type, per, place.group), Neighbour.of(effect, place.joined_at), sign)
        for (effect, place), sign in ((before, -1), (after, 1))
        if place and effect.version and not effect.closed_as_not_happened
    ]
    return [] if len(found) == 2 and found[0][:2] == found[1][:2] else found


def cut(stored: Tallies, tail: Sequence[Seat]) -> list[Tally]:
    """New blocks from the start of a tail, which is in order of time. No moment is split."""
    known, since, start = dict(stored.by_number), stored.until, 0
    new: list[Tally] = []
    for end in range(BLOCK, len(tail)):
        until = tail[end - 1].joined_at
        if end - start < BLOCK or until == tail[end].joined_at:
            continue
        number, sums = stored.tail + len(new), Sums()
        for seat in tail[start:end]:
            if seat.member:
                add(sums, seat.member)
        for earlier in summing(number - 1):
            if earlier > number & (number - 1):
                sums.update(known[earlier].sums)
        known[number] = Tally(number, since, until, sums)
        new.append(known[number])
        since, start = until, end
    return new


def _amount_in(unit: str, decimals: int | None) -> str:
    """Units are in upper case, so this is the name of none."""
    return f"{unit} sum" if decimals is None else f"{unit} sum{decimals}"


@dataclass(slots=True)
class Sightings:
    """What a transaction has learnt from reading groups, which it uses when it saves."""

    long_tails: dict[Group, None] = field(default_factory=dict)
    tail_starts: dict[Group, datetime | None] = field(default_factory=dict)
    """Of the groups whose lock it holds, and which nobody else can therefore cut."""

    def is_in_tail(self, move: Move) -> bool:
        if move.group not in self.tail_starts:
            return False
        start = self.tail_starts[move.group]
        return start is None or start < move.member.joined_at
