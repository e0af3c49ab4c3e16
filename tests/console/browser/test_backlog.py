"""An operator's night, from the backlog's page."""

from playwright.sync_api import expect

from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    fits,
    propose,
    sign_in,
    slow_link,
)
from tests.recovery.support import declined


def test_an_incident_appears_by_itself_and_is_cleared_from_its_rows(page, live, provider):
    sign_in(page, f"{live.url}/console/backlog", live.token("op"))
    expect(page.get_by_text("Nothing is stuck")).to_be_visible()

    for customer in ("ada", "bo"):
        provider.script(customer, declined(400))
        live.client("agent").wait(propose(live, 700, customer), timeout=30)
    live.client("op").pause(reason="Billing refuses everything.", provider="billing")
    propose(live, 100, "cy")
    refused = page.get_by_role("listitem").filter(has_text="Refused by the provider")
    expect(refused).to_contain_text("2 effects 14.00 USD")
    expect(page.get_by_role("region", name="billing")).to_contain_text("3 effects 15.00 USD")
    expect(page.get_by_role("link", name="Backlog 3")).to_be_visible()
    assert fits(page)
    assert_accessible(page)

    slow_link(page, 300)
    refused.get_by_role("link", name="Acknowledge").click()
    page.get_by_label("Reason").fill("Paid by hand.")
    double_tap(page.get_by_role("button", name="Preview"))
    double_tap(page.get_by_role("button", name="Start"))
    page.get_by_role("navigation", name="Console").get_by_role("link", name="Backlog").click()
    expect(page.get_by_role("link", name="Backlog 1")).to_be_visible()
    expect(page.get_by_role("heading", name="Still to be sent: paused")).to_be_visible()
    expect(refused).to_have_count(0)
    for effect in live.client("op").list_effects(state="failed"):
        events = live.client("op").list_events(effect)
        assert [each.data.reason for each in events if each.data.remark] == ["Paid by hand."]
