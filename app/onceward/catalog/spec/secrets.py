"""How the file refers to a secret. Secrets are only named here, and never read."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, StringConstraints, field_validator, model_validator

from onceward.catalog.spec.base import Spec
from onceward.catalog.spec.web import HeaderName, is_protected
from onceward.contract.primitives import Duration

HOW_TO_NAME_A_SECRET = "write a secret as {env: NAME} or {file: PATH} or {http: {url: ADDRESS}}"
SHORTEST_CACHE = timedelta(seconds=1)

_EXPRESSION = re.compile(r"\$\{[^}]*\}")
_DOT_OUTSIDE_AN_EXPRESSION = re.compile(r"\.(?![^{]*\})")

FilePath = Annotated[str, StringConstraints(min_length=1, pattern=r"^[^\x00]*$")]


def ascii_text(written: object) -> str:
    # YAML reads an API version such as 2022-11-28 as a date. 1.10 would lose a digit.
    if type(written) not in (str, int, date):
        raise ValueError("put this value in quotes")
    text = str(written)
    if not (text.isascii() and text.isprintable()):
        raise ValueError("use printable ASCII on one line")
    return text


AsciiText = Annotated[str, BeforeValidator(ascii_text)]


class LocalSecret(Spec):
    """A secret on the node itself. It is read at each use, so rotating it needs no restart."""

    env: str | None = None
    """The name of an environment variable."""
    file: FilePath | None = None
    """The path of a file. White space around its content is not part of the secret."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_the_value(cls, written: object) -> object:
        if not isinstance(written, dict | LocalSecret):
            raise ValueError(f"{cls._how_to_write()}: its value must stay out of this file")
        return written

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for _, source in self) != 1:
            raise ValueError(f"{self._how_to_write()}, with exactly one of them")
        if self.env is not None:
            name = _EXPRESSION.sub("x", self.env)
            if not (name.isascii() and name.isidentifier()) or _EXPRESSION.fullmatch(self.env):
                raise ValueError("give env the bare name of a variable, such as BILLING_TOKEN")
        return self

    @classmethod
    def _how_to_write(cls) -> str:
        return "write this secret as {env: NAME} or {file: PATH}"

    @property
    def name(self) -> str:
        return f"env:{self.env}" if self.env else f"file:{self.file}"


class SourceHeader(Spec):
    name: HeaderName
    """Such as `X-Vault-Token`."""
    value: LocalSecret
    prefix: AsciiText = ""
    """Put before the secret as written, such as `Token `."""


class SourceAuth(Spec):
    """Exactly one way to authenticate to the server that holds a secret."""

    bearer: LocalSecret | None = None
    header: SourceHeader | None = None

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.bearer is None) == (self.header is None):
            raise ValueError("give exactly one of bearer and header")
        return self


class HttpSource(Spec):
    """A secret that a `GET` reads from a server, such as Vault or a token broker."""

    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
    """An https address. Plain http is only for loopback."""
    auth: SourceAuth | None = None
    field: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] | None = None
    """Its place in a JSON answer, such as `data.data.key`. Left out, it is the whole body."""
    cache: Duration = timedelta(minutes=5)
    """How long a node uses the value before it asks again."""
    ca_file: FilePath | None = None
    """Certificate authorities in PEM, trusted in place of the system's."""

    @field_validator("url")
    @classmethod
    def _can_be_trusted(cls, url: str) -> str:
        if not is_protected(_EXPRESSION.sub("x", url)) or "#" in url:
            raise ValueError(
                "write an https address with no credentials or fragment; http is only for loopback"
            )
        if "$" in urlsplit(url).netloc:
            raise ValueError("write the host out: only the path and the query may read the tenant")
        return url

    @field_validator("field")
    @classmethod
    def _is_a_pointer(cls, field: str | None) -> str | None:
        """It is kept as a JSON pointer, in which a dot in a tenant's name divides nothing."""
        if field is None or field.startswith("/"):
            return field
        names = _DOT_OUTSIDE_AN_EXPRESSION.split(field.removeprefix("$.").removeprefix("."))
        if not all(names):
            raise ValueError("write the members' names with dots between, such as data.data.key")
        return "".join(f"/{name.replace('~', '~0').replace('/', '~1')}" for name in names)

    @field_validator("cache")
    @classmethod
    def _lasts_until_the_call(cls, cache: timedelta) -> timedelta:
        if cache < SHORTEST_CACHE:
            raise ValueError("give at least 1s")
        return cache


class Secret(LocalSecret):
    """Where a secret is found: in a variable, in a file or at a server."""

    http: HttpSource | None = None

    @classmethod
    def _how_to_write(cls) -> str:
        return HOW_TO_NAME_A_SECRET

    @property
    def name(self) -> str:
        if self.http:
            return f"{self.http.url}#{self.http.field}" if self.http.field else self.http.url
        return super().name


def or_secret(check: Callable[[object], str]) -> BeforeValidator:
    """Picks the side of `str | Secret`, so that a mistake gets one error and not one for each."""

    def choose(written: object) -> str | Secret:
        if isinstance(written, dict | Secret):
            return Secret.model_validate(written)
        return check(written)

    return BeforeValidator(choose)


TextOrSecret = Annotated[str | Secret, or_secret(ascii_text)]
