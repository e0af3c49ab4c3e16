"""Turns the validator's complaints about parameters into ones that name the field and the fix."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from jsonschema_rs import ValidationError

from onceward.catalog.faults import MOST_CHOICES, Key, respell
from onceward.catalog.params.first_error import FITS_NO_FORM
from onceward.catalog.params.schemas import Shape
from onceward.contract.primitives import Json, JsonObject

Complaint = tuple[Key, str]
"""The path of a parameter, and its fix."""

_UNDECLARED = ("additionalProperties", "unevaluatedProperties")
_ONE_OF_SOME = ("enum", "const")
_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "a string",
}
_FIXES = {
    "minimum": "use {} or more",
    "maximum": "use {} or less",
    "exclusiveMinimum": "use more than {}",
    "exclusiveMaximum": "use less than {}",
    "multipleOf": "use a multiple of {}",
    "minLength": "use a length of at least {}",
    "maxLength": "use a length of at most {}",
    "minItems": "give at least {} of them",
    "maxItems": "give at most {} of them",
    "pattern": "use text that matches {}",
    "format": "use a valid {}",
}


class Complaints:
    """The complaints about one value that a schema refuses."""

    def __init__(self, schema: JsonObject, shape: Shape, value: JsonObject) -> None:
        self._schema, self._shape, self._value = schema, shape, value

    def of(self, errors: Iterable[ValidationError]) -> Iterator[Complaint]:
        faulty: set[Key] = set()
        unevaluated: list[Key] = []
        for error in errors:
            for key, fix in self._of(error):
                if self._may_be_valid(error, key):
                    unevaluated.append(key)
                else:
                    faulty.update(key[:depth] for depth in range(len(key) + 1))
                    yield key, fix
        # When one field fails a combined schema, its valid siblings are reported as unknown too.
        for key in unevaluated:
            if key[:-1] not in faulty:
                yield key, "it is not expected with the other fields; remove it"

    def first_of(self, error: ValidationError) -> Complaint:
        """One complaint, for when the value's other errors are not known."""
        key, fix = next(self._of(error), ((), FITS_NO_FORM))
        return (key[:-1], FITS_NO_FORM) if self._may_be_valid(error, key) else (key, fix)

    def _may_be_valid(self, error: ValidationError, key: Key) -> bool:
        is_unevaluated = error.kind.name == "unevaluatedProperties" and bool(key)
        return is_unevaluated and key[-1] in self._declared(key)

    def _of(self, error: ValidationError) -> Iterator[Complaint]:
        key, keyword = tuple(error.instance_path), error.kind.name
        if keyword == "required":
            yield (*key, error.kind.value), "add it; it is required"
        elif keyword in _UNDECLARED:
            yield from (self._unexpected((*key, name)) for name in error.kind.value)
        elif keyword == "falseSchema" and error.schema_path[-1] == "additionalProperties":
            # The validator names no field of an object that declares none.
            yield from (self._unexpected((*key, name)) for name in self._given(key))
        elif keyword == "falseSchema":
            yield key, "it is not expected here; remove it"
        elif keyword in ("anyOf", "oneOf") and isinstance(error.kind.value, list):
            yield from self._of_branches(error)
        else:
            yield key, _fix(error, self._schema)

    def _of_branches(self, error: ValidationError) -> Iterator[Complaint]:
        """Complains about the branch that was meant, if the value's type or tag shows which."""
        key, branches = tuple(error.instance_path), error.kind.value
        of_its_type = [each for each in branches if not _expected(each, ("type",), key)]
        tag = _tag(of_its_type, key)
        meant = [each for each in of_its_type if not (tag and _expected(each, _ONE_OF_SOME, tag))]
        if not of_its_type:
            types = [name for each in branches for name in _expected(each, ("type",), key)]
            yield key, _use_a_type([name for name in types if name != "null"] or types)
        elif tag and not meant:
            values = (value for each in of_its_type for value in _expected(each, _ONE_OF_SOME, tag))
            yield tag, _use_a_value(values)
        elif len(meant) == 1 and meant[0]:
            yield from self.of(meant[0])
        elif missing := set.intersection(*map(_missing, meant)):
            yield from ((each, "add it; it is required") for each in sorted(missing, key=str))
        else:
            yield key, _fix(error, self._schema)

    def _unexpected(self, key: Key) -> Complaint:
        """Declared fields are listed, not recommended: moving a value changes its meaning."""
        declared = self._declared(key)
        fix = "remove it"
        if key[-1] not in declared:
            if 0 < len(declared) <= MOST_CHOICES:
                fix += f" (the fields are {', '.join(declared)})"
            fix = respell(str(key[-1]), declared, fix)
        return key, f"it is not expected here; {fix}"

    def _declared(self, key: Key) -> list[str]:
        """The fields of the object that holds the key."""
        shape = self._shape.at(key[:-1])
        return list(shape.properties) if shape else []

    def _given(self, key: Key) -> Json:
        value: Json = self._value
        for step in key:
            value = value[step]
        return value


def _expected(errors: list[ValidationError], keywords: tuple[str, ...], key: Key) -> list[Json]:
    """What the first of these keywords to fail at the key allows."""
    for error in errors:
        if error.kind.name in keywords and tuple(error.instance_path) == key:
            return [error.kind.value] if error.kind.name == "const" else list(error.kind.value)
    return []


def _tag(branches: list[list[ValidationError]], key: Key) -> Key | None:
    """The value itself, or the field of it, that rules out all the branches or all but one."""
    if len(branches) < 2:
        return None
    refusing = Counter(
        path
        for errors in branches
        for path in {tuple(e.instance_path) for e in errors if e.kind.name in _ONE_OF_SOME}
        if len(path) <= len(key) + 1
    )
    enough = [path for path, count in refusing.items() if count >= len(branches) - 1]
    return min(enough, key=lambda path: (refusing[path], str(path)), default=None)


def _missing(errors: list[ValidationError]) -> set[Key]:
    return {
        (*each.instance_path, each.kind.value) for each in errors if each.kind.name == "required"
    }


def _use_a_type(names: Iterable[str]) -> str:
    return f"use {' or '.join(_TYPES[name] for name in dict.fromkeys(names))}"


def _use_a_value(values: Iterable[Json]) -> str:
    written = dict.fromkeys(json.dumps(each, ensure_ascii=False) for each in values)
    return f"use one of {', '.join(written)}"


def _fix(error: ValidationError, schema: JsonObject) -> str:
    """No message quotes the value, which may be sensitive."""
    keyword, expected = error.kind.name, error.kind.value
    if keyword == "type":
        return _use_a_type(expected)
    if keyword in _ONE_OF_SOME:
        return _use_a_value([expected] if keyword == "const" else expected)
    if keyword == "not" and isinstance(expected, dict) and "description" in expected:
        return str(expected["description"])
    if keyword in ("anyOf", "oneOf") and (names := _alternatives(schema, error)):
        return f"give {'exactly' if keyword == 'oneOf' else 'at least'} one of {', '.join(names)}"
    if keyword in _FIXES:
        return _FIXES[keyword].format(expected)
    return f"{error.message}; see the type's schema"


def _alternatives(schema: Json, error: ValidationError) -> list[str]:
    """The fields to choose from, if each branch of the failed keyword only requires one."""
    for step in error.schema_path:
        schema = schema[int(step)] if isinstance(schema, list) else schema.get(str(step), {})
    names = [each.get("required", []) for each in schema if isinstance(each, dict)]
    is_plain = all(len(each) == 1 for each in names) and schema == [{"required": n} for n in names]
    return [name for [name] in names] if is_plain else []
