"""The executor of the kind `smtp`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NoReturn, cast

from onceward.catalog.calls.call import Renderer
from onceward.catalog.calls.email import Email
from onceward.catalog.expressions.expression import Malformed
from onceward.catalog.expressions.templates import KeepsNull, StandIn
from onceward.catalog.faults import Key, Mistake
from onceward.catalog.spec.recovery_spec import Idempotency
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid
from onceward.domain.effect.context import Unevaluable
from onceward.executors.base import Executor, Transport
from onceward.executors.secrets import SecretReader, by_name
from onceward.executors.smtp import reading
from onceward.executors.smtp.message import AddressList, MailCall, MailRequest
from onceward.executors.smtp.spec import MailSpec, SmtpProvider
from onceward.executors.tls import tls_context

if TYPE_CHECKING:
    import httpx


class SmtpExecutor(Executor[SmtpProvider, MailSpec, MailCall]):
    kind = "smtp"
    provider_model = SmtpProvider
    request_model = MailSpec
    call_model = MailCall
    request_noun = "an email"
    request_outline = "{from, to, subject, text}"
    fixed_result = ("message_id",)

    def type_mistakes(self, key: Key, spec: TypeSpec) -> Iterator[Mistake]:
        yield from _impossible_parts(key, spec)
        sender = cast(MailSpec, spec.request).sender
        yield from _sender_mistakes((*key, "request", "from"), sender, spec)

    def compile(
        self,
        key: str,
        request: MailSpec,
        stand_in: StandIn | None = None,
        keeps_null: KeepsNull | None = None,
        idempotency: Idempotency | None = None,
    ) -> Renderer:
        return MailRequest(key, request, stand_in).render

    def sample_answer(
        self, type_name: str, status: int, headers: Mapping[str, str], text: str
    ) -> NoReturn:
        raise Invalid.at("part", f"{type_name} sends email, so it has no rules for answers")

    def preview(self, provider: SmtpProvider, call: MailCall) -> str:
        envelope = [f"MAIL FROM:<{call.sender}>", *(f"RCPT TO:<{to}>" for to in call.recipients)]
        return "\n".join([by_name(provider.base_url), *envelope, "", *call.message.splitlines()])

    def email_in(self, call: MailCall) -> Email:
        return reading.email_in(call)

    def check_setup(self, provider: SmtpProvider, secrets: SecretReader) -> None:
        tls_context(provider, secrets)

    def redirected(self, name: str, provider: SmtpProvider, fakes: Mapping[str, str]) -> JsonObject:
        return {"base_url": fakes[self.kind], "tls": "none"}

    def open_transport(
        self, http: "httpx.AsyncBaseTransport | None"
    ) -> Transport[SmtpProvider, MailCall]:
        from onceward.executors.smtp.transport import SmtpTransport

        return SmtpTransport(http)


def _impossible_parts(key: Key, spec: TypeSpec) -> Iterator[Mistake]:
    impossible = {
        ("recovery", "idempotency"): (spec.recovery.idempotency, "SMTP has no keys"),
        ("recovery", "lookup"): (spec.recovery.lookup, "SMTP has no lookup"),
        ("precondition",): (spec.precondition, "SMTP has nothing to read"),
        ("evidence", "request"): (spec.evidence.request, "SMTP has nothing to read back"),
        ("responses",): (spec.responses, "an SMTP reply's code says what it means"),
        ("result",): (spec.result, "the result of an email is always {message_id}"),
    }
    for inner, (given, reason) in impossible.items():
        if given:
            yield (*key, *inner), f"{reason}; remove it"


def _sender_mistakes(key: Key, written: str, spec: TypeSpec) -> Iterator[Mistake]:
    """A sender that needs no parameter is checked now, or every proposal would be refused."""
    try:
        sender = AddressList("from", written)
        paths = [path for each in sender.entries[0].expressions for path in each.paths]
        if all(path[0] == "vars" and set(path[1:2]) <= spec.vars.keys() for path in paths):
            sender.only({"vars": spec.vars})
    except Malformed:
        return  # The check of expressions reports it.
    except Unevaluable as fault:
        yield key, str(fault).removeprefix("from: ")
