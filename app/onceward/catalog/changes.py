"""How one configuration differs from another. A document names secrets, but holds none."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from onceward.catalog.catalog import Catalog
from onceward.catalog.faults import Key, dotted
from onceward.contract.primitives import Json, JsonObject

_ENTRIES = {"providers": "provider", "types": "type", "policy": "rule", "budgets": "budget"}


@dataclass(frozen=True, slots=True)
class Edit:
    key: str
    before: Json
    after: Json


@dataclass(frozen=True, slots=True)
class Change:
    subject: str
    """Such as `type billing.credit`."""
    kind: Literal["added", "removed", "changed"]
    edits: tuple[Edit, ...] = ()


def changes_between(old: Catalog, new: Catalog) -> list[Change]:
    return changes_in(old.document, new.document)


def changes_in(old: str, new: str) -> list[Change]:
    """Between two stored documents."""
    before, after = dict(subjects_of(old)), dict(subjects_of(new))
    changes = [Change(subject, "removed") for subject in before if subject not in after]
    for subject, value in after.items():
        if subject not in before:
            changes.append(Change(subject, "added"))
        elif edits := tuple(_edits((), before[subject], value)):
            changes.append(Change(subject, "changed", edits))
    return changes


def subjects_of(document: str) -> Iterator[tuple[str, Json]]:
    sections: JsonObject = json.loads(document)
    for section, noun in _ENTRIES.items():
        entries = sections.pop(section)
        named = entries if isinstance(entries, dict) else {each["name"]: each for each in entries}
        yield from ((f"{noun} {name}", entry) for name, entry in named.items())
    yield from ((section, value) for section, value in sections.items() if value)


def _edits(key: Key, before: Json, after: Json) -> Iterator[Edit]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _edits((*key, name), before.get(name), after.get(name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from _edits((*key, at), *pair)
    elif before != after or type(before) is not type(after):
        yield Edit(dotted(key), before, after)
