"""The three routes of a worker. Each method makes one request, and its caller decides on more."""

import random
from collections.abc import Iterator

import httpx

from onceward.client.connection import Connection
from onceward.client.encoding import segment
from onceward.client.errors import UnexpectedAnswer
from onceward.client.flows import Call, parsed
from onceward.client.retries import error_in
from onceward.contract.primitives import Request
from onceward.contract.problems import OncewardError, TooLarge, Unavailable
from onceward.contract.work import Lease, Ticket, Tickets, WorkClaim, WorkReport
from onceward.worker.http_clients import HttpClients

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5


class WorkApi:
    def __init__(self, connection: Connection, transport: httpx.BaseTransport | None) -> None:
        self.url, self._timeout = connection.url, connection.timeout
        self._http = HttpClients(connection, transport)

    def claim(self, claim: WorkClaim) -> Tickets:
        response = self._post("/v1/work/claim", claim, self._timeout + claim.wait)
        return parsed(Tickets, response)

    def extend(self, ticket: Ticket, timeout: float) -> float:
        """Returns the seconds that are left of the lease."""
        response = self._post(_path(ticket, "extend"), None, min(timeout, self._timeout))
        return parsed(Lease, response).seconds_left

    def report(self, ticket: Ticket, report: WorkReport) -> None:
        self._post(_path(ticket, "report"), report, self._timeout)

    def close(self) -> None:
        self._http.close()

    def _post(self, path: str, request: Request | None, timeout: float) -> httpx.Response:
        body = request and request.model_dump(mode="json", by_alias=True, exclude_none=True)
        call = Call("POST", path, replayable=True)
        try:
            with self._http.borrowed() as http:
                response = http.post(path, json=body, timeout=timeout)
        except httpx.RequestError as fault:
            raise error_in(fault, call, self.url) from fault
        if response.status_code == TooLarge.status:  # A proxy says so in words of its own.
            raise TooLarge("it is larger than Onceward, or a proxy before it, takes")
        if not response.is_success:
            raise error_in(response, call, self.url)
        return response


def may_pass(error: OncewardError) -> bool:
    """Whether the error is a fault of the moment, and not a refusal by Onceward."""
    return isinstance(error, Unavailable | UnexpectedAnswer) or error.problem.status >= 500


def pauses() -> Iterator[float]:
    """The seconds to wait after each failure in a row. They vary, so that workers spread out."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _path(ticket: Ticket, step: str) -> str:
    return f"/v1/work/{segment(ticket.ticket, 'ticket')}/{step}"
