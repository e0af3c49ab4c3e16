"""Makes what a provider said safe to store: it removes secrets, and limits size and depth."""

import base64
import html
import json
import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from urllib.parse import quote, quote_plus

from onceward.contract.display import MASK
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.strict_json import storable

REDACTED = "[redacted]"
TOO_LARGE = "[too large]"
MAX_RESULT_CHARACTERS = 64 * 1024
MAX_RESULT_NESTING = 16
_MAX_NESTING_UNSTORED = 100

# A shorter value is removed only where it stands alone, or a password `x` would mangle every id.
_DISTINCTIVE_LENGTH = 8
# Compiling a pattern for a whole letter or document would stall the event loop.
_LONGEST_PATTERN = 512
_SHORTEST_PREFIX = 4
_WORD = re.compile("[0-9A-Za-z]+")
# A provider may answer with a credential of its own making, such as Stripe's `client_secret`.
_NAMED_CREDENTIAL = re.compile(
    r'((?:secret|token|password|api_?key)"\s*:\s*")(?:[^"\\]|\\.)*+', re.IGNORECASE
)
_URL_SAFE = str.maketrans("+/", "-_")


class Redactor:
    def __init__(self, secrets: Iterable[str], sensitive: Iterable[Json] = ()) -> None:
        self._secrets = frozenset(secrets)
        self._spellings = _spellings(self._secrets)
        self._sensitive = sorted(set(_leaves(list(sensitive))), key=len, reverse=True)

    def prose(self, text: str, limit: int) -> str:
        """Redacts text for people. It is shortened last, since half a secret would not match."""
        text = _NAMED_CREDENTIAL.sub(lambda match: match[1] + REDACTED, self._without_secrets(text))
        for value in self._sensitive:
            text = _masked(text, value)
        for value in (*self._secrets, *self._sensitive):
            text = _without_cut_value(text, value)
        return storable(text if len(text) <= limit else text[: limit - 1] + "…")

    def data(self, members: JsonObject) -> JsonObject:
        """Redacts a result. Sensitive values stay, because expressions read them.

        If the result is too large, its largest members are replaced.
        """
        safe: JsonObject = self._value(members, MAX_RESULT_NESTING)
        if len(json.dumps(safe)) <= MAX_RESULT_CHARACTERS:
            return safe
        sizes = {name: len(json.dumps({name: value})) for name, value in safe.items()}
        room = MAX_RESULT_CHARACTERS
        for name in sorted(sizes, key=sizes.__getitem__):
            room -= sizes[name]
            if room < 0:
                safe[name] = TOO_LARGE
        return safe

    def whole(self, members: JsonObject) -> JsonObject:
        """Removes the secrets from what is passed on and not stored, and so needs no shortening."""
        return dict(self._value(members, _MAX_NESTING_UNSTORED))

    def masked(self, value: Json) -> Json:
        """Masks the sensitive values in the texts of an answer that no type has picked from."""
        if isinstance(value, dict):
            return {name: self.masked(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.masked(each) for each in value]
        if isinstance(value, str):
            return reduce(_masked, self._sensitive, value)
        return MASK if str(value) in self._sensitive else value

    def _value(self, value: Json, levels_left: int) -> Json:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict | list | tuple) and not levels_left:
            return TOO_LARGE
        if isinstance(value, dict):
            return {
                self._text(name): self._value(each, levels_left - 1) for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._value(each, levels_left - 1) for each in value]
        text = self._text(value)
        return value if _is_storable_number(value) and text == str(value) else text

    def _text(self, value: object) -> str:
        return storable(self._without_secrets(str(value)))

    def _without_secrets(self, text: str) -> str:
        # Tenants have more secrets than patterns could be kept for, and few answers quote one.
        for spelling, word in self._spellings:
            if word in text:
                text = _compiled(spelling).sub(REDACTED, text)
        return text


def _is_storable_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and -(2**63) <= value < 2**63


def _leaves(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif value is not None and not isinstance(value, bool) and str(value).strip():
        yield str(value)


def _without_cut_value(text: str, value: str) -> str:
    """A text that was cut before it came here may end in the beginning of the value."""
    start = text.find(value[:_SHORTEST_PREFIX], -len(value))
    while start >= 0 and not value.startswith(text[start:]):
        start = text.find(value[:_SHORTEST_PREFIX], start + 1)
    return text[:start] + "…" if start >= 0 and len(value) >= _DISTINCTIVE_LENGTH else text


def _masked(text: str, value: str) -> str:
    # No spelling changes letters or digits, and this is far cheaper than compiling a pattern.
    if (word := _WORD.search(value)) and word[0] not in text:
        return text
    if len(value) <= _LONGEST_PATTERN:
        return re.sub(_pattern(value), MASK, text)
    in_json = (json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
    for spelling in (value, *in_json, quote(value, safe=""), quote_plus(value)):
        text = text.replace(spelling, MASK)
    return text


@lru_cache(maxsize=256)
def _spellings(secrets: frozenset[str]) -> tuple[tuple[str, str], ...]:
    """Each spelling with its longest run of letters and digits, which no escaping changes."""
    spellings = {*secrets, *(each for secret in secrets for each in _in_base64(secret))}
    longest_first = sorted(filter(None, spellings), key=len, reverse=True)
    return tuple((each, max(_WORD.findall(each), key=len, default="")) for each in longest_first)


@lru_cache(maxsize=1024)
def _compiled(spelling: str) -> re.Pattern[str]:
    return re.compile(_pattern(spelling))


def _in_base64(secret: str) -> Iterator[str]:
    """The secret in base64: alone, and at each of three offsets within a longer text."""
    raw = secret.encode()
    if len(raw) < _DISTINCTIVE_LENGTH:
        yield base64.b64encode(raw).decode()
        return
    for start, end in ((0, len(raw)), *((at, at + (len(raw) - at) // 3 * 3) for at in range(3))):
        encoded = base64.b64encode(raw[start:end]).decode()
        yield from (encoded, encoded.translate(_URL_SAFE))


def _pattern(value: str) -> str:
    """Matches the value however its characters are escaped: encoders escape different ones."""
    escaped = "".join(map(_character_pattern, value))
    # In JSON a backslash is doubled, and offering both at each one would make matching exponential.
    pattern = f"(?:{escaped}|{re.escape(value)})" if "\\" in value else escaped
    if len(value) < _DISTINCTIVE_LENGTH:
        return f"(?<![0-9A-Za-z]){pattern}(?![0-9A-Za-z])"
    return pattern


@lru_cache(maxsize=1024)
def _character_pattern(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    units = character.encode("utf-16-be").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,2}}u{unit}" for unit in units),
        f"&#(?:0*{ord(character)}|x{ord(character):x});",
    ]
    literals = {json.dumps(character)[1:-1], html.escape(character), quote_plus(character)}
    if character != "\\":
        literals |= {character, character.replace("/", r"\/")}
    longest_first = map(re.escape, sorted(literals, key=len, reverse=True))
    return f"(?:(?i:{'|'.join(escapes)})|{'|'.join(longest_first)})"
