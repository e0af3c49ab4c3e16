"""A step on a group, and its life: previewed, started, and then finished or stopped.

It holds nothing of its effects that an erasure would have to reach.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from onceward.contract.operating import group_steps as contract
from onceward.contract.operating.group_steps import (
    Action,
    Instruction,
    Refusal,
    ResultKind,
    Seen,
    Status,
)
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, WrongState
from onceward.contract.requests import Filters
from onceward.contract.tasks import TaskContext
from onceward.contract.values import Charge
from onceward.contract.vocabulary import ErrorCode, Role
from onceward.domain.authority.principals import Credential
from onceward.domain.groups.refusals import Why, duplicates_among

PREVIEW_LASTS = timedelta(hours=1)
KEPT_FOR = timedelta(days=30)
_UNSTARTED_KEPT_FOR = timedelta(days=1)
_NEVER = datetime.max.replace(tzinfo=UTC)
_IMPERSONAL_FILTERS = {
    *("state", "outcome", "type", "provider", "principal", "owner", "situation", "tenant"),
    *("needs_operator", "unresolved", "next_step", "since", "until"),
    *("unit", "min_amount", "max_amount", "decimals", "config", "automatic", "asserted"),
}
_ROLES = {
    Action.APPROVE: (Role.APPROVER,),
    Action.REJECT: (Role.APPROVER,),
    Action.CANCEL: (Role.AGENT, Role.OPERATOR),
}


@dataclass(frozen=True, slots=True)
class Member:
    number: int
    seen: Seen
    foreseen: Why | None = None
    """Why the preview said that it would be refused."""

    @property
    def risks_duplicate(self) -> bool:
        return self.foreseen is not None and self.foreseen.code is ErrorCode.DUPLICATE_RISK


@dataclass(kw_only=True)
class Group:
    id: str
    instruction: Instruction
    by: str
    scopes: tuple[str, ...]
    """Those of its maker at the preview. They decide who else may see it."""
    task: str | None
    tenants: tuple[str, ...] = ()
    """What its maker was bound to. These too decide who may see it."""
    filters: JsonObject | None
    count: int
    totals: tuple[Charge, ...]
    refusals: tuple[Refusal, ...]
    created_at: datetime

    token_id: str | None = None
    """The token that started it."""
    token_is_for_program: bool = False
    accepts_foreseen_duplicates: bool = False
    started_at: datetime | None = None
    ended_at: datetime | None = None
    why_stopped: str | None = None
    results: dict[ResultKind, int] = field(default_factory=dict)
    leased_until: datetime | None = None
    """Until then one node is asking providers about the next few members."""

    @property
    def is_running(self) -> bool:
        return bool(self.started_at and not self.ended_at)

    @property
    def left(self) -> int:
        return self.count - sum(self.results.values())

    @property
    def due_at(self) -> datetime | None:
        return (self.leased_until or self.started_at) if self.is_running else None

    @property
    def forget_at(self) -> datetime | None:
        if not self.started_at:
            return self.created_at + _UNSTARTED_KEPT_FOR
        return self.ended_at and self.ended_at + KEPT_FOR

    @property
    def credential(self) -> Credential:
        """It outlasts the session and the token's expiry, which say only that the person left."""
        context, for_program = TaskContext(task=self.task), self.token_is_for_program
        return Credential(
            self.by, self.token_id, _NEVER, context=context, is_for_program=for_program
        )

    def status(self, now: datetime) -> Status:
        if self.ended_at:
            return Status.STOPPED if self.why_stopped else Status.FINISHED
        if self.started_at:
            return Status.RUNNING
        return Status.PREVIEWED if now < self.created_at + PREVIEW_LASTS else Status.EXPIRED

    def instruction_for(self, member: Member) -> Instruction:
        instruction = self.instruction.for_one(member.seen)
        if self.accepts_foreseen_duplicates and member.risks_duplicate:
            return instruction.model_copy(update={"accept_duplicate": True})
        return instruction

    def bar_to(self, member: Member) -> Why | None:
        """Nobody agreed to a step that the preview showed as refused, whatever has happened since.

        A cancel that is too late goes ahead, as the preview said that it stops further sends.
        """
        why = member.foreseen
        is_accepted = member.risks_duplicate and self.accepts_foreseen_duplicates
        return None if is_accepted or (why and why.code is ErrorCode.TOO_LATE) else why

    def start(self, credential: Credential, accept_duplicate: bool, now: datetime) -> None:
        """A repeat changes nothing, even after a stop."""
        if accept_duplicate and self.instruction.step is not Action.REDELIVER:
            raise Invalid.at("accept_duplicate", f"it does not apply to {self.instruction.step}")
        if self.started_at:
            return
        if self.why_stopped:
            raise WrongState(f"It cannot be started. {self.why_stopped}")
        if self.status(now) is Status.EXPIRED:
            raise WrongState("The preview has expired, and nothing was done. Make a new one.")
        self.started_at, self.token_id = now, credential.token_id
        self.token_is_for_program = credential.is_for_program
        self.accepts_foreseen_duplicates = accept_duplicate
        if not self.count:
            self.ended_at = now

    def stop(self, why: str, now: datetime) -> None:
        if not self.ended_at:
            self.ended_at, self.why_stopped = now, why

    def count_result(self, result: ResultKind, now: datetime) -> None:
        self.results[result] = self.results.get(result, 0) + 1
        if not self.left:
            self.ended_at = self.ended_at or now

    def view(self, now: datetime, hold: str | None) -> contract.GroupStep:
        instruction, status = self.instruction, self.status(now)
        counts = self.results | {ResultKind.NOT_TRIED: self.left}
        accepted = duplicates_among(self.refusals) if self.accepts_foreseen_duplicates else 0
        return contract.GroupStep(
            id=self.id,
            step=instruction.step,
            status=status,
            by=self.by,
            reason=instruction.reason,
            verdict=instruction.verdict,
            owner=instruction.owner,
            duplicates_accepted=self.count if instruction.accept_duplicate else accepted,
            filters=self.filters,
            count=self.count,
            totals=self.totals,
            refusals=self.refusals,
            results={kind: counts[kind] for kind in ResultKind if counts.get(kind)},
            note=hold if self.is_running else self.why_stopped,
            created_at=self.created_at,
            expires_at=self.created_at + PREVIEW_LASTS if status is Status.PREVIEWED else None,
            started_at=self.started_at,
            ended_at=self.ended_at,
        )


def roles_for(step: Action) -> tuple[Role, ...]:
    return _ROLES.get(step, (Role.OPERATOR,))


def without_personal_data(filters: Filters) -> JsonObject:
    given = filters.model_dump(mode="json", exclude_defaults=True, exclude={"strict"})
    return {name: value if name in _IMPERSONAL_FILTERS else None for name, value in given.items()}
