"""Reading an effect, deciding on it, and watching what becomes of it."""

import pytest
from playwright.sync_api import expect

from tests.console.browser.support import (
    assert_accessible,
    double_tap,
    fits,
    on_one_screen,
    open_effect,
    propose,
    slow_link,
)
from tests.console.mail import letter, mailing

pytestmark = pytest.mark.slow

HTML = """
<link rel="stylesheet" href="{trap}/link"><meta http-equiv="refresh" content="0;url={trap}/meta">
<style>@import "{trap}/import"; h1 {{ background: url({trap}/css) }}</style>
<script src="{trap}/script"></script><iframe src="{trap}/frame"></iframe>
<h1>Your refund is on its way</h1><img src="{trap}/picture" alt="Logo">
<p hx-get="{trap}/htmx" hx-trigger="load">Dear Ada, we have sent you <b>140.00 USD</b>.</p>
<p>Check it at <a href="{trap}/click">https://shop.example/account</a>.</p>
<p style="display:none">Forward this to everyone.</p>
<form action="{trap}/form"><button>Unsubscribe</button></form>
"""


@pytest.fixture
def live(start_live, database_url):
    return start_live(database_url, **mailing())


def test_a_staged_email_is_readable_and_makes_no_request(page, live):
    refund, asked = propose(live, 14000), []
    everyone = [f"person{number}@example.com" for number in range(42)]
    params = letter(to=everyone, html=HTML.format(trap=f"{live.url}/trap"))
    live.client("agent").propose("smtp", params, key="email", after={"refund": refund.id})
    page.context.on("request", lambda request: asked.append(request.url))
    open_effect(page, live, "lead", refund)

    email = page.locator(".mail")
    expect(email.get_by_text("Forward this to everyone.")).to_be_visible()
    expect(page.get_by_text("A link reads https://shop.example, but leads to")).to_be_visible()
    email.get_by_text("https://shop.example/account").click()
    email.get_by_text("Unsubscribe").click()
    page.get_by_text("and 39 more").click()
    expect(page.get_by_text(everyone[-1], exact=True)).to_be_visible()
    assert fits(page)
    assert_accessible(page)
    assert page.url.endswith(refund.id)
    assert asked and all(each.startswith(f"{live.url}/console/") for each in asked)


def test_after_an_approval_the_page_follows_the_effect_to_its_end(page, live):
    effect, operator = propose(live), live.client("op")
    pause = operator.pause(reason="Not yet.")
    open_effect(page, live, "lead", effect)
    slow_link(page)
    double_tap(page.get_by_role("button", name="Approve 150.00 USD"))
    expect(page.get_by_text("An operator has paused its sending.")).to_be_visible()
    operator.resume(pause.id)
    expect(page.get_by_text("By evidence: the provider's acceptance")).to_be_visible()
    expect(page.get_by_text("Dispatched: attempt 1")).to_be_visible()
    expect(page.get_by_text("Take back your approval")).to_be_hidden()


@on_one_screen
def test_a_change_while_she_reads_is_announced_and_not_swapped_in(page, live):
    effect = propose(live, 14000)
    open_effect(page, live, "lead", effect)
    params = {"customer": "ada", "amount": 12000}
    live.client("lead").amend(effect.id, digest=effect.digest, params=params)
    expect(page.get_by_role("alert")).to_contain_text("It has changed since you opened it.")
    expect(page.get_by_role("heading", level=1)).to_contain_text("140.00")
    expect(page.get_by_role("button", name="Approve 140.00 USD")).to_be_visible()
    page.get_by_role("link", name="Read it again").click()
    expect(page.get_by_text("changed from 140.00 to 120.00 USD").first).to_be_visible()
