"""What a bound viewer's lists, feed and group steps hold, beyond what the leak test sees."""

import ast
from pathlib import Path

import pytest

from onceward.ledger.groups import turns
from onceward.ledger.queries import feed
from onceward.store.queries.lists import listing, search
from tests.console.support import Visitor
from tests.support.configs import LARGE
from tests.support.world import ok, refusal


@pytest.fixture
def world(world):
    world.configure(policy=[LARGE])
    for name in ("acme", "birch"):
        world.onboard(name)
        world.enrol(f"{name}-op", "operator", "auditor", tenants=[name])
    return world


def pages(world, who, path, **query):
    while True:
        page = ok(world.call(who, "GET", path, params=query))
        yield page
        if not page.get("has_more", page["next_cursor"]):
            return
        query["cursor"] = page["next_cursor"]


def test_other_tenants_neither_crowd_a_search_nor_show_in_a_cursor(world, monkeypatch):
    monkeypatch.setattr(search, "MOST_LISTED", 2)
    own = [world.admit(f"common-{n}", who="acme")["id"] for n in range(3)]
    for n in range(4):
        world.admit(f"common-{n}", who="birch")
    found = list(pages(world, "acme-op", "/v1/effects", q="common", limit=2))
    assert [each["id"] for page in found for each in page["items"]] == own
    assert found[0]["next_cursor"] == own[1]
    assert Visitor(world).sign_in("acme-op").open("/effects?q=common").ids == own[::-1]
    by_tenant = world.items("/v1/effects/summary", by="tenant")
    assert [(row["group"], row["count"]) for row in by_tenant] == [("acme", 3), ("birch", 4)]


def test_a_tenants_feed_has_its_own_events_and_does_not_move_with_others(world, monkeypatch):
    monkeypatch.setattr(feed, "MOST_EXAMINED", 2)
    world.enrol("shared", "agent", tenants=["*"])
    for tenant in ("birch", "acme"):
        effect = world.admit(who="shared", tenant=tenant)
        assert world.propose(amount=5, who="shared", tenant=tenant).is_error
    read = list(pages(world, "acme-op", "/v1/events", limit=1))
    assert [(each["stream"], each["seq"]) for page in read for each in page["items"]] == [
        ("tenant:acme", 1),
        (effect["id"], 1),
        ("tenant:acme/refusals", 1),
    ]
    world.admit(who="birch")
    cursor = read[-1]["next_cursor"]
    idle = {"items": [], "next_cursor": cursor, "has_more": False}
    assert list(pages(world, "acme-op", "/v1/events", cursor=cursor)) == [idle]


@pytest.mark.parametrize("role", ["agent", "worker"])
def test_a_program_with_no_tenants_cannot_name_one(world, role):
    world.enrol("program", role)
    answer = world.call("program", "GET", "/v1/events", headers={"Onceward-Tenant": "acme"})
    assert refusal(answer) == (403, "out_of_scope")


@pytest.mark.parametrize("headers", [{}, {"Onceward-Task": "mine"}])
def test_a_cursor_names_no_hidden_stream_and_no_position(world, headers):
    world.enrol("rival", "agent", tenants=["acme"])
    hidden = world.admit(who="rival")
    page = ok(world.call("acme", "GET", "/v1/events", headers=headers))
    position = ok(world.call("auditor", "GET", "/v1/events"))["next_cursor"].partition("-")[0]
    assert page["items"] == [] and hidden["id"] not in page["next_cursor"]
    assert page["next_cursor"].partition("-")[0].strip("m") != position


def test_a_cursor_outlasts_the_loss_of_its_tenant(world):
    world.enrol("both", "auditor", tenants=["acme", "birch"])
    world.admit(who="birch")
    cursor = ok(world.call("both", "GET", "/v1/events"))["next_cursor"]
    ok(world.call("admin", "PATCH", "/v1/principals/both", {"tenants": ["acme"]}))
    effect, _ = world.admit(who="acme"), world.admit("bob", who="birch")
    with world.another_node() as other:
        found = other.items("/v1/events", "both", cursor=cursor)
    assert [each["stream"] for each in found] == [effect["id"]]


def test_a_group_step_stops_and_is_hidden_once_its_maker_is_rebound(world):
    effects = [world.admit(name, 20_000, who="acme") for name in ("a", "b")]
    request = {"step": "cancel", "reason": "Unwanted.", "filters": {"state": ["pending"]}}
    id = ok(world.call("acme-op", "POST", "/v1/group-steps", request), 201)["id"]
    ok(world.call("acme-op", "POST", f"/v1/group-steps/{id}/start"))
    assert world.ledger.run(turns.take_next, id)
    ok(world.call("admin", "PATCH", "/v1/principals/acme-op", {"tenants": ["birch"]}))
    assert not world.ledger.run(turns.take_next, id)
    assert [world.get(each)["state"] for each in effects] == ["cancelled", "pending"]
    assert refusal(world.call("acme-op", "GET", f"/v1/group-steps/{id}")) == (404, "not_found")
    world.enrol("wide", "operator", tenants=["a*", "cedar"])
    [group] = world.items("/v1/group-steps", "wide")
    assert group["note"] == "The tenants of acme-op have changed."


def test_a_query_of_lists_takes_a_viewer_unless_it_is_known_to_need_none():
    """A new query must take a viewer, and so `visible_to`, or be added here on purpose."""
    without = {
        f"{file.stem}.{function.name}"
        for file in Path(listing.__file__).parent.glob("*.py")
        for function in ast.parse(file.read_text()).body
        if isinstance(function, ast.FunctionDef) and not function.name.startswith("_")
        if "tx" in (names := {each.arg for each in function.args.args})
        if "viewer" not in names and "ColumnElement" not in ast.unparse(function.returns)
    }
    assert without == {
        *("browsing.proposers", "inbox.place_of", "listing.settled_among", "search.file"),
        *("listing.types_ever_configured", "overview.by_open_state", "overview.unfinished"),
        "overview.unresolved",
    }
