"""Secrets that a server holds: what is asked of it, what is kept, and what is said of a failure."""

import asyncio
import json
import threading

import pytest
import trustme

from onceward.catalog.faults import ConfigError
from onceward.catalog.loading.load import parse_catalog
from onceward.catalog.spec.secrets import Secret
from onceward.demo.http_server import FakeHttpServer, Reply
from onceward.executors.faults import NotSent
from onceward.executors.secrets_remote import RemoteSecrets
from tests.support.configs import SECRET, config


class Rig:
    def __init__(self, server, **options):
        self.server, self.now = server, 0.0
        self.remote = RemoteSecrets(lambda: self.now, **options)

    def secret(self, path="/key", **keys):
        return Secret(http={"url": self.server.url + path, **keys})

    async def read(self, path="/key", seconds=5, **keys):
        try:
            return (await self.remote.fetch(self.secret(path, **keys), seconds)).value
        except NotSent as fault:
            return str(fault).partition(f"{path}")[2]


@pytest.fixture
def rig():
    with FakeHttpServer() as server:
        yield Rig(server)


async def test_fields_of_one_answer_share_one_request_until_it_is_outdated(rig):
    rig.server.answer("GET", "/key", {"user": "u1", "a.b": ["p1"]}, {"user": "u2"})
    keys = {"auth": {"bearer": {"env": "BILLING_TOKEN"}}, "cache": "1m"}
    fields = ["user", "$.user", "/a.b/0"] * 5

    assert (
        await asyncio.gather(*(rig.read(field=f, **keys) for f in fields)) == ["u1", "u1", "p1"] * 5
    )
    [asked] = rig.server.calls()
    assert asked.headers["Authorization"] == f"Bearer {SECRET}"

    rig.now += 60
    assert "no text in that field" in await rig.read(field="/a.b/0", **keys)
    assert await rig.read(field="user", **keys) == "u2"


@pytest.mark.parametrize(
    ("reply", "field", "reason"),
    [
        (Reply(status=403, body="hunter2"), None, "its server answered 403"),
        (Reply(status=307, headers={"Location": "/other"}), None, "redirects are not followed"),
        (Reply(body={"key": "hunter2"}), None, "give the field"),
        (Reply(body={"key": {"a": "hunter2"}}), "key", "no text in that field"),
        (Reply(body="hunter2" + "[" * 100_000), "key", "no text in that field"),
        (Reply(body={"key": " "}), "key", "missing or empty"),
        (Reply(body="hunter2\r\nHost: elsewhere"), None, "one line"),
        (Reply(body="hunter2" * 200_000), None, "1 MiB"),
        (Reply(drop=True), None, "the connection was closed"),
    ],
)
async def test_a_bad_answer_is_explained_and_not_quoted(rig, reply, field, reason):
    rig.server.answer("GET", "/key", reply)
    said = await rig.read(field=field)
    assert reason in said and "hunter2" not in said
    assert len(rig.server.calls()) == 1


async def test_a_failing_server_is_asked_ever_more_rarely_and_at_least_twice_a_minute(rig):
    rig.server.answer("GET", "/key", Reply(status=503))
    for rig.now in range(92):
        await rig.read()
    assert len(rig.server.calls()) == len([0, 1, 3, 7, 15, 31, 61, 91])

    rig.server.answer("GET", "/key", "token-1\n")
    rig.now += 30
    assert await rig.read() == "token-1"


async def test_a_refused_value_serves_while_its_server_fails_and_never_past_its_time(rig):
    rig.server.answer("GET", "/key", "token-1", Reply(status=503))
    await rig.read(cache="10s")
    for rig.now in range(10):
        rig.remote.known(rig.secret(cache="10s")).doubt()
        assert await rig.read(cache="10s") == "token-1"
    assert len(rig.server.calls()[1:]) == len([0, 1, 3, 7])

    rig.now += 1
    assert "answered 503" in await rig.read(cache="10s")


async def test_a_location_that_hangs_holds_up_no_other(rig):
    rig.server.answer("GET", "/slow", Reply(hold=(released := threading.Event())))
    rig.server.answer("GET", "/key", "token-1")
    slow = asyncio.create_task(rig.read("/slow", seconds=60))
    assert await rig.read() == "token-1"
    assert "too slow" in await rig.read("/slow", seconds=0.01)
    released.set()
    await slow


async def test_a_server_whose_certificate_cannot_be_checked_gets_no_token(rig, tmp_path):
    trustme.CA().cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    url = rig.server.url.replace("http:", "https:")
    assert "could not connect" in await rig.read(url=f"{url}/key", ca_file=str(ca_file))
    assert "TLS files" in await rig.read(url=f"{url}/key", ca_file=str(tmp_path / "none"))
    assert rig.server.calls() == []


async def test_the_oldest_answers_make_room_and_a_refusal_renews_only_its_own_value(rig):
    rig = Rig(rig.server, room=2500)
    rig.server.answer("GET", "*", "token-1")
    for path in ("/a", "/b", "/c"):
        await rig.read(path)
    refused = rig.remote.known(rig.secret("/b"))

    for path in ("/c", "/b", "/b", "/a"):
        refused.doubt()
        await rig.read(path)
    assert [each.path for each in rig.server.calls()[3:]] == ["/b", "/a"]


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"url": "http://vault.example/v1/key"}, "http is only for loopback"),
        ({"url": "https://me:pw@vault.example/v1/key"}, "no credentials"),
        ({"url": "https://${tenant.name}.example/key"}, "write the host out"),
        ({"url": "https://vault.example/${tenant.vars.path}"}, "tenant.name"),
        ({"auth": {"bearer": "hunter2"}}, "must stay out of this file"),
        (
            {"auth": {"bearer": {"http": {"url": "https://other.example"}}}},
            "bearer.http.auth.bearer.http",
        ),
        ({"field": "data..key"}, "dots between"),
        ({"cache": "0s"}, "at least 1s"),
    ],
)
def test_a_source_that_cannot_be_used_safely_is_refused(keys, advice):
    auth = {"bearer": {"http": {"url": "https://vault.example/v1/key", **keys}}}
    with pytest.raises(ConfigError) as refusal:
        parse_catalog(json.dumps(config("https://billing.example", billing={"auth": auth})))
    assert advice in str(refusal.value) and "hunter2" not in str(refusal.value)
