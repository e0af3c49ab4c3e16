"""What a person does in the browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.programs import require

AXE = Path(__file__).parents[3] / ".peers" / "node_modules" / "axe-core" / "axe.min.js"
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


def slow_link(page, milliseconds=600):
    """From now on, every answer takes this long to reach the page."""
    link = page.context.new_cdp_session(page)
    link.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    link.send("Network.emulateNetworkConditions", {"latency": milliseconds, **unlimited})


def double_tap(button):
    """Sends the button's form twice, and waits for the page that follows.

    On a slow link the service gets both, and the browser discards its answer to the first.
    """
    button.click(trial=True)
    with button.page.expect_event("load"):
        button.evaluate("button => { button.click(); setTimeout(() => button.click(), 150) }")


def accessibility_faults(page):
    """What axe-core rates as serious or critical."""
    require(AXE.exists(), "Run `make peers` to install axe-core.")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
    return [
        f"{violation['help']}: {node['html'][:200]}"
        for violation in violations
        for node in violation["nodes"]
        if node["impact"] in ("serious", "critical")
    ]


def assert_accessible(page):
    faults = accessibility_faults(page)
    assert not faults, "\n".join([page.url, *faults])
