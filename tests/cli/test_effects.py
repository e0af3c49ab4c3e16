"""The `effects` commands against the real service."""

import re

import pytest
import typer

from onceward import State
from onceward.cli import remote
from tests.cli.shell import shell
from tests.client.support import service, shared_service

__all__ = ["service", "shared_service", "shell"]


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(remote, "at_terminal", lambda: True)


def propose(service, flags):
    customer = f"-p customer={service.customer}"
    return f"effects propose billing.credit --key {service.key()} {customer} {flags}"


def test_a_proposal_can_be_waited_for(service, shell):
    result = shell("agent", propose(service, """-p amount=2500 -p 'tags:=["a=b"]' --wait --json"""))
    assert (result.status, result.json["state"]) == (0, "verified")
    assert result.json["params"] == {"customer": service.customer, "amount": 2500, "tags": ["a=b"]}
    assert service.provider.applied(service.customer) == 1


def test_a_repeat_in_a_task_says_that_nothing_new_was_done_and_waits_only_while_open(
    service, shell
):
    line = f"effects propose billing.credit --task {service.key()} -p customer={service.customer}"
    first, again = (shell("agent", f"{line} -p amount=2500 --wait") for _ in range(2))
    assert "Waiting" in first.err and "Nothing new" not in first.out + first.err
    assert again.status == 0
    assert again.err.startswith("Nothing new was done") and "Waiting" not in again.err
    assert service.provider.applied(service.customer) == 1

    shell("agent", f"{line} -p amount=20000")
    pending = shell("agent", f"{line} -p amount=20000 --wait --timeout 50ms")
    assert re.match("Nothing new was done.*\n.*is pending. Waiting", pending.err)


def test_digits_stay_text_where_the_type_wants_text(service, shell):
    line = (
        f"effects propose billing.credit --key {service.key()} -p customer=007 -p amount=7 --json"
    )
    assert shell("agent", line).json["params"] == {"customer": "007", "amount": 7}


def test_a_wait_that_ends_unverified_does_not_exit_as_a_success(service, shell):
    result = shell("agent", propose(service, "-p amount=20000 --wait --timeout 50ms"))
    assert result.status == 3
    assert re.search("State +pending", result.out)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-p amount", "NAME=VALUE"),
        ("-p amount=1 -p amount:=2", "amount is given twice"),
        ("""-p amount=1 --params '{"amount": 2}'""", "amount is given twice"),
        ("--params '{amount: 1}'", "--params: send valid JSON"),
        ("--params [1]", "--params: give a JSON object"),
        ("-p amount=1 --expires-in tomorrow", "expires_in: write a duration"),
        ("-p amount=1 --not-before 9am", "--not-before: write a day"),
        ("-p amount=1 --wait --timeout 5", "--timeout: write a duration"),
        ("-p amount=25.50", "params.amount"),
    ],
)
def test_a_bad_flag_gets_one_line_and_proposes_nothing(service, shell, flags, message):
    result = shell("agent", propose(service, flags))
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err
    assert list(service.agent.list_effects(key=service.key())) == []


def test_a_list_is_filtered_newest_first_and_says_when_there_is_more(service, shell):
    ids = [service.propose(20_000, step=step).id for step in range(3)]
    service.agent.cancel(ids[0])
    mine = f"--resource customer/{service.customer}"
    result = shell("operator", f"effects list {mine} --state pending --state failed --json")
    assert ([each["id"] for each in result.json], result.err) == ([ids[2], ids[1]], "")
    result = shell("operator", f"effects list {mine} --limit 1")
    assert re.findall(r"eff_\S+", result.out) == [ids[2]]
    assert "--all" in result.err
    assert shell("operator", f"effects list {mine} --needs-operator --json").json == []
    assert re.search(r"pending +2 +400\.00 USD", shell("operator", f"effects summary {mine}").out)


def test_a_list_is_searched(service, shell):
    wanted, _ = (service.propose(20_000, step=step) for step in range(2))
    result = shell("operator", f"effects list --search {wanted.ref[5:25].upper()} --json")
    assert [each["id"] for each in result.json] == [wanted.id]
    assert "q: type at least 3" in shell("operator", "effects list -q ab").err


def test_show_gives_the_history(service, shell):
    lost = service.in_doubt()
    history = shell("operator", f"effects show {lost.id}").out.partition("History")[2]
    assert re.search("admitted by agent.*now dispatched.*now ambiguous", history, re.DOTALL)
    shown = shell("operator", f"effects show {lost.id} --json").json
    assert (shown["id"], shown["events"][0]["kind"]) == (lost.id, "admitted")


