"""Hands one email to a mail server: at most once, to all of its recipients or none, never late."""

import asyncio
import re
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast
from urllib.parse import urlsplit

import aiosmtplib
import httpx
from aiosmtplib.auth import auth_xoauth2_encode

from onceward.catalog.calls.call import Answer
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.calls import Observation
from onceward.executors.base import CallScope, Transport
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.auth import Authenticator
from onceward.executors.http.wire import discard_unsent, network_for
from onceward.executors.secrets import SecretReader
from onceward.executors.server_spec import XOAuth2
from onceward.executors.smtp.message import MailCall
from onceward.executors.smtp.spec import SmtpProvider
from onceward.executors.tls import tls_context

_START_MAIL_INPUT = 354
# These ask for a login or for TLS, which is the configuration's fault and not the message's.
_LOGIN_CODES = frozenset({530, 534, 535, 538})
_REFUSED_LOGIN_CODES = frozenset({534, 535})
# Postfix and Exim may refuse a greeting only at a later command, so the reply's words must tell.
_ABOUT_THE_GREETING = re.compile(r"\b(?:helo|ehlo|fully.qualified hostname)\b", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<!\S)\S*@\S*")
_QUIT_SECONDS = 1
_LEADING_DOT = re.compile(rb"^\.", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Reply(Answer):
    """The server's last reply. What it means depends on how far the session had come."""

    observation: Observation

    @property
    def label(self) -> str:
        return f"SMTP {self.status}"

    @property
    def is_success(self) -> bool:
        return self.observation.kind is ObservationKind.ACCEPTED

    def by_default(self, now: datetime) -> Observation:
        return self.observation


class SmtpTransport(Transport[SmtpProvider, MailCall]):
    """Each email has a connection of its own. HTTP is used only to get OAuth tokens."""

    def __init__(self, http: httpx.AsyncBaseTransport | None) -> None:
        self._network = network_for(http)
        self._authenticator = Authenticator(self._network)

    async def call(self, call: MailCall, scope: CallScope[SmtpProvider], deadline: float) -> Reply:
        """Raises `NotSent` for a fault before the message was ended, and `AnswerLost` after."""
        # A server quotes the bare address, while a sensitive parameter may have a name with it.
        written, addresses = str(scope.sensitive), (call.sender, *call.recipients)
        scope.sensitive += [each for each in addresses if f"{each.partition('@')[0]}@" in written]
        session = _Session(self._authenticator, deadline)
        try:
            reply = await session.converse(scope.provider, call, scope.secrets)
            if reply.status in _REFUSED_LOGIN_CODES:
                scope.secrets.note_refusal()
            await session.try_to_quit()
            return reply
        finally:
            session.hang_up()

    async def aclose(self) -> None:
        await self._network.aclose()


class _Session(aiosmtplib.SMTP):
    def __init__(self, authenticator: Authenticator, deadline: float) -> None:
        super().__init__(timeout=None, start_tls=False)
        self._authenticator, self._deadline = authenticator, deadline
        self._offered: str | None = None
        """The part of the email that the server is being asked to take, once one is."""
        self._ended = False

    async def converse(
        self, provider: SmtpProvider, call: MailCall, secrets: SecretReader
    ) -> Reply:
        try:
            async with asyncio.timeout(self._seconds_left()):
                await self._open(provider, secrets)
                reply = await self._offer(call)
            return self._meaning(reply.code, reply.message, call)
        except aiosmtplib.SMTPHeloError as refusal:
            return self._refused_greeting(refusal.code, refusal.message)
        except aiosmtplib.SMTPResponseException as refusal:
            return self._meaning(refusal.code, refusal.message, call)
        except (NotSent, AnswerLost):
            raise
        except Exception as fault:
            raise self._failure(_reason(fault)) from None

    async def try_to_quit(self) -> None:
        with suppress(Exception):
            async with asyncio.timeout(min(self._seconds_left(), _QUIT_SECONDS)):
                await self.quit()

    def hang_up(self) -> None:
        discard_unsent(cast(asyncio.Transport | None, self.transport))
        self.close()

    async def execute_command(self, *args: bytes, **options: Any) -> aiosmtplib.SMTPResponse:
        self._check_deadline()
        return await super().execute_command(*args, **options)

    async def _open(self, provider: SmtpProvider, secrets: SecretReader) -> None:
        server, tls = urlsplit(str(provider.base_url)), provider.tls or "starttls"
        basic = provider.auth.basic if provider.auth else None
        login = [secrets.read(basic.username), secrets.read(basic.password or "")] if basic else []
        oauth = provider.auth.xoauth2 if provider.auth else None
        token = (
            await self._authenticator.mail_token(oauth, secrets, self._deadline) if oauth else ""
        )
        await self.connect(
            hostname=server.hostname,
            port=server.port,
            local_hostname=provider.greeting_name,
            use_tls=tls == "implicit",
            tls_context=None if tls == "none" else tls_context(provider, secrets),
        )
        self.local_hostname = provider.greeting_name or self._own_name()
        if tls == "starttls":
            await self.ehlo()
            if not self.supports_extension("starttls"):
                raise NotSent("the mail server does not offer STARTTLS; check its port and tls")
            self._check_deadline()
            await self.starttls()
        await self._ehlo_or_helo_if_needed()
        if login:
            if not self.supported_auth_methods:
                raise NotSent("the mail server offers no login by password; check auth and tls")
            await self.login(login[0], login[1])
        elif oauth:
            await self._log_in_with_token(oauth, token, secrets)

    async def _log_in_with_token(self, oauth: XOAuth2, token: str, secrets: SecretReader) -> None:
        if "xoauth2" not in self.server_auth_methods:
            raise NotSent("the mail server does not offer XOAUTH2; check auth and tls")
        username = secrets.read(oauth.username)
        secrets.used.add(auth_xoauth2_encode(username, token).decode())  # A refusal may quote it.
        try:
            await self.auth_xoauth2(username, token)
        except aiosmtplib.SMTPAuthenticationError:
            self._authenticator.forget(oauth, secrets)
            raise

    def _own_name(self) -> str:
        """A host with no full name, as in most containers, gives its address (RFC 5321, 4.1.4)."""
        name = self.local_hostname or ""
        if "." in name and not name.startswith("localhost"):
            return name
        address = self.get_transport_info("sockname")[0].partition("%")[0]
        return f"[IPv6:{address}]" if ":" in address else f"[{address}]"

    async def _offer(self, call: MailCall) -> aiosmtplib.SMTPResponse:
        self._offered = f"the sender {call.sender}"
        await self.mail(call.sender)
        for recipient in call.recipients:
            self._offered = f"the recipient {recipient}"
            await self.rcpt(recipient)
        self._offered = "the message"
        # The library's `data` would neither check the deadline nor say how far it had come.
        reply = await self.execute_command(b"DATA")
        if reply.code != _START_MAIL_INPUT:
            return reply
        if not (protocol := self.protocol):
            raise ConnectionResetError
        self._check_deadline()
        protocol.write(_LEADING_DOT.sub(b"..", call.message.encode("ascii")))
        await protocol._drain_helper()
        self._check_deadline()
        protocol.write(b".\r\n")
        self._ended = True
        return await protocol.read_response()

    def _meaning(self, code: int, text: str, call: MailCall) -> Reply:
        said, result = f"(SMTP {code} {text})", None
        if self._ended and 200 <= code < 300:
            kind, message = ObservationKind.ACCEPTED, f"The mail server took it (SMTP {code})."
            result = {"message_id": call.message_id}
        elif not 400 <= code < 600:
            raise self._failure("the mail server's reply was not valid SMTP")
        elif _ABOUT_THE_GREETING.search(_ADDRESS.sub("", text)):
            return self._refused_greeting(code, text)
        elif not self._offered or code in _LOGIN_CODES:
            kind = ObservationKind.RETRY
            message = f"Nothing was sent: the mail server refused the connection or login {said}."
        elif code < 500:
            kind = ObservationKind.RETRY
            message = f"The mail server did not take {self._offered} this time {said}."
        else:
            kind = ObservationKind.REFUSED
            message = f"The mail server refused {self._offered} {said}, so nobody was sent it."
        return Reply(
            status=code,
            text=text,
            observation=Observation(kind=kind, message=message, result=result),
        )

    def _refused_greeting(self, code: int, text: str) -> Reply:
        message = (
            f"Nothing was sent: the mail server refused the greeting from {self.local_hostname} "
            f"(SMTP {code} {text}). The provider's greeting_name sets that name."
        )
        return Reply(
            status=code,
            text=text,
            observation=Observation(kind=ObservationKind.RETRY, message=message),
        )

    def _failure(self, reason: str) -> Exception:
        if self._ended:
            return AnswerLost(f"after the whole message was written, {reason}")
        return NotSent(reason)

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _check_deadline(self) -> None:
        # A process that was frozen handles ready sockets before it handles overdue timers.
        if self._seconds_left() <= 0:
            raise TimeoutError


def _reason(fault: BaseException) -> str:
    if isinstance(fault, TimeoutError):
        return "the time ran out"
    match fault.__cause__ or fault:
        case ssl.SSLCertVerificationError():
            return "the TLS certificate is not trusted, has expired or is for another host"
        case ssl.SSLError():
            return "TLS failed; check the port and tls"
    if isinstance(fault, aiosmtplib.SMTPConnectError):
        return "the mail server could not be reached"
    return "the connection was closed" if isinstance(fault, OSError) else type(fault).__name__
