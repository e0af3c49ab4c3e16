"""From a file to a catalog, or to a list of its faults."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from onceward.catalog.catalog import Catalog
from onceward.catalog.checks.file_checks import mistakes_in
from onceward.catalog.faults import ConfigError, Fault, Key, Mistake, suggest
from onceward.catalog.loading.expansion import Expansion
from onceward.catalog.loading.includes import INCLUDE, Files
from onceward.catalog.loading.remainder import Remainder
from onceward.catalog.loading.source import Source, text_of
from onceward.catalog.samples.samples import Case, Cases
from onceward.catalog.spec.base import Spec, short_hash
from onceward.catalog.spec.config import Config
from onceward.contract.spelling import closest

__all__ = ["ConfigError", "Fault", "load_cases", "load_catalog", "load_model", "parse_catalog"]

_S = TypeVar("_S", bound=Spec)
_FIXES = {
    "missing": "add this key; it is required",
    "string_type": "write text here, in quotes if it looks like something else",
    "string_too_short": "it cannot be empty; give it a value",
    "int_type": "write a whole number, with no quotes, point or separators",
    "bool_type": "write true or false",
    "tuple_type": "write a list, such as [a, b]",
    "dict_type": "write a mapping of keys to values",
    "model_type": "write a mapping of keys to values",
}


def load_catalog(path: Path) -> Catalog:
    text = text_of(path, "check the path, or run `onceward init`")
    return parse_catalog(text, str(path), is_on_disk=True)


def load_cases(path: Path) -> list[Case]:
    """The sample answers of `onceward types test`."""
    return load_model(path, Cases)[0].each()


def load_model(path: Path, model: type[_S]) -> tuple[_S, Source]:
    """A YAML file that is not a configuration, with the source that knows its lines."""
    source = Source(text_of(path, "check the path"), str(path))
    try:
        return model.model_validate(source.value or {}), source
    except ValidationError as error:
        raise source.error(list(_mistakes_of(error, model))) from None


def parse_catalog(
    text: str, filename: str = "onceward.yaml", *, is_on_disk: bool = False
) -> Catalog:
    """Text may include files only if it `is_on_disk` at `filename`. Other text reads no file."""
    files = Files(Source(text, filename), is_on_disk=is_on_disk)
    if files.value is None:  # Applying a file that was cut short would drop every rule.
        raise files.error([((), "the file is empty; add providers and types")])
    expansion = Expansion(files.value)
    try:
        config = Config.model_validate(expansion.value)
    except ValidationError as error:
        raise files.error(list(_all_mistakes(expansion, error))) from None
    if mistakes := [*expansion.mistakes, *mistakes_in(config, expansion.unread)]:
        raise files.error(mistakes)
    # The catalog is compiled from its stored form, so that it behaves the same on every node.
    return Catalog.from_document(config.document(), short_hash(files.value))


def _all_mistakes(expansion: Expansion, error: ValidationError) -> Iterator[Mistake]:
    """The mistakes of a file that does not fit the models, with those that later checks find."""
    # A key that no type has is a fault whichever bundled type was meant.
    unknown = {each["loc"] for each in error.errors() if each["type"] == "extra_forbidden"}
    for key, message in _mistakes_of(error, Config):
        if not expansion.unread.covers(key) or (key in unknown and key[2:] != ("use",)):
            yield key, message
    remainder = Remainder(expansion.value, expansion.unread)
    if not remainder.lacks_a_section:
        yield from expansion.mistakes
    if remainder.config:
        yield from mistakes_in(remainder.config, remainder.unread)


def _mistakes_of(error: ValidationError, model: type[Spec]) -> Iterator[Mistake]:
    details = error.errors()
    unknown = [each["loc"] for each in details if each["type"] == "extra_forbidden"]
    meant = {(*key[:-1], closest(str(key[-1]), _keys_at(model, key[:-1]))) for key in unknown}
    for each in details:
        key = tuple(step for step in each["loc"] if step != "[key]")
        if not (each["type"] == "missing" and key in meant):
            yield key, _message(each, model)


def _message(error: ErrorDetails, model: type[Spec]) -> str:
    if error["type"] == "extra_forbidden":
        *parent, name = error["loc"]
        known = _keys_at(model, tuple(parent))
        if model is Config and not parent:
            known.append(INCLUDE)
        fix = suggest(str(name), known, "`onceward config schema` lists the keys")
        return f"unknown key; {fix}"
    if error["input"] is None:
        return "it has no value; give it one, or remove it"
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return _FIXES.get(error["type"]) or error["msg"].replace("Input should be", "use")


def _keys_at(annotation: Any, key: Key) -> list[str]:
    """The keys that the model at this place in the file accepts."""
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        fields = {
            field.alias or name: field
            for model in annotation.variants()
            for name, field in model.model_fields.items()
        }
        if not key:
            return list(fields)
        field = fields.get(str(key[0]))
        return _keys_at(field.annotation, key[1:]) if field else []
    rest = key[1:] if get_origin(annotation) in (dict, tuple) else key
    return [name for inner in get_args(annotation) for name in _keys_at(inner, rest)]
