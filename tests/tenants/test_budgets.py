"""No tenant spends, blocks or sees another's budgets and groups."""

import json

import pytest

from onceward.catalog.loading.load import ConfigError
from tests.audit.support import erase, faults
from tests.support import configs
from tests.support.world import ok, refusal

DAILY = {"name": "daily", "unit": "USD", "limit": 300, "window": "day"}
CUSTOMERS = DAILY | {"name": "customers", "per": "${params.customer}"}
OWN = DAILY | {"name": "own", "limit": "${tenant.vars.limit}", "per": "${effect.tenant}"}


@pytest.fixture
def world(world):
    world.onboard("acme", limit=300)
    world.onboard("birch", limit=500)
    world.enrol("acme-staff", "operator", "admin", tenants=["acme"])
    return world


def set_vars(world, name, **variables):
    ok(world.call("admin", "PUT", f"/v1/tenants/{name}", {"vars": variables}))


def left(world, who="op", **query):
    found = world.items("/v1/budgets", who, **query)
    return [(each.get("tenant"), each["per"], each["left"]) for each in found]


def lift(world, budget, who="admin", **terms):
    terms = {"limit": 900, "until": "2031-03-05T00:00:00Z", "reason": "A recall.", **terms}
    return world.call(who, "POST", "/v1/budget-raises", {"budget": budget, **terms})


@pytest.mark.parametrize("window", ["day", "30d"])
def test_shares_of_one_name_stay_apart_through_erasure_and_a_recount(world, window):
    world.configure(budgets=[CUSTOMERS | {"window": window}])
    for who, amount in (("acme", 300), ("birch", 200), ("agent", 100)):
        world.admit("42", amount, who=who, subject=who)
    world.work()
    assert left(world) == [(None, "42", 200), ("acme", "42", 0), ("birch", "42", 100)]
    erase(world, "acme")
    world.configure(budgets=[CUSTOMERS | {"window": window, "name": "anew"}])
    assert refusal(world.propose("42", 1, who="acme", key="more")) == (409, "over_budget")
    world.admit("42", 100, who="birch", key="more")
    assert left(world, "acme-staff") == [("acme", "42", 0)]
    assert faults(world) == []


@pytest.mark.parametrize(("roles", "scope"), [(["admin", "agent"], "*:*"), (["admin"], "other:*")])
def test_a_variable_lifts_a_limit_only_for_an_admin_who_may_raise_it(world, roles, scope):
    def put(name, **variables):
        return world.call("spender", "PUT", f"/v1/tenants/{name}", {"vars": variables})

    world.configure(budgets=[OWN])
    world.enrol("spender", *roles, scopes=[scope])
    for name in ("acme", "cedar"):
        assert "raise the limit of the budget own" in ok(put(name, limit=301), 403)["detail"]
    ok(put("acme", limit=300, region="eu"))
    ok(put("birch", limit=200))
    assert left(world) == [("acme", "acme", 300), ("birch", "birch", 200)]


def test_no_name_of_a_share_reaches_into_a_tenant(world):
    by_memo = CUSTOMERS | {"per": "${params.memo}"}
    world.configure(budgets=[by_memo])
    for who, memo in (("agent", "\x1facme\x1f42"), ("acme", "42")):
        body = configs.proposal("ada", 300)
        body["params"]["memo"] = memo
        ok(world.call(who, "POST", "/v1/effects", body), 201)
    assert left(world) == [(None, "\x1facme\x1f42", 0), ("acme", "42", 0)]


def test_limits_on_facts_and_groups_count_within_a_tenant(world):
    per = {"per": "${facts.currency}"}
    world.configure(
        types={"credit": configs.credit(precondition=configs.PRECONDITION)},
        policy=[{"name": "second", "when": "recent.count > 1", "approvals": 1, **per}],
        budgets=[DAILY | per],
    )
    made = []
    for who, customer, amount in [*[("acme", "a", 200), ("birch", "b", 200)] * 2, ("acme", "c", 1)]:
        made.append(world.admit(customer, amount, who=who, key=str(len(made))))
        world.work()
    states = [world.get(each)["state"] for each in made]
    assert states == ["verified", "verified", "rejected", "rejected", "pending"]


@pytest.mark.parametrize("limit", [400, " 400 ", "4.00 USD", "usd 4"])
def test_a_limit_comes_from_the_tenants_variable(world, limit):
    world.configure(budgets=[OWN])
    set_vars(world, "acme", limit=limit)
    assert refusal(world.propose(amount=401, who="acme")) == (409, "over_budget")
    world.admit(amount=400, who="acme")
    assert left(world, "acme") == [("acme", "acme", 0)]
    assert left(world) == [("acme", "acme", 0), ("birch", "birch", 500)]


