"""RFC 9457 problems, and an exception for each. The service raises them and the SDK re-raises."""

from typing import Any, ClassVar

from onceward.contract.budgets import Room
from onceward.contract.primitives import View
from onceward.contract.values import Budget, OptionalCount, OptionalText
from onceward.contract.vocabulary import ErrorCode, State

TYPE_PREFIX = "urn:onceward:problem:"


class FieldError(View):
    field: str
    """A path such as `params.amount` or `effects.2.key`."""
    message: str


class Problem(View):
    type: str
    title: str
    status: int
    code: ErrorCode
    detail: str
    """What is wrong, and how to put it right."""
    errors: tuple[FieldError, ...] = ()
    effect_id: str | None = None
    """The existing effect that stands in the way, or that the step was refused for."""
    state: State | None = None
    rule: str | None = None
    budget: Budget | None = None
    shared_budget: OptionalText = None
    """In place of `budget` and `room`: the name of one that the tenant shares with others."""
    room: Room | None = None
    """When a charge that is over budget will fit."""
    position: int | None = None
    """Which proposal of a commit was refused, counted from 0."""
    retry_after: OptionalCount = None
    """The seconds to wait, if the principal is at its `rate` or `max_open`. Nothing was done."""

    @property
    def budget_name(self) -> str | None:
        return self.budget.name if self.budget else self.shared_budget


class OncewardError(Exception):
    """Onceward refused a request. `problem` holds the details."""

    code: ClassVar[ErrorCode] = ErrorCode.INTERNAL_ERROR
    status: ClassVar[int] = 500
    _classes: ClassVar[dict[ErrorCode, type["OncewardError"]]] = {}

    def __init_subclass__(cls, code: ErrorCode | None = None, status: int = 500) -> None:
        if code:
            cls.code, cls.status = code, status
            cls._classes[code] = cls

    def __init__(self, detail: str, **particulars: Any) -> None:
        super().__init__(detail)
        self.problem = Problem(
            type=f"{TYPE_PREFIX}{self.code}",
            title=self.code.replace("_", " ").capitalize(),
            status=self.status,
            code=self.code,
            detail=detail,
            **particulars,
        )

    @staticmethod
    def from_problem(problem: Problem) -> "OncewardError":
        error = OncewardError._classes.get(problem.code, OncewardError)(problem.detail)
        error.problem = problem
        return error


class Unauthenticated(OncewardError, code=ErrorCode.UNAUTHENTICATED, status=401):
    """The token is missing, bad, expired or revoked, or its principal is disabled."""


class Forbidden(OncewardError, code=ErrorCode.FORBIDDEN, status=403):
    """The caller's roles do not allow this."""


class OutOfScope(OncewardError, code=ErrorCode.OUT_OF_SCOPE, status=403):
    """No scope of the principal covers the type and resource."""


class PolicyDenied(OncewardError, code=ErrorCode.POLICY_DENIED, status=403):
    """A rule denies the effect, or could not be evaluated."""


class NotFound(OncewardError, code=ErrorCode.NOT_FOUND, status=404):
    """The thing that was named does not exist, or the caller may not see it."""


class MethodNotAllowed(OncewardError, code=ErrorCode.METHOD_NOT_ALLOWED, status=405):
    """The path exists, but not for this method."""


class TooLarge(OncewardError, code=ErrorCode.TOO_LARGE, status=413):
    """The request is past a stated limit."""


class OverBudget(OncewardError, code=ErrorCode.OVER_BUDGET, status=409):
    """The charge does not fit in a budget."""


class DuplicateIntent(OncewardError, code=ErrorCode.DUPLICATE_INTENT, status=409):
    """The same business action already exists under another key."""


class StaleDigest(OncewardError, code=ErrorCode.STALE_DIGEST, status=409):
    """The effect is no longer what the approver saw."""


class WrongState(OncewardError, code=ErrorCode.WRONG_STATE, status=409):
    """The step does not apply to the effect as it is now."""


class TooLate(OncewardError, code=ErrorCode.TOO_LATE, status=409):
    """The effect may already have happened. Further sends are stopped."""


class DuplicateRisk(OncewardError, code=ErrorCode.DUPLICATE_RISK, status=409):
    """Sending again could repeat the effect."""


class Fenced(OncewardError, code=ErrorCode.FENCED, status=409):
    """Another instance has taken over the run. This one must stop."""


class VersionConflict(OncewardError, code=ErrorCode.VERSION_CONFLICT, status=409):
    """The effect or the run has changed since the caller read it."""


class LeaseLost(OncewardError, code=ErrorCode.LEASE_LOST, status=409):
    """The ticket's lease is over and cannot be extended. Its report is still wanted."""


class ReportConflict(OncewardError, code=ErrorCode.REPORT_CONFLICT, status=409):
    """The ticket was already reported with another outcome. The first report stands."""


class Invalid(OncewardError, code=ErrorCode.INVALID, status=422):
    """The request is malformed. `problem.errors` names the fields."""

    @classmethod
    def at(cls, field: str, message: str) -> "Invalid":
        return cls.of([FieldError(field=field, message=message)])

    @classmethod
    def of(cls, errors: list[FieldError]) -> "Invalid":
        return cls("; ".join(f"{error.field}: {error.message}" for error in errors), errors=errors)


class KeyReused(OncewardError, code=ErrorCode.KEY_REUSED, status=422):
    """The key already names an effect with other content."""


class Unavailable(OncewardError, code=ErrorCode.UNAVAILABLE, status=503):
    """The service cannot answer now. The same request is safe to repeat."""


class OverQuota(Unavailable):
    """The principal is at its `rate` or `max_open`.

    It has no code of its own, because every release of the SDK waits and retries on this one.
    """

    status = 429
