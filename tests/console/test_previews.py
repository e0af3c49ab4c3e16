"""An effect's page says what will happen, and shows an email as it will be sent."""

import pytest

from tests.console.mail import letter, mailing
from tests.support.world import ok

WARNING = "this could deceive"


@pytest.fixture(autouse=True)
def configured(world):
    world.configure(**mailing())


@pytest.fixture
def staged(world):
    refund = world.admit("ada", 14000)
    params = {"person": "ada", "code": "7-7-9"}
    return refund, world.admit(
        type="notice", key="n", params=params, after={"refund": refund["id"]}
    )


def test_it_opens_with_what_will_happen(world, lead):
    text = lead.look_at(world.admit("ada", 14000)).text
    assert (
        "If you approve What Credit 140.00 USD to ada, through billing. For customer/ada "
        "How much 140.00 USD When As soon as it has every approval. Undoing It cannot be undone. "
        "Why it waits The rule “large” asks for 1 approval from any approver."
    ) in text
    assert "amount 140.00 USD" in text


@pytest.mark.parametrize("type", ["smtp", "resend"])
def test_an_email_is_read_from_its_request(world, lead, type):
    params = letter(
        cc=["bob@example.com"],
        bcc=["eve@example.com"],
        subject="Grüße",
        text="Plain wörds",
        html='<p>Dear <b>Ada</b>, <a href="https://shop.example/r/1">your receipt</a></p>',
    )
    page = lead.look_at(world.admit(type=type, params=params))
    assert (
        "From Support <help@shop.example> To ada@example.com Cc bob@example.com "
        "Bcc eve@example.com Subject Grüße Dear Ada, your receipt leads to https://shop.example/r/1"
    ) in page.text
    assert "see this: Plain wörds" in page.text
    assert WARNING not in page.text
    assert not [each for each in page.addresses if "shop.example" in each]


def test_many_recipients_make_a_short_heading_and_can_all_be_read(world, lead):
    everyone = [f"person{number}@example.com" for number in range(42)]
    page = lead.look_at(world.admit(type="smtp", params=letter(to=everyone, text="Hello")))
    assert "Email to 42 recipients: Your refund agent proposed it" in page.text
    assert f"and 39 more {' '.join(everyone[3:])} Subject" in page.text


@pytest.mark.parametrize(
    ("params", "warning"),
    [
        ({"to": ["ada@ex\u0430mple.com"]}, "mixes Latin and Cyrillic"),
        ({"to": ['"boss@shop.example" <eve@other.example>']}, "A name reads boss@shop.example"),
        ({"html": "invoice &#8238;fdp.exe"}, "invoice <U+202E>fdp.exe"),
        ({"html": "<b>" * 60_000}, "too large or too intricate"),
    ],
    ids=["alphabets", "name", "entity", "nesting"],
)
def test_what_deceives_is_pointed_out(world, lead, params, warning):
    text = lead.look_at(world.admit(type="smtp", params=letter(text="Hello", **params))).text
    assert WARNING in text and warning in text


def test_ordinary_writing_raises_no_warning(world, lead):
    memo = "a\tb\r\nمی\u200cخواهم 👩\u200d💻 Привет, Иван. иван@пример.рф"  # noqa: RUF001
    page = lead.look_at(world.admit(params={"customer": "ada", "amount": 14000, "memo": memo}))
    assert WARNING not in page.text and "<U+" not in page.text


def test_a_staged_email_is_shown_with_what_it_follows(lead, staged):
    assert (
        "To ada@example.com Subject Your refund "
        "We sent 140.00 USD as [filled in once refund is done]. Your code is 7-7-9."
    ) in lead.look_at(staged[0]).text


def test_only_an_approver_sees_a_sensitive_parameter(op, staged):
    for effect in staged:
        page = op.look_at(effect)
        assert "Your code is [masked]." in page.text and "7-7-9" not in page.response.text


def test_both_pages_say_at_once_what_an_amendment_changed(world, lead, staged):
    refund, notice = staged
    ok(world.step("lead", refund, "amend", params={"customer": "ada", "amount": 12000}))
    told = "Credit 120.00 USD to ada, which an approver amended: changed from 140.00 to 120.00 USD"
    for effect in (refund, notice):
        text = lead.look_at(effect).text
        assert told in text and "We sent 120.00 USD" in text
        assert "rule “amended”" not in text and "rule amended" not in text
    assert lead.look_at(refund).text.count("Still needed 1 approval") == 1


def test_a_page_that_follows_an_older_digest_asks_her_to_read_again(world, lead):
    effect = world.admit("ada", 14000)
    [address] = [tag["hx-get"] for tag in lead.look_at(effect).tags if tag.get("id") == "progress"]
    assert "Read it again" not in lead.follow(address).text
    ok(world.step("lead", effect, "amend", params={"customer": "ada", "amount": 12000}))
    assert "It has changed since you opened it. Read it again" in lead.follow(address).text


def test_a_preview_keeps_to_her_scopes(world, lead, staged):
    refund, notice = staged
    ok(world.step("lead", refund, "amend", params={"customer": "ada", "amount": 12000}))
    ok(world.call("admin", "PATCH", "/v1/principals/lead", {"scopes": ["notice:*"]}))
    text = lead.look_at(notice).text
    assert "We sent [masked] as [masked]." in text and "120.00" not in text
    ok(world.call("admin", "PATCH", "/v1/principals/lead", {"scopes": ["credit:*"]}))
    assert "Your refund" not in lead.look_at(refund).text
