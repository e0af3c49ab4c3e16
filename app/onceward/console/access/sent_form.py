"""A form as the browser sent it, so that it can be shown and sent again."""

import re
from base64 import urlsafe_b64encode
from hashlib import sha256
from typing import Self

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel

from onceward.console.forms import label_of

# Forms carry these for the service. Nobody typed them.
_UNTYPED = re.compile(r"step|digest|version|seen|warned|tab|next|shown\..*|eff_[0-9a-f]+")
_WORD = re.compile(r"[a-z-]+")
_EFFECT_ID = re.compile(r"eff_[0-9a-f]+")


class SentForm(BaseModel, frozen=True):
    address: str
    """Where it was sent, within the console."""
    came_from: str
    fields: list[tuple[str, str]]

    @property
    def _path(self) -> str:
        return self.address.partition("?")[0]

    @property
    def purpose(self) -> str:
        """Its step, or else the words of its path, such as `group steps, start`."""
        words = [part.replace("-", " ") for part in self._path.split("/") if _WORD.fullmatch(part)]
        return dict(self.fields).get("step") or ", ".join(words)

    @property
    def effect_ids(self) -> list[str]:
        """The effects that it acts on, named by its path or by its ticks."""
        names = (*self._path.split("/"), *(name for name, _ in self.fields))
        return [name for name in names if _EFFECT_ID.fullmatch(name)]

    @property
    def typed(self) -> list[tuple[str, str]]:
        return [
            (label_of(name), value)
            for name, value in self.fields
            if value.strip() and not _UNTYPED.fullmatch(name)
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
