"""Reads the groups that `recent` adds up, and keeps them current as a batch is decided."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import recent, tallies
from onceward.domain.limits.recent import Group, Neighbour
from onceward.domain.limits.tallies import Excerpt, Tallies
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders import memberships
from onceward.store.engine.dialect import Lock
from onceward.store.queries import seats
from onceward.store.queries import tallies as stored_tallies
from onceward.store.queries.seats import Span


@dataclass(slots=True)
class _Wanted:
    horizon: datetime | None
    moments: set[datetime] = field(default_factory=set)
    """The blocks that hold these are opened."""

    def include(self, since: datetime | None, *moments: datetime) -> None:
        self.horizon = min(self.horizon, since) if self.horizon and since else None
        self.moments.update(moments, [since] if since else [])


class Neighbours:
    def __init__(self, uow: UnitOfWork, effects: Sequence[Effect], *, joining: bool) -> None:
        """Effects that are `joining` lock the groups that a `per` names."""
        self._uow = uow
        self._wanted = defaultdict[Group, _Wanted](lambda: _Wanted(uow.now))
        self._excerpts: dict[Group, Excerpt] = {}
        self._mates = defaultdict[Group, dict[str, Neighbour]](dict)
        self._replaced = defaultdict[Group, set[datetime]](set)
        """When the batch-mates that are stored already may have joined."""
        locked = set[Group]()
        for effect in effects:
            for own_group, joined_at, groups in self._places(effect):
                # Admission holds the lock of a new effect's resource.
                if joining and (own_group.per or not effect.version):
                    locked.add(own_group)
                for window in uow.catalog.recent_windows(effect.type).get(own_group.per, ()):
                    for group in groups:
                        since = joined_at - window if window else None
                        self._wanted[group].include(since, joined_at)
        uow.tx.lock(Lock.RECENT, [group.name for group in locked if group.per])
        self._read(self._wanted)
        for group in locked & self._excerpts.keys():
            uow.groups_seen.tail_starts[group] = self._excerpts[group].tallies.until

    def around(
        self, stored: Effect, group: Group, own: Neighbour, window: timedelta | None
    ) -> list[Neighbour]:
        """Enough of the group for `own`'s total. `stored` is its effect as the store has it."""
        since = own.joined_at - window if window else None
        apart = [*_stored_times(stored), *self._replaced[group]]
        while (excerpt := self._excerpts.get(group)) is None or (
            found := excerpt.around(own, since, apart)
        ) is None:
            self._wanted[group].include(since, own.joined_at, *apart)
            self._read({group: self._wanted[group]})
        mates = self._mates[group]
        return [*(each for each in found if each.id not in mates), *mates.values()]

    def joining_time(self, draft: Draft, *, on_resource: bool = True) -> datetime:
        effect = draft.effect
        latest = [
            member
            for own_group, _, groups in self._places(effect)
            if own_group.per or on_resource
            for group in groups
            for member in self._latest(group, draft)
        ]
        return recent.joining_time(effect, latest, draft.now)

    def add(self, draft: Draft, *, on_resource: bool = True) -> None:
        """Lets the rest of the batch count this effect, once in each of its groups."""
        effect = draft.effect
        for group, joined_at, _ in self._places(effect):
            if group.per or on_resource:
                self._mates[group][effect.id] = Neighbour.of(effect, joined_at)
                self._replaced[group].update(_stored_times(draft.original))

    def _places(self, effect: Effect) -> Iterator[tuple[Group, datetime, list[Group]]]:
        """Each group that the effect is in, with when it joined and the groups that it counts."""
        on_resource = Group.on_resource_of(effect)
        yield on_resource, effect.admitted_at, [on_resource]
        for rule, place in memberships.places(self._uow, self._uow.catalog, effect):
            if place:
                names = place.group, recent.unplaced(rule, effect).group
                groups = [Group(effect.type, rule.per_key, name) for name in names]
                yield groups[0], place.joined_at, groups

    def _latest(self, group: Group, draft: Draft) -> list[Neighbour]:
        """Members among whom is the latest, if that one joined no earlier than now."""
        mates, excerpt = self._mates[group], self._excerpts.get(group)
        if not excerpt:
            return list(mates.values())
        stored, until = excerpt.tail, excerpt.tallies.until
        if until and until >= draft.now and all(each.id == draft.effect.id for each in stored):
            [found] = seats.in_spans(self._uow.tx, [Span(group, draft.now - timedelta.resolution)])
            stored = [seat.member for seat in found if seat.member]
        return [*(each for each in stored if each.id not in mates), *mates.values()]

    def _read(self, wanted: Mapping[Group, _Wanted]) -> None:
        tx = self._uow.tx
        found = stored_tallies.load(tx, {group: wanted[group].moments for group in wanted}, _needs)
        spans: dict[tuple[Group, int], Span] = {}
        members: dict[Group, dict[int, list[Neighbour]]] = {}
        for group, each in wanted.items():
            known, members[group] = found.get(group) or Tallies(), {}
            spans.update(_spans(group, known, each))
            self._excerpts[group] = Excerpt(known, members[group], each.horizon)
        for (group, number), read in zip(spans, seats.in_spans(tx, [*spans.values()]), strict=True):
            members[group][number] = [seat.member for seat in read if seat.member]
            if len(read) > tallies.LONGEST_TAIL and number == self._excerpts[group].tallies.tail:
                self._uow.groups_seen.long_tails[group] = None


def _needs(number: int, _tail: int) -> Collection[int]:
    return {*tallies.summing(number), *tallies.summing(number - 1)}


def _spans(
    group: Group, known: Tallies, wanted: _Wanted
) -> Iterator[tuple[tuple[Group, int], Span]]:
    start = max(filter(None, [known.until, wanted.horizon]), default=None)
    yield (group, known.tail), Span(group, start)
    if known.until:
        for number in map(known.block_at, wanted.moments):
            if number and (tally := known.by_number.get(number)):
                yield (group, number), Span(group, tally.since, tally.until)


def _stored_times(stored: Effect) -> list[datetime]:
    times = stored.admitted_at, stored.facts_judged_at
    return [each for each in times if each and stored.version]
