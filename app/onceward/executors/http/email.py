"""Recognizes an email in a request's body, by the members that mail services have in common.

It reads the rendered request, so it needs no key in the type, which would give that a new version.
"""

import json
from urllib.parse import parse_qs

from onceward.catalog.calls.email import Email
from onceward.contract.primitives import Json, JsonObject
from onceward.executors.http.request import HttpCall

_PARTS = {
    **{name: name for name in ("from", "to", "cc", "bcc", "subject", "text", "html")},
    **dict.fromkeys(("reply_to", "replyto", "h:reply-to"), "reply_to"),
    "textbody": "text",
    "htmlbody": "html",
}


def email_in(call: HttpCall) -> Email | None:
    parts: dict[str, tuple[str, ...]] = {}
    others = []
    for name, value in _members(call).items():
        # A form writes a list as `to[0]`. Two spellings of one part are both shown.
        if part := _PARTS.get(name.lower().partition("[")[0]):
            parts[part] = (*parts.get(part, ()), *_texts(value))
        else:
            others.append(name)
    if not ({"to", "subject"} <= parts.keys() and {"text", "html"} & parts.keys()):
        return None
    return Email(
        sender=parts.get("from", ()),
        to=parts["to"],
        cc=parts.get("cc", ()),
        bcc=parts.get("bcc", ()),
        reply_to=parts.get("reply_to", ()),
        subject=" ".join(parts["subject"]),
        text="\n".join(parts.get("text", ())) or None,
        html="\n".join(parts.get("html", ())) or None,
        others=tuple(others),
    )


def _members(call: HttpCall) -> JsonObject:
    kind = {name.lower(): value for name, value in call.headers.items()}.get("content-type", "")
    if "x-www-form-urlencoded" in kind:
        return parse_qs(call.body or "")
    try:
        body = json.loads(call.body or "")
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _texts(value: Json) -> list[str]:
    return [
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
