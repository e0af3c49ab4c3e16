"""The search box, and what a list says of itself."""

import pytest

from onceward.console.pages import effects as effect_list
from onceward.demo.provider import Reply
from onceward.store.queries.lists import browsing, search
from tests.console.support import MISLEADING, Visitor, billing


def group_steps(page):
    return sorted(each for each in page.addresses if "/group-steps/new" in each)


def test_every_page_has_one_box_and_it_finds_a_ticket(world, op):
    effect = world.admit("cus_x881", 2500, key="ticket-x881", subject="ada@corp.test")
    world.admit("cus_7", key="ticket-7")
    for path in ("", "/backlog", "/effects", "/overview", "/types", f"/effects/{effect['id']}"):
        page = op.open(path)
        boxes = [tag["action"] for tag in page.tags if tag.get("role") == "search"]
        assert boxes == ["/console/effects"] and page.form("q")[0] == boxes[0], path
    for term in ("X881", "+%22ticket-x881%22", "cus_x881"):
        page = op.open(f"/effects?q={term}")
        assert page.ids == [effect["id"]]
        assert "1 effect, for 25.00 USD" in page.text
        assert "Key ticket-x881" in page.text and "Owner billing-oncall" in page.text
    assert "On behalf of ada@corp.test" in op.open("/effects?q=ada@").text


def test_a_short_term_is_kept_with_what_to_change(world, op):
    world.admit()
    page = op.open("/effects?q=88&state=pending&since=2031-03-04&task=t-1")
    assert (page.status, page.rows) == (422, [])
    assert "Type at least 3 characters to search for." in page.text
    kept = {"q": "88", "state": "pending", "since": "2031-03-04T00:00:00", "task": "t-1"}
    assert kept.items() <= page.form("q")[1].items()


def test_a_term_and_a_key_stay_text(world, op):
    world.admit(key=MISLEADING)
    page = op.request("GET", "/console/effects", params={"q": MISLEADING})
    assert len(page.ids) == 1 and not [tag for tag in page.tags if tag.get("id") == "planted"]
    assert page.form("q")[1]["q"] == MISLEADING


def test_a_search_looks_through_the_whole_history_at_once(world, op, monkeypatch):
    monkeypatch.setattr(browsing, "STRETCH", 2)
    oldest, *_ = [world.admit(key=f"ticket-{n}") for n in range(6)]
    assert op.open("/effects?q=ticket-0&principal=agent").ids == [oldest["id"]]
    assert "Every effect that you may see was searched" in op.open("/effects?q=ticket-9").text


@pytest.fixture
def five(world, monkeypatch):
    """Five credits of 1.00 to 5.00 USD, on pages of two."""
    monkeypatch.setattr(effect_list, "PAGE_SIZE", 2)
    return [world.admit(f"eu-{n}", 100 * n, key=f"ticket-{n}") for n in range(1, 6)]


@pytest.mark.parametrize("query", ["", "state=authorized&type=cr*", "q=ticket", "provider=billing"])
def test_the_count_and_total_are_of_the_whole_list_on_every_page(five, op, query):
    first = op.open(f"/effects?{query}")
    for page in (first, op.follow(first.link(rel="next"))):
        assert "5 effects, for 15.00 USD" in page.text and "At least" not in page.text


@pytest.mark.parametrize(
    "module, limit, query",
    [
        (search, "MOST_LISTED", "q=ticket"),
        (browsing, "MOST_COUNTED", "provider=billing"),
        (browsing, "STRETCH", "provider=billing"),
    ],
)
def test_a_count_that_is_cut_short_says_so(five, op, monkeypatch, module, limit, query):
    monkeypatch.setattr(module, limit, 3)
    assert "At least 3 effects, for 12.00 USD" in op.open(f"/effects?{query}").text


def test_counts_and_choices_leave_out_what_the_viewer_may_not_see(world, five, op):
    world.enrol("hidden-agent", "agent")
    world.admit("us-bo", 7000, who="hidden-agent")
    world.enrol("eu", "approver", scopes=["credit:customer/eu-*"])
    world.enrol("mail", "approver", scopes=["mail.*:*"])
    page = Visitor(world).sign_in("eu").open("/effects")
    assert "5 effects, for 15.00 USD" in page.text and "hidden-agent" not in page.text
    assert "0 effects proposed" in Visitor(world).sign_in("mail").open("/overview").text
    assert "hidden-agent" in op.open("/effects?q=ticket").text


def test_an_operator_is_offered_the_steps_that_suit_the_list(world, provider, op, lead):
    world.configure(**billing())
    provider.script("ada", Reply(apply=False, status=400))
    refused = world.admit("ada", key="ticket-1")
    world.admit("bo", key="ticket-2")
    world.work()
    query = "q=ticket&situation=refused"
    page = op.open(f"/effects?{query}")
    assert page.ids == [refused["id"]]
    address = f"/console/group-steps/new?step=redeliver&{query}"
    assert address in group_steps(page) and op.follow(address).status == 200
    assert not [each for each in group_steps(page) if "step=cancel" in each]
    assert group_steps(lead.open(f"/effects?{query}")) == []
