"""From a ticket's number to its effect, and from a figure to its list."""

import pytest
from playwright.sync_api import expect

from tests.console.browser.support import assert_accessible, fits, sign_in, slow_link

pytestmark = pytest.mark.slow


@pytest.fixture
def tickets(live):
    for number, amount in ((880, 14000), (881, 25000), (882, 12500)):
        params = {"customer": f"cus_{number}", "amount": amount}
        live.client("agent").propose("credit", params, key=f"ticket-{number}")


def test_a_ticket_is_found_from_any_page(page, live, tickets):
    sign_in(page, f"{live.url}/console/types", live.token("op"))
    slow_link(page, 300)
    page.get_by_role("searchbox").fill("88")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Type at least 3 characters")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert_accessible(page)
    page.get_by_role("searchbox").fill(' "Ticket-881" ')
    page.get_by_role("button", name="Search").dblclick()
    expect(page.get_by_text("1 effect, for 250.00 USD")).to_be_visible()
    page.get_by_text("Filters", exact=True).click()
    assert_accessible(page)
    assert fits(page)
    page.get_by_role("link", name="Credit 250.00 USD to cus_881").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("cus_881")


def test_a_figure_of_the_overview_leads_to_a_list_that_agrees(page, live, tickets):
    sign_in(page, f"{live.url}/console/overview", live.token("op"))
    assert_accessible(page)
    assert fits(page)
    page.get_by_role("link", name="Under way 3 515.00 USD").click()
    expect(page.get_by_text("3 effects, for 515.00 USD")).to_be_visible()
