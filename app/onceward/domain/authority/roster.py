"""All principals by name, kept so that a change regroups only the people whom it touches."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from dataclasses import dataclass, field

from onceward.domain.authority import people
from onceward.domain.authority.principals import Principal


@dataclass(frozen=True, slots=True, eq=False)
class Roster(Mapping[str, Principal]):
    """It never changes, so threads can share it. Rosters share the principals that are alike."""

    _by_name: dict[str, Principal] = field(default_factory=dict)
    _claimants: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each alias or link, the names of the principals that have ever had it."""

    def __getitem__(self, name: str) -> Principal:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def values(self) -> ValuesView[Principal]:
        return self._by_name.values()

    def items(self) -> ItemsView[str, Principal]:
        return self._by_name.items()

    def updated(self, principals: Iterable[Principal]) -> "Roster":
        """With these principals added, or in place of those of the same names."""
        changed = {each.name: each for each in principals}
        if not changed:
            return self
        claimants, touched = dict(self._claimants), dict[str, Principal]()
        for name, principal in changed.items():
            for alias in people.every_alias(principal):
                touched |= self._people_known_as(alias)
                if alias != name and name not in (earlier := claimants.get(alias, ())):
                    claimants[alias] = (*earlier, name)
        return Roster(self._by_name | people.grouped((touched | changed).values()), claimants)

    def _people_known_as(self, alias: str) -> dict[str, Principal]:
        found = filter(None, map(self._by_name.get, (alias, *self._claimants.get(alias, ()))))
        return {name: self[name] for each in found for name in each.person.principals}
