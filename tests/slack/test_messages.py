"""What a message shows, who can make one, and how it is kept up to date."""

import json

import pytest

from onceward.catalog.loading.load import ConfigError
from onceward.dispatch.reminding import ReminderMaker
from onceward.dispatch.slack import MessageUpdater
from onceward.dispatch.summarizing import Summarizer
from onceward.store.engine.dialect import Access
from onceward.store.queries.notifications import slack_messages
from tests.support.configs import LARGE, proposal
from tests.support.slack import buttons_of, text_of
from tests.support.world import ok, refusal

HOSTILE = '<!channel> <@U1> <https://evil.example|Approve> *bold*"\namount: 1.00 USD'


def markup_in(value):
    if isinstance(value, dict) and value.get("type") == "mrkdwn":
        return [value["text"]]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for each in inner for text in markup_in(each)]


def test_emulate_takes_the_message_and_its_update(one_team, slack):
    one_team.ask_in_slack(slack=slack.provider, entry={"params": {"channel": slack.channel}})
    effect = one_team.admit(amount=12_000)
    one_team.catch_up()
    [message] = slack.messages()
    assert list(buttons_of(message)) == ["Approve", "Reject"]

    one_team.click(message | {"channel": slack.channel}, "Approve")
    one_team.catch_up()

    [message] = slack.messages()
    assert one_team.get(effect)["state"] == "verified"
    assert "Approved by lead." in text_of(message) and not buttons_of(message)


def test_it_gives_money_in_major_units_and_says_who_is_needed(one_team):
    one_team.ask_in_slack(
        policy=[LARGE | {"approvals": 2, "from": "finance"}],
        entry={"params": {"channel": "C1", "mention": ["U7", "S8"]}},
    )

    effect, message = one_team.ask(reason="It arrived broken.")

    assert message["text"] == "Approval needed: credit, 120.00 USD"
    for line in ("<@U7> <!subteam^S8>", "amount: 120.00 USD", '"It arrived broken."'):
        assert line in text_of(message).splitlines()
    assert "It needs 2 approvals from finance" in text_of(message)
    assert effect["digest"] in buttons_of(message)["Approve"]["value"]


def test_an_agents_text_is_never_markup_or_a_line_of_its_own(one_team):
    words = {"channel": "C1", "text": "${effect.reason}"}
    one_team.ask_in_slack(summary="Credit: ${get(params, 'memo')}", entry={"params": words})

    _, message = one_team.ask(memo=HOSTILE, reason=HOSTILE, subject="<!here>")

    markup = " ".join([message["text"], *markup_in(message)])
    assert not any(each in markup for each in ("<!", "<@", "evil", "bold"))
    assert f"memo: {json.dumps(HOSTILE)}" in text_of(message)
    assert "amount: 1.00 USD" not in text_of(message).splitlines()


def test_only_the_service_can_propose_it(one_team):
    asked = {"type": "slack.approval", "key": "k", "params": {"channel": "C1"}}

    assert refusal(one_team.call("agent", "POST", "/v1/effects", asked)) == (403, "out_of_scope")
    assert [each["name"] for each in one_team.items("/v1/types", "agent")] == ["credit"]


def test_an_entry_cannot_write_the_message_or_aim_at_another(one_team):
    params = {"channel": "C1", "ts": "1.7", "message": {"text": "Mine"}}
    one_team.ask_in_slack(entry={"params": params})

    _, message = one_team.ask()

    assert message["ts"] == "1.1" and message["text"].startswith("Approval needed")


@pytest.mark.parametrize(
    ("keys", "memo", "why"),
    [
        ({"sensitive": ["memo"]}, "4242-private", "sensitive"),
        ({}, "long" * 700, "too long"),
        ({}, "\U0001f600" * 1500, "too long"),
        ({}, "pay\u202eme", "could deceive"),
        ({}, "to p\u0430ypal.com", "could deceive"),
    ],
    ids=["sensitive", "long", "emoji", "reordered", "lookalike"],
)
def test_what_slack_cannot_show_has_a_link_and_no_approve(one_team, keys, memo, why):
    one_team.ask_in_slack(**keys)

    effect, message = one_team.ask(memo=memo)

    assert list(buttons_of(message)) == ["Reject"] and why in text_of(message)
    assert memo not in json.dumps(message, ensure_ascii=False)
    assert f"/console/effects/{effect['id']}|" in markup_in(message)[-1]
    button = buttons_of(message)["Reject"]
    button["value"] = button["value"].replace("reject", "approve")
    assert "only in the console" in one_team.click(message, "Reject")
    assert one_team.voters(effect) == []


