import asyncio
import gzip
import socket
import time
import zlib
from types import SimpleNamespace

import aiohttp
import httpx
import pytest

from onceward.executors.http import network
from onceward.executors.http.request import HttpCall
from onceward.executors.provider_client import ProviderClient
from tests.executors.http import rig
from tests.executors.http.rig import CALL, Caller, answer, changed_call

MIB = 1024 * 1024
CALLS = [CALL, changed_call(method="PUT"), HttpCall(method="DELETE", target="/credits/cr_1")]
each_method = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.method)


@each_method
@pytest.mark.parametrize("reused", [False, True], ids=["fresh", "reused"])
@pytest.mark.parametrize(
    "fault", [rig.close, rig.reset, rig.stall, rig.trickle, rig.break_off, rig.babble]
)
async def test_a_request_whose_answer_is_lost_arrives_once_and_is_unknown(
    caller, server, call, reused, fault
):
    billing = caller(server.url)
    if reused:
        await billing.send(call)
    server.steps = [fault]

    waits = fault in (rig.stall, rig.trickle)
    observation = await billing.send(call, seconds=0.25 if waits else 5)

    assert observation.kind == "unknown"
    assert [(seen.method, seen.connection) for seen in server.seen] == [(call.method, 1)] * (
        1 + reused
    )


async def test_nothing_is_written_twice_even_if_aiohttp_decides_to_resend(
    caller, server, monkeypatch
):
    always = property(lambda _: True, lambda *_: None)
    monkeypatch.setattr(aiohttp.ClientSession, "_retry_connection", always, raising=False)
    server.steps = [answer(), rig.close]
    billing = caller(server.url)
    await billing.send()

    assert (await billing.send(changed_call(method="PUT"))).kind == "unknown"
    assert len(server.seen) == 2


async def test_a_refused_connection_is_provably_not_done(caller, refusing_url):
    observation = await caller(refusing_url).send()

    assert observation.kind == "retry"
    assert observation.message == "Nothing was sent: could not connect: connection refused."
    assert observation.receipt.status is None


async def test_running_out_of_time_while_connecting_is_provably_not_done(caller):
    with socket.create_server(("127.0.0.1", 0)) as never_shakes_hands:
        url = f"https://127.0.0.1:{never_shakes_hands.getsockname()[1]}"
        assert (await caller(url).send(seconds=0.1)).kind == "retry"


@pytest.mark.parametrize("seconds", [0, -1])
async def test_no_call_starts_when_no_time_is_left(caller, server, seconds):
    assert (await caller(server.url).send(seconds=seconds)).kind == "retry"
    assert server.seen == []


def freeze_after(monkeypatch, owner, name):
    """Time passes, and the event loop's timers have not yet noticed."""
    original, later = getattr(owner, name), SimpleNamespace(monotonic=lambda: time.monotonic() + 60)

    async def then_freeze(*args, **kwargs):
        result = await original(*args, **kwargs)
        monkeypatch.setattr(network, "time", later)
        return result

    monkeypatch.setattr(owner, name, then_freeze)


@each_method
async def test_a_process_frozen_while_connecting_writes_nothing(caller, server, call, monkeypatch):
    freeze_after(monkeypatch, aiohttp.TCPConnector, "connect")

    observation = await caller(server.url).send(call)

    assert observation.kind == "retry"
    assert observation.message.endswith("the time ran out.")
    assert server.seen == []


async def test_a_process_frozen_just_before_writing_writes_nothing(caller, server, monkeypatch):
    freeze_after(monkeypatch, aiohttp.http.StreamWriter, "write_headers")

    assert (await caller(server.url).send()).kind == "unknown"
    assert server.seen == []


async def test_a_request_stuck_in_buffers_is_not_delivered_after_its_time(caller):
    loop = asyncio.get_running_loop()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        listener.setblocking(False)
        billing = caller(f"http://127.0.0.1:{listener.getsockname()[1]}")
        observation = await billing.send(changed_call(body="x" * MIB), seconds=0.25)
        await asyncio.sleep(0)

        connection, _ = await loop.sock_accept(listener)
        with connection, pytest.raises(ConnectionResetError):
            while await loop.sock_recv(connection, MIB):
                pass
    assert observation.kind == "unknown"


