"""A slow or silent client is closed, and one that waits for the server is not."""

import socket
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import pytest
from fastapi import Response

from onceward.process import connections, server
from onceward.process.connections import MAX_HEAD_BYTES, MAX_HEADERS, MAX_PIPELINED, Timeouts
from tests.support.configs import proposal

SHORT = Timeouts(head=0.2, body=0.2, answer=0.2, idle=600, check_every=0.02)
PROBE = b"GET /healthz HTTP/1.1\r\nhost: here\r\n"


class Wire:
    """A real server, and bare sockets to it."""

    def __init__(self, live, stack):
        self.live, self.server, self._stack = live, live._server._server, stack

    def open(self, data=b"", buffer=4096):
        client = self._stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        client.settimeout(30)
        client.connect(("127.0.0.1", self.live._server.port))
        client.sendall(data)
        return client

    def head(self, line, who="agent", **headers):
        headers = {"host": "127.0.0.1", **self.live.headers(who), **headers}
        lines = (f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        return f"{line} HTTP/1.1\r\n{''.join(lines)}\r\n".encode()

    def wait_until_all_are_closed(self):
        for _ in range(3000):
            if not (self.server.server_state.connections or self.server.server_state.tasks):
                return
            time.sleep(0.01)
        raise AssertionError("a connection is still open")


@pytest.fixture
def start(start_live, monkeypatch):
    with ExitStack() as stack:

        def start(timeouts=SHORT):
            monkeypatch.setattr(server, "TIMEOUTS", timeouts)
            return Wire(start_live(dispatch=False), stack)

        yield start


def status(client):
    """Reads one answer. It gives None if the connection is closed instead."""
    with suppress(ConnectionError), HTTPResponse(client) as answer:
        answer.begin()
        answer.read()
        return answer.status


def test_a_request_that_is_never_finished_is_timed_out_on_every_surface(start, caplog):
    wire = start()
    paths = ["/v1/effects", "/v1/webhooks/billing", "/mcp", "/console/sign-in"]
    silent, kept = wire.open(), wire.open(PROBE + b"\r\n")
    assert status(kept) == 200
    kept.sendall(PROBE)
    stalled = [wire.open(wire.head(f"POST {path}", content_length=9) + b"{") for path in paths]
    stalled += [kept, wire.open(b"GE"), wire.open(PROBE + b"unfinished: head")]
    assert [(status(each), status(each)) for each in stalled] == [(408, None)] * len(stalled)
    assert status(silent) is None
    wire.wait_until_all_are_closed()
    assert not [each for each in caplog.records if each.levelname == "ERROR"]


@pytest.mark.parametrize("part", ["head", "body", "refused body", "blank lines"])
def test_a_trickle_earns_no_more_time(start, part):
    wire = start(Timeouts(head=0.2, body=0.2, idle=0.2, check_every=0.02))
    beginning, drop = {
        "head": (PROBE + b"slow: ", b"a"),
        "body": (wire.head("POST /v1/effects", content_length=9999), b" "),
        "refused body": (wire.head("POST /v1/effects", None, content_length=9999), b" "),
        "blank lines": (PROBE + b"\r\n", b"\r\n"),
    }[part]
    client = wire.open(beginning)
    with pytest.raises(ConnectionError):
        for _ in range(2000):
            client.sendall(drop)
            time.sleep(0.01)


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
def test_a_client_that_never_reads_its_answer_is_cut_off(start, connection):
    wire = start()
    wire.server.config.app.add_route("/large", lambda _: Response(bytes(20_000_000)))
    assert wire.open(wire.head("GET /large", connection=connection)).recv(12) == b"HTTP/1.1 200"
    wire.wait_until_all_are_closed()


def test_a_client_that_keeps_reading_gets_all_of_a_large_answer(start):
    wire, size = start(Timeouts(answer=0.5, check_every=0.02)), 30_000_000
    wire.server.config.app.add_route("/large", lambda _: Response(bytes(size)))
    received = 0
    with HTTPResponse(wire.open(wire.head("GET /large"), buffer=1_000_000)) as answer:
        answer.begin()
        while piece := answer.read(500_000):
            received += len(piece)
            time.sleep(0.02)
    assert received == size


def test_a_wait_and_an_idle_connection_outlast_the_timeouts(start):
    wire = start()
    effect = wire.live.client("agent").propose(**proposal("ada"))
    idle = wire.open(PROBE + b"\r\n")
    assert status(idle) == 200
    waiting = wire.open(wire.head(f"GET /v1/effects/{effect.id}?wait=1"))
    assert status(waiting) == 200
    idle.sendall(PROBE + b"\r\n")
    assert status(idle) == 200


def test_headers_are_bounded_in_size_and_number(start):
    wire = start(Timeouts())
    filled = (PROBE + b"long: ").ljust(MAX_HEAD_BYTES - 4, b"a")
    many = PROBE + b"a: b\r\n" * (MAX_HEADERS - 1)
    heads = [
        (filled + b"\r\n\r\n", 200),
        (filled + b"aaaa", 431),
        (many + b"\r\n", 200),
        (many + b"a: b\r\n\r\n", 431),
        (many + b"a: b\r\n" * 2, 431),
    ]
    assert [status(wire.open(head)) for head, _ in heads] == [wanted for _, wanted in heads]


def test_requests_cannot_pile_up_on_one_connection(start):
    wire, last = start(Timeouts()), PROBE + b"connection: close\r\n\r\n"
    with wire.open((PROBE + b"\r\n") * MAX_PIPELINED + last).makefile("rb") as answers:
        assert answers.read().count(b"200 OK") == MAX_PIPELINED + 1
    assert status(wire.open((PROBE + b"\r\n") * 500)) is None


def test_the_oldest_unfinished_body_makes_room_for_a_new_one(start, monkeypatch):
    monkeypatch.setattr(connections, "MAX_UNFINISHED_BYTES", 1000)
    wire = start(Timeouts())
    most = wire.head("POST /v1/effects", content_length=602) + b" " * 600
    stalled = wire.open(most)
    assert status(wire.open(PROBE + b"\r\n")) == 200
    prompt = wire.open(most)
    assert status(stalled) == 503
    prompt.sendall(b"{}")
    assert status(prompt) == 422
