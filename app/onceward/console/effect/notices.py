"""What a person is told after a step, which depends on what it could still achieve."""

from typing import NamedTuple

from onceward.console.effect import verdict
from onceward.contract.views import Effect
from onceward.contract.vocabulary import CauseCode, Outcome, State, Step
from onceward.ledger.queries.step_inputs import StepInputs


class Notice(NamedTuple):
    text: str
    tone: str = "good"


_DONE = {
    Step.APPROVE: "Your approval is recorded.",
    Step.REJECT: "Your rejection is recorded.",
    Step.REVOKE: "Your approval is taken back.",
    Step.AMEND: "It is amended. It goes only once it is approved afresh.",
    Step.CONFIRM: "Your confirmation is recorded.",
    Step.CANCEL: "It is cancelled.",
    Step.RECONCILE: "The provider answered. See the timeline.",
    Step.RESOLVE: "Your verdict is recorded.",
    Step.REDELIVER: "It is admitted afresh.",
    Step.ASSIGN: "It is assigned.",
    Step.COMPENSATE: "This effect is proposed as the compensation.",
    Step.ACKNOWLEDGE: "It is acknowledged, and has left the backlog.",
    Step.NOTE: "Your note is in its history.",
}
_HOW_FAR = {
    Outcome.UNKNOWN: "it may already have happened",
    Outcome.ACCEPTED: "the provider has accepted it",
    Outcome.HAPPENED: "it has happened",
}


def after(step: Step, effect: Effect, inputs: StepInputs, by: str, seen_digest: str) -> Notice:
    done, how_far = _DONE[step], _HOW_FAR.get(effect.outcome)
    match step:
        case Step.APPROVE if all(vote.by != by for vote in effect.approval.votes):
            return Notice("No vote was recorded: today's rules settled it without one.", "wait")
        case Step.AMEND if effect.digest == seen_digest:
            return Notice("Nothing was changed.", "plain")
        case Step.AMEND if effect.cause.code is CauseCode.AWAITING_PRECONDITION:
            return Notice(f"{done} The provider is read first, so reload in a moment.", "wait")
        case Step.REVOKE if how_far:
            return Notice(f"{done} But the call had already left, and {how_far}.", "wait")
        case Step.REVOKE if effect.state is State.AUTHORIZED:
            return Notice(f"{done} It can go without it. To stop it, reject it.", "wait")
        case Step.CANCEL | Step.REJECT if how_far:
            return too_late(step, effect)
        case Step.RECONCILE if effect.evidence.no_news:
            text = "No news: nothing was learnt from the provider. The timeline says why."
            return Notice(text, "wait")
        case Step.RESOLVE if effect.outcome is Outcome.NOT_HAPPENED:
            return Notice(f"{done} Nothing is sent again unless you redeliver it.")
        case Step.RESOLVE if effect.outcome is Outcome.HAPPENED:
            if lack := verdict.left_out(inputs, effect):
                return Notice(f"{done} {lack}", "wait")
    return Notice(done)


def too_late(step: Step, effect: Effect) -> Notice:
    """The call had left. That is no mistake of the person's, so it is not shown as one."""
    how_far = _HOW_FAR.get(effect.outcome, _HOW_FAR[Outcome.UNKNOWN])
    if step is Step.REVOKE:
        return Notice(f"Your approval stands: the call had already left, and {how_far}.", "wait")
    if effect.outcome in (Outcome.ACCEPTED, Outcome.HAPPENED):
        return Notice(f"It is not undone: the call had already left, and {how_far}.", "wait")
    return Notice(f"Further sends are stopped; {how_far}.", "wait")
