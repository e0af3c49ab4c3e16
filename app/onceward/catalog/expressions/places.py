"""Where a type has expressions, and what those in each place may read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from onceward.catalog.expressions.variables import EFFECT_FIELDS
from onceward.catalog.faults import Key
from onceward.catalog.spec.requests import Request
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json


@dataclass(frozen=True, slots=True)
class Place:
    """What the expressions under one key of the file may read."""

    variables: frozenset[str]
    effect_fields: frozenset[str] = frozenset(EFFECT_FIELDS)
    dependency_results: bool = False
    """Results arrive after approval, so nothing that an approver sees may depend on them."""
    only_dependency_ids: bool = False
    """A dependency's other fields can change, and the value must stay what it was at admission."""
    public: bool = False
    """Whether the value is shown unmasked, and so may not read a sensitive parameter."""

    def plus(self, *variables: str) -> "Place":
        return replace(self, variables=self.variables.union(variables))


_UNCHANGING = frozenset({"principal", "subject", "type", "key", "task", "tenant"})
_FIXED = Place(frozenset({"params", "vars", "effect"}), _UNCHANGING | {"resource"})
_IDENTITY = replace(_FIXED.plus("after"), only_dependency_ids=True)
_RESOURCE = Place(_FIXED.variables, _UNCHANGING, public=True)
_CURRENT = Place(_FIXED.variables | {"now", "after"})
SUMMARY = Place(_CURRENT.variables, _FIXED.effect_fields | {"charge", "reason"})
_ANSWERED = _CURRENT.plus("response", "object")
_SENDING = replace(_CURRENT, dependency_results=True)
_SEARCHING = _SENDING.plus("response", "object")
_EVENT = Place(frozenset({"event", "vars"}))
_EVENT_ABOUT_EFFECT = _SENDING.plus("event", "result")
RULE = _CURRENT.plus("recent", "tenant")
SHARE = replace(_FIXED.plus("facts"), public=True)
LIMIT = Place(frozenset({"tenant"}))

Slot = tuple[Key, Json, Place]


def templates_of(spec: TypeSpec) -> Iterator[Slot]:
    yield ("summary",), spec.summary, SUMMARY
    yield ("resource",), spec.resource, _RESOURCE
    yield ("unique_by",), spec.unique_by, _IDENTITY
    yield ("rejection_by",), spec.rejection_by, _FIXED
    if spec.charge:
        yield ("charge",), spec.charge.model_dump(), _FIXED
    for key, request, place in requests_of(spec):
        yield key, request.model_dump(), place
    for at, rule in enumerate(spec.responses):
        yield ("responses", at, "message"), rule.message, _ANSWERED
        yield ("responses", at, "retry_after"), rule.retry_after, _ANSWERED
    # A lookup's match and an event's object have no response of their own.
    unanswered = spec.recovery.lookup or (spec.evidence.webhook and spec.evidence.webhook.object)
    yield ("result",), spec.result, _CURRENT.plus("object") if unanswered else _ANSWERED
    if spec.precondition:
        yield ("precondition", "facts"), spec.precondition.facts, _ANSWERED
        yield ("precondition", "message"), spec.precondition.message, _ANSWERED
    if spec.compensation:
        yield ("compensation", "params"), spec.compensation.params, _CURRENT.plus("result")


def conditions_of(spec: TypeSpec) -> Iterator[Slot]:
    """The keys whose values are bare CEL, with no `${…}` around it."""
    for at, rule in enumerate(spec.responses):
        yield ("responses", at, "when"), rule.when, _ANSWERED
    if lookup := spec.recovery.lookup:
        yield ("recovery", "lookup", "matches"), lookup.matches, _SEARCHING
        yield ("recovery", "lookup", "next_page"), lookup.next_page, _SEARCHING
    yield ("evidence", "verified"), spec.evidence.verified, _SEARCHING.plus("result")
    yield ("evidence", "failed"), spec.evidence.failed, _SEARCHING.plus("result")
    if webhook := spec.evidence.webhook:
        yield ("evidence", "webhook", "ref"), webhook.ref, _EVENT
        yield ("evidence", "webhook", "object"), webhook.object, _EVENT
        yield ("evidence", "webhook", "verified"), webhook.verified, _EVENT_ABOUT_EFFECT
        yield ("evidence", "webhook", "failed"), webhook.failed, _EVENT_ABOUT_EFFECT
    if spec.precondition:
        yield ("precondition", "require"), spec.precondition.require, _ANSWERED


def requests_of(spec: TypeSpec) -> Iterator[tuple[Key, Request, Place]]:
    yield ("request",), spec.request, _SENDING
    if spec.recovery.lookup:
        yield ("recovery", "lookup", "request"), spec.recovery.lookup.request, _SENDING
    if spec.precondition:
        yield ("precondition", "request"), spec.precondition.request, _CURRENT
    if spec.evidence.request:
        yield ("evidence", "request"), spec.evidence.request, _SENDING.plus("result")
