"""The header or token that authenticates a call, and the OAuth grants behind them."""

import asyncio
import base64
import json
import time
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode
from weakref import WeakValueDictionary

from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.answer import HttpAnswer
from onceward.executors.http.exchange import build_request, exchange
from onceward.executors.http.network import Network, Outgoing
from onceward.executors.http.route import Route, parse_address
from onceward.executors.secrets import SecretReader
from onceward.executors.server_spec import Auth, OAuth2, XOAuth2

_UNSTATED_LIFETIME_SECONDS = 300
_RENEWAL_MARGIN_SECONDS = 60
_MOST_TOKENS = 10_000
# The codes of RFC 6749, section 5.2. Anything else that a token endpoint says might hold a token.
_REFUSALS = ("invalid_client", "invalid_grant", "unauthorized_client")
_OAUTH_ERRORS = ("invalid_request", *_REFUSALS, "invalid_scope", "unsupported_grant_type")


@dataclass(frozen=True, slots=True, repr=False)
class _Client:
    id: str
    secret: str
    refresh_token: str | None


@dataclass(frozen=True, slots=True)
class _Token:
    value: str = field(repr=False)
    client: _Client
    """The credentials that it was issued for."""
    renew_at: float


class Authenticator:
    """Gives the credentials for a call. It keeps OAuth tokens until they near expiry."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._tokens: dict[OAuth2, _Token] = {}
        self._renewals: WeakValueDictionary[OAuth2, asyncio.Lock] = WeakValueDictionary()

    async def header(
        self, auth: Auth, route: Route, secrets: SecretReader, deadline: float
    ) -> tuple[str, str]:
        if auth.bearer:
            return "Authorization", f"Bearer {secrets.read(auth.bearer)}"
        if auth.header:
            return auth.header.name, auth.header.prefix + secrets.read(auth.header.value)
        if auth.basic:
            password = secrets.read(auth.basic.password or "")
            return _basic(secrets.read(auth.basic.username), password, secrets)
        assert auth.oauth2
        token = await self._access_token(auth.oauth2, route, secrets, deadline)
        return "Authorization", f"Bearer {token}"

    async def mail_token(self, login: XOAuth2, secrets: SecretReader, deadline: float) -> str:
        if login.token:
            return secrets.read(login.token)
        assert login.oauth2
        # The provider's TLS settings are the mail server's, and not the token endpoint's.
        route = Route(parse_address(login.oauth2.token_url), proxy=None, tls=None)
        return await self._access_token(login.oauth2, route, secrets, deadline)

    def forget(self, auth: Auth | XOAuth2, secrets: SecretReader) -> None:
        """Drops the token that a call used, unless another call has replaced it meanwhile."""
        token = self._tokens.get(auth.oauth2) if auth.oauth2 else None
        if auth.oauth2 and token and token.value in secrets.used:
            del self._tokens[auth.oauth2]

    async def _access_token(
        self, grant: OAuth2, route: Route, secrets: SecretReader, deadline: float
    ) -> str:
        try:
            token = await self._token(grant, route, secrets, deadline)
        except (NotSent, AnswerLost, TimeoutError) as fault:
            raise NotSent(f"no OAuth token: {str(fault) or 'the time ran out'}") from None
        secrets.used.add(token.value)
        return token.value

    async def _token(
        self, grant: OAuth2, route: Route, secrets: SecretReader, deadline: float
    ) -> _Token:
        refresh_token = secrets.read(grant.refresh_token) if grant.refresh_token else None
        client = _Client(
            secrets.read(grant.client_id), secrets.read(grant.client_secret), refresh_token
        )
        if token := self._live_token(grant, client):
            return token
        renewal = self._renewals.setdefault(grant, asyncio.Lock())
        async with asyncio.timeout(deadline - time.monotonic()), renewal:
            if token := self._live_token(grant, client):
                return token
            asked_at = time.monotonic()
            request = _token_request(grant, client, route, secrets, deadline)
            value, lifetime = _issued(await exchange(self._network, request), secrets)
            renew_at = asked_at + max(lifetime - _RENEWAL_MARGIN_SECONDS, lifetime / 2)
            self._tokens.pop(grant, None)
            if len(self._tokens) >= _MOST_TOKENS:  # Each tenant may have a grant of its own.
                del self._tokens[next(iter(self._tokens))]
            token = self._tokens[grant] = _Token(value, client, renew_at)
            return token

    def _live_token(self, grant: OAuth2, client: _Client) -> _Token | None:
        token = self._tokens.get(grant)
        if token and token.client == client and time.monotonic() < token.renew_at:
            return token
        return None


def _basic(username: str, password: str, secrets: SecretReader) -> tuple[str, str]:
    encoded = base64.b64encode(f"{username}:{password}".encode()).decode()
    secrets.used.add(encoded)
    return "Authorization", f"Basic {encoded}"


def _token_request(
    grant: OAuth2, client: _Client, route: Route, secrets: SecretReader, deadline: float
) -> Outgoing:
    headers = [
        ("Content-Type", "application/x-www-form-urlencoded"),
        ("Accept", "application/json"),
    ]
    form = {
        "grant_type": "refresh_token" if client.refresh_token else "client_credentials",
        "refresh_token": client.refresh_token,
        "scope": " ".join(grant.scopes),
        "audience": grant.audience,
    }
    if grant.credentials_in == "body":
        form |= {"client_id": client.id, "client_secret": client.secret}
    else:
        headers.append(_basic(quote_plus(client.id), quote_plus(client.secret), secrets))
    address = parse_address(grant.token_url)
    progress = route.progress(address.target(""), deadline, fresh=True)
    body = urlencode({name: value for name, value in form.items() if value})
    return build_request("POST", address.origin, progress, headers, body)


def _issued(answer: HttpAnswer, secrets: SecretReader) -> tuple[str, float]:
    """The token, and its lifetime in seconds."""
    if not answer.is_success:
        code = next((f" ({code})" for code in _OAUTH_ERRORS if code in answer.text), "")
        if answer.status == 401 or any(each in code for each in _REFUSALS):
            secrets.note_refusal()
        raise NotSent(f"the token endpoint answered {answer.status}{code}")
    try:
        issued = json.loads(answer.text)
        value, stated = issued["access_token"], issued.get("expires_in")
        if isinstance(value, str) and value and value.isprintable():
            return value, _UNSTATED_LIFETIME_SECONDS if stated is None else float(stated)
    except (ValueError, TypeError, KeyError):
        pass
    raise NotSent("the token endpoint's answer has no usable access_token and expires_in")
