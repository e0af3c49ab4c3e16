"""Turns a message of the file into the bytes of an email."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from typing import Literal, NamedTuple

import idna

from onceward.catalog.calls.call import Call
from onceward.catalog.expressions.expression import kind_of
from onceward.catalog.expressions.templates import StandIn, Text, spelt
from onceward.catalog.expressions.variables import Variables
from onceward.contract.primitives import Json
from onceward.domain.effect.context import Unevaluable
from onceward.executors.smtp.spec import MailSpec

_BREAK_OR_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
# Stricter than the standard library's parser, which makes some address of almost any text.
_NAMED = re.compile(r'(?:"(?P<quoted>[^"\\]*)"\s*|(?P<bare>[^"<>@,;\\]*))<(?P<address>[^<>]*)>')
_ATOM_CHARACTERS = r"-A-Za-z0-9!#$%&'*+/=?^_`{|}~"
_PLAIN_LOCAL_PART = rf"[{_ATOM_CHARACTERS}]+(?:\.[{_ATOM_CHARACTERS}]+)*"
# Quotes allow spaces and stray dots. Needless quotes would give an address a second spelling that
# rules miss, and a quoted `@` can make a server relay the email to another domain.
_QUOTED_LOCAL_PART = rf'"(?!{_PLAIN_LOCAL_PART}")[{_ATOM_CHARACTERS}. ]+"'
_LOCAL_PART = re.compile(f"{_PLAIN_LOCAL_PART}|{_QUOTED_LOCAL_PART}")
_LONGEST_ADDRESS = 254
_LONGEST_PLAIN_TEXT = 300
NOT_KNOWN_YET = "pending@example.invalid"


class MailCall(Call):
    """An email and its envelope."""

    kind: Literal["smtp"] = "smtp"
    sender: str
    recipients: tuple[str, ...]
    message_id: str
    message: str
    """Headers and body as they are sent: ASCII, in lines that each end with CRLF."""


class Mailbox(NamedTuple):
    name: str
    address: str

    def __str__(self) -> str:
        if _is_plain(self.name):
            return formataddr(self)
        return f"{_encoded(self.name)} <{self.address}>"


class AddressList:
    """Each entry gives one address, a list of them, or null."""

    def __init__(self, key: str, written: str | list[str], stand_in: StandIn | None = None) -> None:
        self.key = key
        entries = [Text(key, each) for each in ([written] if isinstance(written, str) else written)]
        self.entries = [
            Text(key, NOT_KNOWN_YET) if stand_in and any(map(stand_in, each.expressions)) else each
            for each in entries
        ]

    def mailboxes(self, variables: Variables) -> list[Mailbox]:
        values = [entry.value(variables) for entry in self.entries]
        listed = (value if isinstance(value, list) else [value] for value in values)
        return [_mailbox(self.key, each) for some in listed for each in some if each is not None]

    def only(self, variables: Variables) -> Mailbox:
        match self.mailboxes(variables):
            case [mailbox]:
                return mailbox
        raise Unevaluable(f"{self.key}: give exactly one address")


class MailRequest:
    def __init__(self, key: str, spec: MailSpec, stand_in: StandIn | None = None) -> None:
        self._key = key
        self._sender = AddressList(f"{key}.from", spec.sender, stand_in)
        self._to = AddressList(f"{key}.to", spec.to, stand_in)
        self._cc = AddressList(f"{key}.cc", spec.cc or [], stand_in)
        self._bcc = AddressList(f"{key}.bcc", spec.bcc or [], stand_in)
        self._subject = Text(f"{key}.subject", spec.subject, stand_in)
        self._bodies = {
            subtype: Text(f"{key}.{name}", written, stand_in)
            for subtype, name, written in (
                ("plain", "text", spec.text),
                ("html", "html", spec.html),
            )
            if written is not None
        }

    def render(self, variables: Variables) -> MailCall:
        ref: str = variables["effect"]["ref"]
        now: datetime = variables["now"]
        sender = self._sender.only(variables)
        to, cc = self._to.mailboxes(variables), self._cc.mailboxes(variables)
        recipients = (*to, *cc, *self._bcc.mailboxes(variables))
        if not to:
            raise Unevaluable(f"{self._to.key}: give at least one address")
        subject = _one_line(self._subject.key, self._subject.text(variables))
        message_id = f"<{ref}@{sender.address.rpartition('@')[2]}>"
        # `EmailMessage` would decode any `=?…?=` in these, and so let text become other text.
        headers = {
            "Message-ID": message_id,
            "Date": format_datetime(now),
            "From": str(sender),
            "To": ",\r\n ".join(map(str, to)),
            "Cc": ",\r\n ".join(map(str, cc)),
            "Subject": subject if _is_plain(subject) else _encoded(subject),
        }
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
        return MailCall(
            sender=sender.address,
            recipients=tuple(dict.fromkeys(each.address for each in recipients)),
            message_id=message_id,
            message=head + self._content(variables, ref),
        )

    def _content(self, variables: Variables, ref: str) -> str:
        if not (bodies := list(self._rendered_bodies(variables))):
            raise Unevaluable(f"{self._key}: give text, html or both")
        content = EmailMessage(policy.SMTP)
        for subtype, body in bodies:
            add = content.add_alternative if "Content-Type" in content else content.set_content
            add(body, subtype=subtype, cte="quoted-printable")
        if content.is_multipart():
            content.set_boundary(f"=_{ref}")  # Quoted-printable text cannot hold `=_`.
        return content.as_string()

    def _rendered_bodies(self, variables: Variables) -> Iterator[tuple[str, str]]:
        for subtype, template in self._bodies.items():
            body = template.value(variables)
            if isinstance(body, dict | list):
                raise Unevaluable(f"{template.key}: a body holds text, not {kind_of(body)}")
            if body not in (None, ""):
                yield subtype, spelt(body)


def _mailbox(key: str, written: Json) -> Mailbox:
    if not isinstance(written, str):
        raise Unevaluable(f"{key}: an address is text, not {kind_of(written)}")
    name, address = "", _one_line(key, written)
    if named := _NAMED.fullmatch(address):
        name, address = (named["quoted"] or named["bare"] or "").strip(), named["address"].strip()
    local, _, domain = address.rpartition("@")
    if _LOCAL_PART.fullmatch(local) and not domain.endswith("."):
        with suppress(UnicodeError):
            address = f"{local}@{idna.encode(domain, uts46=True).decode()}"
            if len(address) <= _LONGEST_ADDRESS:
                return Mailbox(name, address)
    raise Unevaluable(
        f"{key}: write each as exactly one address, such as ada@example.com or "
        '"Lovelace, Ada" <ada@example.com>, with only ASCII before the @; quote that part only '
        'if it has a space or a stray dot, as in "ada..l"@example.com'
    )


def _one_line(key: str, text: str) -> str:
    if _BREAK_OR_CONTROL.search(text):
        raise Unevaluable(f"{key}: a header cannot hold a line break or a control character")
    return text.strip()


def _is_plain(text: str) -> bool:
    return text.isascii() and "=?" not in text and len(text) <= _LONGEST_PLAIN_TEXT


def _encoded(text: str) -> str:
    return Header(text, "utf-8", header_name="Subject").encode(linesep="\r\n")
