"""Makes every call to a provider, through the transport of its kind.

Whatever happens comes back as a value that is safe to store: classified, redacted and bounded.
"""

import time
from collections.abc import Collection
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any, Self

import httpx

from onceward.catalog.calls.call import Answer, Call
from onceward.catalog.effect_type import EffectType
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.requests import Request
from onceward.contract.primitives import JsonObject
from onceward.contract.values import Receipt
from onceward.contract.vocabulary import ObservationKind, Shows, Source
from onceward.domain.delivery import schedule
from onceward.domain.delivery.calls import CredentialFault, Finding, Inspection, Observation
from onceward.domain.effect.context import Context
from onceward.executors.base import CallScope, Transport
from onceward.executors.faults import AnswerLost, NotSent, explain, explain_read
from onceward.executors.readiness import lacking_credentials, waits_for_credentials
from onceward.executors.redaction import Redactor
from onceward.executors.registry import EXECUTORS
from onceward.executors.secrets import SecretReader, secrets_for_calls
from onceward.executors.secrets_fetching import fetch_into

_MESSAGE_LENGTH = 1000
_EXCERPT_LENGTH = 500
_REQUEST_ID_LENGTH = 200


class ProviderClient:
    """No call raises, unless it is cancelled. Use one provider client on one event loop."""

    def __init__(self, http: httpx.AsyncBaseTransport | None = None) -> None:
        """`http` replaces the network. It raises `httpx.ConnectError` if nothing was sent."""
        self._transports = {
            kind: transport
            for kind, executor in EXECUTORS.items()
            if (transport := executor.open_transport(http))
        }

    @classmethod
    def through(cls, kind: str, transport: Transport[Any, Any]) -> Self:
        """A provider client that has this one transport, and opens no other."""
        provider_client = cls.__new__(cls)
        provider_client._transports = {kind: transport}
        return provider_client

    def is_ready(self, provider: Provider) -> bool:
        """Whether this node can call the provider now. It never can if the provider pulls work."""
        transport = self._transports.get(provider.kind)
        return bool(
            transport and transport.is_ready(provider) and not lacking_credentials(provider)
        )

    def makes_calls_to(self, provider: Provider) -> bool:
        return provider.kind in self._transports

    def transport_of(self, kind: str) -> Transport[Any, Any]:
        """For what only one kind can do, such as listing the tools of an MCP server."""
        return self._transports[kind]

    @property
    def holds_providers(self) -> bool:
        return any(transport.holds_providers for transport in self._transports.values())

    async def keep_only(self, providers: Collection[Provider]) -> None:
        """Stops the processes of providers that have left the configuration."""
        for kind, transport in self._transports.items():
            await transport.keep_only([each for each in providers if each.kind == kind])

    async def prepare(self, provider: Provider) -> str | None:
        """Makes the provider ready for calls, or says why that failed."""
        secrets = SecretReader()
        try:
            await fetch_into(secrets, secrets_for_calls(provider))
            secrets.check_fetched()
            if lack := lacking_credentials(provider):
                raise NotSent(lack)
            await self._transports[provider.kind].prepare(provider, secrets)
        except Exception as fault:
            reason = str(fault) if isinstance(fault, NotSent) else type(fault).__name__
            return Redactor(secrets.used).prose(reason, _MESSAGE_LENGTH)
        return None

    async def send(
        self, provider: Provider, effect_type: EffectType, context: Context, *, seconds: float
    ) -> Observation:
        """Sends the effect's call at most once, and writes nothing after `seconds`."""
        settings = effect_type.settings
        recoverable = settings.key_lifetime is not None or settings.has_lookup
        calls = self._calls(provider, effect_type, context, recoverable=recoverable, sends=True)
        try:
            if (stored := context.effect.call) is None:
                raise NotSent("the effect has no request to send")
            call = EXECUTORS[stored["kind"]].call_model.model_validate(stored)
            observation = effect_type.interpret(context, await calls.make(call, seconds))
        except NotSent as fault:
            observation = Observation(kind=ObservationKind.RETRY, message=explain(fault))
        except Exception as fault:
            observation = Observation(kind=ObservationKind.UNKNOWN, message=explain(fault))
        is_whole_answer = effect_type.keeps_whole_answer(observation)
        return calls.report_observation(observation, masks_result=is_whole_answer)

    async def look_up(
        self, provider: Provider, effect_type: EffectType, context: Context
    ) -> Finding:
        """Searches every page for the effect. Each page has the provider's timeout."""
        calls = self._calls(provider, effect_type, context)
        try:
            return calls.report_finding(await effect_type.look_up(context, calls.read))
        except Exception as fault:
            return calls.report_finding(_cannot_tell(Source.LOOKUP, fault))

    async def read_back(
        self, provider: Provider, effect_type: EffectType, context: Context
    ) -> Finding:
        calls = self._calls(provider, effect_type, context)
        try:
            answer = await calls.read(effect_type.read_back_call(context))
            return calls.report_finding(effect_type.read_back(context, answer))
        except Exception as fault:
            return calls.report_finding(_cannot_tell(Source.READ_BACK, fault))

    async def inspect(
        self, provider: Provider, effect_type: EffectType, context: Context
    ) -> Inspection:
        calls = self._calls(provider, effect_type, context)
        try:
            answer = await calls.read(effect_type.precondition_call(context))
            inspection = effect_type.inspect(context, answer)
        except Exception as fault:
            inspection = Inspection(holds=None, message=explain_read(fault))
        return calls.report_inspection(inspection)

    async def inspect_for_send(
        self, provider: Provider, effect_type: EffectType, context: Context
    ) -> Inspection:
        """Checks the type's pin and then its precondition, each if it applies."""
        if pin := effect_type.spec.pin:
            calls = self._calls(provider, effect_type, context)
            try:
                check = _compared(pin, await calls.current_pin(effect_type.spec.request))
            except Exception as fault:
                check = Inspection(holds=None, message=explain_read(fault), is_of_pin=True)
            if not (
                check.holds and schedule.needs_inspection(context.effect, effect_type.settings)
            ):
                return calls.report_inspection(check)
        return await self.inspect(provider, effect_type, context)

    async def aclose(self) -> None:
        """Closes every transport, even if closing one of them fails."""
        async with AsyncExitStack() as stack:
            for transport in self._transports.values():
                stack.push_async_callback(transport.aclose)

    def _calls(
        self,
        provider: Provider,
        effect_type: EffectType,
        context: Context,
        *,
        recoverable: bool = True,
        sends: bool = False,
    ) -> "_Calls":
        params = context.effect.params
        sensitive = [params[name] for name in effect_type.settings.sensitive if name in params]
        pin = effect_type.spec.pin if sends else None
        scope = CallScope(provider, context, recoverable, sensitive, pin)
        return _Calls(self._transports.get(provider.kind), scope)


