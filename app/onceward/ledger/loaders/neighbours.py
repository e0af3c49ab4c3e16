"""Reads the groups that `recent` adds up, and keeps them current as a batch is decided."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import recent, subtotals
from onceward.domain.limits.recent import Group, Neighbour
from onceward.domain.limits.subtotals import NO_SUBTOTALS, LoadedGroup, Subtotals
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders import memberships
from onceward.store.engine.dialect import Lock
from onceward.store.queries.limits.recent import group_members
from onceward.store.queries.limits.recent import subtotals as stored_subtotals
from onceward.store.queries.limits.recent.group_members import Span


class _Place(NamedTuple):
    """A group that an effect is in."""

    group: Group
    joined_at: datetime
    counted: Sequence[Group]
    """The groups that it adds up there, including that one."""


@dataclass(slots=True)
class _Wanted:
    """What to read of a group: its tail after `horizon`, and the blocks that hold the `moments`."""

    horizon: datetime | None
    moments: set[datetime]


class Neighbours:
    def __init__(self, uow: UnitOfWork, effects: Sequence[Effect], *, joining: bool) -> None:
        """Effects that are `joining` lock the groups that a `per` names."""
        self._uow = uow
        self._wanted: dict[Group, _Wanted] = {}
        self._loaded: dict[Group, LoadedGroup] = {}
        self._mates: dict[Group, dict[str, Neighbour]] = defaultdict(dict)
        self._replaced: dict[Group, set[datetime]] = defaultdict(set)
        """The times under which the store may already hold these batch-mates."""
        locked: set[Group] = set()
        for effect in effects:
            windows = uow.catalog.recent_windows(effect.type)
            for own_group, joined_at, counted in self._places(effect) if windows else ():
                # Admission holds the lock of a new effect's resource.
                if joining and (own_group.per or not effect.version):
                    locked.add(own_group)
                for window in windows.get(own_group.per, ()):
                    for group in counted:
                        self._want(group, joined_at - window if window else None, joined_at)
        if self._wanted:
            uow.tx.lock(Lock.RECENT, [group.name for group in locked if group.per])
            self._read(self._wanted)
            for group in locked & self._loaded.keys():
                uow.tails.starts[group] = self._loaded[group].subtotals.until

    def around(
        self, stored: Effect, group: Group, own: Neighbour, window: timedelta | None
    ) -> list[Neighbour]:
        """Enough of the group for `own`'s total. `stored` is its effect as the store has it."""
        since = own.joined_at - window if window else None
        apart = [*_stored_times(stored), *self._replaced[group]]
        loaded = self._loaded.get(group)
        while not loaded or (found := loaded.around(own, since, apart)) is None:
            self._want(group, since, own.joined_at, *apart)
            self._read([group])
            loaded = self._loaded[group]
        return self._with_mates(group, found)

    def joining_time(self, draft: Draft, *, on_resource: bool = True) -> datetime:
        latest = [
            member
            for place in self._places(draft.effect, on_resource)
            for group in place.counted
            for member in self._with_mates(group, self._latest(group, draft))
        ]
        return recent.joining_time(draft.effect, latest, draft.now)

    def add(self, draft: Draft, *, on_resource: bool = True) -> None:
        """Lets the rest of the batch count this effect, once in each of its groups."""
        effect = draft.effect
        for group, joined_at, _ in self._places(effect, on_resource):
            self._mates[group][effect.id] = Neighbour.of(effect, joined_at)
            self._replaced[group].update(_stored_times(draft.original))

    def _places(self, effect: Effect, on_resource: bool = True) -> Iterator[_Place]:
        if on_resource:
            group = Group.on_resource_of(effect)
            yield _Place(group, effect.admitted_at, [group])
        for rule, place in memberships.places(self._uow, self._uow.catalog, effect):
            if place:
                groups = recent.groups_counted(rule, effect, place)
                yield _Place(groups[0], place.joined_at, groups)

    def _with_mates(self, group: Group, stored: Iterable[Neighbour]) -> list[Neighbour]:
        mates = self._mates[group]
        return [*(each for each in stored if each.id not in mates), *mates.values()]

    def _latest(self, group: Group, draft: Draft) -> Sequence[Neighbour]:
        """Some stored members, which include the last to join unless it joined before now."""
        if not (loaded := self._loaded.get(group)):
            return []
        until = loaded.subtotals.until
        if until and until >= draft.now and all(each.id == draft.effect.id for each in loaded.tail):
            span = Span(group, draft.now - timedelta.resolution)
            return _counting(*group_members.in_spans(self._uow.tx, [span]))
        return loaded.tail

    def _want(self, group: Group, since: datetime | None, *moments: datetime) -> None:
        wanted = self._wanted.setdefault(group, _Wanted(self._uow.now, set()))
        wanted.horizon = min(wanted.horizon, since) if wanted.horizon and since else None
        wanted.moments.update(moments, [since] if since else [])

    def _read(self, groups: Collection[Group]) -> None:
        """Small groups take one statement, which also tells which groups are large."""
        horizons = {group: self._wanted[group].horizon for group in groups}
        small = group_members.of_small_groups(self._uow.tx, horizons)
        for group, members in small.items():
            self._keep(group, NO_SUBTOTALS, {NO_SUBTOTALS.tail: members})
        if large := [group for group in groups if group not in small]:
            self._read_large(large)

    def _read_large(self, groups: Collection[Group]) -> None:
        tx, wanted = self._uow.tx, self._wanted
        found = stored_subtotals.load(tx, {each: wanted[each].moments for each in groups}, _needs)
        spans = {group: _spans(group, found[group], wanted[group]) for group in groups}
        every = [span for by_block in spans.values() for span in by_block.values()]
        read = iter(group_members.in_spans(tx, every))
        for group, by_block in spans.items():
            self._keep(group, found[group], {number: next(read) for number in by_block})

    def _keep(self, group: Group, known: Subtotals, blocks: dict[int, list[Neighbour]]) -> None:
        if len(blocks[known.tail]) > subtotals.LONGEST_TAIL:
            self._uow.tails.too_long.add(group)
        members = {number: _counting(each) for number, each in blocks.items()}
        self._loaded[group] = LoadedGroup(known, members, self._wanted[group].horizon)


def _needs(number: int, _tail: int) -> Collection[int]:
    return {*subtotals.summing(number), *subtotals.summing(number - 1)}


def _spans(group: Group, known: Subtotals, wanted: _Wanted) -> dict[int, Span]:
    """By the number of their block."""
    spans = {known.tail: Span(group, max(filter(None, [known.until, wanted.horizon])))}
    for number in map(known.block_at, wanted.moments):
        if number and (block := known.by_number.get(number)):
            spans[number] = Span(group, block.since, block.until)
    return spans


def _counting(filed: Iterable[Neighbour]) -> list[Neighbour]:
    return [each for each in filed if each.members]


def _stored_times(stored: Effect) -> list[datetime]:
    times = stored.admitted_at, stored.facts_judged_at
    return [each for each in times if each] if stored.version else []
