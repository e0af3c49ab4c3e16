"""The task, subject and tenant that a host fixes for a request, out of the model's reach."""

from typing import Self

from onceward.contract.primitives import HeaderText, Request, Task
from onceward.contract.problems import Invalid
from onceward.contract.requests import Proposal
from onceward.contract.tenants import TenantName
from onceward.contract.views import Effect
from onceward.contract.vocabulary import State

HEADERS = {"task": "Onceward-Task", "subject": "Onceward-Subject", "tenant": "Onceward-Tenant"}
DECLINED = (State.REJECTED, State.CANCELLED)
"""A twin that counts in one of these states was stopped by a person, so no repeat is offered."""
NOTHING_NEW = "Nothing new was done"
"""The start of the advice for a proposal that was answered with its twin."""


class TaskContext(Request):
    """It comes in headers, in MCP's `_meta` or in flags. Its task and tenant confine the caller."""

    task: Task | None = None
    subject: HeaderText | None = None
    tenant: TenantName | None = None

    def headers(self) -> dict[str, bytes]:
        return {HEADERS[name]: value.encode() for name, value in self if value is not None}

    def joined_with(self, other: "TaskContext") -> Self:
        """Adds what `other` says, and refuses it if it says something else."""
        return self.model_copy(update=self._merged(other))

    def applied_to(self, proposal: Proposal) -> Proposal:
        if self.task is self.subject is self.tenant is None:
            return proposal
        return proposal.model_copy(update=self._merged(proposal))

    def _merged(self, other: "TaskContext | Proposal") -> dict[str, str | None]:
        merged = {}
        for name, fixed in self:
            given: str | None = getattr(other, name)
            if fixed and given is not None and given.strip() != fixed:
                raise _contradiction(name)
            merged[name] = fixed or given
        return merged


NO_TASK = TaskContext()


def as_twin(effect: Effect) -> Effect:
    """The effect as the answer to a proposal with no key that repeats it."""
    advice = f"{NOTHING_NEW}: the same was proposed before, as {effect.id}. {effect.advice}"
    if effect.state not in DECLINED:
        advice += (
            " Only if a second one is truly meant, propose it with `repeat_of` set to that id."
        )
    return effect.model_copy(update={"advice": advice})


def is_twin(answer: Effect) -> bool:
    return answer.advice.startswith(NOTHING_NEW)


def missing_key() -> Invalid:
    fix = (
        "give a `task`, such as a ticket's id, or a key that is derived from the task and the step"
    )
    return Invalid.at("key", fix)


def missing_task() -> Invalid:
    return Invalid.at("task", "this type needs one, because its configuration reads `effect.task`")


def _contradiction(name: str) -> Invalid:
    fix = f"it differs from the {name} that the host has set ({HEADERS[name]}); leave it out"
    return Invalid.at(name, fix)
