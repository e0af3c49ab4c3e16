"""A principal's rate, and its most for open effects."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from onceward.contract.vocabulary import CauseCode, State
from onceward.ledger.core.save import save
from onceward.ledger.core.use_case import writes
from onceward.store.queries import effects
from tests.audit.support import read_feed
from tests.runs.support import TYPES, acquire, commit, read
from tests.runs.test_compensate import TYPES as COMPENSABLE
from tests.support.configs import LARGE, proposal
from tests.support.world import World, ok, refusal

LIMITED = (429, "unavailable")


def limit(world, name="agent", who="admin", **quota):
    world.token(name)
    return world.call(who, "PATCH", f"/v1/principals/{name}", quota)


def batch(world, *proposals):
    """Each item's state, or its status and wait."""
    items = ok(world.call("agent", "POST", "/v1/effects/batch", {"effects": proposals}))["items"]
    return [
        (each["status"], each.get("retry_after")) if "status" in each else each["state"]
        for each in items
    ]


def test_a_rate_holds_across_nodes_and_says_how_long_to_wait(world):
    ok(limit(world, rate="2/m"))
    with world.another_node() as other:
        world.admit("a"), other.admit("b")
        answer = other.propose("c")
    assert (refusal(answer), answer.headers["retry-after"]) == (LIMITED, "30")
    world.clock.advance("29s")
    assert ok(world.propose("c"), 429)["retry_after"] == 1
    world.clock.advance("1s")
    world.admit("c")
    world.clock.advance("1h")
    assert [world.propose(name).status_code for name in "def"] == [201, 201, 429]


def test_a_replay_is_neither_refused_nor_counted_and_a_refusal_leaves_no_trace(world):
    def twin():
        body = proposal("b", task="ticket") | {"key": None}
        return world.call("agent", "POST", "/v1/effects", body).status_code

    ok(limit(world, rate="2/h", max_open=2))
    assert [world.propose("a").status_code for _ in range(3)] == [201, 200, 200]
    assert world.propose("x", amount="many").status_code == 422
    assert ok(world.call("agent", "POST", "/v1/effects/check", proposal("x")))["allowed"]
    assert twin() == 201
    _, cursor = read_feed(world)
    assert (world.propose("a").status_code, twin()) == (200, 200)
    assert refusal(world.propose("c")) == LIMITED
    decision = ok(world.call("agent", "POST", "/v1/effects/check", proposal("c")))
    assert (decision["allowed"], decision["problem"]["status"]) == (False, 429)
    assert read_feed(world, cursor=cursor)[0] == []


def test_open_effects_count_from_before_the_limit_until_they_close(world):
    world.configure(policy=[LARGE])
    world.admit("done")
    world.work()
    pending, _ = world.admit("a", 20_000, expires_in="1m"), world.admit("b")
    ok(limit(world, max_open=2))
    assert refusal(world.propose("c")) == LIMITED
    world.work(over="2m")
    assert world.get(pending)["state"] == "expired"
    world.admit("c")
    ok(world.step("op", pending, "redeliver"))
    assert refusal(world.propose("d")) == LIMITED

    assert "max_open" not in ok(limit(world, max_open="none"))
    world.work()
    ok(limit(world, max_open=2))
    assert [world.propose(name).status_code for name in "de"] == [201, 429]


def test_an_edit_that_no_event_records_changes_no_count(world):
    @writes
    def close_without_an_event(uow, id):
        [draft] = map(uow.open, effects.by_id(uow.tx, [id], lock=True))
        draft.move(State.CANCELLED, CauseCode.CANCELLED, "It is never recorded.")
        save(uow, [draft])

    ok(limit(world, max_open=1))
    effect = world.admit("a")
    world.service.ledger.run(close_without_an_event, effect["id"])
    assert world.get(effect)["state"] == "authorized"
    assert refusal(world.propose("b")) == LIMITED


def test_a_batch_larger_than_the_rate_goes_in_by_parts_with_its_dependencies(world):
    world.configure(types=TYPES)
    ok(limit(world, rate="2/s"))
    proposals = [proposal(name, type="refund") for name in "abc"]
    proposals.append(proposal("d", type="notice", after={"refund": "task/c"}))
    assert batch(world, *proposals) == ["authorized", "authorized", (429, 1), (429, 1)]
    world.clock.advance("1s")
    assert batch(world, *proposals) == ["authorized"] * 4


