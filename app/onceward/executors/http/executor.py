"""The executor of the kind `http`."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from onceward.catalog.calls.call import Renderer
from onceward.catalog.calls.email import Email
from onceward.catalog.expressions import places
from onceward.catalog.expressions.templates import KeepsNull, StandIn, parts_of
from onceward.catalog.faults import Key, Mistake
from onceward.catalog.spec.recovery_spec import Idempotency, Lookup
from onceward.catalog.spec.tenant_fields import tenant_fields
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import JsonObject
from onceward.executors.base import Executor, Transport
from onceward.executors.http import email
from onceward.executors.http.answer import RESPONSE_FIELDS, HttpAnswer
from onceward.executors.http.bodies import xml
from onceward.executors.http.lookup.search import HttpLookup
from onceward.executors.http.request import HttpCall, HttpRequest
from onceward.executors.http.spec import HttpProvider, ReadSpec, RequestSpec
from onceward.executors.secrets import SecretReader

if TYPE_CHECKING:
    import httpx

_CREDENTIAL_HEADERS = frozenset({"authorization", "proxy-authorization"})
_PROSE = frozenset({"text/plain", "text/markdown"})
_BARE_PLACEHOLDER = re.compile(r"\{\s*[A-Za-z_][\w.]*\s*\}")


class HttpExecutor(Executor[HttpProvider, RequestSpec, HttpCall]):
    kind = "http"
    provider_model = HttpProvider
    request_model = RequestSpec
    read_model = ReadSpec
    call_model = HttpCall
    request_noun = "HTTP"
    request_outline = "{method, path, json}"
    response_fields = RESPONSE_FIELDS

    def request_mistakes(self, key: Key, request: RequestSpec, spec: TypeSpec) -> Iterator[Mistake]:
        yield from _path_mistakes((*key, "path"), request.path)
        yield from _header_mistakes(key, request, spec)
        yield from _body_mistakes(key, request)

    def provider_mistakes(
        self, key: Key, spec: TypeSpec, provider: HttpProvider
    ) -> Iterator[Mistake]:
        """A type's header wins over its provider's, and so could name another tenant's account."""
        fields = (field.key for field in tenant_fields(provider))
        of_tenant = {str(at[1]).lower() for at in fields if at[0] == "headers"}
        for inner, request, _ in places.requests_of(spec):
            for name in (request.headers or ()) if isinstance(request, RequestSpec) else ():
                if name.lower() in of_tenant:
                    fault = f"{spec.provider} sets this header for each tenant; remove it here"
                    yield (*key, *inner, "headers", name), fault

    def compile(
        self,
        key: str,
        request: RequestSpec,
        stand_in: StandIn | None = None,
        keeps_null: KeepsNull | None = None,
        idempotency: Idempotency | None = None,
    ) -> Renderer:
        header = idempotency.header if idempotency else None
        return HttpRequest(key, request, stand_in, keeps_null, header).render

    def compile_lookup(self, lookup: Lookup) -> HttpLookup:
        return HttpLookup(lookup)

    def sample_answer(
        self, type_name: str, status: int, headers: Mapping[str, str], text: str
    ) -> HttpAnswer:
        return HttpAnswer(status=status, headers=dict(headers), text=text)

    def preview(self, provider: HttpProvider, call: HttpCall) -> str:
        from onceward.executors.http.transport import preview

        return preview(provider, call)

    def email_in(self, call: HttpCall) -> Email | None:
        return email.email_in(call)

    def check_setup(self, provider: HttpProvider, secrets: SecretReader) -> None:
        from onceward.executors.http.transport import check_route

        check_route(provider, secrets)

    def redirected(self, name: str, provider: HttpProvider, fakes: Mapping[str, str]) -> JsonObject:
        real = provider.base_url
        path = urlsplit(real).path if isinstance(real, str) else f"/{name}"
        return {"base_url": fakes[self.kind] + path}

    def open_transport(
        self, http: "httpx.AsyncBaseTransport | None"
    ) -> Transport[HttpProvider, HttpCall]:
        from onceward.executors.http.transport import HttpTransport

        return HttpTransport(http)


def _path_mistakes(key: Key, written: str) -> Iterator[Mistake]:
    path = "".join(part if isinstance(part, str) else "_" for part in parts_of(written))
    if "?" in path or "#" in path:
        yield key, "leave ? and # out of the path, and give the query under query"
    if found := _BARE_PLACEHOLDER.search(path):
        yield key, f"{found[0]} would be sent as it stands; write ${{params.NAME}}"
    if {".", ".."} & set(path.split("/")):
        yield key, "leave . and .. out of the path"


def _header_mistakes(key: Key, request: RequestSpec, spec: TypeSpec) -> Iterator[Mistake]:
    seen: dict[str, str] = {}
    if spec.recovery.idempotency and request is spec.request:
        seen[spec.recovery.idempotency.header.lower()] = "recovery.idempotency sets it"
    for name in request.headers or {}:
        if name.lower() in _CREDENTIAL_HEADERS:
            yield (*key, "headers", name), "give credentials as the provider's auth or headers"
        elif name.lower() in seen:
            yield (*key, "headers", name), f"{seen[name.lower()]}; remove this one"
        seen[name.lower()] = "it is given twice"


def _body_mistakes(key: Key, request: RequestSpec) -> Iterator[Mistake]:
    if request.xml and (mistake := xml.mistake_in(request.xml)):
        yield (*key, "xml"), mistake
    headers = {name.lower(): str(value) for name, value in (request.headers or {}).items()}
    media_type = headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
    # A lone expression is the whole document, so there is nothing for it to break out of.
    if len(parts_of(request.text or "")) > 1 and media_type not in _PROSE:
        yield (
            (*key, "text"),
            f"nothing is escaped in text, so a value could change the structure of {media_type}; "
            "use json, form or xml",
        )