def test_a_variable_that_is_no_limit_stops_only_its_tenant(world):
    world.configure(budgets=[OWN])
    stopped, other = world.admit(who="acme"), world.admit(who="birch")
    for variables in (*({"limit": bad} for bad in (4.0, "4.00", -1, True, None, "9" * 19)), {}):
        set_vars(world, "acme", **variables)
        answer = world.propose("bob", who="acme")
        assert refusal(answer) == (422, "invalid")
        assert "tenant.vars.limit" in answer.json()["detail"]
    assert "there is no tenant" in world.propose().json()["detail"]
    world.work()
    assert "limit is missing" in world.get(stopped)["waiting"]["message"]
    assert "limit is missing" in world.items("/v1/budgets", tenant="acme")[0]["fault"]
    assert world.get(other)["state"] == "verified"
    set_vars(world, "acme", limit=100)
    world.work()
    assert world.get(stopped)["state"] == "verified"


@pytest.mark.parametrize(
    ("budget", "fault"),
    [(OWN | {"per": None}, "add per"), (OWN | {"limit": "${params.amount}"}, "params does not")],
)
def test_a_limit_that_no_tenant_could_have_is_a_fault(budget, fault):
    with pytest.raises(ConfigError, match=fault):
        configs.catalog("http://127.0.0.1:65535", budgets=[budget])


def test_a_shared_budget_shows_no_figure_to_a_tenant(world):
    world.configure(budgets=[DAILY | {"limit": 9876}, OWN])
    world.admit(amount=457, who="birch")
    world.work()
    waiting = world.admit(amount=100, who="acme")
    checked = world.call("acme", "POST", "/v1/effects/check", configs.proposal("bob"))
    assert [each["name"] for each in ok(checked)["budgets"]] == ["own"]
    world.configure(budgets=[DAILY | {"limit": 489}, OWN])
    world.work()
    refused, over_own = (world.propose("bob", amount, who="acme") for amount in (100, 250))
    assert (refused.json()["shared_budget"], refused.json()["room"]) == ("daily", None)
    shown = world.get(waiting, "acme")
    assert (shown["cause"]["budget"], shown["waiting"]["until"]) == ("daily", None)
    assert left(world, "acme-staff") == [("acme", "acme", 200)]
    told = json.dumps([refused.json(), over_own.json(), shown, world.events(waiting)])
    assert not any(figure in told for figure in ("4.89", "4.57", "room at"))
    assert left(world, name="daily") == [(None, None, 0)]
    world.work(over="12h")
    assert world.get(waiting)["state"] == "verified"


def test_a_raise_is_for_one_tenant_and_by_staff_alone(world):
    world.configure(budgets=[CUSTOMERS, OWN | {"limit": 2000}, DAILY | {"limit": 9000}])
    assert refusal(lift(world, "customers", "acme-staff", tenant="acme")) == (403, "forbidden")
    for budget, tenant in (("customers", "nobody"), ("daily", "acme")):
        assert refusal(lift(world, budget, tenant=tenant, limit=10**6)) == (422, "invalid")
    theirs = ok(lift(world, "customers", tenant="birch", per="42"), 201)
    ok(lift(world, "customers", per="42", limit=800), 201)
    assert ok(lift(world, "own", per="birch", limit=3000), 201)["tenant"] == "birch"
    assert refusal(world.propose("42", 700, who="acme")) == (409, "over_budget")
    world.admit("42", 900, who="birch")
    ok(lift(world, "customers", limit=400), 201)
    shown = world.items("/v1/budgets", "acme-staff")
    assert [(each["limit"], each["raises"]) for each in shown] == [(400, []), (2000, [])]
    ending = world.call("acme-staff", "DELETE", f"/v1/budget-raises/{theirs['id']}")
    assert refusal(ending) == (404, "not_found")


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_shares_are_paged_across_tenants(world, order):
    world.onboard("Cedar")
    world.onboard("alder")
    world.configure(budgets=[CUSTOMERS, DAILY, OWN | {"limit": 300}])
    for who in ("agent", "acme", "Cedar"):
        for customer in "ab":
            world.admit(customer, 1, who=who)
    expected = [(tenant, share) for tenant in (None, "acme", "Cedar") for share in "ab"]
    expected += [(None, None), (None, "")]
    expected += [(each, each) for each in ("acme", "alder", "birch", "Cedar")]
    found, query = [], {"limit": 1, "order": order}
    while query.get("cursor", True):
        page = ok(world.call("op", "GET", "/v1/budgets", params=query))
        found += [(each.get("tenant"), each["per"]) for each in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert found == (expected if order == "asc" else expected[::-1])
    assert left(world, per="a") == [(each, "a", 299) for each in (None, "acme", "Cedar")]
    assert left(world, tenant="birch") == [("birch", "", 300), ("birch", "birch", 300)]
    assert left(world, "acme-staff", tenant="Cedar") == []
    assert {tenant for tenant, *_ in left(world, "agent")} == {None}


def test_a_rule_reads_todays_variables_at_dispatch(world):
    rule = {"name": "large", "when": "params.amount > tenant.vars.limit", "approvals": 1}
    world.configure(policy=[rule])
    assert "It has no tenant" in world.propose().json()["detail"]
    world.configure(policy=[rule | {"when": f"tenant != null && {rule['when']}"}])
    made = [world.admit(who=who) for who in ("agent", "acme", "birch")]
    set_vars(world, "acme", limit=50)
    world.work()
    assert [world.get(each)["state"] for each in made] == ["verified", "pending", "verified"]
