"""One request to an OpenID Connect issuer, through the configured proxy and certificates."""

from collections.abc import Sequence
from contextlib import aclosing

import httpx

from onceward.catalog.spec.oidc import Oidc
from onceward.executors.http.answer import HttpAnswer
from onceward.executors.http.exchange import build_request, exchange
from onceward.executors.http.route import Route
from onceward.executors.http.spec import HttpProvider
from onceward.executors.http.wire import Wire
from onceward.executors.secrets import SecretReader


async def call_issuer(
    method: str,
    url: httpx.URL,
    oidc: Oidc,
    secrets: SecretReader,
    deadline: float,
    headers: Sequence[tuple[str, str]] = (),
    body: str | None = None,
) -> HttpAnswer:
    """`secrets` must hold the proxy's address, if that is a secret."""
    origin = f"{url.scheme}://{url.netloc.decode()}"
    route = Route.to(HttpProvider(base_url=origin, ca_file=oidc.ca_file, proxy=oidc.proxy), secrets)
    progress = route.progress(url.raw_path.decode(), deadline, fresh=True)
    request = build_request(method, origin, progress, headers, body)
    async with aclosing(Wire()) as wire:
        return await exchange(wire, request)
