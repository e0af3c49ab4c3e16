"""A region that refreshes itself, on a page made for this test."""

import pytest
from jinja2 import ChoiceLoader, DictLoader
from playwright.sync_api import expect

from onceward.console import rendering
from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    on_one_screen,
    propose,
    sign_in,
    slow_link,
)

pytestmark = pytest.mark.slow

UNTIL_TWO_WAIT = """
{% extends "base.html" %}
{% import "parts.html" as parts with context %}
{% block content %}
{% call parts.following("waiting", viewer.to_decide|number != "2") %}
<details><summary>More</summary>{{ viewer.to_decide|number }} waiting</details>
{% endcall %}
<label>Note <input></label>
{% endblock %}
"""


@pytest.fixture
def region(page, live, monkeypatch):
    loaders = [DictLoader({"types.html": UNTIL_TWO_WAIT}), rendering._ENVIRONMENT.loader]
    monkeypatch.setattr(rendering._ENVIRONMENT, "loader", ChoiceLoader(loaders))
    page.clock.install()
    sign_in(page, f"{live.url}/console/types", live.token("lead"))
    return page.locator("#waiting")


def requests_within_a_minute(page):
    page.evaluate("asked = 0; fetch = async () => { asked++; throw new Error() }; 0")
    page.clock.run_for(60_000)
    return page.evaluate("asked")


@on_one_screen
def test_a_region_follows_without_disturbing_the_reader_and_then_stops(page, live, region):
    page.get_by_text("More").click()
    page.get_by_label("Note").fill("half a thought")
    propose(live, customer="ada")
    expect(region.get_by_text("1 waiting")).to_be_visible()
    expect(page.get_by_role("link", name="Inbox")).to_contain_text("1")
    expect(page.get_by_label("Note")).to_have_value("half a thought")
    expect(page.get_by_role("link", name="Refresh")).to_be_hidden()
    assert_accessible(page)

    propose(live, customer="bob")
    expect(region).to_contain_text("2 waiting")
    assert requests_within_a_minute(page) == 0


@on_one_screen
def test_a_hidden_tab_asks_nothing_and_a_broken_link_shows(page, region):
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    assert requests_within_a_minute(page) == 0
    page.evaluate("delete document.hidden")
    assert requests_within_a_minute(page) > 0
    expect(page.get_by_role("link", name="Refresh")).to_be_visible()


@on_one_screen
def test_when_the_session_ends_a_region_stays_and_offers_a_link(page, region):
    page.context.clear_cookies()
    expect(page.get_by_role("link", name="Refresh")).to_be_visible()
    expect(region).to_contain_text("0 waiting")
    page.get_by_role("link", name="Refresh").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_double_tap_on_a_slow_link_signs_in(page, live):
    sent = []
    page.on("request", lambda request: sent.append(request.method))
    page.goto(f"{live.url}/console")
    page.get_by_label("Token").fill(live.token("lead"))
    slow_link(page)
    double_tap(page.get_by_role("button", name="Sign in"))
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert sent.count("POST") == 2
