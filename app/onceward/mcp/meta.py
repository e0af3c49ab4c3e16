"""The task, subject and tenant that a host gives for one request, in its `_meta`."""

from collections.abc import Mapping

from onceward.contract.problems import FieldError, Invalid
from onceward.contract.tasks import TaskContext
from onceward.contract.validation import validated

_PREFIX = "onceward/"
TASK = f"{_PREFIX}task"


def context_with_meta(fixed: TaskContext, meta: Mapping[str, object] | None) -> TaskContext:
    """Adds `_meta` to what a header or a flag has fixed.

    A null, empty or misspelt entry is refused. Otherwise a host's mistake would leave the call
    without a task, free to see every effect.
    """
    given = {
        name.removeprefix(_PREFIX): "" if value is None else value
        for name, value in (meta or {}).items()
        if name.startswith(_PREFIX)
    }
    try:
        return fixed.joined_with(validated(TaskContext, given))
    except Invalid as invalid:
        errors = [
            FieldError(field=f"_meta.{_PREFIX}{each.field}", message=each.message)
            for each in invalid.problem.errors
        ]
        raise Invalid.of(errors) from None


def entries_of(context: TaskContext) -> dict[str, str]:
    return {_PREFIX + name: value for name, value in context if value is not None}