def test_a_commit_goes_in_whole_or_waits_whole(world):
    ok(limit(world, rate="2/m"))
    ok(acquire(world))
    assert commit(world, proposal("a"), proposal("b", amount="many")).status_code == 422
    for _ in range(2):
        ok(commit(world, *map(proposal, "abcd")))
    answer = commit(world, proposal("e"), version=1)
    assert (refusal(answer), answer.headers["retry-after"]) == (LIMITED, "90")
    assert ok(read(world))["version"] == 1
    ok(commit(world, version=1))


def test_a_compensation_is_never_refused(world):
    world.configure(types=COMPENSABLE)
    effect = world.admit()
    world.work()
    world.enrol("op", "operator", "agent")
    ok(limit(world, "op", rate="1/h", max_open=1))
    world.admit("own", who="op")
    ok(world.step("op", effect, "compensate"))


def test_each_tenant_has_the_whole_quota(world):
    world.onboard("acme"), world.onboard("birch")
    world.enrol("agent", "agent", tenants=["*"])
    world.admit("a", tenant="acme")
    ok(limit(world, rate="1/h", max_open=1))
    asked = [proposal("b", tenant=name) for name in ("acme", "birch")]
    assert batch(world, *asked) == [(429, 5), "authorized"]
    world.work()
    assert batch(world, *(each | {"key": "c"} for each in asked)) == ["authorized", (429, 3600)]


def test_a_tenants_admin_hands_on_their_quota_and_cannot_lift_one(world):
    def mint(who, name, **quota):
        body = {"principal": name, "roles": ["agent"], "scopes": ["*:*"], **quota}
        return world.call(who, "POST", "/v1/tokens", body)

    world.enrol("boss", "admin", tenants=["acme"])
    ok(limit(world, "boss", rate="5/s"))
    ok(mint("boss", "bot"), 201)
    ok(mint("admin", "free", max_open=7), 201)
    found = {each["name"]: each for each in world.items("/v1/principals", "admin")}
    assert (found["bot"]["rate"], found["free"]["max_open"]) == ("5/s", 7)
    ok(mint("boss", "fast", rate="none"), 403)
    ok(world.call("boss", "PATCH", "/v1/principals/bot", {"rate": "6/s"}), 403)
    ok(mint("admin", "free", max_open=8), 422)


def test_a_new_rate_applies_at_once_and_a_bad_one_changes_nothing(world):
    ok(limit(world, rate=" 1 / h"))
    world.admit("a")
    for bad in ({"rate": "0/s"}, {"rate": 5}, {"max_open": 0}, {"max_open": True}):
        [error] = ok(limit(world, **bad), 422)["errors"]
        assert [error["field"]] == list(bad)
    assert ok(world.call("agent", "GET", "/v1/whoami"))["rate"] == "1/h"
    ok(limit(world, rate="1/s"))
    world.admit("b")


@pytest.mark.parametrize(("quota", "statements"), [({}, 0), ({"rate": "99/s", "max_open": 99}, 4)])
def test_a_quota_costs_a_batch_four_statements_and_none_costs_none(
    sqlite_url, provider, quota, statements
):
    with World(sqlite_url, provider) as world:
        ok(limit(world, **quota))
        seen, engine = [], world.service.database.dialect.engine
        event.listen(engine, "before_cursor_execute", lambda *call: seen.append(call[2]))
        assert batch(world, *(proposal(f"c{n}") for n in range(10))) == ["authorized"] * 10
    assert sum("onceward_quotas" in each for each in seen) == statements


@pytest.mark.parametrize("quota", [{"rate": "5/h"}, {"max_open": 5}])
def test_nodes_that_race_admit_no_more_than_the_quota(postgres_url, provider, quota):
    def flood(number):
        with world.another_node() as node:
            return [node.propose(f"c{number}-{n}").status_code for n in range(6)]

    with World(postgres_url, provider) as world, ThreadPoolExecutor(3) as pool:
        ok(limit(world, **quota))
        statuses = [each for found in pool.map(flood, range(3)) for each in found]
    assert sorted(statuses) == [201] * 5 + [429] * 13