async def test_cancelling_a_call_closes_its_connection(caller, server):
    arrived = asyncio.Event()

    async def note(*connection):
        arrived.set()
        await rig.stall(*connection)

    server.steps = [note]
    billing = caller(server.url)
    sending = asyncio.create_task(billing.send())
    await arrived.wait()
    sending.cancel()

    with pytest.raises(asyncio.CancelledError):
        await sending
    assert (await billing.send()).kind == "accepted"
    assert [seen.connection for seen in server.seen] == [1, 2]


async def test_a_type_with_neither_key_nor_lookup_gets_a_connection_of_its_own(caller, server):
    await caller(server.url).send()
    bare = caller(server.url, kind={"recovery": {}})
    await bare.send()
    await bare.send()

    assert [seen.connection for seen in server.seen] == [1, 2, 3]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_a_redirect_is_not_followed(caller, server, status):
    server.steps = [answer(b"", status, {"Location": f"{server.url}/elsewhere"})]

    observation = await caller(server.url).send()

    assert (observation.kind, observation.receipt.status) == ("unknown", status)
    assert len(server.seen) == 1


async def test_cookies_are_not_kept(caller, server):
    server.default = answer(headers={"Set-Cookie": "session=1"})
    billing = caller(f"http://localhost:{server.port}")
    await billing.send()
    await billing.send()

    assert "cookie" not in server.seen[1].headers


@pytest.mark.parametrize(
    "target", ["/a%2Fb/%2E%2E/%7e%41?x%5By%5D=a%2Bb+c&z=%26", "/a/../b//c/.", "//other/x"]
)
async def test_the_target_follows_the_base_path_byte_for_byte(caller, server, target):
    await caller(server.url).send(changed_call(target=target))
    await caller(f"{server.url}/v1/").send(changed_call(target=target))

    assert [seen.target for seen in server.seen] == [target, f"/v1{target}"]


async def test_headers_and_body_arrive_as_given_and_framing_is_ours(caller, server):
    call = changed_call(body="Zoë", headers={"x-version": "2", "X-Name": "Zoë", "Host": "other"})

    await caller(server.url, headers={"X-Version": "1", "X-Team": "billing"}).send(call)

    assert server.seen[0].body == "Zoë".encode()
    assert server.seen[0].headers == {
        "host": f"127.0.0.1:{server.port}",
        "user-agent": "onceward",
        "accept": "*/*",
        "accept-encoding": "gzip",
        "x-version": "2",
        "x-team": "billing",
        "x-name": "Zoë",
        "content-length": "4",
    }


@pytest.mark.parametrize(
    "change",
    [
        {"target": "credits"},
        {"target": "/a b"},
        {"target": "/" + "a" * 70_000},
        {"headers": {"X-Note": "a\r\nb"}},
        {"headers": {"X-Note": "\ud800"}},
        {"body": "\ud800"},
    ],
)
async def test_a_request_that_cannot_be_written_is_not_sent(caller, server, change):
    assert (await caller(server.url).send(changed_call(**change))).kind == "retry"
    assert server.seen == []


def padded(size):
    return b'{"id": "cr_1"}'.ljust(size)


GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    "step",
    [
        answer(padded(MIB)),
        answer(gzip.compress(padded(MIB)), headers=GZIP),
        answer(zlib.compress(padded(20)), headers={"Content-Encoding": "deflate"}),
        answer(b"\xef\xbb\xbf" + padded(20)),
        answer(b'{"id": "cr_1", "by": "Zo\xeb"}', headers={"Content-Type": "a/b; charset=latin-1"}),
        answer(headers={"Content-Encoding": "UTF-8"}),
        answer(headers={"Content-Security-Policy": "x" * 20_000}),
    ],
    ids=["1 MiB", "gzip", "deflate", "byte order mark", "latin-1", "no compression", "long header"],
)
async def test_an_answer_within_the_limits_is_read(caller, server, step):
    server.steps = [step]

    observation = await caller(server.url).send()

    assert (observation.kind, observation.result) == ("accepted", {"id": "cr_1"})


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (answer(padded(MIB + 1)), "larger than 1 MiB"),
        (rig.endless, "larger than 1 MiB"),
        (answer(gzip.compress(padded(20 * MIB)), headers=GZIP), "larger than 1 MiB"),
        (answer(gzip.compress(padded(20))[:-4], headers=GZIP), "could not be decoded"),
        (answer(headers=GZIP), "could not be decoded"),
        (answer(b'{"id": "\xff"}'), "could not be decoded"),
        (answer(headers={"Content-Type": "a/b; charset=nothing"}), "could not be decoded"),
    ],
    ids=["huge", "endless", "huge inflated", "cut gzip", "false gzip", "not UTF-8", "no charset"],
)
async def test_an_answer_past_the_limits_is_unknown(caller, server, step, reason):
    server.steps = [step]
    billing = caller(server.url)

    observation = await billing.send()

    assert (observation.kind, observation.receipt.status) == ("unknown", 200)
    assert reason in observation.message
    assert (await billing.send()).kind == "accepted"


