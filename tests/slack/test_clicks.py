"""Clicks that come as signed requests."""

import json
import os

import pytest

from tests.console.support import Visitor
from tests.support.configs import LARGE, PRECONDITION
from tests.support.slack import buttons_of, press, signed, submit, text_of
from tests.support.world import ok, refusal


def test_a_click_is_a_vote_and_the_history_says_where_it_came_from(team):
    effect, message = team.ask()

    assert team.click(message, "Approve") == "Your approval is recorded."

    [vote] = [each for each in team.events(effect) if each["kind"] == "approved"]
    assert (vote["actor"], vote["data"]["via"]) == ("lead", "slack:T1/ULEAD")
    team.catch_up()
    assert team.provider.applied("ada") == 1
    [updated] = team.slack.messages
    assert "Approved by lead." in text_of(updated) and not buttons_of(updated)


def test_the_console_shows_that_a_vote_came_from_slack(one_team):
    effect, message = one_team.ask()
    one_team.click(message, "Approve")
    visitor = Visitor(one_team)
    visitor.sign_in("op")

    assert "It came from Slack, by the account slack:T1/ULEAD." in visitor.look_at(effect).text


def test_one_account_has_one_vote_wherever_its_link_is_moved(one_team):
    one_team.ask_in_slack(policy=[LARGE | {"approvals": 2}])
    effect, message = one_team.ask()
    one_team.click(message, "Approve")
    ok(one_team.link("lead"))
    ok(one_team.link("boss", "slack:T1/ULEAD"))

    assert "approved it already, as lead" in one_team.click(message, "Approve")
    assert one_team.voters(effect) == ["lead"]


def test_reject_asks_for_a_reason(team):
    effect, message = team.ask()

    team.click(message, "Reject")
    [form] = team.slack.forms
    assert ok(team.post(submit(form, "ULEAD", "  ")))["errors"] == {"reason": "Write a reason."}
    assert "not linked" in ok(team.post(submit(form, "UEVE", "No.")))["errors"]["reason"]
    assert team.get(effect)["state"] == "pending"
    for _ in range(2):
        assert team.post(submit(form, "ULEAD", "Paid twice.")).content == b""

    [no] = [each["data"] for each in team.events(effect) if each["kind"] == "rejected"]
    assert (no["reason"], no["via"]) == ("Paid twice.", "slack:T1/ULEAD")
    team.catch_up()
    assert "Rejected by lead: Paid twice." in text_of(team.slack.messages[0])


def test_a_form_that_was_opened_before_a_colleague_approved_does_not_overrule(one_team):
    effect, message = one_team.ask()
    one_team.click(message, "Reject")
    one_team.click(message, "Approve", "UBOSS")

    answer = ok(one_team.post(submit(one_team.slack.forms[0], "ULEAD", "No.")))

    assert "Someone else has approved it" in answer["errors"]["reason"]
    assert one_team.get(effect)["state"] == "authorized"


@pytest.mark.parametrize(("user", "workspace"), [("UEVE", "T1"), ("ULEAD", "T2")])
def test_a_stranger_in_the_channel_is_told_what_to_give_an_admin(one_team, user, workspace):
    effect, message = one_team.ask()

    for label in ("Approve", "Reject"):
        assert f"slack:{workspace}/{user}" in one_team.click(message, label, user, team=workspace)

    assert one_team.get(effect)["version"] == effect["version"] and not one_team.slack.forms


def test_a_link_gives_no_right_that_its_principal_lacks(one_team):
    effect, message = one_team.ask()
    one_team.enrol("narrow", "approver", scopes=["other:*"])
    one_team.enrol("twin", "approver")
    one_team.token("op")
    ok(one_team.link("narrow", "slack:T1/UNARROW"))
    ok(one_team.link("twin", "slack:T1/UTWIN", "agent"))
    ok(one_team.link("op", "slack:T1/UOP"))
    ok(one_team.call("admin", "POST", "/v1/principals/lead/disable"))
    ok(one_team.link("boss"))

    for user, why in {
        "UNARROW": "No effect that you may see",
        "UTWIN": "Whoever proposed",
        "UOP": "needs the role approver",
        "ULEAD": "lead is disabled",
        "UBOSS": "not linked",
    }.items():
        assert why in one_team.click(message, "Approve", user)
    assert one_team.voters(effect) == []


@pytest.mark.parametrize(
    ("link", "fix"),
    [("slack:T1/ULEAD", "is linked to lead"), ("Slack:@dana@example.com", "slack:T0123/U0456")],
)
def test_a_shared_or_misspelt_link_is_refused(one_team, link, fix):
    answer = one_team.link("boss", link)

    assert answer.status_code == 422 and fix in answer.text
    assert ok(one_team.link("lead", "slack:T1/ULEAD"))["same_person_as"] == []


