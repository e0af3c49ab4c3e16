"""Alternatives that contain themselves, whose cost multiplies at every level of a value."""

from onceward.catalog.params.schemas import every_schema, referred
from onceward.contract.json_schema import subschemas
from onceward.contract.primitives import Json, JsonObject


def forks_of(root: JsonObject) -> int:
    """The most alternatives of one `anyOf` or `oneOf` that lead back to it, and at least 1."""
    counts = (
        sum(_leads_to(root, branch, schema) for branch in schema.get(keyword, ()))
        for _, schema in every_schema(root)
        for keyword in ("anyOf", "oneOf")
    )
    return max(1, *counts)


def with_tags_first(value: Json) -> Json:
    """A copy in which every object has its plain members before its lists and objects.

    The validator takes members in their order, so a tag then rules out an alternative at once.
    """
    if isinstance(value, list):
        return [with_tags_first(each) for each in value]
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: isinstance(value[name], dict | list))
        return {name: with_tags_first(value[name]) for name in names}
    return value


def _leads_to(root: JsonObject, start: Json, goal: JsonObject) -> bool:
    waiting, seen = [start], set[int]()
    while waiting:
        if (schema := waiting.pop()) is goal:
            return True
        if isinstance(schema, dict) and id(schema) not in seen:
            seen.add(id(schema))
            waiting += (each for _, each in subschemas(schema))
            waiting.append(referred(root, schema.get("$ref", "")))
    return False
