"""The totals that the store would have held at each moment of a replay, kept in memory.

Groups and shares are filed under their hashes, which take far less room than their names.
"""

import heapq
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import count

from onceward.catalog.catalog import Catalog
from onceward.domain.authority.policy import REJECTION_LASTS, Rejection
from onceward.domain.effect.context import Context
from onceward.domain.effect.model import Effect
from onceward.domain.limits import budgets, recent, windows
from onceward.domain.limits.budgets import Draw, Line
from onceward.domain.limits.recent import BY_RESOURCE, Membership, Neighbour


@dataclass(frozen=True, slots=True)
class Entry:
    """Where one effect counts."""

    effect: Effect
    groups: Mapping[str, int]
    """The key of each group that `recent` adds up, by the group's name."""
    joins: Mapping[int, datetime | None]
    """When it joins each of its own groups. None stands for its admission."""
    draws: Sequence[tuple[Draw, int]]
    """Each draw, with the key of its share."""

    @property
    def keys(self) -> Iterator[int]:
        yield from self.groups.values()
        yield from (key for _, key in self.draws)
        yield hash(self.effect.identity_hash)


@dataclass(frozen=True, slots=True)
class Course:
    """What became of a charge after its admission."""

    spent_at: Sequence[datetime]
    returned_at: datetime | None = None

    @classmethod
    def taken_by(cls, effect: Effect) -> "Course":
        if not effect.closed_as_not_happened:
            return cls(effect.spent_at)
        sent = [each.at for each in effect.attempts if each.at >= effect.admitted_at]
        return cls(sent[:1], effect.closed_at or effect.progressed_at)


