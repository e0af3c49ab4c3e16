"""A change of authority gets past a stalled node, and holds up other writes only briefly."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest
from sqlalchemy import event, make_url

from onceward.store.engine.dialect import Access
from onceward.store.engine.locking import advisory
from tests.concurrency.database_errors import execute
from tests.concurrency.locks import waiters, writing
from tests.console.support import Visitor
from tests.scale.test_overload import database_stalled
from tests.support.configs import credit
from tests.support.oidc import LEADS, issuer, oidc  # noqa: F401
from tests.support.pgbouncer import pooled
from tests.support.processes import eventually
from tests.support.world import World, ok, refusal

on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
_IS_SENDING = "SELECT FROM pg_stat_activity WHERE wait_event = 'ClientWrite'"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(advisory, "OVERDUE_SECONDS", 0.1)
    monkeypatch.setattr(advisory, "TURNS", (50,) * 4)


def pause(world, who="op"):
    return world.call(who, "POST", "/v1/pauses", {"reason": "Stop."})


def as_plain_role(url):
    role = f"plain_{make_url(url).database}"
    execute(url, f"CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA public TO {role}")
    execute(url, f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    execute(url, f"GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO {role}")
    return make_url(url).set(username=role).render_as_string()


@contextmanager
def frozen_while_receiving(url, direct_url):
    """Its transaction has written, and would commit as soon as it had read its large result."""
    with closing(psycopg.connect(url, autocommit=True)) as frozen:
        frozen.execute(advisory.BEGIN[Access.WRITE])
        frozen.execute("INSERT INTO onceward_meters VALUES ('late', 1)")
        large = b"SELECT repeat('x', 100000) FROM generate_series(1, 1000)"
        frozen.pgconn.send_query(large + b"; COMMIT")
        with psycopg.connect(direct_url, autocommit=True) as watcher:
            eventually(lambda: watcher.execute(_IS_SENDING).rowcount)
            yield
            assert not watcher.execute(_IS_SENDING).rowcount
            assert not watcher.execute("SELECT FROM onceward_meters WHERE name = 'late'").rowcount


def test_a_pause_ends_a_frozen_nodes_write_without_a_superuser(postgres_url, provider, impatient):
    url = as_plain_role(postgres_url)
    with World(url, provider) as world:
        world.admit()
        world.token("op")
        with frozen_while_receiving(url, postgres_url):
            ok(pause(world), 201)
        assert world.claim() == []


def test_so_it_does_through_pgbouncer(cluster, postgres_url, provider, impatient, tmp_path):
    with pooled(cluster, postgres_url, tmp_path) as url, World(url, provider) as world:
        world.token("op")
        with frozen_while_receiving(url, postgres_url):
            ok(pause(world), 201)


@on_postgres
def test_a_migration_is_never_ended(world, impatient):
    world.token("op")
    with psycopg.connect(world.database_url, autocommit=True) as migration:
        migration.execute(advisory.BEGIN[Access.MIGRATE])
        assert refusal(pause(world)) == (503, "unavailable")
        migration.execute("COMMIT")
    ok(pause(world), 201)


@on_postgres
def test_writes_go_on_while_a_pause_waits_for_a_slow_one(world, monkeypatch):
    monkeypatch.setattr(advisory, "OVERDUE_SECONDS", 600)
    monkeypatch.setattr(advisory, "TURNS", (100,) * 200)
    world.admit()
    world.token("op")
    with world.another_node() as other, ThreadPoolExecutor(1) as thread:
        with writing(world.database_url) as slow:
            pausing = thread.submit(pause, other)
            eventually(lambda: waiters(slow))
            world.admit("bob")
            assert not pausing.done()
        ok(pausing.result(), 201)


REFUSED = [
    ("agent", "POST", "/v1/pauses", {"reason": "Stop."}, 403),
    ("op", "POST", "/v1/pauses", {"reason": "Stop.", "provider": "misspelt"}, 422),
    ("op", "DELETE", "/v1/pauses/pause_0", None, 404),
    ("agent", "PUT", "/v1/tenants/acme", {"vars": {}}, 403),
    ("agent", "POST", "/v1/principals/op/disable", None, 403),
]


def noting_accesses(world):
    dialect, accesses = world.service.database.dialect, []
    begin = dialect.begin
    dialect.begin = lambda *args: (accesses.append(args[1]), begin(*args))
    return accesses


def test_a_refused_change_takes_no_lock(world):
    for who, *_ in REFUSED:
        world.token(who)
    accesses = noting_accesses(world)
    for *request, status in REFUSED:
        assert world.call(*request).status_code == status
    assert set(accesses) == {Access.READ}
    ok(pause(world), 201)
    assert (accesses[-1], len(world.items("/v1/pauses"))) == (Access.GOVERN, 1)


def during_a_stall(world, request):
    async def send():
        async with database_stalled(world), asyncio.timeout(60):
            return await request

    return world.run(send())


def test_a_pause_gets_past_this_nodes_stalled_queues(world):
    world.token("op")
    ok(during_a_stall(world, world.send("op", "POST", "/v1/pauses", {"reason": "Stop."})), 201)


def test_so_does_one_by_single_sign_on_with_a_token_that_is_new(world, issuer):  # noqa: F811
    world.configure(oidc=oidc(issuer, grants=[LEADS | {"roles": ["operator"], "groups": []}]))
    for _ in ("the person is new", "the person is known"):
        world.clock.advance("1m")
        world.tokens["kim"] = issuer.token(groups=[LEADS["value"]])
        ok(during_a_stall(world, world.send("kim", "POST", "/v1/pauses", {"reason": "Stop."})), 201)


def test_so_does_one_from_the_console(world):
    op = Visitor(world).sign_in("op")
    action, fields = op.open("/pauses/everything").form("reason")
    form = op.http.post(action, data=fields | {"reason": "Stop."}, follow_redirects=False)
    assert during_a_stall(world, form).status_code == 303
    assert len(world.items("/v1/pauses")) == 1


def test_a_takeover_reads_no_effect_under_its_locks_unless_it_may_reject_it(world):
    world.configure(types={"credit": credit()})
    held = ok(world.call("agent", "POST", "/v1/runs/r/acquire", {"instance": "one"}))
    proposals = [
        {"type": "credit", "key": name, "params": {"customer": name, "amount": 1}} for name in "abc"
    ]
    commit = {"epoch": held["epoch"], "version": held["version"], "data": 1, "effects": proposals}
    ok(world.call("agent", "POST", "/v1/runs/r/commit", commit))
    database, accesses, read_in = world.service.database, noting_accesses(world), set()

    @event.listens_for(database.dialect.engine, "before_cursor_execute")
    def note(_connection, _cursor, statement, *_):
        if "onceward_effects.document" in statement:
            read_in.add(accesses[-1])

    taken = ok(world.call("agent", "POST", "/v1/runs/r/acquire", {"instance": "two"}))
    assert [each["key"] for each in taken["effects"]] == list("abc")
    assert (taken["epoch"], read_in) == (held["epoch"] + 1, {Access.READ})
