"""One request to a server that holds secrets. No fault quotes its answer, which may hold one."""

from contextlib import aclosing

import httpx

from onceward.catalog.spec.secrets import HttpSource, SourceAuth
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.exchange import build_request, exchange
from onceward.executors.http.route import Route, parse_address
from onceward.executors.http.spec import HttpProvider
from onceward.executors.http.wire import Wire
from onceward.executors.secrets import SecretReader


async def ask(source: HttpSource, deadline: float) -> tuple[str, frozenset[str]]:
    """Gives the answer's text, and the credentials that got it. Raises `NotSent`."""
    secrets = SecretReader()
    try:
        address = parse_address(source.url)
    except httpx.InvalidURL:
        raise NotSent("its url is not a valid address") from None
    route = Route.to(HttpProvider(base_url=address.origin, ca_file=source.ca_file), secrets)
    progress = route.progress(address.target(""), deadline, fresh=True)
    headers = [_credentials(source.auth, secrets)] if source.auth else []
    request = build_request("GET", address.origin, progress, headers, None)
    try:
        async with aclosing(Wire()) as wire:
            answer = await exchange(wire, request)
    except AnswerLost as fault:
        raise NotSent(str(fault)) from None
    if not answer.is_success:
        hint = ", and redirects are not followed" if 300 <= answer.status < 400 else ""
        raise NotSent(f"its server answered {answer.status}{hint}")
    return answer.text, frozenset(secrets.used)


def _credentials(auth: SourceAuth, secrets: SecretReader) -> tuple[str, str]:
    if auth.header:
        return auth.header.name, auth.header.prefix + secrets.read(auth.header.value)
    assert auth.bearer
    return "Authorization", f"Bearer {secrets.read(auth.bearer)}"
