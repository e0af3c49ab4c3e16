"""Upper bounds on the values that the parts of an expression can have."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

_MOST_WEIGHED = 1_000_000
_TEXT, _COLLECTION = (str, bytes), (list, tuple, dict)


class Weight(NamedTuple):
    values: int
    """The value itself, and every item, key and member inside it."""
    characters: int

    @classmethod
    def largest(cls, weights: Iterable[tuple[int, int]]) -> "Weight":
        return cls(*map(max, zip((1, 0), *set(weights), strict=True)))

    @classmethod
    def total(cls, weights: Iterable["Weight"]) -> "Weight":
        return cls(*map(sum, zip((1, 0), *weights, strict=True)))


class Batch(NamedTuple):
    """So many of the things that a loop visits, none of them larger than `size`."""

    number: int
    size: "Size"

    @property
    def weight(self) -> Weight:
        values, characters = self.size.weight
        return Weight(self.number * values, self.number * characters)


class Size(ABC):
    @property
    @abstractmethod
    def weight(self) -> Weight: ...

    @property
    @abstractmethod
    def length(self) -> int:
        """The most items that it has, if it is a list."""

    @property
    @abstractmethod
    def batches(self) -> Sequence[Batch]:
        """A list's items, or a map's keys."""

    @abstractmethod
    def member(self, name: str | None) -> "Size":
        """With no name, any item or member."""


class Measured(Size):
    """One of some known values. Each measure is taken only when it is asked for."""

    def __init__(self, known: Sequence[Any]) -> None:
        self.known = known
        self._members: dict[str | None, Size] = {}

    @cached_property
    def weight(self) -> Weight:
        return Weight.largest(map(_weigh, self.known))

    @cached_property
    def length(self) -> int:
        return max(map(len, self._of_type(list | tuple)), default=0)

    @cached_property
    def batches(self) -> Sequence[Batch]:
        """Items are sorted by order of magnitude, so that one large item overstates no others."""
        alike, most = defaultdict[int, list[Any]](list), Counter[int]()
        for collection in self._of_type(_COLLECTION):
            magnitudes = [
                (values + characters // 64).bit_length()
                for values, characters in map(_weigh, collection)
            ]
            most |= Counter(magnitudes)
            for magnitude, each in zip(magnitudes, collection, strict=True):
                alike[magnitude].append(each)
        return [Batch(number, Measured(alike[magnitude])) for magnitude, number in most.items()]

    def member(self, name: str | None) -> Size:
        if name not in self._members:
            maps = self._of_type(dict)
            if name is None:
                inner = [*self._of_type(list | tuple), *(each.values() for each in maps)]
                found = [value for values in inner for value in values]
            else:
                found = [each[name] for each in maps if name in each]
            self._members[name] = Measured(found)
        return self._members[name]

    def texts(self, change: Callable[[str], Any]) -> "Measured":
        return Measured([change(each) for each in self._of_type(str)])

    def _of_type(self, kind: Any) -> list[Any]:
        return [each for each in self.known if isinstance(each, kind)]


class Built(Size):
    """A value that the expression makes: text, a list of `batches`, or a map of `members`."""

    def __init__(
        self, batches: Sequence[Batch] = (), members: Sequence[Size] = (), characters: int = 0
    ) -> None:
        self._batches, self._members, self._characters = batches, members, characters

    @cached_property
    def weight(self) -> Weight:
        parts = [each.weight for each in self._batches] + [each.weight for each in self._members]
        return Weight.total([*parts, Weight(0, self._characters)])

    @property
    def length(self) -> int:
        return sum(each.number for each in self._batches)

    @property
    def batches(self) -> Sequence[Batch]:
        return self._batches

    def member(self, name: str | None) -> Size:
        return Either(self._members or [each.size for each in self._batches])


class Either(Size):
    def __init__(self, parts: Sequence[Size]) -> None:
        self._parts = parts

    @cached_property
    def weight(self) -> Weight:
        return Weight.largest([each.weight for each in self._parts])

    @property
    def length(self) -> int:
        return sum(each.length for each in self._parts)

    @property
    def batches(self) -> Sequence[Batch]:
        return [batch for each in self._parts for batch in each.batches]

    def member(self, name: str | None) -> Size:
        return Either([each.member(name) for each in self._parts])


class Concatenated(Either):
    @cached_property
    def weight(self) -> Weight:
        return Weight.total(each.weight for each in self._parts)


SCALAR = Built()


def _weigh(value: Any) -> tuple[int, int]:
    if isinstance(value, str):
        return 1, len(value)
    values, characters = [value], 0
    for each in values:
        if isinstance(each, _TEXT):
            characters += len(each)
        elif isinstance(each, _COLLECTION):
            values += each
            if isinstance(each, dict):
                values += each.values()
            if len(values) > _MOST_WEIGHED:
                break
    return len(values), characters
