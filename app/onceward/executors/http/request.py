"""Turns a request of the file into the bytes of a call."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote, urlencode

from onceward.catalog.calls.call import Call
from onceward.catalog.expressions.expression import Expression, kind_of
from onceward.catalog.expressions.templates import (
    KeepsNull,
    StandIn,
    Template,
    Text,
    spelt,
    text_of,
)
from onceward.catalog.expressions.variables import Variables
from onceward.contract.primitives import JsonObject
from onceward.domain.effect.context import Unevaluable
from onceward.executors.http.bodies.body import body_of
from onceward.executors.http.bodies.fields import Fields, fields_of
from onceward.executors.http.spec import RequestSpec

_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\xa0-\xff]*")
_SAFE_IN_A_PATH = "/%:@!$&'()*+,;="


class HttpCall(Call):
    """A request without its host or credentials, which the transport adds at each use."""

    kind: Literal["http"] = "http"
    method: str
    target: str
    """The encoded path and query, to follow the provider's `base_url`."""
    headers: dict[str, str] = {}
    body: str | None = None


class HttpRequest:
    def __init__(
        self,
        key: str,
        spec: RequestSpec,
        stand_in: StandIn | None = None,
        keeps_null: KeepsNull | None = None,
        idempotency_header: str | None = None,
    ) -> None:
        """`keeps_null` is for the JSON body. A query, a form and a header cannot spell a null."""
        self._key, self._method, self._idempotency_header = key, spec.method, idempotency_header
        self._path = [
            quote(part, safe=_SAFE_IN_A_PATH) if isinstance(part, str) else part
            for part in Text(f"{key}.path", spec.path, stand_in).parts
        ]
        self._query = Template(f"{key}.query", spec.query, stand_in) if spec.query else None
        self._lists = spec.list_style
        self._headers = Template(f"{key}.headers", spec.headers, stand_in) if spec.headers else None
        self._body = body_of(key, spec, stand_in, keeps_null)

    def render(
        self, variables: Variables, page: JsonObject | None = None, *, in_body: bool = False
    ) -> HttpCall:
        target = "".join(
            [part if isinstance(part, str) else _segment(part, variables) for part in self._path]
        )
        page_of_query, page_of_body = ({}, page or {}) if in_body else (page or {}, {})
        if query := self._query_fields(variables, page_of_query):
            target += f"?{urlencode(query, doseq=True, quote_via=quote)}"
        headers = dict(self._header_lines(self._headers.value(variables))) if self._headers else {}
        body = self._body.render(variables, page_of_body) if self._body else None
        if self._body and body is not None and "content-type" not in map(str.lower, headers):
            headers["content-type"] = self._body.content_type
        if self._idempotency_header:
            headers[self._idempotency_header] = variables["effect"]["ref"]
        return HttpCall(method=self._method, target=target, headers=headers, body=body)

    def _query_fields(self, variables: Variables, page: JsonObject) -> Fields:
        key = f"{self._key}.query"
        own = fields_of(key, self._query.value(variables), self._lists) if self._query else {}
        return own | fields_of(key, page, self._lists) if page else own

    def _header_lines(self, values: JsonObject) -> Iterator[tuple[str, str]]:
        for name, value in values.items():
            key = f"{self._key}.headers.{name}"
            if isinstance(value, dict | list):
                raise Unevaluable(f"{key}: a header holds text, not {kind_of(value)}")
            if not _HEADER_VALUE.fullmatch(text := spelt(value)):
                raise Unevaluable(f"{key}: a header holds one line of printable Latin-1 text")
            yield name, text.strip()


def _segment(expression: Expression, variables: Variables) -> str:
    text = text_of(expression, variables)
    if text in ("", ".", ".."):
        raise expression.failure('a part of a path cannot be empty, "." or ".."')
    return quote(text, safe="")
