"""Parses an email's HTML as a browser does, at a bounded cost."""

import re

import nh3

LONGEST_BODY = 200_000
MOST_TAGS = 5000
DEEPEST = 100
_MOST_ELEMENTS = 200_000

_TAG_NAME = re.compile(r"<([A-Za-z][^\s/<>]{0,30})")
_BODY_TAG = re.compile(r"<(/?)body(?=[\s/>])", re.IGNORECASE)
_FORMATTING = re.compile(
    r"<(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/]", re.IGNORECASE
)
_UNREAD = {"script", "title"}
# Addresses are kept so that they can be shown as text.
_SCHEMES = {*nh3.ALLOWED_URL_SCHEMES, "cid", "data", "file", "javascript"}
_ATTRIBUTES = {
    *("style", "class", "id", "hidden", "color", "text", "bgcolor", "align", "dir", "colspan"),
    *("href", "src", "alt", "action", "value"),
}


class TooComplex(Exception):
    """The HTML is beyond a limit of this module."""


def well_formed(html: str) -> str:
    """The same document with every element closed. It is not yet safe to show."""
    tags = html.count("<")
    # A parser opens unclosed formatting again in each paragraph, which multiplies the elements.
    reopened = len(_FORMATTING.findall(html)) * tags
    if len(html) > LONGEST_BODY or tags > MOST_TAGS or reopened > _MOST_ELEMENTS:
        raise TooComplex
    left = 2 * LONGEST_BODY

    def within_budget(tag: str, attribute: str, value: str) -> str | None:
        nonlocal left
        left -= len(value) + 1
        return value if left > 0 else None

    # A fragment has no body, and its colours would be lost with it.
    html = _BODY_TAG.sub(r"<\1div", html)
    parsed = nh3.clean(
        html,
        tags={name.lower() for name in _TAG_NAME.findall(html)} - _UNREAD | {"tbody", "tr"},
        clean_content_tags=_UNREAD,
        attributes={"*": _ATTRIBUTES},
        attribute_filter=within_budget,
        strip_comments=False,
        link_rel=None,
        url_schemes=_SCHEMES,
    )
    if left <= 0 or parsed.count("<") > 4 * MOST_TAGS:
        raise TooComplex
    return parsed


def text_for_outlook(comment: str) -> str:
    """The text in a conditional comment, which only Outlook shows."""
    condition, _, inner = comment.partition("]>")
    if not condition.lstrip().startswith("[if"):
        return ""
    return nh3.clean(inner, tags=set(), clean_content_tags={"xml", "style", *_UNREAD}).strip()
