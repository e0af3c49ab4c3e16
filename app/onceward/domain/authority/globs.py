"""Patterns in which `*` stands for any text and every other character for itself."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase


def as_fnmatch(pattern: str) -> str:
    return pattern.replace("[", "[[]").replace("?", "[?]")


def matches(pattern: str, text: str) -> bool:
    return pattern == "*" or fnmatchcase(text, as_fnmatch(pattern))


def includes(outer: str, inner: str) -> bool:
    """Whether `outer` matches all that `inner` does. Only a `*` can match the `*` in `inner`."""
    return matches(outer, inner)


def all_included(outers: Collection[str], inners: Iterable[str]) -> bool:
    return all(any(includes(outer, inner) for outer in outers) for inner in inners)
