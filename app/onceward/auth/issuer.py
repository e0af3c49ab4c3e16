"""An OpenID Connect issuer's published endpoints and keys, fetched seldom and kept."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

import httpx
import structlog
from jose import jwk, jws
from jose.backends.base import Key
from jose.utils import base64url_decode
from pydantic import BaseModel, ValidationError

from onceward.auth.issuer_calls import call_issuer
from onceward.catalog.spec.oidc import Oidc
from onceward.catalog.spec.web import is_protected
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Unavailable
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.secrets_fetching import reader_for
from onceward.store.engine.database import Clock

FETCH_SECONDS = 5.0
"""The time allowed for fetching the discovery document and the keys together."""
BETWEEN_FETCHES = timedelta(seconds=10)
FRESH_FOR = timedelta(minutes=10)
USABLE_FOR = timedelta(hours=24)
"""How long fetched keys stay in use while the issuer cannot be reached."""
MOST_KEYS = 100
SHORTEST_RSA_BITS = 2048

_RSA = ("RS256", "RS384", "RS512")
_CURVES = {"P-256": "ES256", "P-384": "ES384", "P-521": "ES512"}
ALGORITHMS = (*_RSA, *_CURVES.values())

Document = TypeVar("Document", bound=BaseModel)
log = structlog.get_logger()


class Endpoints(BaseModel, frozen=True):
    """An issuer that only signs tokens for machines has just the first two."""

    issuer: str
    jwks_uri: str
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    end_session_endpoint: str | None = None


class _KeySet(BaseModel):
    keys: list[JsonObject]


class _Unusable(Exception):
    """The issuer answered, but not with what is needed."""


@dataclass(frozen=True, slots=True)
class _PublicKey:
    id: Json
    algorithm: str
    key: Key

    def signed(self, token: str, header: JsonObject) -> bool:
        if header["alg"] != self.algorithm or header.get("kid", self.id) != self.id:
            return False
        try:
            jws.verify(token, self.key, [self.algorithm])
        except Exception:  # python-jose raises more than its own errors.
            return False
        return True


@dataclass(frozen=True, slots=True)
class _Published:
    endpoints: Endpoints
    keys: list[_PublicKey]
    at: datetime


class Issuer:
    """Its methods raise `Unavailable` if the issuer is unreachable and no usable keys are kept."""

    def __init__(self, oidc: Oidc, clock: Clock) -> None:
        self._oidc, self._clock = oidc, clock
        self._published: _Published | None = None
        self._tried_at: datetime | None = None
        self._fetching: asyncio.Task[None] | None = None

    def serves(self, oidc: Oidc) -> bool:
        own = self._oidc
        return (own.issuer, own.ca_file, own.proxy) == (oidc.issuer, oidc.ca_file, oidc.proxy)

    async def endpoints(self) -> Endpoints:
        return (await self._current()).endpoints

    async def signed(self, token: str, header: JsonObject) -> bool:
        known = await self._current()
        if any(key.signed(token, header) for key in known.keys):
            return True
        await self._refresh()  # The issuer may have rotated its keys.
        latest = self._usable()
        return latest is not known and any(key.signed(token, header) for key in latest.keys)

    async def _current(self) -> _Published:
        age = self._clock() - self._published.at if self._published else USABLE_FOR
        # While old keys will do, a slow issuer holds up one request and not all of them.
        if age >= USABLE_FOR or (age >= FRESH_FOR and not self._fetching):
            await self._refresh()
        return self._usable()

    def _usable(self) -> _Published:
        if not self._published or self._clock() - self._published.at >= USABLE_FOR:
            raise Unavailable(
                "The sign-on issuer's keys cannot be fetched, so the token cannot be checked. "
                "Repeat the same request. The service's log has the reason."
            )
        return self._published

    async def _refresh(self) -> None:
        """Anyone can send a token with an unknown key, so fetches are shared and spaced out."""
        rested = not self._tried_at or abs(self._clock() - self._tried_at) >= BETWEEN_FETCHES
        if rested and not self._fetching:
            self._fetching = asyncio.create_task(self._fetch())
        if self._fetching:
            await asyncio.shield(self._fetching)

    async def _fetch(self) -> None:
        issuer, deadline = self._oidc.issuer, time.monotonic() + FETCH_SECONDS
        try:
            discovery = f"{issuer}/.well-known/openid-configuration"
            endpoints = await self._get(discovery, Endpoints, deadline)
            _check_endpoints(endpoints, issuer)
            key_set = await self._get(endpoints.jwks_uri, _KeySet, deadline)
            keys = [key for each in key_set.keys[:MOST_KEYS] for key in _keys_of(each)]
            if not keys:
                log.error("sign-on issuer has no usable key", issuer=issuer, usable=ALGORITHMS)
            self._published = _Published(endpoints, keys, self._clock())
        except (NotSent, AnswerLost, _Unusable, httpx.InvalidURL, ValueError) as fault:
            log.error("sign-on issuer unavailable", issuer=issuer, reason=str(fault))
        finally:
            self._tried_at, self._fetching = self._clock(), None

    async def _get(self, address: str, shape: type[Document], deadline: float) -> Document:
        url, oidc = httpx.URL(address), self._oidc
        answer = await call_issuer("GET", url, oidc, await reader_for(oidc.proxy), deadline)
        if answer.status != 200:
            raise _Unusable(f"{address} answered {answer.status}")
        try:
            return shape.model_validate_json(answer.text)
        except ValidationError:
            raise _Unusable(f"{address} did not answer as OpenID Connect specifies") from None


def _check_endpoints(endpoints: Endpoints, issuer: str) -> None:
    if endpoints.issuer.rstrip("/") != issuer:
        raise _Unusable(f"it calls itself {endpoints.issuer[:200]!r}; correct oidc.issuer")
    for name, address in endpoints:
        downgraded = address and issuer.startswith("https:") and not address.startswith("https:")
        if address is not None and (downgraded or not is_protected(address)):
            raise _Unusable(f"its {name} is not an https address")


def _keys_of(published: JsonObject) -> list[_PublicKey]:
    """The key's own type decides the algorithm, never the token. A bad key is skipped."""
    with suppress(Exception):
        algorithms: tuple[str, ...] = ()
        if published["kty"] == "EC":
            algorithms = (_CURVES[published["crv"]],)
        elif published["kty"] == "RSA":
            modulus = int.from_bytes(base64url_decode(published["n"].encode()))
            algorithms = _RSA if modulus.bit_length() >= SHORTEST_RSA_BITS else ()
        return [
            _PublicKey(published.get("kid"), algorithm, jwk.construct(published, algorithm))
            for algorithm in algorithms
            if published.get("use", "sig") == "sig" and published.get("alg", algorithm) == algorithm
        ]
    return []
