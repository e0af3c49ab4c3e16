"""A group step runs as its maker, and shows others only what they may see."""

from datetime import timedelta

import pytest

from onceward.contract.requests import PrincipalChange
from onceward.process.embedded import new_token
from tests.authority.support import change, disable
from tests.groups.support import (
    PATH,
    ask,
    items,
    previewed,
    run,
    start,
    started,
    stop,
    take_turns,
    undelivered,
)
from tests.support.world import ok, refusal


def revoke(world, name):
    for token in world.items("/v1/tokens", "admin", principal=name):
        ok(world.call("admin", "POST", f"/v1/tokens/{token['id']}/revoke"))


def demote(world, name):
    change(world, name, roles=["auditor"])


@pytest.mark.parametrize("take_away", [disable, revoke, demote])
def test_it_stops_when_its_maker_loses_the_right(world, take_away):
    undelivered(world, 3)
    group = started(world, "redeliver")
    take_turns(world, group, 1)
    take_away(world, "op")
    ended = run(world, group)
    assert (ended["status"], ended["results"]) == ("stopped", {"done": 1, "not_tried": 2})
    assert "op" in ended["note"]


@pytest.mark.parametrize(("is_revoked", "status"), [(False, "finished"), (True, "stopped")])
def test_it_outlasts_its_token_unless_that_was_revoked(world, is_revoked, status):
    undelivered(world, 2)
    rights = PrincipalChange(roles=["operator"])
    world.tokens["night"] = new_token(world.service, "night", rights, timedelta(minutes=5))
    group = started(world, "redeliver", "night")
    world.clock.advance("10m")
    if is_revoked:
        revoke(world, "night")
    assert run(world, group)["status"] == status


def test_scopes_limit_the_members_at_the_preview_and_at_each_turn(world):
    effects = undelivered(world, 3)
    world.enrol("narrow", "operator", scopes=[f"*:{each['resource']}" for each in effects[:2]])
    group = started(world, "cancel", "narrow")
    change(world, "narrow", scopes=[f"*:{effects[0]['resource']}"])
    assert run(world, group)["results"] == {"done": 1, "refused": 1}
    assert (items(world, group)[1]["code"], items(world, group)[1]["state"]) == ("not_found", None)

    named = previewed(world, "cancel", "narrow", effects=[{"id": effects[2]["id"], "version": 3}])
    assert (named["totals"], named["refusals"][0]["code"]) == ([], "not_found")


def test_who_may_make_see_start_and_stop_one(world):
    undelivered(world, 1)
    for name, scope in [("mine", "credit:*"), ("peer", "credit:*"), ("other", "crm.*:*")]:
        world.enrol(name, "operator", scopes=[scope])
    assert refusal(ask(world, "redeliver", "lead")) == (403, "forbidden")
    group = previewed(world, "redeliver", "mine")
    assert refusal(start(world, group, "op")) == (403, "forbidden")
    ok(start(world, group, "mine"))

    for who in ("other", "lead", "agent"):
        assert world.items(PATH, who) == []
        for tail in ("", "/items"):
            assert world.call(who, "GET", f"{PATH}/{group['id']}{tail}").status_code == 404
        assert stop(world, group, who).status_code == 404
    for who in ("mine", "peer", "op", "auditor"):
        assert [each["id"] for each in world.items(PATH, who)] == [group["id"]]
    assert refusal(stop(world, group, "auditor")) == (403, "forbidden")
    assert ok(stop(world, group, "peer"))["note"] == "Stopped by peer."
