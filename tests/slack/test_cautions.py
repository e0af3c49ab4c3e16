"""A message hides no warning, gives away nothing sensitive, and holds up no other."""

import json

import pytest

from onceward.demo.provider import Reply
from onceward.ledger.slack import messages, updates
from tests.console.support import Visitor
from tests.support.configs import LARGE, PRECONDITION, credit
from tests.support.slack import buttons_of, text_of
from tests.support.world import ok


def repeated(team):
    return team.admit(amount=12_000, key="again", repeat_of=team.admit()["id"])


def redelivered(team):
    team.provider.answer("POST", "/customers/ada/credits", Reply(status=500))
    effect = team.admit(amount=12_000)
    ok(team.step("lead", effect, "approve"))
    team.work("10m")
    return ok(team.step("op", effect, "redeliver", accept_duplicate=True))


def asked_again(team):
    ok(team.step("lead", team.admit(amount=12_000), "reject"))
    return team.admit(amount=12_000, key="again")


@pytest.mark.parametrize(
    ("make", "why"),
    [(repeated, "repeats an earlier"), (redelivered, "an attempt"), (asked_again, "was rejected")],
)
def test_what_may_be_a_duplicate_or_unwanted_takes_a_closer_look(one_team, make, why):
    effect = make(one_team)
    one_team.catch_up()

    message = [each for each in one_team.slack.messages if effect["id"] in str(each)][-1]
    assert list(buttons_of(message)) == ["Reject"] and why in text_of(message)
    button = buttons_of(message)["Reject"]
    button["value"] = button["value"].replace("reject", "approve")
    assert why in one_team.click(message, "Reject") and one_team.voters(effect) == []


def test_it_says_what_is_compensated_and_what_cannot_be_undone(one_team):
    undo = {"type": "debit", "params": {"customer": "ada", "amount": 100}}
    one_team.ask_in_slack(compensation=undo, types={"debit": credit(checkpoint=True)})
    effect = one_team.admit()
    one_team.work()

    ok(one_team.step("op", effect, "compensate"))
    one_team.catch_up()

    [message] = one_team.slack.messages
    assert f"It compensates for {effect['id']}.\nIt cannot be undone." in text_of(message)


def test_a_sensitive_amount_and_the_reason_for_a_rejection_stay_out(one_team):
    one_team.ask_in_slack(sensitive=["amount"])
    effect, _ = one_team.ask()
    ok(one_team.step("lead", effect, "amend", params={"customer": "ada", "amount": 13_000}))
    one_team.catch_up()
    pending = json.dumps(one_team.slack.messages)

    ok(one_team.step("boss", effect, "reject", reason="Salary: too high."))
    one_team.catch_up()

    said = pending + json.dumps(one_team.slack.messages)
    assert not any(each in said for each in ("120.00", "130.00", "Salary"))
    assert "Rejected by boss." in text_of(one_team.slack.messages[-1])


def test_approve_comes_with_the_facts(one_team):
    one_team.ask_in_slack(precondition=PRECONDITION)
    one_team.provider.answer("GET", "/customers/ada", Reply(status=503))
    effect, message = one_team.ask()
    assert list(buttons_of(message)) == ["Reject"] and "once the provider" in text_of(message)

    customer = {"active": True, "currency": "usd"}
    one_team.provider.answer("GET", "/customers/ada", Reply(body=customer))
    one_team.catch_up("5m")

    one_team.click(one_team.slack.messages[0], "Approve")
    [vote] = [each for each in one_team.events(effect) if each["kind"] == "approved"]
    assert vote["data"]["facts"] == {"currency": "usd"}


def test_a_vote_in_the_console_records_only_the_facts_that_its_page_had(team):
    team.ask_in_slack(precondition=PRECONDITION, policy=[LARGE | {"approvals": 2}])
    effect = team.admit(amount=12_000)
    lead, boss = (Visitor(team).sign_in(name) for name in ("lead", "boss"))
    early = lead.look_at(effect)
    team.work()

    lead.submit(early, "approve")
    boss.submit(boss.look_at(effect), "approve")

    votes = [each for each in team.events(effect) if each["kind"] == "approved"]
    assert [bool(each["data"].get("facts")) for each in votes] == [False, True]


def test_a_long_summary_is_shown_whole(one_team):
    summary = "Credit " + "very " * 400 + "much"
    one_team.ask_in_slack(summary=summary)

    effect, message = one_team.ask()

    assert len(effect["summary"]) > 300 and effect["summary"] in text_of(message)


def test_a_message_that_cannot_be_written_holds_up_no_other(team, monkeypatch):
    effects = [team.ask(name)[0] for name in ("ada", "bob")]
    for effect in effects:
        ok(team.step("lead", effect, "reject"))
    content, broken = messages.content, {}

    def fails_for_the_first(uow, effect, *rest):
        if broken.setdefault("id", effect.id) == effect.id:
            raise ValueError("unreadable")
        return content(uow, effect, *rest)

    monkeypatch.setattr(messages, "content", fails_for_the_first)
    monkeypatch.setattr(updates, "MOST_AT_ONCE", 1)
    team.catch_up()

    assert sorted("Rejected by" in text_of(each) for each in team.slack.messages) == [False, True]
