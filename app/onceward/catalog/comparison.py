"""A stored configuration as people read it, and two of them compared in words and by line."""

import difflib
import io
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ruamel.yaml import YAML

from onceward.catalog.catalog import Catalog
from onceward.catalog.changes import Change, changes_in, subjects_of
from onceward.contract.currencies import stated_decimals
from onceward.contract.display import clipped, counted, money
from onceward.contract.primitives import Json, JsonObject

_LONGEST_VALUE = 200
_KEYS = {"when": "the condition", "approvals": "the number of approvals", "from": "the group"}


@dataclass(frozen=True)
class Comparison:
    """It reads the stored texts as they are, so a key that a later version adds is no change."""

    before: str
    after: str

    @cached_property
    def sentences(self) -> list[str]:
        before, after = _Side(self.before), _Side(self.after)
        changes = changes_in(self.before, self.after)
        found = [sentence for each in changes for sentence in _in_words(each, before, after)]
        return found or ([] if self.before == self.after else ["Only order or form changed."])

    @cached_property
    def lines(self) -> list[str]:
        """A unified diff, without its two lines of file names."""
        before, after = (readable(each).splitlines() for each in (self.before, self.after))
        return list(difflib.unified_diff(before, after, n=4, lineterm=""))[2:]


def compare(before: str | None, after: str) -> Comparison:
    return Comparison(before or Catalog.empty().document, after)


def readable(document: str) -> str:
    """The same values in YAML."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = False, sys.maxsize
    yaml.dump(json.loads(document), text)
    return text.getvalue()


class _Side:
    def __init__(self, document: str) -> None:
        self._subjects = dict(subjects_of(document))

    def about(self, subject: str) -> str:
        """What a rule or a budget does, as the end of a sentence."""
        entry = self._subjects[subject]
        if subject.startswith("budget "):
            per = f" for each {entry['per']}" if "per" in entry else ""
            limit = self.value(subject, "limit", entry["limit"])
            return f": at most {limit}{per}, with the window {entry['window']}"
        return f": {_rule(entry)}" if subject.startswith("rule ") else ""

    def value(self, subject: str, key: str, value: Json) -> str:
        if subject.startswith("budget ") and key == "limit" and isinstance(value, int):
            unit, scale = self._subjects[subject]["unit"], self._subjects.get("currency_decimals")
            return money(value, unit, stated_decimals(unit, scale))
        if value is None:
            return "nothing"
        text = f"“{value}”" if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return clipped(text, _LONGEST_VALUE)


def _in_words(change: Change, before: _Side, after: _Side) -> Iterator[str]:
    subject = change.subject
    name = subject if " " in subject else f"setting {subject}"
    if change.kind != "changed":
        side = after if change.kind == "added" else before
        yield f"The {name} was {change.kind}{side.about(subject)}."
    for edit in change.edits:
        old = before.value(subject, edit.key, edit.before)
        new = after.value(subject, edit.key, edit.after)
        key = _KEYS.get(edit.key, edit.key) or "the value"
        yield f"In the {name}, {key} changed from {old} to {new}."


def _rule(rule: JsonObject) -> str:
    count, group = rule.get("approvals"), f" from {rule['from']}" if "from" in rule else ""
    does = f"{counted(count, 'approval')}{group} for" if count else "a denial of"
    types = "any type" if rule["types"] == ["*"] else ", ".join(rule["types"])
    return f"{does} {types}" + ("" if rule["when"] == "true" else f" when “{rule['when']}”")
