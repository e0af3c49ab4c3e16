"""The structure of a type's JSON Schema: what it declares, and closing it to the rest."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import cached_property
from itertools import chain, repeat
from typing import Literal
from urllib.parse import unquote

from onceward.catalog.faults import Key
from onceward.contract.json_schema import MANY_SCHEMAS, ONE_SCHEMA, subschemas, types_in
from onceward.contract.primitives import Json, JsonObject

_COMBINING = frozenset({"$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"})
_TESTS = frozenset({"if", "not", "contains", "propertyNames", "contentSchema"})
_DEFINITIONS = frozenset({"$defs", "definitions"})
_ON_FIELDS = frozenset(
    {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties"}
    | {"dependentSchemas", "if"}
)
_ON_SCALARS = frozenset(
    {"format", "pattern", "minLength", "maxLength", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
)
KEYWORDS = frozenset(
    {
        *ONE_SCHEMA,
        *MANY_SCHEMAS,
        *("$schema", "$id", "$ref", "$anchor", "$comment", "type", "enum", "const", "format"),
        *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        *("minLength", "maxLength", "pattern", "contentEncoding", "contentMediaType"),
        *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
        *("required", "dependentRequired", "minProperties", "maxProperties"),
    }
)


def every_schema(schema: JsonObject, key: Key = ()) -> Iterator[tuple[Key, JsonObject]]:
    """A schema and those at any depth inside it, each with its key."""
    yield key, schema
    for inner, each in subschemas(schema):
        yield from every_schema(each, (*key, *inner))


def referred(root: JsonObject, reference: str) -> Json:
    """The schema that a `$ref` names, or None if it is not found by its path."""
    start, *steps = unquote(reference).split("/")
    target = root if start == "#" else None
    for step in steps:
        name = step.replace("~1", "/").replace("~0", "~")
        target = target.get(name) if isinstance(target, dict) else None
    return target


def as_object(schema: JsonObject) -> JsonObject:
    """A copy that spells out that parameters are an object."""
    copy = {"type": "object", "properties": {}, **deepcopy(schema)}
    copy.pop("$schema", None)  # It is read as 2020-12, whose keywords closing needs.
    return copy


def closed(schema: JsonObject) -> JsonObject:
    """A copy in which an object that declares fields refuses others, unless it says otherwise."""
    copy = as_object(schema)
    _close(copy, copy)
    return copy


def _close(root: JsonObject, schema: JsonObject) -> None:
    combines = not _COMBINING.isdisjoint(schema)
    types = types_in(schema)
    if "array" in types and not combines:
        schema.setdefault("items", {})
    _close_members(root, schema, frozenset())
    is_stated = {"additionalProperties", "unevaluatedProperties", "enum", "const"} & schema.keys()
    may_be_object = not types or "object" in types
    if may_be_object and not is_stated and not Shape(root, [(schema, True)]).is_free_form:
        # `additionalProperties` would not see what the combined schemas declare.
        schema["unevaluatedProperties" if combines else "additionalProperties"] = False


def _close_members(root: JsonObject, schema: JsonObject, closed_already: frozenset[Key]) -> None:
    """A branch that only narrows a member which its parent declares must not close it again."""
    inner = [(key, each) for key, each in subschemas(schema) if key[0] not in _TESTS]
    members = {key for key, _ in inner if key[0] not in _COMBINING | _DEFINITIONS}
    for key, each in inner:
        if key[0] in _DEFINITIONS:
            _close_members(root, each, frozenset())
        elif key[0] in _COMBINING:
            _close_members(root, each, closed_already | members)
        elif key not in closed_already:
            _close(root, each)


class Shape:
    """What a valid schema says of one value, gathered across `$ref` and combinations."""

    def __init__(self, root: JsonObject, schemas: list[tuple[Json, bool]]) -> None:
        self._root = root
        self._parts: list[tuple[JsonObject, bool]] = []
        """Each schema that may apply, and whether it is certain to."""
        for schema, certain in schemas:
            self._gather(schema, certain)
        self.types = {name for part, _ in self._parts for name in types_in(part)}
        self.is_list = "array" in self.types
        self.defaults = self._stated("default")

    def wording(self, keyword: Literal["title", "description"]) -> str:
        return next((each for each in self._stated(keyword) if isinstance(each, str)), "")

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        schemas: dict[str, list[tuple[Json, bool]]] = {}
        for part, certain in self._parts:
            for name, schema in part.get("properties", {}).items():
                schemas.setdefault(name, []).append((schema, certain))
        return {name: Shape(self._root, each) for name, each in schemas.items()}

    @cached_property
    def defaulted(self) -> dict[str, "Shape"]:
        """The fields that are filled in when they are left out."""
        return {
            name: each
            for name, each in self.properties.items()
            if each.defaults and (each.defaults[0] is not None or "null" in each.types)
        }

    @cached_property
    def others(self) -> "Shape | None":
        """The shape of undeclared fields, where they are allowed."""
        schemas = [
            (schema, False)
            for part, _ in self._parts
            for schema in (
                part.get("additionalProperties", False),
                part.get("unevaluatedProperties", False),
                *part.get("patternProperties", {}).values(),
            )
            if schema is not False
        ]
        return Shape(self._root, schemas) if schemas else None

    @property
    def is_free_form(self) -> bool:
        """Whether it may be an object of whose fields nothing is said, as in `{type: object}`."""
        keywords = {keyword for part, _ in self._parts for keyword in part}
        targets = [referred(self._root, part["$ref"]) for part, _ in self._parts if "$ref" in part]
        if keywords & _ON_FIELDS or None in targets:
            return False
        # An object would slip past a limit that is meant for text or a number.
        return "object" in self.types if self.types else not keywords & _ON_SCALARS

    @property
    def is_open(self) -> bool:
        """Whether it may have fields that are not declared."""
        return self.others is not None or self.is_free_form

    @property
    def most_items(self) -> int | None:
        return min(map(int, self._stated("maxItems")), default=None)

    @property
    def choices(self) -> list[Json]:
        """The values that it lists, if any."""
        return [
            value
            for part, _ in self._parts
            for value in ([part["const"]] if "const" in part else part.get("enum", []))
        ]

    @property
    def needed(self) -> list[str]:
        """The fields that must be given, since they are required and have no default."""
        defaulted = {name for name, each in self.properties.items() if each.defaults}
        required = (name for names in self._stated("required") for name in names)
        return [name for name in dict.fromkeys(required) if name not in defaulted]

    def at(self, path: Iterable[str | int]) -> "Shape | None":
        shape: Shape | None = self
        for step in path:
            if shape and isinstance(step, int):
                shape = shape.item(step)
            elif shape:
                shape = shape.properties.get(str(step), shape.others)
        return shape

    def item(self, at: int) -> "Shape":
        return self._items[min(at, len(self._items) - 1)]

    def items(self) -> Iterator["Shape"]:
        """The shape of each item in turn, without end."""
        return chain(self._items, repeat(self._items[-1]))

    @cached_property
    def _items(self) -> list["Shape"]:
        """One for each leading position that has its own schema, and one for the rest."""
        rows = [
            ([*part.get("prefixItems", []), part.get("items")], certain)
            for part, certain in self._parts
        ]
        return [
            Shape(self._root, [(row[min(at, len(row) - 1)], certain) for row, certain in rows])
            for at in range(max((len(row) for row, _ in rows), default=1))
        ]

    def _stated(self, keyword: str) -> list[Json]:
        return [part[keyword] for part, certain in self._parts if certain and keyword in part]

    def _gather(self, schema: Json, certain: bool) -> None:
        if not isinstance(schema, dict) or any(schema is part for part, _ in self._parts):
            return
        self._parts.append((schema, certain))
        for each in (referred(self._root, schema.get("$ref", "")), *schema.get("allOf", [])):
            self._gather(each, certain)
        for keyword in ("anyOf", "oneOf"):
            choices = schema.get(keyword, [])
            is_only_choice = sum(each != {"type": "null"} for each in choices) == 1
            for each in choices:
                self._gather(each, certain and is_only_choice)
        for each in (schema.get("then"), schema.get("else")):
            self._gather(each, False)