class RunningTotals:
    def __init__(self, catalog: Catalog) -> None:
        self.needed: Container[int] | None = None
        """While it is set, what is added is kept only under these keys."""
        self._catalog = catalog
        self._members: dict[int, tuple[Neighbour, ...]] = {}
        self._rejections: dict[int, tuple[Rejection, ...]] = {}
        self._identities: dict[int, str] = {}
        self._held: dict[int, int] = {}
        self._spent: dict[int, tuple[tuple[str, int], ...]] = {}
        self._later: list[tuple[datetime, int, Callable[[], None]]] = []
        self._order = count()
        self._now = datetime.min.replace(tzinfo=UTC)

    def entry_for(
        self, context: Context, declared: frozenset[str], filed: Mapping[str, Membership]
    ) -> Entry:
        """`declared` are the facts that its type reads. `filed` has an erased effect's groups."""
        effect, groups, joins = context.effect, {}, dict[int, datetime | None]()
        for rule in self._catalog.rules_for(effect.type):
            if rule.reads_recent and not rule.has_per:
                groups[BY_RESOURCE] = _place_of(effect)
                joins[_place_of(effect)] = None
            elif rule.reads_recent and (
                place := filed.get(rule.per_key) or recent.filing(rule, context, declared)
            ):
                counted = recent.groups_counted(rule, effect, place)
                groups |= {each.name: hash(each.name) for each in counted}
                joins[hash(place.group)] = effect.facts_judged_at if rule.facts else None
        draws = budgets.draws_of(context, self._catalog.budgets_for(effect.type))
        return Entry(effect, groups, joins, [(draw, _share_of(draw, effect)) for draw in draws])

    def advance(self, now: datetime) -> None:
        self._now = max(self._now, now)
        while self._later and self._later[0][0] <= now:
            heapq.heappop(self._later)[2]()

    def neighbours(
        self, entry: Entry
    ) -> tuple[Sequence[Neighbour], dict[str, Sequence[Neighbour]]]:
        """Those on its resource, and those in the groups that a `per` names."""
        found: dict[str, Sequence[Neighbour]] = {
            name: self._members.get(key, ()) for name, key in entry.groups.items()
        }
        return found.pop(BY_RESOURCE, ()), found

    def rejections(self, effect: Effect) -> Sequence[Rejection]:
        return self._rejections.get(_place_of(effect), ())

    def rival_of(self, effect: Effect) -> str | None:
        return self._identities.get(hash(effect.identity_hash)) if effect.identity_hash else None

    def lines(self, entry: Entry, now: datetime) -> Counter[Line]:
        totals = Counter[Line]()
        for draw, key in entry.draws:
            held, spent = draw.current_lines(now)
            totals[held] = self._held.get(key, 0)
            totals[spent] = sum(amount for _, amount in self._counting(draw, key, now))
        return totals

    def join(self, entry: Entry) -> Callable[[], None]:
        """Lets it count in `recent` and as a rival, until the result is called."""
        effect, identity = entry.effect, hash(entry.effect.identity_hash)
        members = {
            key: _compact(Neighbour.of(effect, at))
            for key, at in entry.joins.items()
            if self._is_needed(key)
        }
        for key, member in members.items():
            self._members[key] = (*self._in_reach(key, effect), member)
        if effect.identity_hash and self._is_needed(identity):
            self._identities.setdefault(identity, effect.id)
        return partial(self._leave, effect.id, members, identity)

    def add(self, entry: Entry, course: Course) -> None:
        leave = self.join(entry)
        draws = [(draw, key) for draw, key in entry.draws if self._is_needed(key)]
        for draw, key in draws:
            self._hold(key, draw.amount)
            if released_at := next(iter(course.spent_at), course.returned_at):
                self._at(released_at, partial(self._hold, key, -draw.amount))
            for at in course.spent_at:
                self._at(at, partial(self._spend, draw, key, at, draw.amount))
                if course.returned_at:
                    self._at(course.returned_at, partial(self._spend, draw, key, at, -draw.amount))
        if course.returned_at:
            self._at(course.returned_at, leave)

    def add_rejection(self, effect: Effect, at: datetime) -> None:
        place, rejection = _place_of(effect), Rejection(at, frozenset(effect.rejection_hashes))

        def begin() -> None:
            self._rejections[place] = (*self._rejections.get(place, ()), rejection)

        def end() -> None:
            if rest := self._rejections.pop(place)[1:]:
                self._rejections[place] = rest

        self._at(at, begin)
        self._at(at + REJECTION_LASTS, end)

    def _is_needed(self, key: int) -> bool:
        return self.needed is None or key in self.needed

    def _at(self, moment: datetime, change: Callable[[], None]) -> None:
        heapq.heappush(self._later, (moment, next(self._order), change))

    def _in_reach(self, key: int, effect: Effect) -> Sequence[Neighbour]:
        members = self._members.get(key, ())
        spans = [rule.window for rule in self._catalog.rules_for(effect.type) if rule.reads_recent]
        if None in spans:
            return members
        since = effect.admitted_at - max(filter(None, spans))
        return [each for each in members if each.joined_at >= since]

    def _leave(self, id: str, members: Mapping[int, Neighbour], identity: int) -> None:
        for key, member in members.items():
            self._members[key] = tuple(each for each in self._members[key] if each is not member)
        if self._identities.get(identity) == id:
            del self._identities[identity]

    def _hold(self, key: int, amount: int) -> None:
        if held := self._held.pop(key, 0) + amount:
            self._held[key] = held

    def _spend(self, draw: Draw, key: int, at: datetime, amount: int) -> None:
        period = windows.period_of(draw.budget, at)
        if windows.counts(draw.budget, period, self._now):
            periods = dict(self._counting(draw, key, self._now))
            periods[sys.intern(str(period))] = periods.get(period, 0) + amount
            self._spent[key] = tuple(periods.items())

    def _counting(self, draw: Draw, key: int, now: datetime) -> list[tuple[str, int]]:
        spent = self._spent.get(key, ())
        return [each for each in spent if windows.counts(draw.budget, each[0], now)]


def _compact(member: Neighbour) -> Neighbour:
    """One is kept for every effect. It needs no id, since whoever counts it joins after it."""
    unit = member.unit and sys.intern(member.unit)
    return member._replace(id="", joined_at=member.joined_at.astimezone(UTC), unit=unit)


def _place_of(effect: Effect) -> int:
    return hash((effect.type, effect.resource_hash))


def _share_of(draw: Draw, effect: Effect) -> int:
    """An erased effect knows its share only by the pseudonym, so every share goes by that."""
    is_pseudonym = draw.budget.per_key in effect.erased_shares or not draw.share
    share = draw.share if is_pseudonym else budgets.pseudonym(draw.share)
    return hash((draw.budget.key, draw.tenant, share))
