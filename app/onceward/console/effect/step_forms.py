"""The forms of an effect's steps: what each one asks for, and how it is shown when refused."""

from collections.abc import Mapping
from dataclasses import dataclass

from onceward.console.effect import amendment, correction, verdict
from onceward.console.effect.fields import Field
from onceward.console.forms import Refusal, refusal_of
from onceward.contract import requests
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, Problem
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.contract.views import Effect
from onceward.contract.vocabulary import CauseCode, ErrorCode, Outcome, Step
from onceward.domain.admission import staged
from onceward.ledger.queries.step_inputs import StepInputs

_REQUESTS: dict[str, type[requests.StepRequest]] = {
    Step.APPROVE: requests.Approve,
    Step.REJECT: requests.Reasoned,
    Step.REVOKE: requests.Reasoned,
    Step.AMEND: requests.Amend,
    Step.CONFIRM: requests.Confirm,
    Step.CANCEL: requests.Cancel,
    Step.RECONCILE: requests.StepRequest,
    Step.RESOLVE: requests.Resolve,
    Step.REDELIVER: requests.Redeliver,
    Step.ASSIGN: requests.Assign,
    Step.COMPENSATE: requests.Reasoned,
    Step.ACKNOWLEDGE: requests.Reasoned,
    Step.NOTE: requests.Reasoned,
}
_PLAIN_FIELDS = ("reason", "outcome", "owner", "accept_duplicate", "checked")
_STALE = (
    "It changed after you opened it, so nothing was done. "
    "This is how it stands now. Read it again, then decide."
)
_MAY_REPEAT = "it may have happened already. Check with the provider first, or tick this"


@dataclass(frozen=True)
class StepForms:
    """`sent` is the form that was just posted, if there is one."""

    effect: Effect
    inputs: StepInputs
    sent: Mapping[str, str]

    @property
    def step(self) -> Step:
        if self.sent.get("step") not in _REQUESTS:
            raise Invalid.at("step", f"use one of {', '.join(_REQUESTS)}")
        return Step(self.sent["step"])

    def request(self) -> requests.StepRequest:
        check_json(dict(self.sent))
        model, effect = _REQUESTS[self.step], self.effect
        names = model.model_fields.keys() - {"params", "result"}
        given: JsonObject = {
            name: text for name in names if (text := self.sent.get(name, "").strip())
        }
        if "version" not in given:
            raise Invalid.at("version", "it is required")
        if self.step is Step.AMEND and self.is_correction:
            given["params"] = correction.params_from(self.inputs, effect.params, self.sent)
        elif self.step is Step.AMEND:
            given["params"] = amendment.params_from(self.inputs.type, effect.params, self.sent)
        if self.step is Step.RESOLVE and given.get("outcome") == Outcome.HAPPENED:
            given["result"] = verdict.result_from(self.inputs, effect, self.sent)
        if "accept_duplicate" in given:
            given["accept_duplicate"] = given["accept_duplicate"] == "yes"
        return validated(model, given)

    def refusal(self, problem: Problem | None) -> Refusal:
        if not problem:
            return Refusal()
        if problem.code is ErrorCode.STALE_DIGEST:
            return Refusal(_STALE, status=problem.status)
        if problem.code is ErrorCode.DUPLICATE_RISK:
            errors = Invalid.at("accept_duplicate", _MAY_REPEAT).problem.errors
            problem = problem.model_copy(update={"errors": errors})
        fields = self.params if self.step is Step.AMEND else self.result
        problem = amendment.in_major_units(problem, fields)
        return refusal_of(problem, *_PLAIN_FIELDS, *(field.name for field in fields))

    @property
    def params(self) -> list[Field]:
        return amendment.fields(self.inputs.type, self.effect.params)

    @property
    def result(self) -> list[Field]:
        return verdict.fields(self.inputs, self.effect)

    @property
    def edits(self) -> dict[str, str]:
        """Only these are kept after a refusal, or an old tab would undo a newer amendment."""
        return amendment.edits(self.params, self.sent)

    @property
    def typed(self) -> list[str]:
        names = (*(field.name for field in self.result), "owner", "reason")
        return list(filter(None, [*self.edits.values(), *map(self.sent.get, names)]))

    @property
    def is_correction(self) -> bool:
        return "correction" in self.sent

    @property
    def corrections(self) -> list[correction.Choice]:
        return correction.choices(self.inputs)

    @property
    def may_approve_corrected(self) -> bool:
        return all(place.lowers for place in self.inputs.to_correct)

    @property
    def amounts_now(self) -> str:
        return staged.amounts_now(self.inputs.unchecked)

    @property
    def is_ruled_out(self) -> bool:
        """A person said that it did not happen, which is not the provider refusing it."""
        effect = self.effect
        return effect.cause.code is CauseCode.RESOLVED and effect.outcome is Outcome.NOT_HAPPENED
