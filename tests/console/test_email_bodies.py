"""An email's HTML is made inert, and only what deceives is warned of."""

import re

import pytest

from onceward.console.mail.body import readable
from onceward.console.mail.parsing import TooComplex
from onceward.domain.views import deception


@pytest.mark.parametrize(
    "html",
    [
        '<p style="display : NONE !important; display: block">secret</p>',
        r'<p style="displ\61y:/**/none">secret</p>',
        "<p hidden><b>secret</b></p>",
        '<made-up style="visibility:hidden">secret</made-up>',
        '<p style="font-size:0">secret</p>',
        '<p style="font-size:40%"><span style="font-size:.4em">secret</span></p>',
        '<p style="opacity:0">secret</p>',
        '<p style="color:transparent">secret</p>',
        '<font color="#fefefe">secret</font>',
        '<table bgcolor="navy"><td style="color:rgb(0,0,128)">secret</table>',
        '<div style="max-height:0;overflow:hidden">secret</div>',
        '<p style="position:absolute;left:-9999px">secret</p>',
        '<p class="a X">secret</p><style>@media screen { div > p.x { display: none } }</style>',
        "<!--[if mso]><p>secret</p><![endif]-->",
        "<!--[if !mso]><!--><p>secret</p><!--<![endif]-->",
        "<![if !mso]>secret<![endif]>",
        '<style>p { display: none !important }</style><p style="display:block">secret</p>',
        '<style>p { display: block !important }</style><p style="display:none">secret</p>',
        "<style>#a { display: none } .absent #a { display: block }</style><p id=a>secret</p>",
    ],
)
def test_hidden_text_is_shown_and_warned_of(html):
    body = readable(html)
    assert '<mark class="mail-hidden">secret</mark>' in body.markup
    assert ["hidden" in each for each in body.warnings] == [True]


@pytest.mark.parametrize(
    ("label", "target"),
    [
        ("https://bank.example/login", "https://other.example/"),
        ("bank.com", "https://bank.com.other.example/"),
        ("Go to <b>bank</b>.com", "https://notbank.com/"),
        ("bank.com", "https://other.example\\@bank.com/"),
        ("Sign in", "https://bank.com@other.example/"),
        ("help@bank.com", "mailto:eve@bank.com"),
        ("www.bank.com", "javascript:go()"),
        ("https://bank.example", "microsoft-edge:https://other.example"),
        ("https://bank.example", "https://other.example:99999/"),
    ],
)
def test_a_link_that_claims_another_address_is_warned_of(label, target):
    [warning] = readable(f'<a href="{target}">{label}</a>').warnings
    assert warning.startswith("A link")


@pytest.mark.parametrize(
    "html",
    [
        '<a href="https://shop.example/1">invoice.pdf</a>',
        '<a href="https://www.Bank.com/a?b=1">bank.com</a>',
        '<a href="https://xn--e1afmkfd.xn--p1ai/">https://пример.рф</a>',
        '<a href="mailto:help@bank.com?subject=Hi">help@bank.com</a>',
        '<body style="background:#111"><p style="color:#fff">Hello</p></body>',
        '<table><td style="font-size:0"><div style="font-size:14px">Hello</div></table>',
        '<style>p { display: none } a:hover { color: red }</style><p style="display:block">Hi</p>',
        "<style>@media (prefers-color-scheme: dark) { p { color: #fff } }</style><p>Hello</p>",
        '<!--[if !mso]><!--><meta charset="utf-8"><!--<![endif]--><p>Hello</p>',
        '<div style="display:none">&zwnj;&nbsp;</div>',
        "<!--[if mso]><xml><o:PixelsPerInch>96</o:PixelsPerInch></xml><![endif]-->",
        '<p dir="rtl">می&zwnj;خواهم&rlm;\r\n\t👨&zwj;👩&zwj;👧</p>',
    ],
)
def test_an_honest_email_raises_no_warning(html):
    body = readable(html)
    assert not body.warnings and "unseen" not in body.markup
    assert not [each for text in body.texts for each in deception.lookalikes(text)]


@pytest.mark.parametrize(
    "html",
    [
        '<a HREF\n= "ms-w&#111;rd:other.example">Open</a>',
        '<form action="/a"><button formaction="ms-word:other.example">Open</button></form>',
        '<input type="submit" formaction="ms-word:other.example">',
        '<svg><a xlink:href="ms-word:other.example"><text>Open</text></a></svg>',
        '<!--[if mso]><a href="ms-w&#111;rd:other.example">Open</a><![endif]-->',
        "<!--[if mso]><v:rect href=ms-word:other.example></v:rect><![endif]-->",
    ],
)
def test_every_target_is_shown_as_text(html):
    body = readable(f"{html} Write href=x.")
    assert "to ms-word:other.example<" in body.markup and "Write href=x." in body.markup
    assert any("some mail programs" in each for each in body.warnings) == ("mso" in html)


@pytest.mark.parametrize(
    "css",
    [
        "[id=a] { display: none }",
        "span:first-of-type { color: white }",
        "@layer any { #a { display: none } }",
        "@media not print { #a { font-size: 0 } }",
        "p { #a { display: none } }",
        "#a { display: none }" + "#a { font-weight: bold }" * 50,
    ],
)
def test_a_hiding_rule_that_is_not_understood_is_warned_of(css):
    [warning] = readable(f"<style>{css}</style><p>We will <span id=a>not</span> pay</p>").warnings
    assert "may hide" in warning


def test_only_structure_and_text_are_kept():
    markup = readable(
        '</div></main><script>go()</script><img src="/a" onerror="go()" alt="Logo">'
        '<form action="/b"><button>Approve</button></form><iframe src="/c"></iframe>'
        '<svg><style><img src=/d></style></svg><xmp><a href="/e"></xmp>'
        '<p class="banner" id="steps" style="color:red" hx-get="/f">Hello</p>'
    ).markup
    assert set(re.findall(r"<([^/][^>]*)>", markup)) <= {
        *("div", "p", "span", 'span class="mail-note"', 'span class="mail-link"')
    }
    assert "Picture Logo from /a" in markup and "<p>Hello</p>" in markup


@pytest.mark.parametrize(
    "html",
    [
        "x" * 200_001,
        "<div>" * 101,
        "<div>" * 5001,
        "<p>" + "".join(f"<b id={number}>" for number in range(2000)) + "<p>x" * 2000,
        f'<p><b style="{"x" * 100_000}">' + "<p>x" * 4000,
        f'<p style="color:{"(" * 100_000}">x',
    ],
    ids=["long", "deep", "tags", "reopened", "repeated-style", "nested-style"],
)
def test_html_past_a_limit_is_refused(html):
    with pytest.raises(TooComplex):
        readable(html)


@pytest.mark.parametrize(
    "text",
    ["p\u0430ypal.com", "https://xn--pypal-4ve.com/", "\u0430\u0440\u0440\u04cf\u0435.com"],
)
def test_a_host_that_mixes_alphabets_is_warned_of(text):
    [warning] = deception.lookalikes(f"See {text}.")
    assert "mixes Latin and Cyrillic" in warning


@pytest.mark.parametrize("text", ["ad\u200ca", "a\u200db", "1\u200f2", "سلام\u202e", "a\U000e0041"])
def test_a_character_that_no_spelling_needs_is_unseen(text):
    assert deception.has_unseen(text)


def test_a_huge_rule_for_many_elements_is_read():
    rule = "".join(f"x{number}:0;" for number in range(9000)) + f"background:{'a ' * 40_000}"
    assert readable(f"<style>p{{{rule}}}</style>" + "<p>x" * 4900).markup.count("<p>x</p>") == 4900
