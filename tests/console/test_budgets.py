"""The console says how a budget's window rolls, and who has raised its limit and why."""

from tests.authority.support import budget
from tests.console.support import MISLEADING, SPELT_OUT, Visitor
from tests.support.world import ok


def test_a_raised_rolling_budget_reads_the_same_on_the_overview_and_on_an_effect(world):
    world.configure(budgets=[budget(30_000, "30d", per="${params.customer}")])
    terms = {"budget": "credits", "per": "ada", "limit": 90_000, "until": "2031-03-06T12:00:00Z"}
    ok(world.call("admin", "POST", "/v1/budget-raises", terms | {"reason": MISLEADING}), 201)
    effect, visitor = world.admit("ada", 45_000), Visitor(world).sign_in("lead")
    for page in (visitor.open("/overview"), visitor.look_at(effect)):
        assert "Limit 900.00 USD in any 30d Raised from 300.00 USD by admin ends" in page.text
        assert SPELT_OUT in page.text
    world.clock.advance("2d")
    text = Visitor(world).sign_in("op").open("/overview").text
    assert "Limit 300.00 USD in any 30d" in text
    assert "Raised" not in text