class _Calls:
    """The calls of one send, lookup, read-back or precondition, and the redacted report of them."""

    def __init__(self, transport: Transport[Any, Any] | None, scope: CallScope[Provider]) -> None:
        self._transport, self._scope = transport, scope
        self._began = time.monotonic()

    async def make(self, call: Call, seconds: float) -> Answer:
        scope = self._scope
        scope.answer = None
        if call.kind != scope.provider.kind:
            raise NotSent(f"the provider is no longer of kind {call.kind}")
        if self._transport is None:
            raise NotSent("the provider pulls its work, and takes no calls")
        deadline = time.monotonic() + seconds
        # A call that began with little time left would probably end in doubt.
        await fetch_into(scope.secrets, secrets_for_calls(scope.provider), seconds / 2)
        scope.secrets.check_fetched()
        try:
            scope.answer = await self._transport.call(call, scope, deadline)
        except AnswerLost as fault:
            scope.answer = fault.partial
            raise
        return scope.answer

    async def read(self, call: Call) -> Answer:
        return await self.make(call, self._scope.provider.timeout.total_seconds())

    async def current_pin(self, request: Request) -> str | None:
        assert self._transport
        deadline = time.monotonic() + self._scope.provider.timeout.total_seconds()
        return await self._transport.current_pin(request, self._scope, deadline)

    def report_observation(
        self, observation: Observation, *, masks_result: bool = False
    ) -> Observation:
        result = self._result(observation.result)
        return replace(
            observation,
            message=self._redactor.prose(observation.message, _MESSAGE_LENGTH),
            result=self._redactor.masked(result) if masks_result else result,
            reply=self._redactor.masked(self._result(observation.reply)),
            receipt=self._receipt(),
            credentials=self._credential_fault(observation.kind is ObservationKind.RETRY),
        )

    def report_finding(self, finding: Finding) -> Finding:
        return replace(
            finding,
            message=self._redactor.prose(finding.message, _MESSAGE_LENGTH),
            result=self._result(finding.result),
            receipt=self._receipt(),
            retry_after=self._wait(polling=finding.source is Source.READ_BACK),
            credentials=self._credential_fault(finding.shows is Shows.CANNOT_TELL),
        )

    def report_inspection(self, inspection: Inspection) -> Inspection:
        return replace(
            inspection,
            message=self._redactor.prose(inspection.message, _MESSAGE_LENGTH),
            facts=self._redactor.data(inspection.facts),
            receipt=self._receipt(),
            retry_after=self._wait(polling=False),
        )

    @cached_property
    def _redactor(self) -> Redactor:
        """The redactor is made after the last call, when every secret that was used is known."""
        return Redactor(self._scope.secrets.used, self._scope.sensitive)

    def _credential_fault(self, came_to_nothing: bool) -> CredentialFault | None:
        """A type's rule may have read more into the answer, and then that stands."""
        fault = self._scope.secrets.fault if came_to_nothing else None
        return fault if fault and waits_for_credentials(self._scope.provider) else None

    def _result(self, members: JsonObject | None) -> JsonObject | None:
        return None if members is None else self._redactor.data(members)

    def _receipt(self) -> Receipt:
        answer, elapsed_ms = self._scope.answer, round((time.monotonic() - self._began) * 1000)
        if answer is None:
            return Receipt(elapsed_ms=elapsed_ms)
        request_id = answer.request_id
        return Receipt(
            status=answer.status,
            elapsed_ms=elapsed_ms,
            request_id=request_id and self._redactor.prose(request_id, _REQUEST_ID_LENGTH),
            excerpt=self._redactor.prose(answer.text, _EXCERPT_LENGTH) or None,
        )

    def _wait(self, *, polling: bool) -> timedelta | None:
        """A wait that comes with a success says when to poll again. Only a read-back polls."""
        answer = self._scope.answer
        if answer is None or (answer.is_success and not polling):
            return None
        return answer.wait_asked(self._scope.context.now)


def _cannot_tell(source: Source, fault: Exception) -> Finding:
    return Finding(source=source, shows=Shows.CANNOT_TELL, message=explain_read(fault))


def _compared(pinned: str, current: str | None) -> Inspection:
    if current == pinned:
        return Inspection(holds=True, message="The pin matches.", is_of_pin=True)
    change = f"has changed, and its pin would now be {current}" if current else "is gone"
    message = f"The tool that this effect's type pins {change}. Review it, and update the type."
    return Inspection(holds=False, message=message, is_of_pin=True)