def test_with_no_terminal_approving_needs_a_digest_or_yes(service, shell):
    first, second = service.propose(20_000), service.propose(20_000, step="second")
    result = shell("approver", f"effects approve {first.id}", typed="y\n")
    assert (result.status, service.agent.get(first).state) == (1, State.PENDING)
    assert "--digest or --yes" in result.err
    shell("approver", f"effects approve {first.id} --digest {first.digest}")
    assert shell("approver", f"effects approve {second.id} --yes --json").json["id"] == second.id
    assert [service.agent.wait(each).state for each in (first, second)] == [State.VERIFIED] * 2


@pytest.mark.parametrize(("typed", "status", "votes"), [("y\n", 0, 1), ("\n", 1, 0), ("", 1, 0)])
def test_approving_shows_the_effect_and_asks(service, shell, terminal, typed, status, votes):
    effect = service.propose(60_000)
    result = shell("approver", f"effects approve {effect.id}", typed=typed)
    assert re.search(r"600\.00 USD.*Approve it\?", result.err + result.out, re.DOTALL)
    assert (result.status, len(service.agent.get(effect).approval.votes)) == (status, votes)


def test_what_changes_while_the_approver_reads_is_not_approved(
    service, shell, terminal, monkeypatch
):
    effect = service.propose(30_000)

    def amend_then_agree(*_, **__):
        return bool(service.approver.amend(effect, service.params(20_000), digest=effect.digest))

    monkeypatch.setattr(typer, "confirm", amend_then_agree)
    assert "stale_digest" in shell("approver", f"effects approve {effect.id}").err
    assert service.agent.get(effect).state is State.PENDING


@pytest.mark.parametrize("step", ["resolve --outcome unknown", "redeliver --accept-duplicate"])
def test_a_verdict_is_on_the_version_that_was_shown(service, shell, terminal, monkeypatch, step):
    lost = service.in_doubt()
    monkeypatch.setattr(
        typer, "confirm", lambda *_, **__: bool(service.operator.assign(lost, "ana"))
    )
    assert "version_conflict" in shell("operator", f"effects {step} {lost.id} --reason r").err


def test_amending_one_parameter_keeps_the_others(service, shell):
    effect = service.propose(70_000)
    amended = shell("approver", f"effects amend {effect.id} -p amount=60000 --yes --json").json
    assert amended["params"] == service.params(60_000)


def test_an_effect_can_be_stopped_in_three_ways(service, shell):
    first, second = service.propose(60_000), service.propose(20_000, step="second")
    service.approver.approve(first, digest=first.digest)
    revoked = shell("approver", f"effects revoke {first.id} --reason Hasty --json").json
    assert revoked["approval"]["votes"] == []
    assert "rejected" in shell("approver", f"effects reject {first.id} --reason No").out
    assert "cancelled" in shell("agent", f"effects cancel {second.id}").out


def test_an_operator_assigns_and_resolves(service, shell):
    lost = service.in_doubt()
    version = shell("operator", f"effects assign {lost.id} --owner ana --json").json["version"]
    verdict = f"""--outcome happened --reason Seen --result '{{"id": "x"}}' --version {version}"""
    resolved = shell("operator", f"effects resolve {lost.id} {verdict} --json").json
    assert (resolved["state"], resolved["result"]) == ("verified", {"id": "x"})


def test_redelivery_under_doubt_needs_the_risk_accepted(service, shell):
    lost = service.in_doubt()
    line = f"effects redeliver {lost.id} --reason Again --yes"
    assert "duplicate_risk" in shell("operator", line).err
    shell("operator", f"{line} --accept-duplicate")
    assert service.agent.wait(lost).state is State.VERIFIED
    assert len(service.provider.received(service.customer)) == 2


def test_reconcile_reads_the_provider_now(service, shell):
    service.provider.status[service.customer] = "processing"
    effect = service.until_observed(service.propose())
    service.provider.status[service.customer] = "applied"
    assert shell("operator", f"effects reconcile {effect.id} --json").json["state"] == "verified"


def test_a_confirmed_effect_can_be_compensated(service, shell):
    effect = service.until_observed(
        service.agent.propose("billing.voucher", service.params(), key=service.key())
    )
    assert "verified" in shell("approver", f"effects confirm {effect.id} --outcome happened").out
    undoing = shell("operator", f"effects compensate {effect.id} --reason Mistake --json").json
    assert undoing["compensates"] == effect.id
