"""The way to a provider: its address, proxy and TLS, as they are at this moment."""

import re
import ssl
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

import httpx

from onceward.catalog.spec.secrets import Secret
from onceward.executors.faults import NotSent
from onceward.executors.http.network import RequestProgress
from onceward.executors.http.spec import HttpProvider
from onceward.executors.secrets import SecretReader
from onceward.executors.tls import tls_context

# A part of a secret address that matches this may be a token. A word such as `webhooks` does not.
_TOKEN = re.compile(r"(?=.*[0-9A-Z]).{8,}|.{12,}")


@dataclass(frozen=True, slots=True)
class Address:
    origin: str
    path: str
    query: str
    has_credentials: bool
    tokens: frozenset[str]
    """The parts to keep out of answers, if the address is a secret."""

    def target(self, relative: str) -> str:
        path, _, query = relative.partition("?")
        if path and not path.startswith("/"):
            raise NotSent("the request's path must begin with /")
        path = self.path.rstrip("/") + path if path else self.path
        query = f"{self.query}&{query}" if self.query and query else self.query or query
        return f"{path}?{query}" if query else path


@lru_cache(maxsize=1024)
def parse_address(text: str) -> Address:
    url = httpx.URL(text)
    if url.scheme not in ("http", "https") or not url.host:
        raise httpx.InvalidURL("not an http or https address")
    path, _, query = url.raw_path.decode().partition("?")
    parts = [*url.host.split("."), *re.split("[/&=]", f"{path}/{query}")]
    tokens = {unquote(part) for part in parts if _TOKEN.fullmatch(part)}
    if url.userinfo:
        tokens |= {url.password or url.username, f"{url.username}:{url.password}"}
    if len(url.raw_path) >= 8:
        tokens.add(url.raw_path.decode())
    origin = f"{url.scheme}://{url.netloc.decode()}"
    return Address(origin, path, query, bool(url.userinfo), frozenset(tokens))


@dataclass(frozen=True, slots=True)
class Route:
    address: Address
    proxy: str | None
    tls: ssl.SSLContext | None

    @classmethod
    def to(cls, provider: HttpProvider, secrets: SecretReader) -> "Route":
        if provider.lacks_tenant:
            raise NotSent("the provider has an account for each tenant, and none is named")
        address = parse_address(_read_address(provider.base_url, secrets))
        if address.has_credentials:
            raise NotSent("base_url holds a user name or password; move them to auth.basic")
        proxy = _read_address(provider.proxy, secrets) if provider.proxy else None
        has_own_tls = provider.ca_file or provider.client_certificate
        return cls(address, proxy, tls_context(provider, secrets) if has_own_tls else None)

    def progress(self, target: str, deadline: float, *, fresh: bool = False) -> RequestProgress:
        return RequestProgress(
            target=target, deadline=deadline, fresh=fresh, tls=self.tls, proxy=self.proxy
        )


def _read_address(source: str | Secret, secrets: SecretReader) -> str:
    text = secrets.read(source)
    if isinstance(source, Secret):
        secrets.used |= secrets_in_address(text, f"the secret {source.name}")
    return text


def secrets_in_address(text: str, origin: str) -> frozenset[str]:
    """`origin` says where the address came from, for the fault if it is not one."""
    try:
        return parse_address(text).tokens
    except httpx.InvalidURL:
        raise NotSent(f"{origin} is not an http or https address") from None
