"""A form as the browser sent it, so that it can be shown and sent again."""

import re
from base64 import urlsafe_b64encode
from hashlib import sha256
from typing import Self

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel

# Forms carry these for the service. Nobody typed them.
_UNTYPED = frozenset({"step", "digest", "version", "next", "tab"})
_DIGEST = re.compile(r"[0-9a-f]{32}")


class SentForm(BaseModel, frozen=True):
    address: str
    """Where it was sent, within the console."""
    came_from: str
    fields: list[tuple[str, str]]

    @property
    def step(self) -> str | None:
        return dict(self.fields).get("step")

    @property
    def typed(self) -> list[tuple[str, str]]:
        return [
            (name, value)
            for name, value in self.fields
            if value.strip() and name not in _UNTYPED and not _DIGEST.fullmatch(value[-32:])
        ]

    def sealed(self, secret: str) -> str:
        """Encrypts it with a secret of the browser's, so that no backup holds what was typed."""
        return _cipher(secret).encrypt(self.model_dump_json().encode()).decode()

    @classmethod
    def unsealed(cls, sealed: str, secret: str) -> Self | None:
        try:
            return cls.model_validate_json(_cipher(secret).decrypt(sealed))
        except InvalidToken:
            return None


def _cipher(secret: str) -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(secret.encode()).digest()))
