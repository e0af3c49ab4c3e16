"""The account at a provider, to which a rate, a breaker, a wait and readiness belong."""

import hashlib
from typing import Annotated, NamedTuple, Self

from pydantic import Field

OfTenants = Annotated[str | None, Field(exclude_if=lambda value: value is None)]
"""A member that only the documents of tenants' accounts have."""


class Account(NamedTuple):
    """A provider that reads no tenant has one account. Otherwise each rendering of it is one."""

    provider: str
    id: str | None = None

    @classmethod
    def rendered(cls, provider: str, account_id: str) -> Self:
        return cls(provider, hashlib.sha256(account_id.encode()).hexdigest()[:24])

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.id}" if self.id else self.provider

    @property
    def in_words(self) -> str:
        """It begins a sentence."""
        return f"The account at {self.provider}" if self.id else f"The provider {self.provider}"
