"""Subtotals of a large group, so that `recent` need not read all its members.

A group's members are cut, in order of time, into numbered blocks. Those that follow the last block
are the tail, and a small group is all tail. The subtotals form a Fenwick tree: each covers its own
block and some before it, so any run of blocks is summed, or changed, in a few of them. The blocks
in which a window begins and ends are read member by member, which keeps its edges exact.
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
from onceward.domain.limits.recent import BY_RESOURCE, Group, Membership, Neighbour

BLOCK = 16
LONGEST_TAIL = 48
"""A longer tail is cut into blocks."""

Sums = Counter[str]
"""The number of members in each unit, and their amount on each scale that the unit can have."""


class Subtotal(NamedTuple):
    number: int
    since: datetime | None
    """Its block has the members who joined after this, up to and including `until`."""
    until: datetime
    sums: Sums


class Move(NamedTuple):
    """A member arrives in a group, or with a `sign` of -1 leaves it."""

    group: Group
    member: Neighbour
    sign: int


class Subtotals:
    """Some of a group's subtotals, always with the last one."""

    def __init__(self, some: Iterable[Subtotal] = ()) -> None:
        self._in_order = sorted(some)
        self.by_number = {each.number: each for each in self._in_order}
        self.tail = self._in_order[-1].number + 1 if self._in_order else 1
        """The number that the next block will have."""
        self.until = self._in_order[-1].until if self._in_order else None

    def block_at(self, moment: datetime) -> int | None:
        """None if its subtotal is not among these."""
        at = bisect_left(self._in_order, moment, key=lambda each: each.until)
        if at == len(self._in_order):
            return self.tail
        found = self._in_order[at]
        return found.number if found.since is None or found.since < moment else None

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


NO_SUBTOTALS = Subtotals()


class LoadedGroup(NamedTuple):
    """What has been read of one group."""

    subtotals: Subtotals
    members: Mapping[int, Sequence[Neighbour]]
    """By the number of their block. It has the tail, and each block that was asked for."""
    horizon: datetime | None
    """The tail's members up to this time are left out."""

    @property
    def tail(self) -> Sequence[Neighbour]:
        return self.members[self.subtotals.tail]

    def around(
        self, own: Neighbour, since: datetime | None, apart: Iterable[datetime]
    ) -> Sequence[Neighbour] | None:
        """Enough for `own`'s total from `since`, or None if more must be read.

        The members who joined at the times `apart` are given singly, so that they can be left out.
        """
        if self.horizon and (since is None or since < self.horizon):
            return None
        if not self.subtotals.until:
            return self.tail
        blocks = []
        for moment in (since or own.joined_at, own.joined_at, *apart):
            if (number := self.subtotals.block_at(moment)) is None or number not in self.members:
                return None
            blocks.append(number)
        first, last = blocks[0] if since else 0, blocks[1]
        edges = sorted({first, *(number for number in blocks if first <= number <= last)})
        gaps = [(lower, upper) for lower, upper in pairwise(edges) if upper > lower + 1]
        return [
            *(member for number in edges if number for member in self.members[number]),
            *(self.subtotals.between(lower, upper, own) for lower, upper in gaps),
        ]


@dataclass(slots=True)
class Tails:
    """What a transaction has learnt of the groups that it read, which it uses when it saves."""

    too_long: set[Group] = field(default_factory=set)
    starts: dict[Group, datetime | None] = field(default_factory=dict)
    """Only of the groups whose lock it holds, and which nobody else can therefore cut."""

    def include(self, move: Move) -> bool:
        """Whether the move is certain to be in a tail, where it changes no subtotal."""
        if move.group not in self.starts:
            return False
        start = self.starts[move.group]
        return start is None or start < move.member.joined_at


def summing(number: int) -> Iterator[int]:
    """The subtotals that add up to the blocks from the first to this one."""
    while number:
        yield number
        number &= number - 1


def covering(number: int, tail: int) -> Iterator[int]:
    """The subtotals that include this block."""
    while number < tail:
        yield number
        number += number & -number


def add(sums: Sums, member: Neighbour, sign: int = 1) -> None:
    """An amount is rounded up when it changes scale, so each scale has a sum of its own."""
    unit = member.unit or ""
    sums[unit] += sign * member.members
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
        if place and _is_member(effect)
    ]
    return [] if len(found) == 2 and found[0][:2] == found[1][:2] else found


def moves_on_resource(before: Effect, after: Effect) -> list[Move]:
    old, new = (Membership(each.resource_hash, each.admitted_at) for each in (before, after))
    if (old, before.charge, _is_member(before)) == (new, after.charge, _is_member(after)):
        return []
    return moves(BY_RESOURCE, (before, old), (after, new))


def of_block(
    number: int, until: datetime, members: Iterable[Neighbour], earlier: Mapping[int, Subtotal]
) -> Subtotal:
    """`earlier` must have the subtotals that add up to the blocks before this one."""
    sums = Sums()
    for member in members:
        add(sums, member)
    for covered in set(summing(number - 1)) - set(summing(number)):
        sums.update(earlier[covered].sums)
    return Subtotal(number, earlier[number - 1].until if number > 1 else None, until, sums)


def cut(stored: Subtotals, tail: Sequence[Neighbour]) -> list[Subtotal]:
    """New blocks from the start of a tail, which is in order of time. No moment is split."""
    known, number, start = dict(stored.by_number), stored.tail, 0
    for end in range(BLOCK, len(tail)):
        until = tail[end - 1].joined_at
        if end - start >= BLOCK and until != tail[end].joined_at:
            known[number] = of_block(number, until, tail[start:end], known)
            number, start = number + 1, end
    return [known[new] for new in range(stored.tail, number)]


def _is_member(effect: Effect) -> bool:
    return effect.version > 0 and not effect.closed_as_not_happened


def _amount_in(unit: str, decimals: int | None) -> str:
    """The key of an amount in `Sums`. Its lower case keeps it apart from every unit's name."""
    return f"{unit} sum" if decimals is None else f"{unit} sum{decimals}"
