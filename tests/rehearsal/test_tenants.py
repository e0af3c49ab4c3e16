"""Tenants in `onceward policy test` and in a replay."""

from datetime import UTC, datetime
from pathlib import Path

from onceward.cli.config.replay_display import show_replay
from onceward.rehearsal.replay.run import replay
from tests.rehearsal.support import write_config
from tests.support import configs
from tests.support.world import ok

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
DAILY = {"name": "daily", "unit": "USD", "limit": 1000, "window": "day"}
OWN = DAILY | {"name": "own", "limit": "${tenant.vars.limit}", "per": "${params.customer}"}
CASES = """
type: credit
params: {customer: ada, amount: 200}
tenant: acme
tenants: {acme: {vars: {limit: 300}}, birch: {vars: {limit: 900}}, cedar: }
cases:
  - {name: its own, earlier: [{}], expect: {over_budget: own}}
  - {name: another's, earlier: [{tenant: birch}], expect: allowed}
  - name: shared
    earlier: [{tenant: birch, times: 4}, {tenant: null}]
    expect: {over_budget: daily}
  - {name: higher, earlier: [{}], tenants: {acme: {vars: {limit: 400}}}, expect: allowed}
  - name: raised
    earlier: [{}]
    raised: [{budget: own, tenant: acme, limit: 400}]
    expect: allowed
  - {name: no limit, tenant: cedar, expect: {invalid: tenant}}
"""


def test_cases_declare_tenants_and_propose_for_them(onceward, tmp_path):
    write_config(tmp_path, budgets=[OWN, DAILY])
    Path("policy-tests.yaml").write_text(CASES)
    result = onceward("policy", "test")
    assert result.status == 0, result.out + result.err
    Path("policy-tests.yaml").write_text(CASES.replace("tenant: cedar", "tenant: cedra"))
    result = onceward("policy", "test")
    assert (result.status, "there is no tenant cedra" in result.err) == (2, True)


def test_a_replay_judges_effects_and_refusals_with_todays_variables(world, capsys):
    world.onboard("acme", limit=300)
    world.onboard("birch", limit=300)
    world.configure(budgets=[OWN], keep_refused_params=True)
    terms = {"tenant": "birch", "limit": 400, "until": "2031-03-05T00:00:00Z", "reason": "Busy."}
    ok(world.call("admin", "POST", "/v1/budget-raises", {"budget": "own", **terms}), 201)
    for number, who in enumerate(["acme", "birch"] * 3):
        world.clock.advance("1m")
        world.propose(amount=200, who=who, key=str(number))
    catalog = configs.catalog(world.provider.url, budgets=[OWN])

    def admitted():
        return [each.now.admits for each in replay(world.ledger, catalog, LONG_AGO)]

    assert admitted() == [True, True, False, True, False, False]
    ok(world.call("admin", "PUT", "/v1/tenants/acme", {"vars": {"limit": 600}}))
    assert admitted() == [True, True, True, True, True, False]
    show_replay(world.ledger, catalog, LONG_AGO, in_full=False)
    assert "the variables that it has today" in capsys.readouterr().out
