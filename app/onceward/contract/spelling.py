"""Finds the known name that an unknown one misspells, for the hint in an error message."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LONGEST = 255


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one misspells. A name that only looks alike, as `cc` does to
    `bcc` or `slack.delete` to `slack.update`, means something else and is never offered."""
    if len(name) > _LONGEST:
        return None
    words = _words(name)
    near = [each for each in sorted(known) if _misspells(words, _words(each))]
    return max(near, key=lambda each: _likeness(name, each), default=None)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _misspells(written: list[str], meant: list[str]) -> bool:
    if len(written) == len(meant):
        return bool(written) and all(map(_is_typo, written, meant))
    return "".join(written) == "".join(meant)


def _is_typo(written: str, meant: str) -> bool:
    if written == meant:
        return True
    # A prefix, a number and the ending of `payer` or `payee` each change the meaning.
    if written[0] != meant[0] or written.isdigit() or {written[-2:], meant[-2:]} == {"er", "ee"}:
        return False
    if abs(len(written) - len(meant)) > 2:
        return False
    return sorted(written) == sorted(meant) or _likeness(written, meant) >= 0.8


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
