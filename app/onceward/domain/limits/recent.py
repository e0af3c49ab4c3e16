"""What `recent` adds up: the effects that joined a group before this one.

A group is one tenant's effects of one type with the same resource, or value of a rule's `per`.
An effect joins under the group's lock, at a time after every other member's. So of two that race,
the second counts the first, and the first is not held up by the second.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from onceward.contract.currencies import rescaled
from onceward.domain.effect import identity
from onceward.domain.effect.context import Context, Recent, TooCostly, Unevaluable
from onceward.domain.effect.model import Effect

BY_RESOURCE = ""
NO_VALUE = ""
"""Effects whose `per` gives nothing count together, so that a missing value escapes no limit."""


class Split(Protocol):
    """A rule or a budget, as far as its `per` goes."""

    @property
    def per_key(self) -> str: ...
    @property
    def facts(self) -> frozenset[str]: ...
    def share(self, context: Context) -> str: ...


class Neighbour(NamedTuple):
    """A member of a group, or the sum of several. One that closed undone is the sum of none."""

    id: str
    joined_at: datetime
    unit: str | None
    amount: int
    decimals: int | None
    members: int = 1

    @classmethod
    def of(cls, effect: Effect, joined_at: datetime | None = None) -> "Neighbour":
        at, charge = joined_at or effect.admitted_at, effect.charge
        if not charge:
            return cls(effect.id, at, None, 0, None)
        return cls(effect.id, at, charge.unit, charge.amount, charge.decimals)


class Membership(NamedTuple):
    """An effect's place under one `per`."""

    group: str
    """A hash, so that it can be kept when the effect is erased."""
    joined_at: datetime


class Group(NamedTuple):
    type: str
    per: str
    """The hash of a rule's `per`, or `BY_RESOURCE`."""
    name: str
    """The hash of the resource, or a membership's `group`."""

    @classmethod
    def on_resource_of(cls, effect: Effect) -> "Group":
        return cls(effect.type, BY_RESOURCE, effect.resource_hash)


NeighboursOf = Callable[[Group, Neighbour, timedelta | None], Sequence[Neighbour]]
"""Gives enough of a group for one member's `total` over a window."""


def value_of(split: Split, context: Context) -> str:
    try:
        return split.share(context)
    except Unevaluable:
        return NO_VALUE


def require_within_cost_limit(split: Split, context: Context) -> None:
    """Raises `TooCostly`, so that padding a list cannot move an effect to the group of no value."""
    try:
        split.share(context)
    except TooCostly:
        raise
    except Unevaluable:
        return


def membership(split: Split, context: Context) -> Membership | None:
    """None until the facts that name its group have been read."""
    effect = context.effect
    if split.facts and effect.facts is None:
        return None
    value = value_of(split, context)
    name = [effect.tenant, value] if effect.tenant else value
    group = identity.hashed(effect.type, split.per_key, name)[:32]
    judged_at = effect.facts_judged_at if split.facts else None
    return Membership(group, judged_at or effect.admitted_at)


def unplaced(split: Split, effect: Effect) -> Membership:
    """Where an effect is filed whose `per` can never be known, as it is erased or lacks the fact.

    Every later effect on its resource counts it, so a new `per` does not forget it.
    """
    group = identity.hashed(effect.type, split.per_key, "resource", effect.resource_hash)[:32]
    return Membership(group, effect.admitted_at)


def filing(split: Split, context: Context, declared: frozenset[str]) -> Membership | None:
    """`declared` are the facts that the effect's version of its type reads."""
    if context.effect.erased or not split.facts <= declared:
        return unplaced(split, context.effect)
    return membership(split, context)


def counted_in(split: Split | None, context: Context) -> tuple[Neighbour, list[Group]] | None:
    """The effect as a member, and the groups that it adds up. Its own group is the first."""
    effect = context.effect
    if split is None:
        return Neighbour.of(effect), [Group.on_resource_of(effect)]
    if not (place := membership(split, context)):
        return None
    return Neighbour.of(effect, place.joined_at), groups_counted(split, effect, place)


def groups_counted(split: Split, effect: Effect, place: Membership) -> list[Group]:
    """Its own group under a `per`, and then that of the unplaced effects on its resource."""
    names = place.group, unplaced(split, effect).group
    return [Group(effect.type, split.per_key, name) for name in names]


def total(own: Neighbour, neighbours: Sequence[Neighbour], window: timedelta | None) -> Recent:
    since = own.joined_at - window if window else None
    own_id, own_time, own_unit, amount, own_decimals, count = own
    for id, joined_at, unit, charged, decimals, members in neighbours:
        is_earlier = joined_at < own_time or (joined_at == own_time and id < own_id)
        if is_earlier and id != own_id and unit == own_unit and (not since or joined_at > since):
            amount += rescaled(charged, unit or "", decimals, own_decimals)
            count += members
    return Recent(amount, count)


def joining_time(effect: Effect, neighbours: Iterable[Neighbour], now: datetime) -> datetime:
    """A time strictly after every neighbour's, so that `recent` counts all that came before."""
    latest = max((other.joined_at for other in neighbours if other.id != effect.id), default=None)
    return max(now, latest + timedelta.resolution) if latest else now
