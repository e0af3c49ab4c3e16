"""`onceward policy test`."""

import json
import socket
from pathlib import Path

import pytest

from onceward.contract.primitives import format_duration
from tests.rehearsal.support import BUDGETS, ON_FACTS, RULES, decided, seeded, write_config
from tests.support import configs

TOP = "type: credit\nparams: {customer: ada, amount: 100}\ncases:\n"
LEADS = {"name": "leads", "when": "params.amount > 700", "approvals": 2, "from": "leads"}


@pytest.fixture
def run(onceward, tmp_path):
    def run(cases, *flags, **config):
        write_config(tmp_path, **{"policy": [*RULES, LEADS], "budgets": BUDGETS, **config})
        Path("policy-tests.yaml").write_text(cases)
        return onceward("policy", "test", *flags)

    return run


def passes(result):
    assert (result.status, result.err) == (0, ""), result.out + result.err


def test_each_kind_of_decision_is_met_with_no_secret_database_or_network(run, monkeypatch):
    monkeypatch.delenv("BILLING_TOKEN")
    monkeypatch.setenv("ONCEWARD_DATABASE_URL", "sqlite:///mine.db")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    cases = """
    - {name: small, expect: allowed}
    - {name: huge, params: {customer: ada, amount: 901}, expect: {denied_by: huge}}
    - {name: no amount, params: {customer: ada}, expect: {invalid: params.amount}}
    - name: two rules
      params: {customer: ada, amount: 800}
      expect: {needs_approval: [{approvals: 2, from: leads}, large]}
    - {name: often, earlier: [{ago: 47h, times: 3}], expect: {denied_by: often}}
    - {name: long ago, earlier: [{ago: 49h, times: 3}], expect: allowed}
    - name: after a no
      earlier: [{state: rejected, times: 3}]
      expect: {needs_approval: after-rejection}
    - name: what waits is held
      earlier: [{state: waiting, params: {customer: bob, amount: 1701}}]
      expect: {over_budget: daily}
    - name: a new day
      at: 2030-01-16T00:30:00Z
      earlier: [{ago: 1h, params: {customer: bob, amount: 1701}}]
      expect: allowed
    - {name: the same again, task: t1, earlier: [{task: t1}], expect: duplicate}
    - {name: nothing is left of the other cases, expect: allowed}
    """
    result = run(TOP + cases)
    passes(result)
    assert result.out.splitlines() == [
        "11 of 11 passed.",
        "Rules that no case exercised: ever",
        "Budgets that refused no case: each",
    ]
    assert sorted(each.name for each in Path().iterdir()) == ["onceward.yaml", "policy-tests.yaml"]


def test_a_failure_gives_its_line_with_what_was_expected_and_got(run):
    cases = TOP + (
        "- {name: fine, expect: allowed}\n"
        "- {name: wrong, params: {customer: ada, amount: 901}, expect: {needs_approval: large}}\n"
    )
    result = run(cases)
    assert result.status == 1
    assert result.out.splitlines()[:6] == [
        "policy-tests.yaml:5: FAILED wrong",
        "  expected  needs approval: large",
        "  got       denied: huge",
        "            The rule huge denies it: Too much.",
        "",
        "1 of 2 passed.",
    ]
    result = run(cases, "--json")
    report = json.loads(result.out)
    assert (result.status, report["passed"], report["failed"]) == (1, 1, 1)
    assert (report["cases"][1]["line"], report["cases"][1]["got"]["rule"]) == (5, "huge")


def test_a_near_miss_fails(run):
    misses = [
        (800, {"needs_approval": "large"}),
        (800, {"needs_approval": ["large", "large"]}),
        (800, {"needs_approval": ["large", {"approvals": 1, "from": "leads"}]}),
        (800, {"needs_approval": ["large", {"from": "bosses"}]}),
        (901, {"denied_by": "often"}),
        (0, {"invalid": "params.customer"}),
    ]
    cases = [
        {"name": f"case {at}", "params": {"customer": "ada", "amount": amount}, "expect": expect}
        for at, (amount, expect) in enumerate(misses)
    ]
    assert "0 of 6 passed." in run(json.dumps({"type": "credit", "cases": cases})).out


