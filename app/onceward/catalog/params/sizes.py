"""How large parameters are, which decides how much is said about invalid ones."""

from dataclasses import dataclass

from onceward.contract.primitives import Json

_CHARACTERS_IN_A_VALUE = 256
_DEEPEST_EXPLAINED = 6


def size_of(value: Json, most: int, deepest: int | None = None) -> int:
    """Counts values, and long text as several. Past either limit it stops, and exceeds `most`."""
    size, depth, level = 0, 0, [value]
    while level:
        size += len(level)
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
class ErrorAllowance:
    """How many more values of one request may be searched for every error.

    The validator builds all of a value's errors before it gives the first, and each takes about a
    kilobyte. Alternatives multiply them at every level of nesting.
    """

    left: int = 1000

    def take(self, value: Json) -> bool:
        size = size_of(value, self.left, _DEEPEST_EXPLAINED)
        if fits := size <= self.left:
            self.left -= size
        return fits
