"""What an expression that would cost too much does to an effect."""

import pytest

from onceward.catalog.expressions import cost
from tests.audit.support import faults
from tests.authority.support import budget, on_one_database
from tests.support.configs import credit, proposal
from tests.support.world import ok

pytestmark = on_one_database
TWICE = "params.to.exists(x, params.to.filter(y, y == x).size() > 1)"


def configure(world, summary="Mail", **keys):
    kind = credit(summary=summary)
    kind["params"]["properties"]["to"] = {"type": "array", "items": {"type": "string"}}
    world.configure(types={"credit": kind}, **keys)


def propose(world, addresses):
    body = proposal(key=f"to/{addresses}")
    body["params"]["to"] = [f"u{at}@example.test" for at in range(addresses)]
    return world.call("agent", "POST", "/v1/effects", body)


@pytest.mark.parametrize(
    "rule",
    [
        {"when": TWICE, "deny": "Twice."},
        {"when": TWICE, "approvals": 1},
        {"when": "recent.count > 5", "per": f"${{{TWICE}}}", "approvals": 1},
    ],
)
def test_a_costly_rule_denies_at_admission_and_at_dispatch(world, provider, rule):
    configure(world)
    queued = ok(propose(world, 1200), 201)
    configure(world, policy=[{"name": "twice", **rule}])
    problem = ok(propose(world, 1201), 403)
    assert problem["rule"] == "twice"
    assert "cost more than an expression may" in problem["detail"]
    ok(propose(world, 100), 201)
    world.work()
    stopped = world.get(queued)
    assert (stopped["state"], stopped["cause"]["rule"]) == ("rejected", "twice")
    assert provider.applied("ada") == 1


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"summary": f"${{{TWICE}}}"}, "summary"),
        ({"budgets": [budget(1000, per=f"${{{TWICE}}}")]}, "budgets.credits.per"),
    ],
)
def test_a_costly_template_refuses_the_proposal(world, keys, named):
    configure(world, **keys)
    text = str(ok(propose(world, 1200), 422))
    assert named in text and "cost more than an expression may" in text
    ok(propose(world, 100), 201)


def test_a_new_name_mends_a_budget_whose_per_was_once_affordable(world, monkeypatch):
    each = budget(1000, per="${params.to.map(x, x)[0]}")
    configure(world, budgets=[each])
    ok(propose(world, 1200), 201)
    assert faults(world) == []
    monkeypatch.setattr(cost, "LIMIT", 1_000_000)
    world.work()
    assert any("u0@example.test: held is" in fault for fault in faults(world))
    configure(world, budgets=[each | {"name": "renamed"}])
    assert faults(world) == []
