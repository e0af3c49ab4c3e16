"""An operator clears a group of stuck effects, on a slow link and with double taps."""

from collections import Counter

from playwright.sync_api import expect

from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    fits,
    propose,
    sign_in,
    slow_link,
)
from tests.console.support import billing
from tests.recovery.support import REQUEST_LOST, declined
from tests.support.processes import eventually

REPLIES = {"ada": declined(429), "bob": declined(429), "cyd": REQUEST_LOST}


def check(page):
    assert fits(page)
    assert_accessible(page)


def test_a_group_is_previewed_redelivered_and_followed(page, start_live, database_url, provider):
    live = start_live(database_url, **billing(recovery={"max_attempts": 1}))
    for customer, reply in REPLIES.items():
        provider.script(customer, reply)
        propose(live, 2500, customer)
    operator = live.client("op")
    eventually(lambda: len(list(operator.list_effects(needs_operator=True))) == 3)
    address = f"{live.url}/console/group-steps/new?step=redeliver&unresolved=true&provider=billing"
    sign_in(page, address, live.token("op"))
    page.get_by_label("Reason").fill("Billing is back.")
    check(page)
    slow_link(page)

    double_tap(page.get_by_role("button", name="Preview"))
    expect(page.get_by_text("75.00 USD")).to_be_visible()
    page.get_by_label("Also send the 1 effect that may already have happened").check()
    check(page)
    double_tap(page.get_by_role("button", name="Start"))

    expect(page.get_by_role("heading", name="3 of 3 tried")).to_be_visible()
    expect(page.get_by_role("link", name="Done 3")).to_be_visible()
    check(page)
    eventually(lambda: len(list(operator.list_effects(state="verified"))) == 3)
    assert Counter(each.customer for each in provider.credits) == dict.fromkeys(REPLIES, 1)
    assert len(list(operator.list_group_steps())) == 1
