"""Adds the provider's address, headers and credentials to a call, and sends it."""

from collections.abc import Iterator

import httpx

from onceward.catalog.calls.call import Answer
from onceward.catalog.samples.samples import NOW, REF
from onceward.executors.base import CallScope, Transport
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http import signatures
from onceward.executors.http.answer import HttpAnswer
from onceward.executors.http.auth import Authenticator
from onceward.executors.http.exchange import (
    BodyReader,
    BodyUnreadable,
    build_request,
    exchange,
    read_body,
)
from onceward.executors.http.network import Outgoing, RequestProgress
from onceward.executors.http.request import HttpCall
from onceward.executors.http.route import Route
from onceward.executors.http.spec import HttpProvider
from onceward.executors.http.wire import network_for
from onceward.executors.secrets import SecretReader, by_name
from onceward.executors.server_spec import Auth


class HttpTransport(Transport[HttpProvider, HttpCall]):
    def __init__(self, http: httpx.AsyncBaseTransport | None) -> None:
        self._network = network_for(http)
        self._authenticator = Authenticator(self._network)

    async def call(
        self, call: HttpCall, scope: CallScope[HttpProvider], deadline: float
    ) -> HttpAnswer:
        provider, secrets = scope.provider, scope.secrets
        if key := provider.auth and provider.auth.standard_webhooks:
            ref, now = scope.context.effect.ref, scope.context.now
            signed = dict(signatures.sign(key, secrets, ref, now, call.body))
            own = {name: each for name, each in call.headers.items() if name not in signed}
            call = call.model_copy(update={"headers": own | signed})
        # A pooled connection may close just as it is written to. An effect with no key and no
        # lookup would then stay in doubt, so it gets a connection of its own.
        answer = await self.send(call, provider, secrets, deadline, fresh=not scope.recoverable)
        if provider.proxy and answer.status == 407:
            scope.answer = answer
            raise NotSent("the proxy answered 407: it wants other credentials")
        return answer

    async def send(
        self,
        call: HttpCall,
        provider: HttpProvider,
        secrets: SecretReader,
        deadline: float,
        *,
        fresh: bool = False,
        read: BodyReader = read_body,
    ) -> HttpAnswer:
        """Makes one request, also for the kinds whose protocol runs over HTTP."""
        request = await self._build(call, provider, secrets, deadline, fresh)
        try:
            answer = await exchange(self._network, request, read)
        except BodyUnreadable as fault:
            answer = fault.answer
        except AnswerLost as fault:
            self._forget_refused_token(provider, secrets, fault.partial)
            raise
        self._forget_refused_token(provider, secrets, answer)
        return answer

    async def aclose(self) -> None:
        await self._network.aclose()

    async def _build(
        self,
        call: HttpCall,
        provider: HttpProvider,
        secrets: SecretReader,
        deadline: float,
        fresh: bool,
    ) -> Outgoing:
        try:
            route = Route.to(provider, secrets)
            headers = [(name, secrets.read(value)) for name, value in provider.headers.items()]
            headers += call.headers.items()
            if (auth := provider.auth) and not auth.standard_webhooks:
                headers.append(await self._authenticator.header(auth, route, secrets, deadline))
            progress = route.progress(route.address.target(call.target), deadline, fresh=fresh)
            return build_request(call.method, route.address.origin, progress, headers, call.body)
        except NotSent:
            raise
        except Exception as fault:
            raise NotSent(f"the request could not be built ({type(fault).__name__})") from None

    def _forget_refused_token(
        self, provider: HttpProvider, secrets: SecretReader, answer: Answer | None
    ) -> None:
        if answer and answer.status == 401:
            secrets.note_refusal()
            if provider.auth:
                self._authenticator.forget(provider.auth, secrets)


def check_route(provider: HttpProvider, secrets: SecretReader) -> None:
    """Raises `NotSent` if the address, the proxy or the TLS files cannot be used."""
    Route.to(provider, secrets)


def preview(provider: HttpProvider, call: HttpCall) -> str:
    headers = [(name, by_name(value)) for name, value in provider.headers.items()]
    headers += [*call.headers.items(), *(_credentials(provider.auth) if provider.auth else ())]
    # A real request is built, to show the headers that are added and leave out those dropped.
    nowhere = RequestProgress(target="/", deadline=0)
    request = build_request(call.method, "http://unused", nowhere, headers, call.body).as_httpx()
    lines = [f"{call.method} {by_name(provider.base_url)}{call.target}"]
    lines += [f"{n.decode()}: {value.decode()}" for n, value in request.headers.raw if n != b"Host"]
    return "\n".join([*lines, "", call.body] if call.body else lines)


def _credentials(auth: Auth) -> Iterator[tuple[str, str]]:
    if auth.bearer:
        yield "Authorization", f"Bearer {by_name(auth.bearer)}"
    if auth.header:
        yield auth.header.name, auth.header.prefix + by_name(auth.header.value)
    if basic := auth.basic:
        login = f"{by_name(basic.username)}:{by_name(basic.password or '')}"
        yield "Authorization", f"Basic <base64 of {login}>"
    if auth.oauth2:
        yield "Authorization", f"Bearer <a token from {auth.oauth2.token_url}>"
    if auth.standard_webhooks:
        yield "webhook-id", REF
        yield "webhook-timestamp", str(int(NOW.timestamp()))
        yield "webhook-signature", f"v1,<signed with {auth.standard_webhooks.name}>"
