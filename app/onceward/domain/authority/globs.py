"""Patterns in which `*` stands for any text and every other character for itself."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase


def as_fnmatch(pattern: str) -> str:
    return pattern.replace("[", "[[]").replace("?", "[?]")


def matches(pattern: str, text: str) -> bool:
    if "*" not in pattern:  # Compiled, thousands of plain names would fill fnmatch's cache.
        return pattern == text
    start, _, rest = pattern.partition("*")
    return fnmatchcase(text, as_fnmatch(pattern)) if rest else text.startswith(start)


def all_included(outers: Collection[str], inners: Iterable[str]) -> bool:
    """Whether `outers` match all that `inners` do. Only a `*` can match an inner pattern's `*`."""
    return all(any(matches(outer, inner) for outer in outers) for inner in inners)


def common(first: Collection[str], second: Collection[str]) -> tuple[str, ...]:
    """The patterns of either that the other includes. Those that merely overlap are left out."""
    kept = {each for each in first if all_included(second, [each])}
    return tuple(sorted(kept.union(each for each in second if all_included(first, [each]))))
