"""One version of an effect's type, compiled: it renders the calls and reads their answers."""

from dataclasses import replace
from typing import Self, TypeVar

from onceward.catalog.calls.answers import AnswerRule
from onceward.catalog.calls.call import Answer, Call, Renderer
from onceward.catalog.calls.lookups import Ask, CompiledLookup, LookupPage
from onceward.catalog.calls.provider_events import EventReader
from onceward.catalog.calls.reads import PreconditionReader, ReadBackReader
from onceward.catalog.description import Describer, masking
from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.places import requests_of
from onceward.catalog.expressions.references import reaches_dependency_result
from onceward.catalog.expressions.templates import StandIn, Template
from onceward.catalog.expressions.variables import Variables, variables_of
from onceward.catalog.faults import dotted
from onceward.catalog.kinds import executor_of
from onceward.catalog.params.admitted_nulls import AdmittedNulls
from onceward.catalog.params.normalize import Params
from onceward.catalog.params.sizes import Allowance
from onceward.catalog.spec.base import short_hash
from onceward.catalog.spec.requests import Request
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.vocabulary import EvidenceKind, ObservationKind, Shows, Source
from onceward.domain.delivery.calls import Finding, Inspection, Observation
from onceward.domain.effect.context import Context, Description, Unevaluable
from onceward.domain.effect.type_settings import TypeSettings

_Part = TypeVar("_Part")


class EffectType:
    """A method that evaluates expressions raises `Unevaluable`, unless it says otherwise."""

    def __init__(self, name: str, spec: TypeSpec) -> None:
        self.name, self.spec, self.vars = name, spec, spec.vars
        self.document = spec.document()
        self.version = short_hash(name, self.document)
        self.settings = _settings_of(spec)

        self._params = Params(spec.params, spec)
        self.params_schema, self.params_shape = self._params.schema, self._params.shape
        self.money_in = self._params.money_in
        self._admitted_nulls = AdmittedNulls(self._params.shape)
        reading = ["verbatim"] if spec.verbatim_params else []
        self.content_version = short_hash(self.params_schema, sorted(spec.after), *reading)
        """Versions of a type that share this read every proposal's content in the same way."""
        self._describer = Describer(name, spec)
        self.charge_params = frozenset(filter(self._describer.charge_reads, self._params.names))

        self.executor = executor_of(type(spec.request))
        self._request = self.compile("request", spec.request)
        self._reads = {
            key[0]: self.compile(dotted(key), request)
            for key, request, _ in requests_of(spec)
            if key[0] in ("evidence", "precondition")
        }
        self._trial_requests = [
            self.compile(dotted(key), request, _stand_in_for_results)
            for key, request, place in requests_of(spec)
            if "result" not in place.variables
        ]
        self._answer_rules = [
            AnswerRule(f"responses.{at}", rule, masking(spec.sensitive))
            for at, rule in enumerate(spec.responses)
        ]
        has_own_result = spec.result is not None and not self.executor.fixed_result
        self._result = Template("result", spec.result) if has_own_result else None

        lookup, evidence, compensation = spec.recovery.lookup, spec.evidence, spec.compensation
        self._lookup = self.executor.compile_lookup(lookup) if lookup else None
        self._read_back = ReadBackReader(evidence) if evidence.kind == "read_back" else None
        self._events = EventReader(evidence.webhook, self._result) if evidence.webhook else None
        self._precondition = None
        if spec.precondition:
            self._precondition = PreconditionReader(spec.precondition, masking(spec.sensitive))
        self._compensation = None
        if compensation:
            self._compensation = Template(
                "compensation.params", compensation.params, keeps_null=self._admitted_nulls
            )

    @classmethod
    def from_document(cls, name: str, document: str) -> Self:
        return cls(name, TypeSpec.model_validate_json(document))

    def normalize(self, params: JsonObject | str, allowance: Allowance | None = None) -> JsonObject:
        """The one value that policy, approvers and the wire all use. Raises `Invalid`."""
        return self._params.normalize(params, allowance)

    def describe(self, context: Context) -> Description:
        return self._describer.describe(context)

    def describe_ahead(self, params: JsonObject) -> Description | None:
        """None if the description depends on more than the parameters."""
        return self._describer.describe_ahead(params)

    def check(self, context: Context) -> None:
        """Renders the calls ahead of time, as far as is possible before dependencies are done."""
        variables = self._variables(context)
        for render in self._trial_requests:
            render(variables)

    def compile(self, key: str, request: Request, stand_in: StandIn | None = None) -> Renderer:
        """Compiles one of the type's requests. Only the one that has the effect gets its key."""
        if request is not self.spec.request:
            return self.executor.compile(key, request, stand_in)
        idempotency = self.spec.recovery.idempotency
        return self.executor.compile(key, request, stand_in, self._admitted_nulls, idempotency)

    def render(self, context: Context) -> Call:
        return self._request(self._variables(context))

    def interpret(self, context: Context, answer: Answer) -> Observation:
        """Never raises: an answer that cannot be read leaves the outcome unknown."""
        variables = answer.added_to(self._variables(context))
        observation = answer.by_default(context.now)
        rules = self._answer_rules if answer.is_subject_to_rules else []
        try:
            if rule := next((r for r in rules if r.applies(answer, variables)), None):
                observation = rule.observe(answer, context.now, variables)
        except Unevaluable as fault:
            return _unread(observation, answer, fault)
        if observation.kind is not ObservationKind.ACCEPTED or not self._result:
            return observation
        try:
            reply = observation.result if self.executor.default_result else None
            return replace(observation, result=self._result.value(variables), reply=reply)
        except Unevaluable as fault:
            if not answer.stands_without_result:
                return _unread(observation, answer, fault)
            lack = f"Its result could not be read: {answer.unreadable or fault}."
            return replace(observation, message=f"{observation.message} {lack}")

    def keeps_whole_answer(self, observation: Observation) -> bool:
        """Whether the observation's `result` is the kind's default, and not the type's choice."""
        is_chosen = self._result and observation.kind is ObservationKind.ACCEPTED
        return bool(self.executor.default_result) and not is_chosen

    @property
    def lookup(self) -> CompiledLookup:
        return self._required(self._lookup, "lookup")

    async def look_up(self, context: Context, ask: Ask) -> Finding:
        """One match is enough to show an effect, but absence needs every page."""
        seen = await self.lookup.search(self._variables(context), ask)
        if seen.count == 1:
            return self.found(context, seen.match, whole_list=not seen.gap)
        if seen.count:
            shows, message = Shows.SEVERAL, f"The lookup found {seen.count} matches."
        elif seen.gap:
            shows, message = Shows.CANNOT_TELL, seen.gap
        else:
            shows, message = Shows.ABSENT, "The lookup found no match."
        return Finding(source=Source.LOOKUP, shows=shows, message=message)

    def lookup_page(self, context: Context, answer: Answer) -> LookupPage:
        return self.lookup.read(self._variables(context), answer)

    def found(self, context: Context, match: Json, *, whole_list: bool = True) -> Finding:
        unread = "" if whole_list else " It could not read the whole list, to rule out a second."
        variables = {**self._variables(context), "object": match}
        return Finding(
            source=Source.LOOKUP,
            shows=Shows.EXISTS,
            message=f"A lookup found it at the provider.{unread}",
            result=self._result.value(variables) if self._result else None,
        )

    def read_back_call(self, context: Context) -> Call:
        return self._required(self._reads.get("evidence"), "read-back")(self._variables(context))

    def read_back(self, context: Context, answer: Answer) -> Finding:
        """An answer that cannot be read shows `cannot_tell`."""
        return self._required(self._read_back, "read-back").read(self._variables(context), answer)

    def ref_in(self, event: Json) -> str | None:
        """Never raises: an event that cannot be read is about something else."""
        return self._events.ref({"event": event, "vars": self.vars}) if self._events else None

    def read_event(self, context: Context, event: Json) -> Finding:
        """Reads an event that names the effect. One with no readable status shows `exists`."""
        return self._required(self._events, "webhook").read(
            {**self._variables(context), "event": event}
        )

    def precondition_call(self, context: Context) -> Call:
        return self._required(self._reads.get("precondition"), "precondition")(
            self._variables(context)
        )

    def inspect(self, context: Context, answer: Answer) -> Inspection:
        """An answer that cannot be read leaves `holds` as None."""
        return self._required(self._precondition, "precondition").read(
            self._variables(context), answer
        )

    def compensation_params(self, context: Context) -> JsonObject:
        return dict(
            self._required(self._compensation, "compensation").value(self._variables(context))
        )

    def _variables(self, context: Context) -> Variables:
        return variables_of(context, self.vars)

    def _required(self, part: _Part | None, name: str) -> _Part:
        if part is None:
            raise Unevaluable(f"the type {self.name} has no {name}")
        return part


