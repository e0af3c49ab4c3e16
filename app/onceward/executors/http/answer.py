"""An HTTP answer: what it means by default, and how expressions see it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from operator import attrgetter
from typing import Any, NoReturn

from onceward.catalog.calls.answers import wording
from onceward.catalog.calls.call import Answer
from onceward.catalog.calls.retry_after import parse_wait
from onceward.catalog.expressions.variables import Record, Variables
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.calls import Observation
from onceward.executors.http.lookup.links import links_in

_PARTIAL = (206, 207)
"""Only the body of such an answer says which parts were done."""
_REQUEST_ID_HEADERS = (
    *("request-id", "x-request-id", "x-github-request-id", "x-slack-req-id", "x-amzn-requestid"),
    *("x-amz-request-id", "x-ms-request-id", "twilio-request-id", "x-correlation-id"),
)
_REPEATED_NUMBER = re.compile(r"\d+(?:, \d+)+")
_NOT_JSON = object()


@dataclass(frozen=True, kw_only=True)
class HttpAnswer(Answer):
    status: int
    headers: dict[str, str]
    """Names are in lower case."""
    path: str | None = None
    """The whole path that was asked, to which the answer's links are relative."""

    @property
    def label(self) -> str:
        return f"HTTP {self.status}"

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_not_found(self) -> bool:
        return self.status == 404

    @property
    def request_id(self) -> str | None:
        return next(filter(None, map(self.headers.get, _REQUEST_ID_HEADERS)), None)

    def by_default(self, now: datetime) -> Observation:
        if self.is_success and self.status not in _PARTIAL:
            kind = ObservationKind.ACCEPTED
        elif self.status in (401, 403, 429):
            kind = ObservationKind.RETRY
        elif 400 <= self.status < 500 and self.status not in (408, 409):
            kind = ObservationKind.REFUSED
        else:
            kind = ObservationKind.UNKNOWN
        return Observation(kind=kind, message=wording(kind, self), retry_after=self.wait_asked(now))

    def added_to(self, variables: Variables) -> Variables:
        return Response(self).added_to(variables)

    def wait_asked(self, now: datetime) -> timedelta | None:
        if not (header := self.headers.get("retry-after")):
            return None
        if _REPEATED_NUMBER.fullmatch(header):  # A proxy has added a header of its own.
            return max(parse_wait(each, now) or timedelta(0) for each in header.split(","))
        return parse_wait(header, now)


class Response:
    """An answer as expressions see it. A body that is unreadable is missing, and not empty."""

    def __init__(self, answer: HttpAnswer) -> None:
        self.status, self.headers, self._answer = answer.status, answer.headers, answer

    @property
    def text(self) -> str:
        if self._answer.unreadable:
            raise KeyError("the body")
        return self._answer.text

    @property
    def json(self) -> Json:
        return self._parsed if self.is_json else None

    @property
    def is_json(self) -> bool:
        return self._parsed is not _NOT_JSON

    @property
    def links(self) -> JsonObject:
        links = links_in(self.headers.get("link", ""))
        return {relation: each[-1].members for relation, each in links.items()}

    def added_to(self, variables: Variables) -> Variables:
        return Record(self, _ANSWER_VARIABLES, **variables)

    @cached_property
    def _parsed(self) -> Json:
        try:
            return _DECODER.decode(self.text.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            return _NOT_JSON


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)


_DECODER = json.JSONDecoder(parse_constant=_not_json)
RESPONSE_FIELDS = {
    name: attrgetter(name) for name in ("status", "headers", "json", "text", "links")
}
_ANSWER_VARIABLES: dict[str, Callable[[Response], Any]] = {
    "response": lambda response: Record(response, RESPONSE_FIELDS),
    "object": attrgetter("json"),
}
