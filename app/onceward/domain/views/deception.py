"""Finds what in a text can deceive its reader. What a language needs for its spelling does not."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

import regex

from onceward.contract.display import is_invisible
from onceward.contract.primitives import Json

_JOINING = r"[\p{Arabic}\p{Syriac}\p{Nko}\p{Mongolian}\u0900-\u0dff\p{Myanmar}\p{Khmer}]"
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_JOINER = r"[\u200c\u200d]"
_SPELLING = regex.compile(
    rf"""
      (?<={_JOINING}) {_JOINER} | {_JOINER} (?={_JOINING})
    | (?<={_UNSPACED}) \u200b (?={_UNSPACED})
    | (?<=[\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}\ufe0f]) \u200d
      (?=\p{{Extended_Pictographic}})
    | (?<=\p{{Extended_Pictographic}}) \ufe0e
    | (?<=\p{{Han}}) [\ufe00-\ufe02\U000e0100-\U000e01ef]
    | (?<=\U0001f3f4) \U000e0067\U000e0062 [\U000e0061-\U000e007a]{{3}} \U000e007f
    """,
    regex.VERBOSE,
)
_WHITE_SPACE = frozenset("\t\r\u00a0\u2002\u2003\u2009\u202f\u3000")
_DIRECTION_MARKS = frozenset("\u200e\u200f\u061c")
_RIGHT_TO_LEFT = regex.compile(r"(?=\p{L})[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")

_WORD = regex.compile(r"[\w.@+%-]+")
_ALPHABETS = {
    name: regex.compile(rf"\p{{{name}}}")
    for name in ("Latin", "Cyrillic", "Greek", "Armenian", "Cherokee")
}
_LOOKS_LATIN = regex.compile(
    r"[\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0455\u0456\u0458\u04bb\u04cf\u0501\u051b\u051d]{3,}"
)
_LONGEST_ADDRESS = 320


def texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(each)


def unseen(text: str) -> Iterator[int]:
    """The position of each character that is invisible, or reorders others, for no good reason."""
    suspects = {each for each in set(text) - _WHITE_SPACE if is_invisible(each)}
    if suspects & _DIRECTION_MARKS and _RIGHT_TO_LEFT.search(text):
        suspects -= _DIRECTION_MARKS
    if suspects:
        needed = {at for match in _SPELLING.finditer(text) for at in range(*match.span())}
        yield from (at for at, each in enumerate(text) if each in suspects and at not in needed)


def has_unseen(text: str) -> bool:
    return next(unseen(text), None) is not None


def lookalikes(text: str) -> Iterator[str]:
    """A sentence for each address or host in the text that mixes alphabets."""
    if text.isascii() and "xn--" not in text.lower() and "%" not in text:
        return
    for word in dict.fromkeys(_WORD.findall(text)):
        if len(word) <= _LONGEST_ADDRESS and {".", "@"} & set(word.strip(".")):
            address = in_unicode(unquote(word).strip("."))
            if alphabets := _mixed_in(address):
                odd = "".join(dict.fromkeys(_ALPHABETS[alphabets[1]].findall(address)))
                yield (
                    f"The address {address} mixes {' and '.join(alphabets)} letters: "
                    f"“{odd}” is {alphabets[1]}."
                )


def in_unicode(address: str) -> str:
    """The address as a mail program or a browser may show it, with `xn--` labels decoded."""
    return regex.sub(r"(?i)\bxn--([a-z0-9-]{1,59})", _decoded_label, address)


def _decoded_label(match: regex.Match[str]) -> str:
    with suppress(UnicodeError):
        label = match[1].encode().decode("punycode")
        if label.isprintable():
            return label
    return match[0]


def _mixed_in(address: str) -> list[str]:
    parts = regex.split(r"[-.@+_]", address)
    for part in parts:
        if len(used := [name for name, each in _ALPHABETS.items() if each.search(part)]) > 1:
            return used
    # A name can be spelt wholly in Cyrillic letters that look Latin.
    if parts[-1].isascii() and any(_LOOKS_LATIN.fullmatch(each.lower()) for each in parts):
        return ["Latin", "Cyrillic"]
    return []
