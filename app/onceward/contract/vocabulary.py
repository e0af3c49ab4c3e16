"""The sets of names that clients may branch on. A later version may add to any of them."""

from enum import auto

from onceward.contract.open_enum import OpenEnum


class State(OpenEnum):
    """Where an effect is."""

    PENDING = auto()
    AUTHORIZED = auto()
    DISPATCHED = auto()
    OBSERVED = auto()
    AMBIGUOUS = auto()
    DEAD_LETTER = auto()
    VERIFIED = auto()
    FAILED = auto()
    REJECTED = auto()
    EXPIRED = auto()
    CANCELLED = auto()
    ABANDONED = auto()

    @property
    def closed(self) -> bool:
        return self in _CLOSED


_CLOSED = frozenset(
    {State.VERIFIED, State.FAILED, State.REJECTED, State.EXPIRED, State.CANCELLED, State.ABANDONED}
)


class Outcome(OpenEnum):
    """What is known about whether the effect happened."""

    NOT_HAPPENED = auto()
    UNKNOWN = auto()
    ACCEPTED = auto()
    HAPPENED = auto()


class Role(OpenEnum):
    AGENT = auto()
    APPROVER = auto()
    OPERATOR = auto()
    AUDITOR = auto()
    ADMIN = auto()
    WORKER = auto()


class Step(OpenEnum):
    """What a caller can do to an effect."""

    APPROVE = auto()
    REJECT = auto()
    REVOKE = auto()
    AMEND = auto()
    CONFIRM = auto()
    CANCEL = auto()
    RECONCILE = auto()
    RESOLVE = auto()
    REDELIVER = auto()
    ASSIGN = auto()
    COMPENSATE = auto()
    ACKNOWLEDGE = auto()
    NOTE = auto()


class NextStep(OpenEnum):
    """The safe way forward for an unresolved effect. `wait` means that automation is at work."""

    WAIT = auto()
    REDELIVER = auto()
    RECONCILE = auto()
    CONFIRM = auto()
    RESOLVE = auto()


class CauseCode(OpenEnum):
    """Why an effect is in its state."""

    APPROVAL_REQUIRED = auto()
    PERMITTED = auto()
    APPROVED = auto()
    AWAITING_DEPENDENCY = auto()
    AWAITING_BUDGET = auto()
    AWAITING_PRECONDITION = auto()
    RETRYING = auto()
    ABSENT = auto()
    IN_FLIGHT = auto()
    ACCEPTED = auto()
    ANSWER_UNKNOWN = auto()
    LEASE_EXPIRED = auto()
    KEY_LAPSED = auto()
    RESTORED = auto()
    EVIDENCE_VERIFIED = auto()
    EVIDENCE_FAILED = auto()
    EVIDENCE_OVERDUE = auto()
    PROVIDER_REFUSED = auto()
    ATTEMPTS_EXHAUSTED = auto()
    RESEND_FORBIDDEN = auto()
    LOOKUP_INCONCLUSIVE = auto()
    CONTRADICTED = auto()
    POSSIBLE_DUPLICATE = auto()
    TARGET_CHANGED = auto()
    UNRENDERABLE = auto()
    INTERNAL_ERROR = auto()
    REJECTED_BY_APPROVER = auto()
    PRINCIPAL_DISABLED = auto()
    TENANT_DISABLED = auto()
    OUT_OF_SCOPE = auto()
    POLICY_DENIED = auto()
    PRECONDITION_FAILED = auto()
    FACTS_MISSING = auto()
    OVER_BUDGET = auto()
    RUN_TAKEN_OVER = auto()
    DEPENDENCY_FAILED = auto()
    EXPIRED = auto()
    CANCELLED = auto()
    RESOLVED = auto()


class EventKind(OpenEnum):
    ADMITTED = auto()
    APPROVED = auto()
    REJECTED = auto()
    REVOKED = auto()
    AMENDED = auto()
    REASSESSED = auto()
    INSPECTED = auto()
    DEFERRED = auto()
    RELEASED = auto()
    DISPATCHED = auto()
    EXTENDED = auto()
    ANSWERED = auto()
    ANSWERED_LATE = auto()
    LEASE_EXPIRED = auto()
    KEY_LAPSED = auto()
    EVIDENCE = auto()
    VERIFIED = auto()
    STOPPED = auto()
    RESOLVED = auto()
    REDELIVERED = auto()
    ASSIGNED = auto()
    COMPENSATED = auto()
    RESTORED = auto()
    ERASED = auto()
    # These belong to the service's own history, not to an effect's.
    PROPOSAL_REFUSED = auto()
    CONFIG_APPLIED = auto()
    PRINCIPAL_CHANGED = auto()
    TOKEN_ISSUED = auto()
    TOKEN_REVOKED = auto()
    PAUSED = auto()
    RESUMED = auto()
    BUDGET_RAISED = auto()
    BUDGET_RAISE_ENDED = auto()
    TENANT_CHANGED = auto()


class ObservationKind(OpenEnum):
    """What one attempt's answer says. `retry` means provably not done."""

    ACCEPTED = auto()
    REFUSED = auto()
    RETRY = auto()
    UNKNOWN = auto()


class EvidenceKind(OpenEnum):
    """What a type requires before an effect counts as verified."""

    ACCEPTANCE = auto()
    READ_BACK = auto()
    WEBHOOK = auto()
    HUMAN = auto()


class Source(OpenEnum):
    """Where a piece of evidence came from. `human` and `operator` mean that a person said so."""

    ANSWER = auto()
    LOOKUP = auto()
    READ_BACK = auto()
    WEBHOOK = auto()
    HUMAN = auto()
    OPERATOR = auto()


class Shows(OpenEnum):
    """What a piece of evidence shows.

    `exists` is acceptance without a final status. `no_match` is an empty lookup that proves
    nothing, and `absent` one that does.
    """

    EXISTS = auto()
    VERIFIED = auto()
    FAILED = auto()
    ABSENT = auto()
    NO_MATCH = auto()
    SEVERAL = auto()
    CANNOT_TELL = auto()


class Guarantee(OpenEnum):
    ONCE_BY_KEY = auto()
    ONCE_BY_LOOKUP = auto()
    AT_MOST_ONCE = auto()
    AT_LEAST_ONCE = auto()


class Reversibility(OpenEnum):
    REVERSIBLE = auto()
    COMPENSABLE = auto()
    IRREVERSIBLE = auto()


class Window(OpenEnum):
    HOUR = auto()
    DAY = auto()
    MONTH = auto()
    TOTAL = auto()


class ErrorCode(OpenEnum):
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()
    OUT_OF_SCOPE = auto()
    POLICY_DENIED = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    TOO_LARGE = auto()
    OVER_BUDGET = auto()
    DUPLICATE_INTENT = auto()
    STALE_DIGEST = auto()
    WRONG_STATE = auto()
    TOO_LATE = auto()
    DUPLICATE_RISK = auto()
    FENCED = auto()
    VERSION_CONFLICT = auto()
    LEASE_LOST = auto()
    REPORT_CONFLICT = auto()
    INVALID = auto()
    KEY_REUSED = auto()
    INTERNAL_ERROR = auto()
    UNAVAILABLE = auto()
