"""The pages behind `onceward login`."""

import re

import httpx
from playwright.sync_api import expect

from onceward import Client
from onceward.auth import terminal
from tests.console.browser.support import accessibility_faults, fits
from tests.console.support import billing
from tests.support.oidc import AUDIENCE, oidc


def test_a_person_gets_a_code_that_signs_the_terminal_in(
    page, start_live, oidc_server, monkeypatch
):
    monkeypatch.setenv("CLIENT_SECRET", "s3cret")
    client = {"client_id": AUDIENCE, "client_secret": {"env": "CLIENT_SECRET"}}
    live = start_live(**billing(), oidc=oidc(oidc_server, **client))
    live.service.settings.public_url = live.url
    oidc_server.set_person("grace", groups=["support-leads"], email="grace@example.com")
    # The issuer's own page asks a CDN for its stylesheet.
    page.route(re.compile("^https:"), lambda route: route.abort())
    verifier = terminal.new_verifier()
    query = {"challenge": terminal.challenge_of(verifier)}
    page.goto(httpx.get(f"{live.url}/console/terminal/offer", params=query).json()["address"])
    page.locator("input[name=sub]").fill("grace")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_have_text("Sign in a terminal")
    assert fits(page) and not accessibility_faults(page)
    page.get_by_role("button", name="Show my code").click()
    expect(page.get_by_role("heading")).to_have_text("Your code")
    assert fits(page) and not accessibility_faults(page)
    token = terminal.token_for(live.url, verifier, page.locator(".mono").inner_text())
    with Client(live.url, token) as person:
        assert person.whoami().email == "grace@example.com"
