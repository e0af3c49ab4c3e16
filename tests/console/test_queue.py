"""Working through the inbox, one effect's page after another."""

import pytest

from tests.console.support import billing
from tests.support.world import ok


@pytest.fixture
def waiting(world):
    world.configure(**billing())
    amounts = {"ada": 20000, "small": 11000, "bo": 21000, "cy": 22000}
    return {name: world.admit(name, amount) for name, amount in amounts.items()}


def start(visitor, query=""):
    return visitor.follow(visitor.open(query).rows[0])


def is_of(page, effect):
    return page.url.path.endswith(effect["id"])


def test_each_decision_leads_to_the_next_that_the_filters_leave(world, lead, waiting):
    page = start(lead, "?least=200")
    assert "1 of 3" in page.text
    page = lead.submit(page, "approve")
    assert is_of(page, waiting["bo"])
    assert "Your approval is recorded. That was “Credit 200.00 USD to ada”." in page.text
    assert any(waiting["ada"]["id"] in each for each in page.addresses)
    page = lead.submit(page, "reject", reason="No receipt.")
    assert is_of(page, waiting["cy"])
    page = lead.submit(page, "approve")
    assert (page.url.path, page.url.params["least"]) == ("/console", "200")
    assert "Credit 220.00 USD to cy" in page.text
    states = [world.get(each)["state"] for each in waiting.values()]
    assert states == ["authorized", "pending", "rejected", "authorized"]


def test_what_was_skipped_comes_round_again(lead, waiting):
    page = start(lead)
    for number in (2, 3, 4, 1):
        page = lead.follow(page.link(rel="next"))
        assert f"{number} of 4" in page.text


def test_a_form_sent_twice_decides_only_its_own_effect(world, lead, waiting):
    page = start(lead)
    for _ in range(2):
        assert is_of(lead.submit(page, "approve"), waiting["small"])
    states = [world.get(each)["state"] for each in waiting.values()]
    assert states == ["authorized", "pending", "pending", "pending"]


def test_a_refused_decision_stays_with_its_effect_and_in_the_queue(world, lead, waiting):
    page = start(lead)
    world.enrol("other", "approver")
    ok(world.step("other", waiting["ada"], "amend", params={"customer": "ada", "amount": 90000}))
    page = lead.submit(page, "approve")
    assert is_of(page, waiting["ada"])
    assert "of 4" in page.text
    assert is_of(lead.submit(page, "approve"), waiting["small"])


def test_a_page_that_was_not_reached_from_the_inbox_leads_nowhere_else(lead, waiting):
    assert is_of(lead.take(waiting["ada"], "approve"), waiting["ada"])
