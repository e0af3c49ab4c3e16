"""Reading secrets, and remembering which ones a call has used."""

import time
from collections.abc import Iterable, Iterator
from typing import Self

from pydantic import BaseModel

from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.secrets import LocalSecret, Secret
from onceward.domain.delivery.calls import CredentialFault
from onceward.executors import secrets_local
from onceward.executors.faults import NotSent
from onceward.executors.secrets_remote import Fetched, RemoteSecrets

FETCH_SECONDS = 5.0
REMOTE = RemoteSecrets()
"""Like the environment and the files, the servers' answers are shared by the whole process."""

_FOR_RECEIVING = frozenset({"webhook", "clicks"})


class SecretReader:
    """Reads the secrets of one call, so that all of them can be removed from its report."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.fault: CredentialFault | None = None
        """What was wrong with the call's credentials, if anything."""
        self._fetched: dict[Secret, Fetched | NotSent] = {}

    @classmethod
    async def of(cls, *parts: object) -> Self:
        """A reader that has fetched the secrets in these parts of the configuration."""
        reader = cls()
        await reader.fetch(secret for part in parts for secret in secrets_in(part))
        return reader

    async def fetch(self, secrets: Iterable[Secret], seconds: float = FETCH_SECONDS) -> None:
        """Gets those that servers hold, ahead of `read`, which raises for any that did not come."""
        deadline = time.monotonic() + min(seconds, FETCH_SECONDS)
        for secret in secrets:
            if secret.http and secret not in self._fetched:
                try:
                    self._fetched[secret] = await REMOTE.fetch(secret, deadline - time.monotonic())
                except NotSent as fault:
                    self._fetched[secret] = fault

    def check_fetched(self) -> None:
        """Raises `NotSent` for the first secret that did not come."""
        for secret in self._fetched:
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
        for secret, fetched in self._fetched.items():
            if isinstance(fetched, Fetched):
                REMOTE.forget(secret, fetched.value)

    def _value_of(self, secret: LocalSecret) -> str:
        if not (isinstance(secret, Secret) and secret.http):
            return secrets_local.read(secret)
        fetched = self._fetched.get(secret) or REMOTE.known(secret)
        if isinstance(fetched, NotSent):
            raise fetched
        self.used |= fetched.credentials
        return fetched.value


def check_at_hand(secret: Secret) -> None:
    """Raises `NotSent` unless the secret can be read with no request."""
    if secret.http:
        REMOTE.known(secret)
    else:
        secrets_local.check(secret)


def secrets_in(value: object) -> Iterator[Secret]:
    """Every secret that a part of the configuration names."""
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, dict | BaseModel):
        for member in (value if isinstance(value, dict) else vars(value)).values():
            if member and not isinstance(member, str | int):  # Each claim and call comes here.
                yield from secrets_in(member)


def secrets_for_calls(provider: Provider) -> list[Secret]:
    """Those that calls to the provider need, without those that check what it sends to us."""
    keys = {name: each for name, each in vars(provider).items() if name not in _FOR_RECEIVING}
    return list(secrets_in(keys))


def by_name(value: str | Secret) -> str:
    """A value as a preview shows it: a secret appears as its name."""
    return f"<{value.name}>" if isinstance(value, Secret) else value
