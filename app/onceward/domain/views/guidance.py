"""What an operator is told about each situation, and which steps are safe in it."""

from typing import NamedTuple

from onceward.contract.operating.situations import Situation
from onceward.contract.vocabulary import NextStep, Step


class Guidance(NamedTuple):
    title: str
    advice: str
    step: Step | None = None
    other_steps: tuple[Step, ...] = (Step.ASSIGN,)
    next_step: NextStep | None = None


def _queued(title: str, advice: str) -> Guidance:
    return Guidance(title, advice, other_steps=(Step.ASSIGN, Step.CANCEL))


GUIDANCE = {
    Situation.DISPUTED: Guidance(
        "Evidence goes against the record",
        "Each may have happened twice, or otherwise than recorded. Check the provider's own "
        "records, and give your verdict.",
        Step.RESOLVE,
        next_step=NextStep.RESOLVE,
    ),
    Situation.SAFE_TO_RESEND: Guidance(
        "Unknown, and safe to send again",
        "They may have happened, but the provider's key stops a repeat. Redeliver them before it "
        "lapses.",
        Step.REDELIVER,
        next_step=NextStep.REDELIVER,
    ),
    Situation.NEEDS_LOOKUP: Guidance(
        "Unknown, and the provider can be asked",
        "They may have happened. Ask the provider what became of them, which sends nothing.",
        Step.RECONCILE,
        next_step=NextStep.RECONCILE,
    ),
    Situation.NEEDS_VERDICT: Guidance(
        "Unknown, and only a person can tell",
        "They may have happened, so sending again could repeat them. Check the provider's own "
        "records, and give your verdict.",
        Step.RESOLVE,
        next_step=NextStep.RESOLVE,
    ),
    Situation.UNDELIVERED: Guidance(
        "Not done, and no longer being tried",
        "They did not happen. Once the cause is put right, it is safe to redeliver them.",
        Step.REDELIVER,
        (Step.ASSIGN, Step.CANCEL),
        NextStep.REDELIVER,
    ),
    Situation.STOPPED: Guidance(
        "Not done, and perhaps no longer wanted",
        "A cancellation or a restore stopped them. Read each one's cause, and give your verdict.",
        Step.RESOLVE,
        next_step=NextStep.RESOLVE,
    ),
    Situation.FAILOVER: Guidance(
        "Held after a restore or failover",
        "The database may have lost the record of their sending. Nothing goes until an admin "
        "has dealt with the restore.",
        other_steps=(),
    ),
    Situation.NEEDS_APPROVAL: Guidance(
        "Unknown, and waiting for approval",
        "They may have happened, and are not sent again until an approver agrees.",
        next_step=NextStep.WAIT,
    ),
    Situation.IN_DOUBT: Guidance(
        "Unknown, and being worked out",
        "They may have happened. Onceward looks them up, or resends them where that is safe and "
        "nothing holds sends back.",
        next_step=NextStep.WAIT,
    ),
    Situation.UNAVAILABLE: _queued(
        "Still to be sent: nothing takes the calls",
        "Start the provider's worker or server, or supply its secret, and they go by themselves.",
    ),
    Situation.BREAKER_OPEN: _queued(
        "Still to be sent: calls keep failing",
        "The breaker is open. They go by themselves once a trial call succeeds.",
    ),
    Situation.TOLD_TO_WAIT: _queued(
        "Still to be sent: the provider asked for a wait",
        "They go by themselves when the wait is over.",
    ),
    Situation.RETRYING: _queued(
        "Not done, and being tried again",
        "No attempt so far took effect. Onceward keeps trying while attempts are left.",
    ),
    Situation.LATE: _queued(
        "Still to be sent: late in the queue",
        "They have been due for over a minute. If their number does not fall, check that a "
        "dispatcher is running, and the provider's rate.",
    ),
    Situation.UNCHECKED: _queued(
        "Still to be sent: the precondition cannot be checked",
        "They go by themselves once the provider answers the check.",
    ),
    Situation.OVER_BUDGET: _queued(
        "Still to be sent: a budget has no room",
        "They go by themselves when the budget has room again, or is raised.",
    ),
    Situation.PAUSED: _queued(
        "Still to be sent: paused",
        "They go when the pause is lifted, unless they expire first.",
    ),
    Situation.PACED: _queued(
        "Still to be sent: going at a set pace",
        "An operator is letting them out gradually. Sends stop by themselves if errors return.",
    ),
    Situation.REFUSED: Guidance(
        "Refused by the provider",
        "They did not happen. Read why, then acknowledge them, or put the cause right and "
        "redeliver them.",
        Step.ACKNOWLEDGE,
        (Step.REDELIVER, Step.ASSIGN),
    ),
    Situation.EXPIRED: Guidance(
        "Expired without being done",
        "They did not happen. Redeliver those that are still wanted, and acknowledge the rest.",
        Step.ACKNOWLEDGE,
        (Step.REDELIVER, Step.ASSIGN),
    ),
    Situation.REJECTED: Guidance(
        "Rejected by Onceward",
        "They did not happen: a rule, a lost right or a precondition stopped them. Read why, "
        "then acknowledge them.",
        Step.ACKNOWLEDGE,
    ),
    Situation.DEPENDENCY_FAILED: Guidance(
        "Cancelled, because an effect that had to come first did not happen",
        "They did not happen, and redelivering the earlier effect does not bring them back. Have "
        "those that are still wanted proposed again or done by hand, then acknowledge them.",
        Step.ACKNOWLEDGE,
    ),
    Situation.NEEDS_CONFIRMATION: Guidance(
        "Accepted, and waiting for a person's word",
        "The provider accepted them. An approver confirms each one.",
        next_step=NextStep.CONFIRM,
    ),
    Situation.AWAITING_EVIDENCE: Guidance(
        "Accepted, and waiting for evidence",
        "The provider accepted them. Onceward closes them when the evidence comes.",
        next_step=NextStep.WAIT,
    ),
}
