"""JSON that means one thing to every reader, and that every database can store."""

import json
import math
import re
from collections.abc import Iterable

from onceward.contract.primitives import MAX_NESTING, Json, JsonObject
from onceward.contract.problems import Invalid

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
TOO_DEEP = f"nest values at most {MAX_NESTING} deep"
_NOT_STORABLE = "remove the NUL character or lone surrogate"
_CONTAINERS = (dict, list)
_LONGEST_FIELD = 300


def parse_json(text: str | bytes, field: str = "") -> Json:
    """Parses and checks a document. `field` is where it sits in the request, for messages."""
    try:
        value = json.loads(text, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise Invalid.at(field or "body", TOO_DEEP) from None
    except ValueError as fault:
        raise Invalid.at(field or "body", f"send valid JSON in UTF-8 ({fault})") from None
    check_json(value, field)
    return value


def check_json(value: Json, field: str = "", depth: int = 0) -> None:
    """Raises `Invalid`, naming the field, for a value that could be misread or not stored."""
    if fault := _first_fault([value], depth):
        (_, *path), fix = fault
        raise Invalid.at(field_name([field, *path] if field else path) or "body", fix)


def field_name(path: Iterable[str | int]) -> str:
    """The dotted name of a field, for an error. A caller chooses its length, so it is cut."""
    return ".".join(map(str, path))[:_LONGEST_FIELD]


def storable(text: str) -> str:
    """The text, with what a database cannot hold written as an escape."""
    return _UNSTORABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def canonical(value: Json) -> str:
    """Serializes the value for hashing. Equal values always give the same text."""
    return _CANONICAL.encode(value)


def _first_fault(holder: Json, depth: int) -> tuple[list[str | int], str] | None:
    """The path of a fault within a list or an object, and its fix. No other path is built."""
    for name, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(name, str) and _UNSTORABLE.search(name):
            return [], _NOT_STORABLE
        if isinstance(value, str):
            if _UNSTORABLE.search(value):
                return [name], _NOT_STORABLE
        elif isinstance(value, int):
            if not -(2**63) <= value < 2**63:
                return [name], "use an integer that fits in 64 bits"
        elif isinstance(value, _CONTAINERS):
            if depth >= MAX_NESTING:
                return [name], TOO_DEEP
            if value and (fault := _first_fault(value, depth + 1)):
                return [name, *fault[0]], fault[1]
        elif isinstance(value, float) and not math.isfinite(value):
            return [name], "use a finite number"
    return None


def _without_duplicates(pairs: list[tuple[str, Json]]) -> JsonObject:
    members: JsonObject = {}
    for name, value in pairs:
        if name in members:
            raise Invalid.at(
                storable(field_name([name])), "it is given twice; give each member once"
            )
        members[name] = value
    return members
