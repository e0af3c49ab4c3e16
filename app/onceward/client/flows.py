"""Flows: generators that yield calls and sleeps, and leave all I/O to a driver."""

import inspect
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import ValidationError

from onceward.client.errors import UnexpectedAnswer
from onceward.contract.open_enum import parse_answer
from onceward.contract.primitives import MAX_PAGE, JsonObject, View
from onceward.contract.views import Page

if TYPE_CHECKING:
    import httpx

Result = TypeVar("Result")
Answer = TypeVar("Answer", bound=View)
Method = TypeVar("Method", bound=Callable[..., Any])

_EXCERPT_LENGTH = 200


@dataclass(frozen=True)
class Call:
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    body: JsonObject | None = None
    query: JsonObject | None = None
    replayable: bool = False
    """True if the service recognizes a repeat of this call, and does nothing twice."""
    long_poll_seconds: float = 0
    """How long the service may hold the answer back on purpose."""

    @property
    def harmless_to_repeat(self) -> bool:
        return self.method == "GET" or self.replayable


@dataclass(frozen=True)
class Sleep:
    seconds: float


Flow = Generator[Call | Sleep, Any, Result]
"""A flow yields each action that it needs, and is sent the response to each `Call`."""


def fetch(shape: type[Answer], call: Call) -> Flow[Answer]:
    """Makes the call, and parses its response as `shape`."""
    response: httpx.Response = yield call
    return parsed(shape, response)


def parsed(shape: type[Answer], response: "httpx.Response") -> Answer:
    try:
        return parse_answer(shape, response.content)
    except ValidationError as fault:
        raise unexpected(response) from fault


def unexpected(response: "httpx.Response") -> UnexpectedAnswer:
    excerpt = response.headers.get("Location") or " ".join(response.text[:_EXCERPT_LENGTH].split())
    return UnexpectedAnswer(
        f"{response.request.method} {response.url} was answered with {response.status_code}"
        f" {response.reason_phrase} ({excerpt or 'no body'}), which is not an answer that this"
        " client knows from Onceward. Check ONCEWARD_URL, and that the client is as new as the"
        " service."
    )


@dataclass
class Listing(Generic[Answer]):
    """A paged list, and how far it has been read."""

    shape: type[Page[Answer]]
    path: str
    query: JsonObject = field(default_factory=dict)
    remaining: int | None = None
    """How many more items to read. None means all of them."""

    @property
    def finished(self) -> bool:
        return self.remaining == 0

    def next_page(self) -> Flow[list[Answer]]:
        if self.remaining is not None:
            self.query["limit"] = min(self.remaining, MAX_PAGE)
        page = yield from fetch(self.shape, Call("GET", self.path, query=self.query))
        self.query["cursor"] = page.next_cursor
        if page.next_cursor is None:
            self.remaining = 0
        elif self.remaining is not None:
            self.remaining -= len(page.items)
        return page.items


def documented_as(operation: Callable[..., Any], method: Method, returns: Any = None) -> Method:
    """Gives a client's method its operation's name, docstring and signature, for `help` and mocks.

    `returns` is the generic type that wraps the operation's result, if any.
    """
    signature = inspect.signature(operation)
    receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    result = signature.return_annotation.__args__[-1]
    method.__name__ = method.__qualname__ = operation.__name__
    method.__doc__ = operation.__doc__
    method.__dict__["__signature__"] = signature.replace(
        parameters=[receiver, *signature.parameters.values()],
        return_annotation=returns[result] if returns else result,
    )
    return method
