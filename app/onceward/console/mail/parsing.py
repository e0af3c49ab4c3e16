"""Parses an email's HTML as a browser does, at a bounded cost."""

import re
import secrets
from html import unescape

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
_ADDRESSES = ("href", "xlink:href", "formaction", "action", "src", "data")
_ADDRESS_NAME = re.compile(rf"(?:{'|'.join(_ADDRESSES)})(?=\s*=)", re.IGNORECASE)
_TARGET = re.compile(r"""(?:href|action)\s*=\s*("[^"]*|'[^']*|[^\s>]*)""", re.IGNORECASE)
_ATTRIBUTES = {
    *("style", "class", "id", "hidden", "color", "text", "bgcolor", "align", "dir", "colspan"),
    *("alt", "value"),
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
    # The parser drops an address that it distrusts, so each passes through under another name.
    suffix = secrets.token_hex(8)
    html = _ADDRESS_NAME.sub(rf"\g<0>{suffix}", html)
    parsed = nh3.clean(
        html,
        tags={name.lower() for name in _TAG_NAME.findall(html)} - _UNREAD | {"tbody", "tr"},
        clean_content_tags=_UNREAD,
        attributes={"*": _ATTRIBUTES | {name + suffix for name in _ADDRESSES}},
        attribute_filter=within_budget,
        strip_comments=False,
        link_rel=None,
    )
    if left <= 0 or parsed.count("<") > 4 * MOST_TAGS:
        raise TooComplex
    return parsed.replace(suffix, "")


def for_outlook(comment: str) -> tuple[str, list[str]]:
    """The text and the links' targets in a conditional comment, which only Outlook shows."""
    inner = comment.partition("]>")[2].removesuffix("<!")
    text = nh3.clean(inner, tags=set(), clean_content_tags={"xml", "style", *_UNREAD})
    return unescape(text).strip(), [unescape(each.lstrip("\"'")) for each in _TARGET.findall(inner)]
