"""What a model is told: a short account of an effect, or a refusal and what to do about it."""

import json

from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import OncewardError
from onceward.contract.tasks import missing_task
from onceward.contract.views import Effect
from onceward.contract.vocabulary import ErrorCode

_BRIEF_FIELDS = (
    *("id", "type", "key", "task", "tenant", "state", "outcome", "advice", "cause"),
    *("summary", "charge", "result", "needs_operator", "waiting", "compensation"),
)
_TELL_THE_PERSON = "Tell the person whom you work for."
_DO_NOT_EVADE = f"Do not try to get round this by changing the arguments. {_TELL_THE_PERSON}"
_CORRECT_ARGUMENTS = "Correct the arguments and call again."
_GET_THE_EFFECT = "{status_tool} shows where it stands."
_ADVICE = {
    ErrorCode.INVALID: _CORRECT_ARGUMENTS,
    ErrorCode.TOO_LARGE: _CORRECT_ARGUMENTS,
    ErrorCode.UNAUTHENTICATED: _TELL_THE_PERSON,
    ErrorCode.FORBIDDEN: _TELL_THE_PERSON,
    ErrorCode.OUT_OF_SCOPE: _DO_NOT_EVADE,
    ErrorCode.POLICY_DENIED: _DO_NOT_EVADE,
    ErrorCode.OVER_BUDGET: _DO_NOT_EVADE,
    ErrorCode.KEY_REUSED: _GET_THE_EFFECT,
    ErrorCode.DUPLICATE_INTENT: (
        f"{_GET_THE_EFFECT} If it is not found, it belongs to other work, and counts."
    ),
    ErrorCode.TOO_LATE: f"Do not say that it is cancelled. {_GET_THE_EFFECT}",
}
_DO_NOT_EVADE_BY_KEY = (
    f"Do not try to get round this with another key, wording or amount. {_TELL_THE_PERSON}"
)
_KEY_IS_UNUSED = f"{_CORRECT_ARGUMENTS} A refused proposal does not use up its key."
_ADVICE_WITH_KEYS = _ADVICE | {
    ErrorCode.INVALID: _KEY_IS_UNUSED,
    ErrorCode.TOO_LARGE: _KEY_IS_UNUSED,
    ErrorCode.OUT_OF_SCOPE: _DO_NOT_EVADE_BY_KEY,
    ErrorCode.POLICY_DENIED: _DO_NOT_EVADE_BY_KEY,
    ErrorCode.OVER_BUDGET: _DO_NOT_EVADE_BY_KEY,
}


def brief(effect: Effect, *more: str, has_task: bool = False) -> JsonObject:
    """The fields that a model needs. Within a task, the key is not the model's concern."""
    shown = [name for name in (*_BRIEF_FIELDS, *more) if not (has_task and name == "key")]
    fields = effect.model_dump(mode="json", include=set(shown))
    return {name: fields[name] for name in shown if fields[name] is not None}


def as_text(content: Json) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def host_fault_text(error: OncewardError) -> str:
    """For a mistake of the program that hosts the model, which no other arguments can correct."""
    return (
        f"Refused ({error.problem.code}): {error.problem.detail}\n"
        f"This is a fault of the program that runs you, not of your arguments. {_TELL_THE_PERSON}"
    )


def refusal_text(error: OncewardError, *, has_task: bool, status_tool: str = "get_effect") -> str:
    problem = error.problem
    how = "the same arguments" if has_task else "the same arguments, never a new key"
    if problem.retry_after:
        return (
            f"Not now ({problem.code}): {problem.detail}\n"
            f"Nothing was done. Wait at least {problem.retry_after}s, and then call again with "
            f"{how}. If you cannot wait, or it goes on, tell the person whom you work for."
        )
    if problem.status >= 500:  # The status decides, because a newer server may have other codes.
        return (
            f"No answer ({problem.code}): {problem.detail}\n"
            f"The call may have been taken. Repeat it with {how}."
        )
    is_about_tenant = any(each.field == "tenant" for each in problem.errors)
    if is_about_tenant or problem.errors == missing_task().problem.errors:
        return host_fault_text(error)
    lines = [f"Refused ({problem.code}): {problem.detail}"]
    if problem.effect_id and problem.effect_id not in problem.detail:
        lines.append(f"This concerns {problem.effect_id}.")
    if step := (_ADVICE if has_task else _ADVICE_WITH_KEYS).get(problem.code):
        lines.append(step.format(status_tool=status_tool))
    return "\n".join(lines)
