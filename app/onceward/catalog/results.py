"""The members of a type's result, and what reads them, for a person who must supply one."""

from collections.abc import Iterator

from onceward.catalog.expressions.references import PRESENCE, Path
from onceward.catalog.expressions.templates import Text
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json


def declared(spec: TypeSpec) -> list[Path]:
    written = spec.result or {}
    return [path for name in spec.result_names for path in _leaves(written.get(name), (name,))]


def read_by_compensation(spec: TypeSpec) -> list[Path]:
    return _read_under(("result",), spec.compensation.params if spec.compensation else None)


def read_by_dependant(spec: TypeSpec, name: str) -> list[Path]:
    """What the request of this type reads from the dependency that it knows by `name`."""
    return _read_under(("after", name, "result"), spec.request.model_dump())


def _leaves(written: Json, path: Path) -> Iterator[Path]:
    if isinstance(written, dict) and written:
        for name, each in written.items():
            yield from _leaves(each, (*path, name))
    else:
        yield path


def _read_under(start: Path, template: Json) -> list[Path]:
    read = (path for path in _paths_in(template) if path[-1] != PRESENCE)
    inner = (path[len(start) :] for path in read if path[: len(start)] == start)
    return list(dict.fromkeys(filter(None, inner)))


def _paths_in(template: Json) -> Iterator[Path]:
    if isinstance(template, str):
        for expression in Text("result", template).expressions:
            yield from sorted(expression.paths)
    elif isinstance(template, dict | list):
        for each in template.values() if isinstance(template, dict) else template:
            yield from _paths_in(each)
