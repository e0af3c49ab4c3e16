"""A mail server and an email, as the file states them."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from onceward.catalog.spec.requests import Request
from onceward.catalog.spec.tenant_slots import blanked
from onceward.executors.server_spec import Auth, ServerProvider

_MAIL_SERVER = re.compile(r"smtp://(?:[\w.-]+|\[[0-9A-Fa-f:]+\]):(?P<port>[0-9]{1,5})/?")
_GREETING_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}|\[(?:IPv6:)?[0-9A-Fa-f:.]+\]")


class SmtpProvider(ServerProvider):
    @field_validator("base_url", mode="before")
    @classmethod
    def _is_a_mail_server(cls, written: object) -> str:
        address = written.strip() if isinstance(written, str) else ""
        match = _MAIL_SERVER.fullmatch(blanked(address))
        if not match or not 0 < int(match["port"]) < 2**16:
            raise ValueError(
                "write smtp://HOST:PORT, with any login under auth.basic and encryption under tls"
            )
        return address.rstrip("/")

    @field_validator("greeting_name")
    @classmethod
    def _names_a_host(cls, name: str | None) -> str | None:
        if name is not None and not _GREETING_NAME.fullmatch(name):
            raise ValueError("write a host's full name in ASCII, such as app.example.com")
        return name

    @field_validator("headers", "proxy")
    @classmethod
    def _is_not_for_http(cls, value: object) -> object:
        if value:
            raise ValueError("remove it: it is only for http")
        return value

    @field_validator("auth")
    @classmethod
    def _is_a_mail_login(cls, auth: Auth | None) -> Auth | None:
        if auth and not (auth.xoauth2 or (auth.basic and auth.basic.password)):
            raise ValueError("log in to a mail server with basic: {username, password}, or xoauth2")
        return auth


def _addresses(written: object) -> object:
    entries = written if isinstance(written, list) else [written]
    if not all(isinstance(each, str) for each in entries):
        raise ValueError('write an address, a list of addresses, or "${params.to}"')
    return written


Addresses = Annotated[str | list[str], BeforeValidator(_addresses)]


class MailSpec(Request):
    """An email, for a provider of the kind `smtp`. Its values may hold `${…}`."""

    sender: str = Field(alias="from")
    to: Addresses
    cc: Addresses | None = None
    bcc: Addresses | None = None
    """These recipients are named in no header."""
    subject: str
    text: str | None = None
    html: str | None = None

    @model_validator(mode="after")
    def _has_a_body(self) -> Self:
        if self.text is None and self.html is None:
            raise ValueError("give text, html or both")
        return self
