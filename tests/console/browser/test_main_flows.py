"""The main flows in real Chromium, on a desktop and on a phone."""

import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from onceward.demo.provider import Reply
from tests.console.browser.support import (
    fits,
    on_one_screen,
    open_effect,
    propose,
    sign_in,
    tab_to,
    unfold,
)
from tests.console.support import MISLEADING, SPELT_OUT, billing
from tests.support.oidc import AUDIENCE, oidc

pytestmark = pytest.mark.slow


def test_approving_from_the_inbox_by_keyboard_alone(page, live, provider):
    effect = propose(live)
    sign_in(page, f"{live.url}/console", live.token("lead"))
    for target in ("Credit 150.00 USD to ada", "Approve 150.00 USD"):
        tab_to(page, target)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text(
        "Your approval is recorded. That was “Credit 150.00 USD to ada”."
    )
    assert live.client("agent").wait(effect, timeout=30).state == "verified"
    page.goto(f"{live.url}/console/effects/{effect.id}")
    expect(page.get_by_text("Verified by evidence", exact=True)).to_be_visible()
    assert provider.applied("ada") == 1


def test_an_amendment_outdates_another_tab_which_can_then_reject(page, live, provider):
    memo = "\nDear Zoë,\n\n  sorry. "
    effect = propose(live, memo=memo)
    open_effect(page, live, "lead", effect)
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    other_tab.get_by_role("link", name="Amend").click()
    other_tab.get_by_label("Amount").fill("120")
    other_tab.get_by_role("button", name="Save and review").click()
    expect(other_tab.get_by_role("heading", level=1)).to_have_text("Credit 120.00 USD to ada")

    page.get_by_role("button", name="Approve 150.00 USD").click()
    expect(page.get_by_role("alert")).to_contain_text("It changed after you opened it")
    form = unfold(page, "Reject")
    form.get_by_label("Reason").fill("Not owed.")
    form.get_by_role("button").click()
    expect(page.get_by_role("status")).to_have_text("Your rejection is recorded.")
    now = live.client("lead").get(effect)
    assert (now.state, now.params["memo"], provider.received("ada")) == ("rejected", memo, [])


def test_confirming(page, start_live):
    live = start_live(**billing(evidence={"kind": "human"}))
    effect = propose(live, 100)
    open_effect(page, live, "lead", effect)
    for _ in range(200):
        if page.get_by_label("It happened").count():
            break
        page.reload()
    page.get_by_label("It happened").check()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("By a person: lead")).to_be_visible()


def test_settling_a_lost_answer_from_the_backlog(page, live, provider):
    provider.script("ada", Reply(drop=True))
    effect = live.client("agent").wait(propose(live, 700), timeout=30)
    sign_in(page, f"{live.url}/console/backlog", live.token("op"))
    page.get_by_role("link", name="See the list").click()
    page.get_by_role("link", name="Credit 7.00 USD").click()
    form = page.get_by_role("form", name="Resolve")
    form.get_by_label("It happened", exact=True).check()
    form.get_by_label("Reason").fill("On the statement.")
    form.get_by_role("button").click()
    expect(page.get_by_text("By a person: op")).to_be_visible()
    assert live.client("op").get(effect).state == "verified"


def test_filtering_gives_an_address_to_share(page, live):
    propose(live), propose(live, 100, "bo")
    sign_in(page, f"{live.url}/console/effects", live.token("auditor"))
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Pending").check()
    page.get_by_label("Needs an operator").select_option("No")
    page.get_by_role("button", name="Apply filters").click()
    expect(page).to_have_url(f"{live.url}/console/effects?state=pending&needs_operator=false")
    expect(page.locator(".row-title")).to_have_text(["Credit 150.00 USD to ada"])


def test_misleading_text_is_all_on_screen_and_every_page_fits(page, live):
    effect = propose(live, customer="W" * 200, memo="x" * 20_000 + MISLEADING)
    open_effect(page, live, "lead", effect)
    parameters = page.get_by_role("region", name="Parameters")
    expect(parameters).to_contain_text("x" * 20_000 + SPELT_OUT)
    assert page.locator("#planted").count() == 0
    nothing_cut = "all => all.every(e => e.scrollHeight <= e.clientHeight + 1"
    assert parameters.locator("div").evaluate_all(
        f"{nothing_cut} && e.scrollWidth <= e.clientWidth)"
    )
    for path in (f"/effects/{effect.id}", "", "/effects", "/backlog", "/overview", "/types"):
        page.goto(f"{live.url}/console{path}")
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        assert fits(page), path
    is_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (int(red[0]) < 128) == is_dark


@on_one_screen
def test_single_sign_on_keeps_its_cookie_on_the_way_back(
    page, start_live, oidc_server, monkeypatch
):
    monkeypatch.setenv("CLIENT_SECRET", "s3cret")
    client = {"client_id": AUDIENCE, "client_secret": {"env": "CLIENT_SECRET"}}
    live = start_live(**billing(), oidc=oidc(oidc_server, **client))
    live.service.settings.public_url = live.url
    oidc_server.set_person("grace", groups=["support-leads"])
    # The issuer's own page asks a CDN for its stylesheet.
    page.route(re.compile("^https:"), lambda route: route.abort())
    page.goto(f"{live.url}/console/effects/{propose(live).id}")
    page.get_by_role("link", name="single sign-on").click()
    page.locator("input[name=sub]").fill("grace")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Approve 150.00 USD").click()
    expect(page.get_by_role("status")).to_have_text("Your approval is recorded.")


@on_one_screen
def test_the_kept_demo_says_how_to_sign_in_and_cleans_up(page, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "onceward", "demo", "--keep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(line.split()[-1] for line in demo.stdout if "console is at" in line)
            sign_in(
                page, address, next(line for line in demo.stdout if line.count(".") == 2).strip()
            )
            page.get_by_role("link", name="cus_maple").click()
            expect(page.get_by_text("Rejected by team-lead")).to_be_visible()
            page.get_by_role("button", name="Approve 240.00 USD").click()
            expect(page.get_by_role("status")).to_have_text(
                "Your approval is recorded. That was “Credit 240.00 USD to cus_maple”."
            )
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(30) == 0
    assert not list(tmp_path.glob("onceward-demo-*"))
