"""An effect's content, ready to be read: its email, its amounts, and whatever in it deceives."""

from dataclasses import dataclass
from itertools import islice

from markupsafe import Markup

from onceward.catalog.calls.email import Email
from onceward.catalog.preview import Preview
from onceward.console.mail import body, links, parsing
from onceward.contract.views import Effect
from onceward.domain.effect.context import Unevaluable
from onceward.domain.views import deception

_MOST_WARNINGS = 8
_UNSEEN = (
    "It has invisible or control characters. Each is spelt out and highlighted where it stands."
)
_TOO_COMPLEX = (
    f"Its HTML is too large or too intricate to show or check: the limits are "
    f"{parsing.LONGEST_BODY:,} characters, {parsing.MOST_TAGS:,} tags and {parsing.DEEPEST} "
    "levels. Read its source."
)


@dataclass(frozen=True, slots=True)
class Reading:
    email: Email | None
    html: Markup | None
    """The email's HTML part, made inert."""
    money: dict[str, str]
    warnings: list[str]


def reading(effect: Effect, preview: Preview) -> Reading:
    html, warnings = None, list[str]()
    texts = list(deception.texts_in([effect.params, effect.summary, effect.reason, effect.subject]))
    try:
        email = preview.email()
    except Unevaluable:  # Its message may quote what the viewer must not see.
        email = None
    if email:
        mailboxes = (*email.sender, *email.recipients, *email.reply_to)
        # The HTML is judged as it is read, and not by its source.
        texts = [each for each in texts if each.strip() != (email.html or "").strip()]
        texts += [*mailboxes, email.subject, email.text or ""]
        warnings += filter(None, map(_false_name, mailboxes))
    if email and email.html:
        try:
            read = body.readable(email.html)
            html, texts, warnings = read.markup, texts + read.texts, warnings + read.warnings
        except parsing.TooComplex:
            warnings.append(_TOO_COMPLEX)
    texts = list(dict.fromkeys(texts))
    warnings += islice((w for each in texts for w in deception.lookalikes(each)), _MOST_WARNINGS)
    if any(map(deception.has_unseen, texts)):
        warnings.insert(0, _UNSEEN)
    return Reading(email, html, preview.money(), _first_few(warnings))


def _false_name(mailbox: str) -> str | None:
    name, _, address = mailbox.removesuffix(">").rpartition("<")
    named = links.false_label(name, f"mailto:{address}") if "@" in name else None
    return named and f"A name reads {named}, but its address is {address}"


def _first_few(warnings: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(warnings))
    more = len(distinct) - _MOST_WARNINGS
    return distinct if more <= 1 else [*distinct[:_MOST_WARNINGS], f"There are {more:,} more."]
