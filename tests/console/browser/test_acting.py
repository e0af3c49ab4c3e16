"""An approver's and an operator's steps, on a slow link and with double taps."""

import pytest
from playwright.sync_api import expect

from onceward.demo.provider import Reply
from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    fits,
    open_effect,
    propose,
    slow_link,
    unfold,
)
from tests.console.support import billing
from tests.support.configs import PRECONDITION, credit

pytestmark = pytest.mark.slow

FOCUS_IS_IN_VIEW = """() => {
  const focused = document.activeElement, bar = document.querySelector(".decision");
  if (getComputedStyle(bar).position !== "fixed" || bar.contains(focused)) return true;
  return focused === document.body
    || focused.getBoundingClientRect().top < bar.getBoundingClientRect().top - 16;
}"""


def button(page, name):
    return page.get_by_role("button", name=name)


def test_lowering_a_refund_and_correcting_its_email(page, start_live, database_url, provider):
    config = billing(precondition=PRECONDITION)
    config["types"]["email"] = credit(charge=None, summary="Tell ${params.customer}")
    live = start_live(database_url, **config)
    refund, agent = propose(live, 14000), live.client("agent")
    words = {"customer": "mail", "amount": 1, "memo": "We have refunded $140.00."}
    email = agent.propose("email", words, key="email", after={"refund": refund.id})
    open_effect(page, live, "lead", refund)
    slow_link(page, 300)

    page.get_by_role("link", name="Amend").click()
    page.get_by_label("Amount").fill("1,200")
    button(page, "Save and review").click()
    expect(page.get_by_label("Amount")).to_be_focused()
    expect(page.get_by_label("Amount")).to_have_accessible_description(
        "1,200 could be read two ways; write 1200 or 1.20."
    )
    assert_accessible(page)
    page.get_by_label("Amount").fill("$120")
    for name in ("Save and review", "Approve 120.00 USD", "Correct to 120.00 USD", "Approve"):
        double_tap(button(page, name))
        expect(page.get_by_role("status")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
        assert fits(page)

    assert agent.wait(email, timeout=30).params["memo"] == "We have refunded $120.00."
    assert (provider.applied("ada"), provider.applied("mail")) == (1, 1)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_the_decision_is_in_reach_and_hides_neither_the_focus_nor_the_end(page, start_live):
    live = start_live(**billing())
    open_effect(page, live, "lead", propose(live, memo="A line.\n" * 60))
    expect(button(page, "Approve")).to_be_in_viewport(ratio=1)
    for _ in range(25):
        page.keyboard.press("Tab")
        assert page.evaluate(FOCUS_IS_IN_VIEW), page.evaluate("document.activeElement.outerHTML")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    last, bar = (page.locator(each).last.bounding_box() for each in (".card", ".decision"))
    assert last["y"] + last["height"] <= bar["y"]
    unfold(page, "Reject")
    expect(page.locator(".decision")).to_have_css("position", "static")


def test_resolving_with_a_reference_and_then_compensating(page, start_live, database_url, provider):
    undo = {"type": "undo", "params": {"customer": "${result.id}", "amount": 1}}
    types = {"credit": credit(reversibility="compensable", compensation=undo), "undo": credit()}
    live = start_live(database_url, types=types)
    provider.script("ada", Reply(drop=True))
    effect = live.client("agent").wait(propose(live, 700), timeout=30)
    open_effect(page, live, "op", effect)
    slow_link(page, 300)

    form = page.get_by_role("form", name="Resolve")
    form.get_by_label("It happened", exact=True).check()
    form.get_by_label("Needed by its compensation").fill("ob_45")
    form.get_by_label("Reason").fill("On the statement.")
    assert_accessible(page)
    double_tap(form.get_by_role("button"))
    expect(page.get_by_role("status")).to_have_text("Your verdict is recorded.")
    form = unfold(page, "Compensate")
    form.get_by_label("Reason").fill("A mistake.")
    double_tap(form.get_by_role("button"))
    expect(page.get_by_role("status")).to_contain_text("proposed as the compensation")
    operator = live.client("op")
    assert operator.wait(operator.get(effect).compensated_by, timeout=30).state == "verified"
    assert provider.applied("ob_45") == 1
