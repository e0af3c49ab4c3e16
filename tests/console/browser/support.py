"""What a person does in the browser."""

import pytest
from playwright.sync_api import expect

on_one_screen = pytest.mark.parametrize("page", ["desktop"], indirect=True)


def propose(live, amount=15000, customer="ada", **more):
    params = {"customer": customer, "amount": amount, **more}
    return live.client("agent").propose("credit", params, key=customer)


def sign_in(page, address, token):
    page.goto(address)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def open_effect(page, live, who, effect):
    sign_in(page, f"{live.url}/console/effects/{effect.id}", live.token(who))


def unfold(page, step):
    page.locator("summary", has_text=step).click()
    return page.get_by_role("form", name=step)


def tab_to(page, text):
    for _ in range(40):
        page.keyboard.press("Tab")
        if text in page.evaluate("document.activeElement.textContent"):
            return
    raise AssertionError(f"the keyboard does not reach {text}")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
