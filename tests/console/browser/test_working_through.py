"""An approver works through her inbox."""

from playwright.sync_api import expect

from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    fits,
    propose,
    sign_in,
    slow_link,
)


def open_inbox(page, live, *customers):
    effects = [propose(live, customer=name) for name in customers]
    sign_in(page, f"{live.url}/console", live.token("lead"))
    return effects


def votes(live, effects):
    return [len(live.client("op").get(each.id).approval.votes) for each in effects]


def test_a_double_tap_never_approves_the_next_effect(page, live):
    effects = open_inbox(page, live, "ada", "bo", "cy")
    page.get_by_role("link", name="Start").click()
    expect(page.get_by_text("1 of 3")).to_be_visible()
    assert fits(page)
    assert_accessible(page)
    approve = page.get_by_role("button", name="Approve")

    # On a quick link, the second tap lands on the next page. Its clock is stopped meanwhile.
    approve.click(trial=True)
    clock = page.context.new_cdp_session(page)
    clock.send("Animation.setPlaybackRate", {"playbackRate": 0})
    approve.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("to bo")
    approve.click(force=True)
    clock.send("Animation.setPlaybackRate", {"playbackRate": 1})
    approve.click(trial=True)
    assert votes(live, effects) == [1, 0, 0]

    slow_link(page)
    double_tap(approve)
    expect(page.get_by_role("heading", level=1)).to_contain_text("to cy")
    expect(page.get_by_role("status")).to_contain_text("to bo")
    assert votes(live, effects) == [1, 1, 0]


def test_a_selection_outlasts_an_arrival_and_is_approved_once(page, live):
    effects = open_inbox(page, live, "ada", "bo", "cy")
    for tick in page.get_by_role("checkbox").all():
        tick.check()
    effects.append(propose(live, customer="late"))
    expect(page.get_by_role("link", name="Show 1 new")).to_be_visible()
    assert fits(page)
    assert_accessible(page)

    page.get_by_role("button", name="Review ticked").click()
    expect(page.get_by_text("Together: 450.00 USD")).to_be_visible()
    page.get_by_role("checkbox", name="to bo").uncheck()
    page.keyboard.press("Enter")
    assert fits(page)
    assert_accessible(page)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert votes(live, effects) == [0, 0, 0, 0]

    slow_link(page)
    double_tap(page.get_by_role("button", name="Approve ticked"))
    expect(page.get_by_role("heading", level=1)).to_have_text("You approved 2 of 2")
    assert_accessible(page)
    assert votes(live, effects) == [1, 0, 1, 0]
