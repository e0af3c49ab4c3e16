"""Which members a step would be refused for, and the words in which a refusal is kept."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from onceward.contract.operating.group_steps import Action, Instruction, Refusal
from onceward.contract.problems import Forbidden, OncewardError, Problem
from onceward.contract.vocabulary import ErrorCode, Outcome, State, Step
from onceward.domain.authority import votes
from onceward.domain.authority.principals import Principal
from onceward.domain.delivery import operators
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.states import STEP_STATES

# These say what is wrong in their first sentence. What follows may quote the effect's cause.
_SAID_AT_ONCE = (
    *(ErrorCode.WRONG_STATE, ErrorCode.FORBIDDEN, ErrorCode.NOT_FOUND),
    *(ErrorCode.DUPLICATE_RISK, ErrorCode.STALE_DIGEST),
)
_WORDS = {
    ErrorCode.TOO_LATE: "It may have happened already. Further sends are stopped.",
    ErrorCode.OVER_BUDGET: "Its charge does not fit in a budget.",
    ErrorCode.POLICY_DENIED: "A rule denies it.",
    ErrorCode.OUT_OF_SCOPE: "It is no longer within its agent's scopes.",
    ErrorCode.DUPLICATE_INTENT: "Another effect does the same.",
    ErrorCode.INVALID: "It does not fit its type as that is now configured.",
}


class Why(NamedTuple):
    code: ErrorCode
    detail: str


def why(problem: Problem) -> Why:
    """A refusal without anything that it quotes of the effect, which may have to be erased."""
    if problem.code in _SAID_AT_ONCE:
        return Why(problem.code, problem.detail.partition(". ")[0].removesuffix(".") + ".")
    words = _WORDS.get(problem.code, f"{problem.title}.")
    name = problem.budget_name or problem.rule
    return Why(problem.code, f"{words.removesuffix('.')}: {name}." if name else words)


def duplicates_among(refusals: Iterable[Refusal]) -> int:
    return sum(each.count for each in refusals if each.code is ErrorCode.DUPLICATE_RISK)


def applies_to_all_alike(why: Why | None, step: Action, state: State) -> bool:
    """Whether one effect's forecast may stand for those that are like it.

    A foreseen refusal keeps a member from its turn, and an open effect may be refused for a reason
    of its own, such as who proposed it.
    """
    if not why or why.code in (ErrorCode.DUPLICATE_RISK, ErrorCode.TOO_LATE):
        return True
    return state.closed or state not in STEP_STATES[Step(step)]


def foresee(draft: Draft, by: Principal, instruction: Instruction, span: timedelta) -> Why | None:
    """Tries the step's own rule on a draft that is then dropped.

    Budgets, policy and duplicates are left out, since each member's turn changes them for the next.
    """
    try:
        match instruction.step:
            case Action.REDELIVER:
                operators.reopen(draft, span, instruction.accept_duplicate)
            case Action.RESOLVE if instruction.verdict:
                operators.resolve(draft, by.name, Outcome(instruction.verdict), "", None)
            case Action.CANCEL:
                votes.cancel(draft, by, None)
            case Action.APPROVE if bar := votes.bar_to_voting(by, draft.effect):
                raise Forbidden(bar)
            case step:
                steps.require(draft, Step(step))
    except OncewardError as refusal:
        return why(refusal.problem)
    return None
