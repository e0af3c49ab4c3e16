"""The inbox, the list of effects, the overview and the catalogue."""

import pytest

from onceward.console.pages import effects as effect_list
from onceward.console.pages import inbox
from onceward.store.queries.lists import browsing
from tests.console.support import Visitor, billing
from tests.support.configs import KEY


def all_pages(visitor, path):
    page = visitor.open(path)
    ids = page.ids
    while any(tag.get("rel") == "next" for tag in page.tags):
        page = visitor.follow(page.link(rel="next"))
        ids += page.ids
    return ids


def test_the_inbox_is_by_deadline_across_its_pages(world, lead, monkeypatch):
    monkeypatch.setattr(effect_list, "PAGE_SIZE", 2)
    monkeypatch.setattr(inbox, "PAGE_SIZE", 2)
    world.configure(**billing())
    assert "Nothing to approve" in lead.open().text
    first = world.admit("small")
    undated = world.admit("staged", 15000, after={"first": first["id"]})
    waits = ["9h", "30m", "3h", "3h", "1h"]
    ids = [world.admit(f"c{n}", 15000, expires_in=wait)["id"] for n, wait in enumerate(waits)]
    assert all_pages(lead, "") == [*(ids[n] for n in (1, 4, 2, 3, 0)), undated["id"]]
    assert "Expires in 30 minutes" in lead.open().text


def test_people_see_only_what_their_scopes_cover(world):
    world.configure(**billing())
    mine, other = world.admit("eu-ada", 15000), world.admit("us-bo", 15000)
    world.enrol("eu", "approver", scopes=["credit:customer/eu-*"])
    visitor = Visitor(world).sign_in("eu")
    assert visitor.open().ids == visitor.open("/effects").ids == [mine["id"]]
    assert "Under way 1 " in visitor.open("/overview").text
    assert visitor.look_at(other).status == 404


def test_filters_live_in_a_tidy_address(world, op):
    world.configure(**billing())
    small, large = world.admit("ada"), world.admit("bo", 15000)
    page = op.open("/effects?type=+credit+&key=&state=pending&state=failed&outcome=")
    assert page.url.query == b"type=credit&state=pending&state=failed"
    assert Visitor(world).sign_in("auditor").follow(page.url).ids == [large["id"]]
    assert op.open("/effects?resource=customer/ada").ids == [small["id"]]
    assert "No effects match" in op.open("/effects?needs_operator=true").text


def test_times_without_a_zone_are_utc(world, op):
    early = world.admit("ada")
    world.clock.advance("2h")
    late = world.admit("bo")
    for since in ("2031-03-04T13:00", "2031-03-04T15:00:00%2B02:00"):
        page = op.open(f"/effects?since={since}")
        assert (page.ids, page.form("since")[1]["since"]) == ([late["id"]], "2031-03-04T13:00:00")
    assert op.open("/effects?since=2031-03-04&until=2031-03-04T14:00").ids == [early["id"]]


def test_a_long_history_is_searched_in_stretches_and_nothing_is_skipped(world, op, monkeypatch):
    monkeypatch.setattr(browsing, "STRETCH", 3)
    monkeypatch.setattr(effect_list, "PAGE_SIZE", 2)
    monkeypatch.setattr(inbox, "PAGE_SIZE", 2)
    subjects = [world.admit(f"c{n}", who="agent")["id"] for n in range(4)]
    world.enrol("other", "agent")
    others = [world.admit(f"d{n}", who="other")["id"] for n in range(4)]
    assert "Older ones may" in op.open("/effects?principal=agent").text
    assert all_pages(op, "/effects?principal=agent") == subjects[::-1]
    assert all_pages(op, "/effects") == (subjects + others)[::-1]


def test_a_misspelt_filter_is_an_error_and_never_everything(world, op):
    world.admit()
    for path, fix in {
        "/effects?stat=pending": "did you mean state?",
        "/effects?stat=": "did you mean state?",
        "/effects?state=pendng": "'pending'",
        "/effects?type=a&type=b": "give it once",
        "/effects?since=yesterday": "Write a time",
        "/effects?key=a%00b": "NUL",
        "/effects?cursor=x": "not from this list",
        "?cursor=1": "not from this list",
        "/backlog?provder=billing": "did you mean provider?",
        "/overview?period=year": "use one of 1h, 24h, 7d, 30d",
    }.items():
        page = op.open(path)
        assert (page.status, page.rows) == (422, []) and fix in page.text, path


def test_times_at_the_ends_of_the_calendar_are_no_fault(world, op):
    world.admit()
    for query in ("since=0001-01-01", "until=9999-12-31T23:59:59", "since=9999-12-31T23:00-05:00"):
        assert op.open(f"/effects?{query}").status in (200, 422), query


@pytest.mark.parametrize("period", ["24h", "7d"])
def test_the_overview_counts_outcomes_by_when_they_were_proposed(world, period):
    world.configure(**billing())
    world.admit("long-ago")
    world.work()
    world.clock.advance("8d")
    world.admit("ada", 2500)
    world.work(over="3h")
    waiting = world.admit("bo", 15000)
    world.step("lead", world.admit("cy", 15000), "reject")
    op = Visitor(world).sign_in("op")
    page = op.open(f"/overview?period={period}")
    assert (
        "Happened 1 25.00 USD Under way 1 150.00 USD In doubt or stuck 0 "
        "Did not happen 1 150.00 USD"
    ) in page.text
    rows = {"24h": ["12:00:00 UTC 1 0 0 0", "15:00:00 UTC 0 1 0 1"], "7d": ["00:00:00 UTC 1 1 0 1"]}
    assert all(f"2031-03-12 {row}" in page.text for row in rows[period])
    assert "4,825.00 USD left 25.00 USD spent 150.00 USD held" in page.text
    assert op.follow(page.link(**{"class": "card tile busy"})).ids == [waiting["id"]]


def test_the_catalogue_states_each_guarantee(world, lead):
    world.configure(**billing(recovery={"idempotency": KEY}))
    text = lead.open("/types").text
    assert "Once by key for 1 hour, then at most once" in text
    assert "Verified by The provider's acceptance" in text


def test_a_type_can_be_a_pattern_and_a_misspelt_name_is_no_all_clear(world, op):
    effect = world.admit()
    assert op.open("/effects?type=Cred*").ids == [effect["id"]]
    for path in ("/effects?provider=biling", "/backlog?provider=biling"):
        assert "did you mean billing?" in op.open(path).text