PDF = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3"
LATIN_1 = '{"error": "refusé"}'.encode("latin-1")


@pytest.mark.parametrize("body", [PDF, LATIN_1, padded(MIB + 1)], ids=["PDF", "Latin-1", "huge"])
@pytest.mark.parametrize(
    ("status", "kind"), [(200, "accepted"), (400, "refused"), (429, "retry"), (500, "unknown")]
)
async def test_the_status_decides_when_nothing_needs_the_body(caller, server, body, status, kind):
    server.default = answer(body, status, {"Retry-After": "7", "Location": "/credits/cr_1"})
    from_headers = {"result": {"id": "${response.headers.location}"}, "recovery": {}}

    seen = await caller(server.url, kind=from_headers).send()

    assert (seen.kind, seen.retry_after.seconds, seen.receipt.status) == (kind, 7, status)
    assert seen.result == ({"id": "/credits/cr_1"} if kind == "accepted" else None)


@pytest.mark.parametrize(
    ("when", "kind"),
    [
        ("response.status == 200", "refused"),
        ('response.status == 402 && object.error == "no"', "accepted"),
        ('response.status == 402 && get(object, "error") == "no"', "accepted"),
        ('get(object, "error") != null', "unknown"),
        ("object != null", "unknown"),
        ('get(response.json, "error") != null', "unknown"),
        ('get(response, "json.error") != null', "unknown"),
        ("has(response.json.error)", "unknown"),
        ('response.text.contains("error")', "unknown"),
    ],
)
async def test_a_rule_that_needs_an_unreadable_body_leaves_doubt(caller, server, when, kind):
    server.default = answer(LATIN_1)
    rules = {"responses": [{"when": when, "is": "refused"}], "result": {"id": "fixed"}}

    assert (await caller(server.url, kind=rules).send()).kind == kind


@pytest.mark.parametrize(("require", "holds"), [("true", True), ('get(object, "x") == null', None)])
async def test_a_precondition_reads_the_body_only_if_it_needs_it(caller, server, require, holds):
    server.default = answer(PDF)
    precondition = {"request": {"path": "/invoice.pdf"}, "require": require}

    assert (await caller(server.url, kind={"precondition": precondition}).inspect()).holds is holds


async def test_an_answers_headers_are_joined_and_read_in_either_encoding(caller, server):
    async def respond(_seen, _reader, writer):
        lines = b"ID: a\r\nid: b\r\nOld: Zo\xeb\r\nNew: Zo\xc3\xab\r\nContent-Length: 0"
        writer.write(b"HTTP/1.1 200 OK\r\n" + lines + b"\r\n\r\n")

    server.steps = [respond]
    result = {name: f'${{response.headers["{name}"]}}' for name in ("id", "old", "new")}

    seen = await caller(server.url, kind={"result": result, "recovery": {}}).send()

    assert seen.result == {"id": "a, b", "old": "Zoë", "new": "Zoë"}


async def test_the_receipt_keeps_the_status_the_request_id_and_an_excerpt(caller, server):
    server.steps = [answer(b"no " * 1000, 400, {"Request-Id": "req_7"})]

    observation = await caller(server.url).send()

    receipt = observation.receipt
    assert (observation.kind, receipt.status, receipt.request_id) == ("refused", 400, "req_7")
    assert receipt.excerpt == ("no " * 1000)[:499] + "…"


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (httpx.ConnectError("refused"), "retry"),
        (httpx.ConnectTimeout("slow"), "retry"),
        (httpx.ReadTimeout("slow"), "unknown"),
        (TimeoutError(), "unknown"),
        (RuntimeError(), "unknown"),
        (None, "accepted"),
    ],
)
async def test_an_injected_transport_takes_the_place_of_the_wire(refusing_url, fault, kind):
    def handle(request):
        assert (request.url.path, request.content) == (CALL.target, CALL.body.encode())
        if fault:
            raise fault
        return httpx.Response(200, json={"id": "cr_1"})

    assert (
        await Caller(ProviderClient(httpx.MockTransport(handle)), refusing_url).send()
    ).kind == kind