def test_an_old_button_does_not_decide_an_amendment(team):
    effect, old = team.ask()
    ok(team.step("boss", effect, "amend", params={"customer": "ada", "amount": 90_000}))

    for label in ("Approve", "Reject"):
        assert "It has been amended" in team.click(old, label)

    assert team.voters(effect) == [] and not team.slack.forms
    team.catch_up()
    first, second = team.slack.messages
    assert "amended" in text_of(first) and not buttons_of(first)
    assert "900.00 USD" in text_of(second) and "proposed as 120.00 USD" in text_of(second)
    assert "Whoever amended" in team.click(second, "Approve", "UBOSS")
    team.click(second, "Approve")
    assert team.voters(effect) == ["lead"]


def test_a_double_click_on_two_nodes_is_one_vote(team):
    team.ask_in_slack(policy=[LARGE | {"approvals": 2}])
    effect, message = team.ask()
    payload = press(message, "Approve", "ULEAD")

    with team.another_node() as other:
        team.together([signed(node, payload) for node in (team, other, team, other)])

    assert [each["kind"] for each in team.events(effect)].count("approved") == 1
    assert [text for _, text in team.slack.told].count("You have approved it already.") == 3
    team.catch_up()
    assert "so far by lead.\nIt needs 1 approval" in text_of(team.slack.messages[0])
    team.click(message, "Approve", "UBOSS")
    assert team.get(effect)["state"] == "authorized"


def test_a_replayed_request_does_not_bring_back_a_revoked_vote(team):
    effect, message = team.ask()
    team.click(message, "Approve")
    ok(team.step("lead", effect, "revoke"))

    assert "no longer stands" in team.click(message, "Approve")

    assert team.voters(effect) == []
    team.catch_up()
    team.click(team.slack.messages[0], "Approve")
    assert team.voters(effect) == ["lead"]


def test_a_click_after_the_expiry_is_too_late(team):
    effect, message = team.ask()
    team.clock.advance("25h")

    assert "expired" in team.click(message, "Approve")

    team.catch_up()
    assert "It expired" in text_of(team.slack.messages[0])
    assert "decided already" in team.click(message, "Approve")
    assert team.voters(effect) == []


def test_a_button_from_before_the_facts_were_read_is_refused(one_team):
    one_team.ask_in_slack(precondition=PRECONDITION)
    effect, message = one_team.ask()
    assert "The provider says" in json.dumps(message) and "currency:" in text_of(message)
    button = json.loads(buttons_of(message)["Approve"]["value"])
    buttons_of(message)["Approve"]["value"] = json.dumps(button | {"version": 1})

    assert "The provider has answered since" in one_team.click(message, "Approve")

    assert button["version"] > 1 and one_team.voters(effect) == []


def test_a_true_button_counts_only_on_the_services_own_message(one_team):
    effect, message = one_team.ask()

    for elsewhere in ({"ts": "1.99"}, {"channel": "C2"}):
        assert "no record of posting" in one_team.click(message | elsewhere, "Approve")
    one_team.post(press(message, "Approve", "ULEAD"), provider="other")
    buttons_of(message)["Approve"]["value"] = "approve"
    assert "did not make this button" in one_team.click(message, "Approve")

    assert one_team.voters(effect) == []


def test_a_request_that_slack_did_not_just_sign_is_refused(one_team, monkeypatch):
    effect, message = one_team.ask()
    payload = press(message, "Approve", "ULEAD")

    for fault in ({"secret": "another"}, {"age": 301}, {"age": -301}, {"age": 10**400}):
        assert refusal(one_team.post(payload, **fault)) == (401, "unauthenticated")
    assert one_team.call(None, "POST", "/v1/slack/slack", payload).status_code == 401
    assert one_team.post(payload, provider="billing").status_code == 404
    monkeypatch.setenv("SIGNING_SECRET", " ")
    assert refusal(one_team.post(payload)) == (503, "unavailable")

    assert one_team.voters(effect) == [] and not one_team.slack.told


@pytest.mark.parametrize("payload", [None, [], {"type": "shortcut"}, {"type": "block_actions"}])
def test_other_interactions_are_only_acknowledged(one_team, payload):
    assert one_team.post(payload).status_code == 200 and not one_team.slack.paths


def test_neither_a_response_url_nor_the_environments_proxy_is_used(one_team, monkeypatch):
    _, message = one_team.ask()
    monkeypatch.setenv("HTTPS_PROXY", one_team.provider.url)
    one_team.slack.paths.clear()

    one_team.post(press(message, "Approve", "UEVE") | {"response_url": f"{one_team.slack.url}/x"})

    assert one_team.slack.paths == ["/api/chat.postEphemeral"]


def test_a_vote_stands_though_its_voter_cannot_be_told(one_team):
    effect, message = one_team.ask()
    one_team.slack.is_down = True

    assert one_team.click(message, "Approve") == ""
    assert one_team.voters(effect) == ["lead"]


def test_the_apps_secrets_may_come_from_a_server(one_team, served):
    effect, message = one_team.ask()
    token, secret = (served(os.environ[name]) for name in ("BOT_TOKEN", "SIGNING_SECRET"))
    one_team.ask_in_slack(slack={"auth": {"bearer": token}, "clicks": {"signing_secret": secret}})

    assert one_team.click(message, "Approve") == "Your approval is recorded."
    assert one_team.voters(effect) == ["lead"]
