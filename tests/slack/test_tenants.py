"""A tenant's effect in Slack."""

from tests.support.world import ok


def test_the_card_names_the_tenant_and_only_its_approvers_can_click(one_team):
    team = one_team
    for name, approver in (("acme", "lead"), ("globex", "boss")):
        team.onboard(name)
        ok(team.call("admin", "PATCH", f"/v1/principals/{approver}", {"tenants": [name]}))
    effect, message = team.ask(who="acme")
    heading, name = message["blocks"][1:3]
    assert (heading["elements"][0]["text"], name["text"]["text"]) == ("*Tenant*", "acme")

    for button in ("Approve", "Reject"):
        told = team.click(message, button, "UBOSS")
        assert told.endswith("No effect that you may see has this id.")
    assert (team.get(effect)["version"], team.slack.forms) == (effect["version"], [])
    assert team.click(message, "Approve") == "Your approval is recorded."
