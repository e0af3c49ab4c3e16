"""One step on a group of effects: what a client asks for, and what it is told."""

from collections.abc import Iterator
from datetime import datetime
from enum import auto
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool

from onceward.contract.open_enum import OpenEnum
from onceward.contract.primitives import Counter, JsonObject, Name, Reason, Request, View
from onceward.contract.requests import Filters, Paging
from onceward.contract.values import Charge
from onceward.contract.vocabulary import ErrorCode, Outcome, State

MAX_GROUP = 100_000

Verdict = Literal["happened", "not_happened", "unknown"]


class Action(OpenEnum):
    """The steps that can be taken on a group."""

    RECONCILE = auto()
    REDELIVER = auto()
    RESOLVE = auto()
    ASSIGN = auto()
    CANCEL = auto()
    ACKNOWLEDGE = auto()
    APPROVE = auto()
    REJECT = auto()


class Status(OpenEnum):
    PREVIEWED = auto()
    EXPIRED = auto()
    RUNNING = auto()
    STOPPED = auto()
    FINISHED = auto()


class ResultKind(OpenEnum):
    DONE = auto()
    ALREADY_DONE = auto()
    NO_NEWS = auto()  # A reconcile learnt nothing.
    SKIPPED = auto()  # The effect changed since it was seen.
    REFUSED = auto()
    FAILED = auto()  # The service failed on this effect, and changed nothing.
    NOT_TRIED = auto()


VOTES = (Action.APPROVE, Action.REJECT)
OPTIONS_OF = {
    Action.RECONCILE: {"reason": False},
    Action.REDELIVER: {"reason": True, "accept_duplicate": False},
    Action.RESOLVE: {"reason": True, "verdict": True},
    Action.ASSIGN: {"reason": False, "owner": True},
    Action.CANCEL: {"reason": True},
    Action.ACKNOWLEDGE: {"reason": True},
    Action.APPROVE: {"reason": False},
    Action.REJECT: {"reason": True},
}
"""The options that each step takes, and whether each is required."""


class Seen(Request):
    """An effect as the caller saw it."""

    id: Name
    version: Counter
    digest: Name | None = None
    """Required to approve."""
    verdict: Verdict | None = None
    """This effect's own verdict, in place of the group's."""
    reason: Reason | None = None
    """This effect's own reason, in place of the group's."""


class Instruction(Request):
    """A step with its options."""

    step: Action
    reason: Reason | None = None
    """It goes into each effect's history."""
    verdict: Verdict | None = None
    """For `resolve`."""
    owner: Name | None = None
    """For `assign`."""
    accept_duplicate: StrictBool = False
    """For `redeliver`: every effect is sent again, even if it may then happen twice."""

    def for_one(self, seen: Seen) -> Self:
        own = {"verdict": seen.verdict or self.verdict, "reason": seen.reason or self.reason}
        return self.model_copy(update=own)

    def misfits(self) -> Iterator[tuple[str, str]]:
        """Each option that is missing or out of place, with what is wrong."""
        takes = OPTIONS_OF[self.step]
        for name in ("reason", "verdict", "owner", "accept_duplicate"):
            if getattr(self, name) and name not in takes:
                yield name, f"it does not apply to {self.step}"
            elif takes.get(name) and not getattr(self, name):
                yield name, "it is required"


class NewGroupStep(Instruction):
    """Give either `filters` or `effects`. A vote needs `effects`."""

    filters: Filters | None = None
    effects: Annotated[list[Seen], Field(fail_fast=True)] | None = None


class StartGroupStep(Request):
    accept_duplicate: StrictBool = False
    """Also sends the effects that the preview counted under `duplicate_risk`, and only those."""


class ItemQuery(Paging):
    result: ResultKind | None = None


class Refusal(View):
    """Effects that would be refused for one reason, as things stood at the preview."""

    code: ErrorCode
    detail: str
    count: int


class GroupStep(View):
    id: str
    step: Action
    status: Status
    by: str
    reason: str | None = None
    verdict: Verdict | None = None
    owner: str | None = None
    duplicates_accepted: int = 0
    """For how many effects the risk of a duplicate has been accepted."""
    filters: JsonObject | None = None
    """What chose the effects. A value that may be personal data is null."""
    count: int
    totals: tuple[Charge, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    results: dict[ResultKind, int] = {}
    """How many effects have each result. They add up to `count`."""
    note: str | None = None
    """Why it stopped, or why it waits."""
    created_at: datetime
    expires_at: datetime | None = None
    """Until when a preview can be started."""
    started_at: datetime | None = None
    ended_at: datetime | None = None


class Item(View):
    """What became of one effect of a group."""

    id: str
    result: ResultKind
    state: State | None = None
    """Where the effect stood just afterwards."""
    outcome: Outcome | None = None
    code: ErrorCode | None = None
    """Why it was refused. Until its turn, why the preview expects a refusal."""
    detail: str = ""
