"""An operator pauses a provider, and lets its queue out at a pace."""

from playwright.sync_api import expect

from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    fits,
    propose,
    sign_in,
    slow_link,
)
from tests.recovery.support import ANSWER_LOST


def test_pausing_and_resuming_gradually_on_a_slow_link(page, live, provider):
    def press_twice(name):
        assert_accessible(page)
        assert fits(page)
        double_tap(page.get_by_role("button", name=name, exact=True))

    sign_in(page, f"{live.url}/console/backlog", live.token("op"))
    slow_link(page, 300)
    page.get_by_role("link", name="Pause sends").click()
    page.get_by_label("Provider").select_option("billing")
    page.get_by_label("Reason").fill("Billing is down.")
    press_twice("Pause")
    assert len(list(live.client("op").list_pauses())) == 1

    for number in range(6):
        propose(live, 100, f"c{number}")
    provider.script("c3", ANSWER_LOST)
    page.get_by_role("link", name="Resume").click()
    expect(page.get_by_text("6 effects queued.")).to_be_visible()
    page.get_by_label("Send first").fill("2")
    page.get_by_label("Then, each second").fill("0.2")
    press_twice("Resume gradually")
    pauses = page.get_by_role("region", name="Pauses")
    expect(pauses).to_contain_text("after 4 sent and 3 accepted")

    pauses.get_by_role("link", name="Resume").click()
    press_twice("Resume all at once")
    expect(page.get_by_text("The pause is lifted.")).to_be_visible()
