"""How large parameters are, and how much work those of one request may cause."""

from dataclasses import dataclass

from onceward.contract.primitives import Json

_CHARACTERS_IN_A_VALUE = 256
_DEEPEST_EXPLAINED = 6


def size_of(value: Json, most: int, deepest: int | None = None, forks: int = 1) -> int:
    """Counts values, and long text as several. Past either limit it stops, and exceeds `most`.

    Below the second level, a value counts `forks` times as much as the one that holds it.
    """
    size, depth, level = 0, 0, [value]
    while level:
        size += len(level) * forks ** max(depth - 1, 0)
        inner: list[Json] = []
        for each in level:
            if isinstance(each, str):
                size += len(each) // _CHARACTERS_IN_A_VALUE
            elif isinstance(each, dict | list):
                if size + len(inner) + len(each) > most or depth == deepest:
                    return most + 1
                if isinstance(each, dict):
                    size += sum(map(len, each)) // _CHARACTERS_IN_A_VALUE
                inner += each.values() if isinstance(each, dict) else each
        depth, level = depth + 1, inner
    return size


@dataclass(slots=True)
class Allowance:
    """The proposals of one request share it."""

    explained_left: int = 1000
    """How many more values may be searched for every error."""
    defaults_filled: int = 0

    def take_to_explain(self, value: Json, forks: int) -> bool:
        """The validator builds all of a value's errors before it gives the first.

        Each takes about a kilobyte, and alternatives multiply them at every level of nesting.
        """
        size = size_of(value, self.explained_left, _DEEPEST_EXPLAINED, forks)
        if fits := size <= self.explained_left:
            self.explained_left -= size
        return fits
