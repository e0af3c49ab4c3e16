"""Reads an email back out of the bytes that are sent."""

from email import message_from_string
from email.header import decode_header, make_header
from email.utils import parseaddr

from onceward.catalog.calls.email import Email
from onceward.executors.smtp.message import NOT_KNOWN_YET, Mailbox, MailCall

_WITHHELD = "[masked, or not known yet]"


def email_in(call: MailCall) -> Email:
    message = message_from_string(call.message)
    sender, to, cc = (_mailboxes(message.get(name, "")) for name in ("From", "To", "Cc"))
    named = {each.address for each in (*to, *cc)}
    bodies = {
        part.get_content_subtype(): payload.decode().replace("\r\n", "\n")
        for part in message.walk()
        if isinstance(payload := part.get_payload(decode=True), bytes)
    }
    return Email(
        sender=_shown(sender),
        to=_shown(to),
        cc=_shown(cc),
        bcc=_shown([Mailbox("", each) for each in call.recipients if each not in named]),
        subject=_decoded(message.get("Subject", "")),
        text=bodies.get("plain"),
        html=bodies.get("html"),
    )


def _mailboxes(header: str) -> list[Mailbox]:
    """The header is one that `MailRequest` wrote, with a line break after each comma."""
    parsed = (parseaddr(each) for each in header.split(",\r\n ") if each)
    return [Mailbox(_decoded(name), address) for name, address in parsed]


def _shown(mailboxes: list[Mailbox]) -> tuple[str, ...]:
    return tuple(
        _WITHHELD if address == NOT_KNOWN_YET else f"{name} <{address}>" if name else address
        for name, address in mailboxes
    )


def _decoded(header: str) -> str:
    return str(make_header(decode_header(header)))