@pytest.mark.parametrize(
    ("cases", "fault"),
    [
        ("  []", "add at least one case"),
        ("- {name: a}", ":4: cases.0.expect: add this key"),
        ("- {name: a, expect: {}}", "write a decision such as allowed"),
        ("- {name: a, expect: {needs_approval: []}}", "name at least one rule"),
        ("- {name: a, expect: {needs_approval: [{}]}}", "give a rule, approvals or from"),
        ("- {name: a, expect: {denied_by: huge, over_budget: daily}}", "write a decision"),
        ("- {name: a, expect: alowed}", "did you mean allowed?"),
        ("- {name: a, expect: allowed, earler: []}", "did you mean earlier?"),
        ("- {name: a, expect: {denied_by: hugee}}", ":4: cases.0.expect.denied_by: there is no"),
        ("- {name: a, expect: {needs_approval: larg}}", "did you mean large?"),
        ("- {name: a, expect: {over_budget: dayly}}", "did you mean daily?"),
        ("- {name: a, type: credti, expect: invalid}", "did you mean credit?"),
        ("- {name: a, facts: {x: 1}, expect: allowed}", "credit has no precondition"),
        ("- {name: a, principal: onceward, expect: allowed}", "the service's own"),
        ("- {name: a, expect: allowed}\n- {name: a, expect: allowed}", ":5: cases.1.name"),
        ("- {name: a, earlier: [{params: {}}], expect: allowed}", "earlier.0: it would be refused"),
        ("- {name: a, raised: [{budget: daily, limit: 1}], expect: allowed}", "must be above"),
        ("- {name: [a", "not valid YAML"),
    ],
)
def test_a_bad_file_is_never_a_pass(run, cases, fault):
    result = run(TOP + cases)
    assert (result.status, result.out) == (2, "")
    assert fault in result.err


def test_a_missing_file_is_a_bad_file(run):
    assert run(TOP, "other.yaml").status == 2
    assert run(TOP + "- {name: a, expect: allowed}", "--config", "other.yaml").status == 2


def test_the_precondition_reads_an_answer_and_dependencies_come_first(run):
    types = {
        "credit": configs.credit(
            precondition=configs.PRECONDITION,
            evidence=configs.READ_BACK,
            unique_by="${params.customer}",
        ),
        "bonus": configs.credit(after={"first": "credit"}, checkpoint=True),
    }
    cases = """
    - {name: holds, answer: {active: true, currency: USD}, expect: allowed}
    - {name: fails, answer: {active: false}, expect: precondition_failed}
    - {name: unreadable, answer: {}, expect: waits_for_facts}
    - {name: once, earlier: [{params: {customer: ada, amount: 5}}], expect: duplicate}
    - name: staged
      type: bonus
      after: {first: one}
      earlier: [{type: credit, key: one}, {key: two, after: {first: one}}]
      expect: {needs_approval: checkpoint}
    """
    passes(run(TOP + cases, types=types))
    misspelt = run(TOP + "- {name: a, facts: {curency: USD}, expect: allowed}", types=types)
    assert (misspelt.status, "did you mean currency?" in misspelt.err) == (2, True)


def test_limits_on_facts_rolling_windows_and_raises(run):
    cases = """
    - {name: no facts, expect: waits_for_facts}
    - name: another name for the same
      facts: &usd {currency: USD}
      earlier: [{ago: 1h, params: &bob {customer: bob, amount: 401}}]
      raised: [{budget: month, per: USD, limit: 501}]
      expect: {needs_approval: lots}
    - name: other facts
      facts: *usd
      earlier: [{params: *bob, facts: {currency: EUR}}]
      expect: allowed
    - name: in the window, with another share raised
      facts: *usd
      earlier: [{ago: 29d, params: *bob}]
      raised: [{budget: month, per: EUR, limit: 501}]
      expect: {over_budget: month}
    - {name: out of it, facts: *usd, earlier: [{ago: 31d, params: *bob}], expect: allowed}
    """
    passes(run(TOP + cases, **ON_FACTS))
    unread = run(TOP + "- {name: a, earlier: [{}], expect: allowed}", **ON_FACTS)
    assert (unread.status, "Give facts or answer" in unread.err) == (2, True)


def test_the_support_teams_cases_pass_and_exercise_everything(onceward, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples" / "support-team")
    result = onceward("policy", "test")
    passes(result)
    assert result.out.endswith(" passed.\n")


def test_it_agrees_with_the_service_on_seeded_proposals(world, run):
    world.configure(policy=RULES, budgets=BUDGETS)
    cases, past, kinds = [], [], set()
    for number, (wait, customer, amount) in enumerate(seeded(3, 20)):
        world.clock.now += wait
        now, params = world.clock.now, {"customer": customer, "amount": amount}
        response = world.propose(customer, amount, key=f"k{number}")
        kind, names = decided(response)
        expect = {
            "allowed": kind,
            "needs_approval": {kind: names},
            "denied": {"denied_by": "".join(names)},
            "over_budget": {kind: "".join(names)},
        }[kind]
        earlier = [{"ago": format_duration(now - at), "params": each} for at, each in past]
        case = {"at": now.isoformat(), "params": params, "earlier": earlier, "expect": expect}
        cases.append({"name": f"proposal {number}", **case})
        kinds.add(kind)
        if kind == "needs_approval":
            world.step("lead", response.json(), "approve")
        if response.is_success:
            world.work()
            past.append((now, params))
    assert kinds == {"allowed", "needs_approval", "denied", "over_budget"}
    passes(run(json.dumps({"type": "credit", "cases": cases}), policy=RULES))
