"""Rewrites an email's HTML as markup that can only be read.

Nothing of the original is copied but its text and structure. No style is kept, so no text can hide,
and no address is kept in an attribute, so nothing can be loaded or followed.
"""

import html
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

import nh3
from markupsafe import Markup

from onceward.console.mail import links, parsing
from onceward.console.mail.styles import Attributes, Look, Sheet, classes_for
from onceward.console.wording import with_marks

_KEPT = {
    *("p", "div", "span", "blockquote", "pre", "code", "ul", "ol", "li", "br", "hr"),
    *("b", "strong", "i", "em", "u", "s", "del", "sub", "sup", "table", "tbody", "tr", "td"),
}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {"center", "section", "article", "header", "footer", "form", "dl", "dt", "dd", *_HEADINGS}
_RENAMED = {"th": "td", "thead": "tbody", "tfoot": "tbody"} | dict.fromkeys(_BLOCKS, "div")
_VOID = {
    *("area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img"),
    *("input", "keygen", "link", "meta", "param", "source", "track", "wbr"),
}
_EMBEDDED = {"iframe", "object", "embed", "video", "audio", "svg"}
_STYLE = re.compile(r"<style[^<>]*>([^<]*+(?:<(?!/style>)[^<]*+)*+)")
_NOTE = Markup(' <span class="mail-note">{}</span>')
_HIDDEN = Markup('<mark class="mail-hidden">{}</mark>')
_HAS_HIDDEN_TEXT = "It has text that is hidden from some or all readers. That is highlighted below."
_DIFFERS_BY_PROGRAM = "It has content that is hidden in some mail programs and shown in others."
_GUARD = nh3.Cleaner(
    tags=_KEPT | {"mark", "bdi"},
    attributes={"*": {"class", "dir"}, "td": {"colspan"}, "table": {"role"}},
)


@dataclass(frozen=True, slots=True)
class Body:
    markup: Markup
    texts: list[str]
    """Its text and its links' targets, with entities resolved."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class _Open:
    tag: str
    shown_as: str
    look: Look
    target: str | None = None
    label: list[str] = field(default_factory=list)


def readable(source: str) -> Body:
    """Raises `TooComplex`."""
    parsed, sheet = parsing.well_formed(source), Sheet()
    try:
        for css in _STYLE.findall(parsed):
            sheet.add(css)
        writer = _Writer(sheet)
        writer.feed(parsed)
        writer.close()
    except RecursionError:  # Styles can nest too.
        raise parsing.TooComplex from None
    if sheet.adds_text:
        writer.warnings.append("Its styles add text that is not shown here. Read its source.")
    if sheet.may_hide_more:
        writer.warnings.append("Its styles may hide text that is shown here. Read its source.")
    markup = Markup(_GUARD.clean("".join(writer.written)))
    return Body(markup, ["".join(writer.text), *writer.targets], writer.warnings)


class _Writer(HTMLParser):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__()
        self.written, self.text = list[str](), list[str]()
        self.targets, self.warnings = list[str](), list[str]()
        self._sheet, self._open = sheet, [_Open("", "", Look())]
        self._is_conditional = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        shown_as = _RENAMED.get(tag, tag if tag in _KEPT else "span")
        if shown_as in ("p", "div", "br", "td", "li"):
            self.text.append("\n")
        self._describe(tag, attributes)
        if tag in _VOID:
            self.written.append(f"<{tag}>" if tag in _KEPT else "")
            return
        if len(self._open) > parsing.DEEPEST:
            raise parsing.TooComplex
        declared = self._sheet.of(tag, attributes)
        target = attributes.get("href") if tag == "a" else None
        if target:
            declared = {"color": "blue"} | declared
        if tag == "bdo":
            self.warnings.append("It reverses some text, which readers see in another order.")
        self._open.append(_Open(tag, shown_as, self._open[-1].look.within(declared), target))
        classes = classes_for(declared)
        classes += ["mail-link"] if target else ["mail-heading"] if tag in _HEADINGS else []
        kept = {name: attributes.get(name) for name in ("dir", "colspan")}
        kept |= {"class": " ".join(classes), "role": "presentation" if tag == "table" else None}
        written = "".join(f' {name}="{html.escape(each)}"' for name, each in kept.items() if each)
        self.written.append(f"<{shown_as}{written}>")

    def handle_endtag(self, tag: str) -> None:
        if self._open[-1].tag == tag:
            closed = self._open.pop()
            self.written.append(f"</{closed.shown_as}>")
            if closed.target:
                self._show_target("".join(closed.label), closed.target)

    def handle_data(self, data: str) -> None:
        if self._open[-1].tag == "style":
            return
        if self._is_conditional or self._open[-1].look.hides:
            self._show_hidden(
                data, _DIFFERS_BY_PROGRAM if self._is_conditional else _HAS_HIDDEN_TEXT
            )
            return
        self.text.append(data)
        self.written.append(with_marks(data))
        for each in self._open:
            if each.target:
                each.label.append(data)

    def handle_comment(self, data: str) -> None:
        if data.lstrip().lower().startswith("[if"):
            self._is_conditional = True
            text, targets = parsing.for_outlook(data)
            self._show_hidden(text, _DIFFERS_BY_PROGRAM)
            for target in targets:
                self.warnings.append(_DIFFERS_BY_PROGRAM)
                self._show_target(text if len(targets) == 1 else "", target)
        # What stands between a condition and a later comment that ends it is hidden in Outlook.
        if "[endif]" in data.lower():
            self._is_conditional = False

    def _show_hidden(self, text: str, warning: str) -> None:
        # Layouts are full of hidden spaces, which say nothing.
        if text.strip(" \t\r\n\u00a0\u00ad\u034f\u2007\u200b\u200c\ufeff"):
            self.warnings.append(warning)
            self.text.append(f"\n{text}\n")
            self.written.append(_HIDDEN.format(with_marks(text)))
        else:
            self.written.append(" ")

    def _show_target(self, label: str, target: str) -> None:
        self.targets.append(target)
        if named := links.false_label(label, target):
            self.warnings.append(f"A link reads {named}, but leads to {target}")
        elif host := links.disguised_host(target):
            self.warnings.append(f"A link's address is disguised. It leads to {host}")
        if label.strip() != target:
            self._note(f"leads to {target}")

    def _describe(self, tag: str, attributes: Attributes) -> None:
        """Says in words what is left out."""
        source = attributes.get("src") or attributes.get("data", "")
        origin = f" from {source}" if source and not source.startswith("data:") else ""
        if tag == "img":
            self._note(f"Picture {attributes.get('alt', '')}".strip() + origin)
        elif tag in _EMBEDDED:
            self._note(f"Embedded content{origin}")
        elif tag == "form":
            self._note(f"A form that is sent to {attributes.get('action') or 'no address'}")
        elif tag == "input":
            self._note(f"Field {attributes.get('value', '')}".strip())
        for name in ("href", "xlink:href", "formaction"):
            if (target := attributes.get(name)) and (tag, name) != ("a", "href"):
                self.targets.append(target)
                self._note(f"{'Refers' if tag == 'link' else 'May lead'} to {target}")

    def _note(self, text: str) -> None:
        self.written.append(_NOTE.format(with_marks(text)))
