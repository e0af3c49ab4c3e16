"""A customer's own approver, and staff who look at one customer."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.browser.support import assert_accessible, fits, sign_in
from tests.console.support import billing

pytestmark = pytest.mark.slow

LONGEST = "W" * 63


@pytest.fixture
def live(start_live):
    live = start_live(**billing())
    for tenant, customer in ((LONGEST, "ada"), ("globex", "bob")):
        httpx.put(f"{live.url}/v1/tenants/{tenant}", json={}, headers=live.headers("admin"))
        live.enrol(f"agent-of-{customer}", "agent", tenants=[tenant])
        params = {"customer": customer, "amount": 15000}
        live.client(f"agent-of-{customer}").propose("credit", params, key="ticket")
    return live


def assert_usable(page):
    assert_accessible(page)
    assert fits(page)


def test_staff_filter_by_tenant_and_its_own_approver_decides(page, live):
    sign_in(page, f"{live.url}/console", live.token("lead"))
    expect(page.get_by_role("heading", name="2 to approve")).to_be_visible()
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Tenant").fill("initech")
    page.keyboard.press("Enter")
    expect(page.get_by_text("'initech' is not known")).to_be_visible()
    expect(page.get_by_label("Tenant")).to_be_focused()
    assert_usable(page)
    page.get_by_label("Tenant").fill(LONGEST.lower())
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="1 to approve")).to_be_visible()
    assert_usable(page)

    page.context.clear_cookies()
    sign_in(page, f"{live.url}/console", live.enrol("gina", "approver", tenants=["globex"]))
    expect(page.get_by_role("heading", name="1 to approve")).to_be_visible()
    expect(page.get_by_text("Tenant")).to_have_count(0)
    assert_usable(page)
    page.get_by_role("link", name="Start").click()
    page.get_by_role("button", name="Approve 150.00 USD").click()
    expect(page.get_by_text("Nothing to approve")).to_be_visible()
