"""Where a case or a replay could part from what the service does."""

import pytest

from onceward.ledger.admission import admit
from onceward.rehearsal.replay.findings import Change, Gap
from tests.audit.support import erase
from tests.rehearsal.support import ON_FACTS, write_config
from tests.rehearsal.test_replay import KEEP, cap, outcomes, send
from tests.support import configs

TOP = "type: credit\nparams: {customer: ada, amount: 100}\ncases:\n"
TYPES = ON_FACTS["types"]
NEVER = {"name": "never", "when": "recent.count > 0", "per": "${facts.currency}", "deny": "No."}


@pytest.fixture
def run(onceward, tmp_path):
    def run(case, **config):
        write_config(tmp_path, **config)
        (tmp_path / "policy-tests.yaml").write_text(f"{TOP}- {{name: a, {case}}}")
        return onceward("policy", "test")

    return run


@pytest.mark.parametrize(
    ("earlier", "fault"),
    [
        ("{ago: 40d, state: waiting}", "it would be expired"),
        ("{state: waiting, answer: {active: false}}", "it would be rejected"),
        ("{state: rejected, answer: {active: false}}", "it would be re"),
        ("{state: waiting, answer: {}}", "could not be checked"),
    ],
)
def test_a_past_that_could_not_exist_is_refused(run, earlier, fault):
    reads = {"request": {"path": "/accounts/${params.customer}"}, "require": "object.active"}
    types = {"credit": configs.credit(precondition=reads)}
    result = run(f"earlier: [{earlier}], expect: allowed", types=types)
    assert (result.status, "earlier.0" in result.err, fault in result.err) == (2, True, True)


def test_a_null_fact_is_no_fact(run):
    each = cap(150, per="${has(facts.currency) ? facts.currency : params.customer}")
    case = "facts: {currency: null}, earlier: [{params: {customer: bob, amount: 100}}]"
    assert run(f"{case}, expect: allowed", types=TYPES, budgets=each).status == 0


def test_an_effect_whose_call_cannot_be_made_is_not_allowed(run):
    credit = configs.credit(precondition=configs.PRECONDITION)
    path = "/credits/${effect.facts == null ? 'unread' : effect.facts.currency}"
    credit["request"] = credit["request"] | {"path": path}
    result = run("facts: {}, expect: stopped", types={"credit": credit})
    assert result.status == 0, result.out + result.err


@pytest.mark.parametrize("limit", ["policy", "budgets"])
def test_reads_that_return_out_of_order_are_replayed_in_that_order(world, limit):
    config = {"types": TYPES, limit: ON_FACTS[limit]}
    world.configure(**config)
    first = world.admit("a", 300)
    [slow] = world.claim()
    world.clock.advance("1s")
    second = world.admit("b", 300)
    world.work()
    assert world.status(second)[0] == "verified"
    world.clock.advance("1s")
    world.record(world.perform(slow))
    assert world.status(first)[0] in ("pending", "rejected")
    assert outcomes(world, **config) == [(Change.NONE,)] * 2


def test_a_cause_names_its_rule_or_budget_only_if_it_has_one(world):
    world.configure(types=TYPES, budgets=ON_FACTS["budgets"])
    fits, over = send(world, "a", 1), send(world, "b", 500)
    world.configure(types=TYPES, policy=[NEVER])
    denied = send(world, "c")
    assert world.get(fits)["cause"].keys() == {"code", "message"}
    assert world.get(over)["cause"]["budget"] == "month"
    assert world.get(denied)["cause"]["rule"] == "never"


@pytest.mark.parametrize("names", [True, False])
def test_a_stored_refusal_is_traced_to_its_limit_in_either_format(world, monkeypatch, names):
    if not names:
        data = admit.EventData
        unnamed = {"rule": None, "budget": None}
        monkeypatch.setattr(admit, "EventData", lambda **keys: data(**keys | unnamed))
    no = {"name": "no", "when": "params.amount == 7", "deny": "No."}
    world.configure(policy=[no], budgets=cap(50), **KEEP)
    send(world, "a", 7), send(world, "b")
    assert outcomes(world) == [(Change.LET_THROUGH, "rule no"), (Change.LET_THROUGH, "budget cap")]


@pytest.mark.parametrize("is_erased", [False, True])
def test_an_effect_that_a_new_per_cannot_place_is_reported_and_counts_on_its_resource(
    world, onceward, tmp_path, monkeypatch, is_erased
):
    world.configure(**({"types": TYPES} if is_erased else {}))
    send(world, "a", 300, subject="ann")
    if is_erased:
        erase(world, "ann")
    write_config(tmp_path, world.provider.url, **ON_FACTS)
    monkeypatch.setenv("ONCEWARD_DATABASE_URL", world.database_url)
    said = onceward("config", "apply", "--dry-run").out
    assert "  1 for the rule lots, " in said and "  1 for the budget month, " in said

    world.configure(**ON_FACTS)
    elsewhere, again = send(world, "b", 1), send(world, "a", 1, key="again")
    assert [world.status(each)[0] for each in (elsewhere, again)] == ["verified", "pending"]
    gap = Gap.ERASED if is_erased else Gap.NO_FACTS
    assert outcomes(world, **ON_FACTS) == [(gap,), (Change.NONE,), (Change.NONE,)]
    assert "cannot place" not in onceward("config", "apply", "--dry-run").out