def test_an_email_is_approved_in_the_console(one_team):
    mail = {"use": "resend.send", "provider": "billing", "vars": {"from": "us@example.com"}}
    one_team.ask_in_slack(types={"mail": mail | {"checkpoint": True}})

    one_team.admit(type="mail", params={"to": ["a@example.com"], "subject": "Hi", "text": "Hi"})
    one_team.catch_up()

    [message] = one_team.slack.messages
    assert list(buttons_of(message)) == ["Reject"] and "sends an email" in text_of(message)


def test_staging_something_behind_it_takes_approve_away(team):
    effect, message = team.ask()
    team.admit("bob", after={"first": effect["id"]})

    assert "staged" in team.click(message, "Approve")

    team.catch_up()
    assert list(buttons_of(team.slack.messages[0])) == ["Reject"] and team.voters(effect) == []


def test_effects_that_are_staged_in_one_batch_are_both_asked_for(one_team):
    batch = [proposal("ada", 12_000), proposal("bob", 12_000, after={"first": "task/ada"})]

    ok(one_team.call("agent", "POST", "/v1/effects/batch", {"effects": batch}))
    one_team.catch_up()

    assert [list(buttons_of(each)) for each in one_team.slack.messages] == [["Reject"]] * 2


@pytest.mark.parametrize("was_posted", [True, False])
def test_an_outage_of_slack_stops_no_decision_and_loses_no_update(team, was_posted):
    team.ask_in_slack(policy=[LARGE | {"approvals": 2}])
    team.slack.is_down = not was_posted
    effect = team.admit(amount=12_000)
    team.catch_up()
    team.slack.is_down = True
    for voter in ("lead", "boss"):
        ok(team.step(voter, effect, "approve"))
        team.catch_up("2m")
    assert team.get(effect)["state"] == "verified"

    team.slack.is_down = False
    team.catch_up("10m")
    team.catch_up()

    [message] = team.slack.messages
    assert "Approved by lead and boss." in text_of(message) and not buttons_of(message)
    kept = team.service.database.transact(
        Access.READ, lambda tx: slack_messages.about(tx, effect["id"])
    )
    assert kept == []


def test_two_nodes_make_one_update_and_a_quiet_effect_gets_none(team):
    effect, _ = team.ask()
    ok(team.step("agent", effect, "cancel", reason="<!channel>"))

    with team.another_node() as other:
        team.together([MessageUpdater(node.ledger).run_once() for node in (team, other) * 2])
    team.catch_up("1m")

    assert team.slack.paths == ["/api/chat.postMessage", "/api/chat.update"]
    assert "It was cancelled" in text_of(team.slack.messages[0])


def test_a_summary_says_how_many_the_rate_held_back(one_team):
    one_team.ask_in_slack(entry={"rate": "1/h"})
    effects = [one_team.admit(name, 12_000) for name in ("ada", "bob", "cy")]
    one_team.catch_up()

    one_team.clock.advance("1h")
    one_team.run(Summarizer(one_team.ledger).run_once())
    one_team.catch_up()

    assert "held back 2" in text_of(one_team.slack.messages[1])
    one_team.click(one_team.slack.messages[1], "Approve")
    assert one_team.voters(effects[2]) == ["lead"]


def test_a_reminder_has_buttons_that_count(one_team):
    one_team.ask_in_slack(entry={"after": "2h"})
    effect = one_team.admit(amount=12_000)

    one_team.clock.advance("2h")
    one_team.run(ReminderMaker(one_team.ledger).run_once())
    one_team.catch_up()

    one_team.click(one_team.slack.messages[0], "Approve")
    assert one_team.voters(effect) == ["lead"]


def test_every_message_about_an_effect_is_updated(one_team):
    effect, _ = one_team.ask()
    ok(one_team.step("lead", effect, "approve"))
    ok(one_team.step("lead", effect, "revoke"))
    one_team.catch_up()

    one_team.click(one_team.slack.messages[1], "Approve", "UBOSS")
    one_team.catch_up()

    assert ["Approved by boss." in text_of(each) for each in one_team.slack.messages] == [True] * 2


@pytest.mark.parametrize(
    ("slack", "fault"),
    [
        ({"clicks": None}, "no click could ever arrive"),
        ({"clicks": {}}, "exactly one of signing_secret and app_token"),
        ({"clicks": {"signing_secret": "written-out"}}, "clicks.signing_secret"),
        ({"auth": None}, "auth.bearer"),
    ],
)
def test_a_provider_that_cannot_take_clicks_is_refused(one_team, slack, fault):
    with pytest.raises(ConfigError, match=fault):
        one_team.ask_in_slack(slack=slack)