def _unread(observation: Observation, answer: Answer, fault: Unevaluable) -> Observation:
    reason = answer.unreadable or fault
    message = f"The provider's answer ({answer.label}) could not be read: {reason}."
    return replace(observation, kind=ObservationKind.UNKNOWN, message=message)


def _stand_in_for_results(expression: Expression) -> str | None:
    """At admission, dependencies have no results yet, so a word takes the place of each."""
    return "pending" if any(map(reaches_dependency_result, expression.paths)) else None


def _settings_of(spec: TypeSpec) -> TypeSettings:
    recovery, evidence = spec.recovery, spec.evidence
    return TypeSettings(
        expires_in=spec.expires_in,
        checkpoint=spec.checkpoint,
        has_precondition=spec.precondition is not None,
        is_pinned=spec.pin is not None,
        has_compensation=spec.compensation is not None,
        reject_on_takeover=spec.on_takeover == "reject",
        sensitive=frozenset(spec.sensitive),
        facts=frozenset(spec.precondition.facts if spec.precondition else ()),
        key_lifetime=recovery.idempotency.lifetime if recovery.idempotency else None,
        lookup_within=recovery.lookup.within if recovery.lookup else None,
        trust_absence=recovery.lookup is not None and recovery.lookup.trust_absence,
        settle=recovery.settle,
        resend_when_ambiguous=recovery.when_ambiguous == "resend",
        max_attempts=recovery.max_attempts,
        backoff_initial=recovery.backoff.initial,
        backoff_max=recovery.backoff.max,
        evidence=EvidenceKind(evidence.kind),
        evidence_every=evidence.every,
        evidence_within=evidence.within,
        watch=evidence.watch,
    )
