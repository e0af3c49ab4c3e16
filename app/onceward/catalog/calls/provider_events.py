"""What a provider's event says of an effect."""

from contextlib import suppress
from functools import lru_cache

from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.templates import Template, text_of
from onceward.catalog.expressions.variables import Variables
from onceward.catalog.spec.evidence_spec import EventSpec
from onceward.catalog.spec.providers import Provider
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.vocabulary import Shows, Source
from onceward.domain.delivery.calls import Finding
from onceward.domain.effect.context import Unevaluable


class EventReader:
    """No method raises: providers send events of every shape, mostly about something else."""

    def __init__(self, spec: EventSpec, result: Template | None) -> None:
        self._ref = Expression("evidence.webhook.ref", spec.ref)
        self._verified = Expression("evidence.webhook.verified", spec.verified)
        self._failed = Expression("evidence.webhook.failed", spec.failed or "false")
        self._object = Expression("evidence.webhook.object", spec.object or "null")
        self._result = result

    def ref(self, variables: Variables) -> str | None:
        with suppress(Unevaluable):
            if isinstance(ref := self._ref.evaluate(variables), str):
                return ref
        return None

    def read(self, variables: Variables) -> Finding:
        result = self._result_in(variables)
        # The event may arrive before the answer, so its own result stands in for a missing one.
        variables = {**variables, "result": variables["result"] or result or {}}
        try:
            if self._failed.holds(variables):
                shows, message = Shows.FAILED, "The provider's event says that it failed."
            elif self._verified.holds(variables):
                shows, message = Shows.VERIFIED, "The provider's event says that it happened."
            else:
                shows, message = Shows.EXISTS, "The provider's event gives no final status yet."
        except Unevaluable as fault:
            shows, message = Shows.EXISTS, f"The provider's event has no readable status: {fault}."
        return Finding(source=Source.WEBHOOK, shows=shows, message=message, result=result)

    def _result_in(self, variables: Variables) -> JsonObject | None:
        with suppress(Unevaluable):
            if self._result and (found := self._object.evaluate(variables)) is not None:
                return dict(self._result.value({**variables, "object": found}))
        return None


def is_about_account(provider: Provider, event: Json) -> bool:
    """An event that names no account is about none, if the provider's `webhook` looks for one."""
    if not (provider.webhook and provider.webhook.account):
        return True
    try:
        named = text_of(_account_reader(provider.webhook.account), {"event": event})
    except Unevaluable:
        return False
    return named == provider.account


@lru_cache(maxsize=256)
def _account_reader(source: str) -> Expression:
    return Expression("webhook.account", source)
