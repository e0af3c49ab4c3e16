"""No tenant slows another down: slots, turns, and what holds back one account."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from onceward.demo.provider import Reply
from onceward.dispatch import preparing
from onceward.dispatch.preparing import Preparer
from onceward.domain.delivery.slots import Pool, Slot
from onceward.domain.tenants.accounts import Account
from onceward.ledger.admin.configure import current_catalog
from onceward.ledger.delivery.availability import Start, note_starts
from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.gates import Unready
from tests.monitoring.support import scrape
from tests.recovery.support import declined, pause, resume
from tests.scale.test_large_store import work_of
from tests.support.configs import proposal
from tests.support.world import ok

OWN_ACCOUNTS = {"headers": {"Account": "${tenant.vars.account}"}}
BREAKER = {"breaker": {"failures": 2, "cooldown": "1m"}}
SENDS = Pool("billing", sends=True)


def serve(world, *tenants, **billing):
    world.configure(billing=billing)
    for name in tenants:
        world.onboard(name, account=f"acct_{name}")


def queue(world, tenant, count=1, *, who=None, start=0, **keys):
    """Each customer's name begins with the tenant's."""
    effects = [proposal(f"{tenant}{n}", tenant=tenant, **keys) for n in range(start, start + count)]
    return ok(world.call(who or tenant, "POST", "/v1/effects/batch", {"effects": effects}))["items"]


def tenants_of(jobs):
    return Counter(job.context.effect.tenant for job in jobs)


def called(world):
    return Counter(each.customer.rstrip("0123456789") for each in world.provider.requests)


def trip(world, tenant):
    world.provider.default = declined(429)
    queue(world, tenant, 2)
    world.work()
    world.provider.default = Reply()


def rows(world, who="op", **query):
    backlog = ok(world.call(who, "GET", "/v1/backlog", params=query))
    found = [row for each in backlog["providers"] for row in each["rows"]]
    return {row["situation"]: {t["name"]: t["count"] for t in row["tenants"]} for row in found}


def status(world, who="op"):
    [provider] = ok(world.call(who, "GET", "/v1/backlog"))["providers"]
    return provider["status"]


def test_tenants_that_hang_leave_a_slot_for_another(world):
    serve(world, "acme", "birch", "cedar")
    busy = Counter()
    for tenant, share in (("acme", 12), ("birch", 3), ("cedar", 1)):
        queue(world, tenant, 20)
        claimed = world.ledger.run(claim, busy)
        assert (tenants_of(claimed.jobs), claimed.full_pools) == ({tenant: share}, {SENDS})
        busy[Slot(SENDS, tenant)] = share
        assert world.ledger.run(claim, busy).again_in == timedelta.max


@pytest.mark.parametrize("slots", [1, 4])
def test_many_principals_get_a_tenant_no_more_turns(world, slots):
    serve(world, "acme", "birch", concurrency=slots)
    for number in range(5):
        world.enrol(f"acme-{number}", "agent", tenants=["acme"])
        queue(world, "acme", 4, who=f"acme-{number}")
    queue(world, "birch", 20)
    taken = tenants_of(job for _ in range(6) for job in world.claim())
    assert taken["acme"] == taken["birch"] >= 3


@pytest.mark.parametrize("hold", ["later", "paused", "unready"])
def test_a_claim_does_no_work_for_tenants_that_cannot_go(world, hold):
    names = [f"t{number}x" for number in range(40)]
    serve(world, "acme", concurrency=64, **OWN_ACCOUNTS)
    world.enrol("shared", "agent", tenants=["*"])
    paused = pause(world, principal="shared") if hold == "paused" else None
    keys = {"not_before": "2031-03-04T12:01:00Z"} if hold == "later" else {}

    def idle_work(tenants):
        for name in tenants:
            ok(world.call("admin", "PUT", f"/v1/tenants/{name}", {"vars": {"account": name}}), 201)
            queue(world, name, who="shared", **keys)
        while not world.ledger.run(claim, {}, None, lambda _: hold != "unready").again_in:
            pass
        return work_of(world, claim, {})

    with_one = idle_work(names[:1])
    assert idle_work(names[1:]) <= with_one + 5
    queue(world, "acme")
    world.work()
    assert called(world) == {"acme": 1}
    if paused:
        resume(world, paused)
    world.work(over="1m")
    assert len(world.provider.credits) == 41


def test_nodes_that_claim_while_tenants_propose_lose_nothing(world):
    serve(world, "acme", "birch", concurrency=3)
    with world.another_node() as other, ThreadPoolExecutor(2) as pool:
        claims = []
        for number in range(15):
            running = [pool.submit(node.claim) for node in (world, other)]
            queue(world, "acme", start=number), queue(world, "birch", start=number)
            claims += [each.result() for each in running]
        claims += iter(world.claim, [])
    assert tenants_of(job for jobs in claims for job in jobs) == {"acme": 15, "birch": 15}


def test_a_breaker_holds_one_account_and_frees_it_as_it_closes(world):
    serve(world, "acme", "birch", **OWN_ACCOUNTS, **BREAKER)
    trip(world, "acme")
    held, *_ = queue(world, "acme", 3, start=2)
    queue(world, "birch", 3)
    world.work(over="59s")
    assert called(world) == {"acme": 2, "birch": 3}
    assert world.get(held)["waiting"]["reason"] == "breaker"
    world.work(over="2s")
    assert len(world.provider.credits) == 8


def test_a_wait_that_one_account_asks_for_holds_no_other(world):
    serve(world, "acme", "birch", **OWN_ACCOUNTS)
    world.provider.script("acme0", declined(429, retry_after="60"))
    queue(world, "acme")
    world.work()
    queue(world, "acme", start=1), queue(world, "birch")
    world.work(over="59s")
    assert (called(world), rows(world)) == ({"acme": 1, "birch": 1}, {"told_to_wait": {"acme": 2}})


@pytest.mark.parametrize(
    ("billing", "expected"),
    [
        (OWN_ACCOUNTS, {"acme": 3, "twin": 3, "birch": 6}),
        ({}, {"acme": 2, "twin": 2, "birch": 2}),
    ],
    ids=["own accounts", "one account"],
)
def test_tenants_at_one_account_take_turns_at_its_rate(world, billing, expected):
    serve(world, "acme", "birch", rate="1/s", **billing)
    world.onboard("twin", account="acct_acme")
    for name in ("acme", "twin", "birch"):
        queue(world, name, 8)
    world.work(over="5s")
    assert called(world) == expected


def test_an_account_that_is_not_ready_uses_no_attempt_and_goes_once_it_is(world):
    serve(world, "acme", "birch", **OWN_ACCOUNTS)
    [held], _ = queue(world, "acme"), queue(world, "birch")
    claimed = world.ledger.run(claim, {}, None, lambda at: at.headers["Account"] != "acct_acme")
    [(account, unready)] = claimed.unready.items()
    assert (tenants_of(claimed.jobs), unready.tenant) == ({"birch": 1}, "acme")
    world.ledger.run(note_starts, [Start(account, "its secret is missing", "acme")])
    why = "The account at billing is not ready: its secret is missing."
    assert (world.get(held)["waiting"]["message"], world.get(held)["attempts"]) == (why, 0)
    assert (rows(world), world.claim()) == ({"unavailable": {"acme": 1}}, [])
    world.ledger.run(note_starts, [Start(account, None, "acme")])
    assert tenants_of(world.claim()) == {"acme": 1}


def test_a_disabled_tenants_effects_are_rejected_though_its_account_is_not_ready(world):
    serve(world, "acme", **OWN_ACCOUNTS)
    [held] = queue(world, "acme")
    world.ledger.run(claim, {}, None, lambda _: False)
    ok(world.call("admin", "POST", "/v1/tenants/acme/disable"))
    assert world.ledger.run(claim, {}, None, lambda _: False).jobs == []
    assert world.status(held) == ("rejected", "not_happened", "tenant_disabled")


def test_accounts_that_keep_failing_leave_room_to_prepare_the_others(world, monkeypatch):
    monkeypatch.setattr(preparing, "MOST_AT_ONCE", 4)
    monkeypatch.setattr(preparing, "PREPARE_AGAIN_SECONDS", 0)
    serve(world, **OWN_ACCOUNTS)
    provider = world.ledger.run(current_catalog).providers["billing"]
    client, tried = world.service.provider_client, []
    preparer = Preparer(world.ledger, client, lambda: 0, lambda: None)

    async def prepare(_):
        tried.append(None)
        return "its secret is missing"

    async def start_together(names):
        tried.clear()
        for name in names:
            preparer.start(Account("billing", name), Unready(provider, name))
        await preparer.finish()
        return len(tried)

    monkeypatch.setattr(client, "prepare", prepare)
    assert world.run(start_together("abcdef")) == 4
    assert world.run(start_together("abcdxy")) == 2 + 2


def test_staff_see_which_accounts_are_held_and_a_tenant_only_its_own(world):
    serve(world, "acme", "birch", **OWN_ACCOUNTS, **BREAKER)
    for name, tenants in {"acme-op": ["acme"], "birch-op": ["birch"], "b-op": ["b*"]}.items():
        world.enrol(name, "operator", tenants=tenants)
    trip(world, "acme")
    queue(world, "birch", 3)
    world.clock.advance("61s")

    assert rows(world) == {"breaker_open": {"acme": 2}, "late": {"birch": 3}}
    assert rows(world, tenant="acme") == rows(world, "acme-op") == {"breaker_open": {"acme": 2}}
    assert len(world.items("/v1/effects", situation="breaker_open")) == 2
    [account] = status(world)["accounts"]
    assert (account["tenant"], account["health"]) == ("acme", status(world, "acme-op")["health"])
    for who in ("birch-op", "b-op"):
        for query in ({}, {"tenant": "acme"}):
            told = world.call(who, "GET", "/v1/backlog", params=query).text
            assert "acme" not in told and "breaker_open" not in told
    gauge = scrape(world)
    assert gauge("accounts_in_trouble", provider="billing", health="breaker_open") == 1
    assert gauge("breaker_open", provider="billing") == 0

    ok(world.call("admin", "PUT", "/v1/tenants/acme", {"vars": {"account": "another"}}))
    assert status(world)["accounts"] == []


def test_a_shared_account_tells_a_tenant_nothing_of_the_others_calls(world):
    serve(world, "acme", "birch", **BREAKER)
    world.enrol("birch-op", "operator", tenants=["birch"])
    trip(world, "acme")
    queue(world, "birch")
    told = status(world, "birch-op")
    assert (told["health"], told["last_error"], told["since"]) == ("breaker_open", None, None)
    assert "2" in status(world)["summary"] and "2" not in told["summary"]
