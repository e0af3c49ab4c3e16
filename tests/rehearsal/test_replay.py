"""`onceward config apply --dry-run --replay`."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from onceward.rehearsal.replay import past, run
from onceward.rehearsal.replay.findings import Change, Gap
from tests.audit.support import erase
from tests.rehearsal.support import BUDGETS, ON_FACTS, RULES, decided, seeded, write_config
from tests.support import configs
from tests.support.world import World

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
ROLLING = {"name": "rolling", "unit": "USD", "limit": 3000, "window": "2d"}
GROUPED = {"name": "all", "when": "recent.count > 4", "per": "${effect.type}", "approvals": 1}
KEEP = {"keep_refused_params": True}
NEW = {"policy": [*RULES, GROUPED], "budgets": [*BUDGETS, ROLLING]}


def cap(limit, **keys):
    return [{"name": "cap", "unit": "USD", "limit": limit, "window": "day", **keys}]


def replayed(world, since=LONG_AGO, **config):
    return list(run.replay(world.ledger, configs.catalog(world.provider.url, **config), since))


def outcomes(world, since=LONG_AGO, **config):
    return [(each.change, *each.causes) for each in replayed(world, since, **config)]


def live_through(world, proposals, first=0):
    decisions = []
    for number, (wait, customer, amount) in enumerate(proposals, first):
        world.clock.now += wait
        response = world.propose(customer, amount, key=f"k{number}")
        decisions.append(decided(response))
        if decisions[-1][0] == "needs_approval":
            world.step("lead", response.json(), "approve")
        world.work()
    return decisions


def send(world, *args, **keys):
    world.clock.advance("1m")
    response = world.propose(*args, **keys)
    world.work()
    return response.json()


@pytest.mark.parametrize("seed", [1, 2])
def test_it_agrees_with_a_service_that_had_the_new_rules(
    world, provider, sqlite_template, tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(run, "LONG_PAST", 0 if seed == 1 else 1000)
    monkeypatch.setattr(past, "_READ_AT_ONCE", 7)
    monkeypatch.setattr(past, "_SCANNED_AT_ONCE", 3)
    old = {"policy": [{"name": "old", "when": "params.amount % 5 == 0", "deny": "No."}], **KEEP}
    proposals = seeded(seed, 40)
    sqlite_template.copy_to(tmp_path / "other.db")
    with World(f"sqlite:///{tmp_path}/other.db", provider) as other:
        for each in (world, other):
            each.configure(**old)
            live_through(each, proposals[:6])
        since = world.clock.now + timedelta(seconds=1)
        other.configure(**NEW, **KEEP)
        really = live_through(world, proposals[6:], 6)
        expected = live_through(other, proposals[6:], 6)
        unchanged = replayed(other, since, **NEW)

    def named(decision):
        return decision.kind, [decision.budget] if decision.budget else decision.rules

    findings = replayed(world, since, **NEW)
    assert [named(each.was) for each in findings] == really
    assert [named(each.now) for each in findings] == expected
    assert [named(each.was) for each in unchanged] == expected
    assert {each.change for each in unchanged} == {Change.NONE}
    assert {kind for kind, _ in expected} == {"allowed", "needs_approval", "denied", "over_budget"}


def test_the_command_sums_up_lists_and_only_reads(world, onceward, tmp_path, monkeypatch):
    world.clock.now = datetime.now(UTC) - timedelta(days=2)
    world.configure(policy=[{"name": "old", "when": "params.amount == 7", "deny": "No."}], **KEEP)
    ids = [send(world, name, amount).get("id") for name, amount in [("a", 950), ("b", 700)]]
    send(world, "c", 7), send(world, "d", 5)
    write_config(tmp_path, world.provider.url, policy=RULES)
    monkeypatch.setenv("ONCEWARD_DATABASE_URL", world.database_url)
    monkeypatch.setattr("onceward.cli.config.replay_display.PROGRESS_EVERY", 2)
    before = world.items("/v1/events", "auditor")

    result = onceward("config", "apply", "--dry-run", "--replay", "30d", "--list")

    assert result.status == 0, result.err
    assert result.out.splitlines()[-10:] == [
        "Under this configuration they would have been:",
        "  Refused, but really admitted: 1 (9.50 USD)",
        f"    rule huge: 1 (9.50 USD), such as {ids[0]}",
        "  Held for approval, but really let through: 1 (7.00 USD)",
        f"    rule large: 1 (7.00 USD), such as {ids[1]}",
        "  Let through, but really held or refused: 1 (0.07 USD)",
        "    rule old: 1 (0.07 USD), such as refusals:agent#1",
        "  Unchanged: 1 (0.05 USD)",
        "",
        "This was a dry run.",
    ]
    assert "credit  7.00 USD  allowed -> needs approval: large (1)" in result.out
    assert "Replaying: 2 of 4 read." in result.err
    assert ": 0.\n" in onceward("config", "apply", "--dry-run", "--replay", "1h").out
    for flags, fix in [
        (["--replay", "30d"], "add --dry-run"),
        (["--dry-run", "--list"], "add --replay"),
        (["--dry-run", "--replay", "soon"], "how long ago"),
        (["--dry-run", "--replay", "2999-01-01"], "in the past"),
    ]:
        refused = onceward("config", "apply", *flags)
        assert (refused.status, fix in refused.err) == (1, True), refused.err
    assert world.items("/v1/events", "auditor") == before


def test_no_transaction_stays_open_and_writes_go_on(world, monkeypatch):
    monkeypatch.setattr(past, "_READ_AT_ONCE", 1)
    send(world, "a"), send(world, "b")
    engine, statements = world.service.database.dialect.engine, []
    for number, _ in enumerate(run.replay(world.ledger, configs.catalog("http://x"), LONG_AGO)):
        assert engine.pool.checkedout() == 0
        world.admit(f"meanwhile-{number}")
    assert number == 1
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    replayed(world)
    assert {each.split()[0] for each in statements} <= {"BEGIN", "SELECT", "SET"}


def test_a_charge_counts_until_it_was_given_back(world):
    world.configure(policy=[{"name": "ask", "when": "params.amount == 90", "approvals": 1}])
    waiting = send(world, "a", 90)
    send(world, "b", 20)
    world.clock.advance("1m")
    world.step("lead", waiting, "reject")
    send(world, "c", 20), send(world, "a", 1, key="again")
    ask = [{"name": "ask", "when": "params.amount == 90", "approvals": 2}]
    assert outcomes(world, policy=ask, budgets=cap(100)) == [
        (Change.OTHER_APPROVALS, "rule ask"),
        (Change.REFUSED, "budget cap"),
        (Change.NONE,),
        (Change.NONE,),
    ]
    # With nobody to ask, it would have been sent, and nobody would have rejected it.
    assert outcomes(world, budgets=cap(100)) == [
        (Change.LET_THROUGH, "rule ask"),
        (Change.REFUSED, "budget cap"),
        (Change.REFUSED, "budget cap"),
        (Change.LET_THROUGH, "rule after-rejection"),
    ]


def test_a_later_reassessment_is_not_the_decision_that_is_compared(world):
    ask = [{"name": "ask", "approvals": 1}]
    world.configure(policy=ask)
    effect = send(world, "a")
    world.configure()
    world.step("lead", effect, "approve")
    assert outcomes(world, policy=ask) == [(Change.NONE,)]


def test_the_retries_of_a_refusal_are_let_through_once(world):
    world.configure(budgets=cap(50), **KEEP)
    send(world, "a"), send(world, "a")
    send(world, "b", key="one"), send(world, "b", key="two")
    world.configure()
    send(world, "a")
    changes = [change for change, *_ in outcomes(world, repeat_window="1h")]
    assert changes == [Change.LET_THROUGH, Change.REPEAT] * 2 + [Change.REPEAT]


def test_a_changed_type_is_applied_too(world):
    send(world, "a", 5), send(world, "a", 6, key="2"), send(world, "b", 500)
    strict = configs.credit(unique_by="${params.customer}")
    strict["params"]["properties"]["amount"]["maximum"] = 100
    assert outcomes(world, types={"credit": strict}) == [
        (Change.NONE,),
        (Change.REFUSED, "duplicate"),
        (Change.REFUSED, "invalid"),
    ]


def test_what_cannot_be_judged_is_named_and_still_counts(world):
    types = {"credit": configs.credit(), "secret": configs.credit(sensitive=["memo"])}
    each = cap(250, per="${params.customer}")
    world.configure(types=types, budgets=each, **KEEP)
    erased = send(world, "a", subject="ann")
    erase(world, "ann")
    assert world.get(erased)["erased"]
    send(world, "a", type="secret", key="2"), send(world, "a", 50, key="3")
    for type, memo in [("secret", "hush"), ("credit", "long" * 1001)]:
        send(world, type=type, params={"customer": "z", "amount": 999, "memo": memo})
    assert outcomes(world, budgets=cap(249, per="${params.customer}")) == [
        (Gap.ERASED,),
        (Gap.TYPE_GONE,),
        (Change.REFUSED, "budget cap"),
        (Gap.NOT_KEPT,),
        (Gap.NOT_KEPT,),
    ]
    assert "hush" not in str(world.items("/v1/events", "auditor"))


def test_the_parameters_of_a_refusal_are_kept_only_if_asked_and_until_erased(world):
    def history():
        return str(world.items("/v1/events", "auditor"))

    world.configure(budgets=cap(1))
    send(world, "unasked", key="1")
    world.configure(budgets=cap(1), **KEEP)
    send(world, "ann-private", key="2", subject="ann")
    assert outcomes(world) == [(Gap.NOT_KEPT,), (Change.LET_THROUGH, "budget cap")]
    assert ("unasked" in history(), "ann-private" in history()) == (False, True)
    erase(world, "ann")
    assert "ann-private" not in history()
    assert (len(outcomes(world)), world.ledger.run(past.erased_refusals, LONG_AGO)) == (1, 1)


def test_limits_on_facts_use_the_facts_that_were_read(world):
    send(world, "before")
    world.configure(types=ON_FACTS["types"])
    send(world, "a", 200), send(world, "b", 200), send(world, "c", 200)
    assert outcomes(world, **ON_FACTS) == [
        (Gap.NO_FACTS,),
        (Change.NONE,),
        (Change.HELD, "rule lots"),
        (Change.REFUSED, "budget month"),
    ]


def test_a_condition_that_needs_facts_denies_as_it_would_at_admission(world):
    types = ON_FACTS["types"]
    rule = [{"name": "early", "when": 'effect.facts.currency == "EUR"', "approvals": 1}]
    world.configure(types=types)
    send(world, "a")
    assert outcomes(world, types=types, policy=rule) == [(Change.REFUSED, "rule early")]
    world.configure(types=types, policy=rule)
    assert decided(world.propose("b")) == ("denied", ["early"])


def test_an_erased_effect_stays_in_its_group_and_its_share(world):
    world.configure(**ON_FACTS)
    send(world, "a", 200, subject="ann"), send(world, "b", 200), send(world, "c", 200)
    erase(world, "ann")
    assert outcomes(world, **ON_FACTS) == [(Gap.ERASED,), (Change.NONE,), (Change.NONE,)]


def test_what_was_decided_on_facts_is_compared_as_such(world):
    world.configure(**ON_FACTS)
    send(world, "a", 200), send(world, "b", 200), send(world, "c", 200)
    assert outcomes(world, **ON_FACTS) == [(Change.NONE,)] * 3
    assert outcomes(world, types=ON_FACTS["types"])[1:] == [
        (Change.LET_THROUGH, "rule lots"),
        (Change.LET_THROUGH, "budget month"),
    ]


def test_a_raise_counts_while_it_lasted(world):
    each = {"per": "${params.customer}"}
    world.configure(budgets=cap(1000, **each))
    send(world, "a", key="before")
    until = (world.clock.now + timedelta(minutes=3)).isoformat()
    world.clock.advance("1s")
    asked = {"budget": "cap", "per": "a", "limit": 2000, "until": until, "reason": "Outage."}
    assert world.call("admin", "POST", "/v1/budget-raises", asked).is_success
    send(world, "a", key="during"), send(world, "b"), send(world, "a", key="after")
    changes = [change for change, *_ in outcomes(world, budgets=cap(50, **each))]
    assert changes == [Change.REFUSED, Change.NONE, Change.REFUSED, Change.REFUSED]
