"""A session that ends while a person is typing."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.browser.support import double_tap, open_effect, propose, slow_link, unfold

pytestmark = pytest.mark.slow

REASON = "Zoë was refunded by hand.\n\n  See ticket 4821."


def test_what_was_typed_survives_signing_in_again(page, live):
    effect = propose(live)
    open_effect(page, live, "lead", effect)
    form = unfold(page, "Reject")
    form.get_by_label("Reason").fill(REASON)
    other_tab = page.context.new_page()
    other_tab.goto(f"{live.url}/console")
    other_tab.get_by_role("button", name="Sign out").click()
    expect(other_tab.get_by_role("status")).to_have_text("You are signed out.")
    other_tab.close()

    slow_link(page)
    double_tap(form.get_by_role("button"))
    expect(page.get_by_role("status")).to_contain_text("What you typed is kept")
    page.get_by_label("Token").fill(live.token("lead"))
    double_tap(page.get_by_role("button", name="Sign in"))
    expect(page.get_by_role("main")).to_contain_text("See ticket 4821.")
    expect(page.get_by_role("link", name="Go back")).to_have_attribute(
        "href", f"/console/effects/{effect.id}"
    )
    assert live.client("op").get(effect).state == "pending"

    double_tap(page.get_by_role("button", name="Send the form again"))
    expect(page.get_by_role("status")).to_contain_text("rejection")
    events = httpx.get(f"{live.url}/v1/effects/{effect.id}/events", headers=live.headers("op"))
    assert events.json()["items"][-1]["data"]["reason"] == REASON
