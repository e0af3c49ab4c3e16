"""Reading secrets, and remembering which ones a call has used."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import NamedTuple

from pydantic import BaseModel

from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.secrets import LocalSecret, Secret
from onceward.domain.delivery.calls import CredentialFault
from onceward.executors import secrets_local
from onceward.executors.faults import NotSent

_FOR_RECEIVING = frozenset({"webhook", "clicks"})
_HOLD_NONE = (str, int, timedelta)


class Fetched(NamedTuple):
    """A secret from a server."""

    value: str
    credentials: frozenset[str]
    """Those that were shown to the server, which are to be redacted as well."""
    doubt: Callable[[], None]
    """Marks the value as doubtful, so that the server is asked again before the next use."""


class SecretReader:
    """Reads the secrets of one call, so that all of them can be removed from its report."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.fault: CredentialFault | None = None
        """What was wrong with the call's credentials, if anything."""
        self.fetched: dict[Secret, Fetched | NotSent] = {}
        """Those that servers hold, or why they did not come. `secrets_fetching` fills it."""

    def check_fetched(self) -> None:
        """Raises `NotSent` for the first secret that did not come."""
        for secret in self.fetched:
            self.read(secret)

    def read(self, source: str | LocalSecret) -> str:
        if isinstance(source, str):
            return source
        try:
            value = self._value_of(source)
        except NotSent:
            self.fault = CredentialFault.MISSING
            raise
        self.used.add(value)
        return value

    def note_refusal(self) -> None:
        """The provider has refused these credentials, so the next call fetches them anew."""
        self.fault = CredentialFault.REFUSED
        for fetched in self.fetched.values():
            if isinstance(fetched, Fetched):
                fetched.doubt()

    def _value_of(self, secret: LocalSecret) -> str:
        if not (isinstance(secret, Secret) and secret.http):
            return secrets_local.read(secret)
        fetched = self.fetched.get(secret) or NotSent(f"the secret {secret.name} was not fetched")
        if isinstance(fetched, NotSent):
            raise fetched
        self.used |= fetched.credentials
        return fetched.value


def secrets_in(value: object) -> Iterator[Secret]:
    """Every secret that a part of the configuration names."""
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, dict | BaseModel):
        for member in (value if isinstance(value, dict) else vars(value)).values():
            if member and not isinstance(member, _HOLD_NONE):  # Each claim and call comes here.
                yield from secrets_in(member)


def secrets_for_calls(provider: Provider) -> list[Secret]:
    """Those that calls to the provider need, without those that check what it sends to us."""
    return [
        secret
        for name, part in vars(provider).items()
        if part and not isinstance(part, _HOLD_NONE) and name not in _FOR_RECEIVING
        for secret in secrets_in(part)
    ]


def by_name(value: str | Secret) -> str:
    """A value as a preview shows it: a secret appears as its name."""
    return f"<{value.name}>" if isinstance(value, Secret) else value
