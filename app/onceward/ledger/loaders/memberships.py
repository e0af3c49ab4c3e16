"""The groups that rules with a `per` put effects in: reading them, and keeping them filed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from onceward.catalog.catalog import Catalog
from onceward.catalog.rules import Rule
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import recent
from onceward.domain.limits.recent import Membership, Neighbour
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.dialect import Lock
from onceward.store.queries import memberships
from onceward.store.queries.history import past

_PLACING_FIELDS = frozenset({"digest", "facts", "admitted_at", "facts_judged_at"})


@dataclass(frozen=True, slots=True)
class Memberships:
    _uow: UnitOfWork
    by_group: defaultdict[str, list[Neighbour]]

    @classmethod
    def load(cls, uow: UnitOfWork, wanted: Sequence[Effect], *, joining: bool) -> Self:
        """Effects that are `joining` lock their groups. Others count only earlier members."""
        placed = [
            (effect, rule, place)
            for effect in wanted
            for rule, place in _places(uow, uow.catalog, effect)
            if place
        ]
        groups = {place.group for _, _, place in placed}
        if joining:
            uow.tx.lock(Lock.RECENT, groups)
        groups |= {recent.unplaced(rule, effect).group for effect, rule, _ in placed}
        since = recent.horizon((place.joined_at, rule.window) for _, rule, place in placed)
        return cls(uow, memberships.members(uow.tx, groups, since))

    def neighbours_of(self, effect: Effect) -> Iterator[Neighbour]:
        for rule, place in _places(self._uow, self._uow.catalog, effect):
            if place:
                yield from self.by_group[place.group]
                yield from self.by_group[recent.unplaced(rule, effect).group]

    def add(self, effect: Effect) -> None:
        """Lets the rest of the batch count this effect, once in each of its groups."""
        for place in {place for _, place in _places(self._uow, self._uow.catalog, effect) if place}:
            others = [each for each in self.by_group[place.group] if each.id != effect.id]
            self.by_group[place.group] = [*others, Neighbour.of(effect, place.joined_at)]


def file_changes(uow: UnitOfWork, drafts: Iterable[Draft]) -> None:
    moved = [
        draft.recorded
        for draft in drafts
        if uow.catalog.grouping_rules_for(draft.effect.type) and _may_have_moved(draft)
    ]
    file_stored(uow, uow.catalog, moved)


def types_with_new_rules(uow: UnitOfWork, catalog: Catalog, types: Iterable[str]) -> list[str]:
    """The types that gain a `per`, whose stored effects must be filed however old they are."""

    def pers(of: Catalog, type_name: str) -> set[str]:
        return {rule.per_key for rule in of.grouping_rules_for(type_name)}

    return [name for name in types if pers(catalog, name) - pers(uow.catalog, name)]


def _may_have_moved(draft: Draft) -> bool:
    """One that comes to count again may have been passed over when its rule was added."""
    is_revived = draft.original.closed_as_not_happened and not draft.recorded.closed_as_not_happened
    return is_revived or any(change.fields & _PLACING_FIELDS for change in draft.changes)


def file_stored(uow: UnitOfWork, catalog: Catalog, changed: Sequence[Effect]) -> None:
    """An erased effect stays where it was filed, since nothing else tells its group any longer."""
    kept = past.filed_groups(uow.tx, [effect.id for effect in changed if effect.erased])
    places = {
        (effect.id, rule.per_key): place
        for effect in changed
        for rule, place in _places(uow, catalog, effect)
        if rule.per_key not in kept[effect.id]
    }
    memberships.file(uow.tx, places)


def _places(
    uow: UnitOfWork, catalog: Catalog, effect: Effect
) -> Iterator[tuple[Rule, Membership | None]]:
    for rule in () if effect.is_notification else catalog.grouping_rules_for(effect.type):
        yield rule, recent.filing(rule, uow.context(effect), uow.type_of(effect).settings.facts)
