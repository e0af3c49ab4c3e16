"""The headers in which an agent's host gives the task and the subject."""

from starlette.datastructures import Headers

from onceward.contract.problems import FieldError, Invalid
from onceward.contract.spelling import closest
from onceward.contract.tasks import HEADERS, TaskContext
from onceward.contract.validation import validated

_KNOWN = {name.lower() for name in HEADERS.values()}


def task_in_headers(headers: Headers) -> TaskContext | None:
    """An empty header is refused, so that a host's unset variable cannot lift the confinement."""
    if not (names := [name for name in headers if "onceward" in name]):
        return None
    _refuse_misspellings(names)
    given = {
        field: _text(name, values)
        for field, name in HEADERS.items()
        if (values := headers.getlist(name))
    }
    if not given:
        return None
    try:
        return validated(TaskContext, given)
    except Invalid as invalid:
        errors = invalid.problem.errors
        raise Invalid.of(
            [FieldError(field=HEADERS[each.field], message=each.message) for each in errors]
        ) from None


def _refuse_misspellings(names: list[str]) -> None:
    """An ignored header would leave the caller with no task, and so free to pay twice."""
    for name in (each for each in names if each not in _KNOWN):
        if meant := closest(name.removeprefix("x-"), HEADERS.values()):
            raise Invalid.at(name, f"there is no such header; did you mean {meant}?")


def _text(name: str, values: list[str]) -> str:
    if len(set(values)) > 1:
        raise Invalid.at(name, "give it once")
    try:
        return values[0].encode("latin-1").decode()  # Starlette has read the bytes as Latin-1.
    except UnicodeDecodeError:
        raise Invalid.at(name, "send it as UTF-8, or keep to ASCII") from None
