"""Why an effect is in the backlog."""

from enum import auto

from onceward.contract.open_enum import OpenEnum


class Situation(OpenEnum):
    """Why an effect is in the backlog, from the worst reason to the mildest."""

    # Automation has stopped, and an operator must act.
    DISPUTED = auto()
    SAFE_TO_RESEND = auto()
    NEEDS_LOOKUP = auto()
    NEEDS_VERDICT = auto()
    UNDELIVERED = auto()
    STOPPED = auto()
    # It may have happened, and is not an operator's yet.
    FAILOVER = auto()
    NEEDS_APPROVAL = auto()
    IN_DOUBT = auto()
    # It has not happened, and goes by itself when it can.
    UNAVAILABLE = auto()
    BREAKER_OPEN = auto()
    TOLD_TO_WAIT = auto()
    RETRYING = auto()
    LATE = auto()
    UNCHECKED = auto()
    OVER_BUDGET = auto()
    PAUSED = auto()
    PACED = auto()
    # It closed without happening, and nobody has acknowledged that.
    REFUSED = auto()
    EXPIRED = auto()
    REJECTED = auto()
    DEPENDENCY_FAILED = auto()
    # The provider has accepted it.
    NEEDS_CONFIRMATION = auto()
    AWAITING_EVIDENCE = auto()
