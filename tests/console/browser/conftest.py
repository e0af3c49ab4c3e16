"""Real Chromium, on a desktop and on a phone, against a real server on each database."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.support import billing
from tests.support.programs import require

FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True},
}


@pytest.fixture(scope="module")
def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    program = require(found, "Install Chromium, and put it on PATH.")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture(params=SCREENS)
def page(chromium, request):
    with chromium.new_context(**SCREENS[request.param]) as context:
        messages = []
        context.on("console", lambda message: messages.append(message.text))
        yield context.new_page()
    assert not [text for text in messages if "Content Security Policy" in text]


@pytest.fixture
def live(start_live, database_url):
    return start_live(database_url, **billing())
