"""What an email's styles do to its text: above all, whether they hide it."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Self

import tinycss2
from tinycss2.color3 import RGBA, parse_color

Declarations = dict[str, str]
Attributes = Mapping[str, str]
_Colour = tuple[float, float, float]

_LENGTH = re.compile(r"(-?(?:\d{1,9}\.?\d{0,9}|\.\d{1,9}))(px|pt|r?em|%)?")
_PIXELS = {None: 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16}
_SELECTOR = re.compile(r"([\w-]*|\*)((?:[.#][\w-]+)*)")
_SHRUNK = re.compile(r"scale[xy]?\(0[,)]|rect\([01](px)?[, ]|inset\((50|100)%|circle\(0[)p ]")
_OFFSETS = ("text-indent", "left", "top", "right", "margin-left", "margin-top")
_CLIPS = ("transform", "clip", "clip-path")
_SIZES = ("height", "max-height", "width", "max-width")
_AS_STYLES = {
    "color": "color",
    "text": "color",
    "bgcolor": "background",
    "align": "text-align",
}
# One rule can apply to thousands of elements, so little of it is kept.
_READ = {
    *("color", "background", "background-color", "background-image", "opacity", "content"),
    *("display", "visibility", "mso-hide", "overflow", *_OFFSETS, *_SIZES, *_CLIPS),
    *("font", "font-size", "font-style", "font-weight", "text-align", "text-decoration"),
}
_LONGEST_VALUE = 100
_LEAST_CONTRAST = 0.12
_MOST_RULES_FOR_A_NAME = 50


@dataclass(frozen=True, slots=True)
class _Rule:
    names: set[str]
    declared: Declarations
    important: Declarations
    hides: bool


class Sheet:
    """The rules of `<style>` elements. A selector is judged by its last part alone."""

    def __init__(self) -> None:
        self.adds_text = False
        self.may_hide_more = False
        """A rule hides something, and it is not known what."""
        self._rules = defaultdict[str, list[_Rule]](list)

    def add(self, css: str) -> None:
        self._add(tinycss2.parse_stylesheet(css, True, True))

    def _add(self, nodes: list[tinycss2.ast.Node], within: str = "") -> None:
        """`within` names what encloses these rules, unless they apply as if nothing did."""
        for node in nodes:
            if node.type not in ("qualified-rule", "at-rule") or not node.content:
                continue
            prelude = tinycss2.serialize(node.prelude).lower()
            inner = tinycss2.parse_blocks_contents(node.content, True, True)
            is_condition = node.type == "at-rule" and node.lower_at_keyword in ("media", "supports")
            is_usual = is_condition and not re.search("dark|print", prelude)
            self._add(inner, within if is_usual else f"{within} {prelude}")
            declared = _declarations(inner)
            self.adds_text |= bool(re.search(r"[\"'][^\"']*\w", declared.get("content", "")))
            if node.type == "qualified-rule" and not within:
                self._add_rule(prelude, declared, _declarations(inner, only_important=True))
            elif "dark" in within:  # Its colours would be judged against a light background.
                self.may_hide_more |= _hides(
                    declared | {"color": "black", "background-color": "white"}
                )
            else:
                self.may_hide_more |= _hides(declared)

    def _add_rule(self, selectors: str, declared: Declarations, important: Declarations) -> None:
        hides = _hides(declared)
        for selector in selectors.split(","):
            parts = [_SELECTOR.fullmatch(each) for each in re.split(r"[\s>+~]", selector.strip())]
            self.may_hide_more |= hides and not all(parts)
            if match := parts[-1]:
                names = [match[1] or "*", *re.findall(r"[.#][\w-]+", match[2])]
                rules = self._rules[names[-1]]
                rules.append(_Rule(set(names), declared, important, hides))
                if len(rules) > _MOST_RULES_FOR_A_NAME:
                    self.may_hide_more |= rules.pop(0).hides

    def of(self, tag: str, attributes: Attributes) -> Declarations:
        classes = (f".{each}" for each in attributes.get("class", "").lower().split())
        names = dict.fromkeys(["*", tag, *classes, f"#{attributes.get('id', '').lower()}"])
        declared = {
            new: attributes[old][:_LONGEST_VALUE]
            for old, new in _AS_STYLES.items()
            if old in attributes
        }
        rules = [
            rule
            for name in names
            for rule in self._rules.get(name, [])
            if rule.names <= names.keys()
        ]
        # A rule that shows may not apply for every reader, so one that hides prevails over it.
        rules.sort(key=attrgetter("hides"))
        for rule in rules:
            declared |= rule.declared
        if "hidden" in attributes or tag == "template":
            declared["display"] = "none"
        inline = _declarations(
            tinycss2.parse_blocks_contents(attributes.get("style", ""), True, True)
        )
        declared |= inline
        inline_hides = _hides(inline)
        for rule in rules:
            if rule.hides or not inline_hides:
                declared |= rule.important
        return declared


@dataclass(frozen=True, slots=True)
class Look:
    """What an element passes on to the text inside it."""

    is_gone: bool = False
    size: float = 16
    ink: _Colour | None = (0, 0, 0)
    """None if it is transparent."""
    paper: _Colour | None = (1, 1, 1)
    """None if it is a picture."""

    @property
    def hides(self) -> bool:
        if self.is_gone or self.size < 4 or not self.ink:
            return True
        return self.paper is not None and math.dist(self.ink, self.paper) < _LEAST_CONTRAST

    def within(self, declared: Declarations) -> Self:
        ink, paper = self.ink, self.paper
        if colour := _colour(declared.get("color", "")):
            ink = colour[:3] if colour.alpha > 0.1 else None
        for name in ("background", "background-color", "background-image"):
            if re.search(r"url\(|gradient\(", value := declared.get(name, "")):
                paper = None
            elif (colour := _colour(value)) and colour.alpha > 0.5:
                paper = colour[:3]
        written = declared.get("font-size") or declared.get("font", "").partition("/")[0]
        if (size := _pixels(written)) is not None:
            size *= self.size / 16 if re.search(r"\d(em|%)", written) else 1
        is_gone = self.is_gone or _removes(declared)
        return type(self)(is_gone, self.size if size is None else size, ink, paper)


def classes_for(declared: Declarations) -> list[str]:
    """The console's own classes for the styles that cannot hide or move text."""
    found = {
        "centred": declared.get("text-align") == "center",
        "bold": declared.get("font-weight") in ("bold", "600", "700", "800", "900"),
        "italic": declared.get("font-style") == "italic",
        "struck": "line-through" in declared.get("text-decoration", ""),
        "large": (_pixels(declared.get("font-size", "")) or 0) >= 20,
    }
    return [f"mail-{name}" for name, applies in found.items() if applies]


def _hides(declared: Declarations) -> bool:
    return bool(declared) and Look().within(declared).hides


def _declarations(nodes: list[tinycss2.ast.Node], only_important: bool = False) -> Declarations:
    found = [each for each in nodes if each.type == "declaration" and each.lower_name in _READ]
    found.sort(key=attrgetter("important"))
    return {each.lower_name: _value(each) for each in found if each.important or not only_important}


def _value(declaration: tinycss2.ast.Declaration) -> str:
    tokens = (token for token in declaration.value if token.type != "comment")
    return str(tinycss2.serialize(tokens)).strip().lower()[:_LONGEST_VALUE]


def _removes(declared: Declarations) -> bool:
    def at_most(name: str, limit: float) -> bool:
        pixels = _pixels(declared.get(name, ""))
        return pixels is not None and pixels <= limit

    cuts_off = declared.get("overflow") in ("hidden", "clip")
    return (
        declared.get("display") == "none"
        or declared.get("visibility") in ("hidden", "collapse")
        or declared.get("mso-hide") == "all"
        or at_most("opacity", 0.1)
        or (cuts_off and any(at_most(name, 2) for name in _SIZES))
        or any(at_most(name, -500) for name in _OFFSETS)
        or any(_SHRUNK.search(declared.get(name, "")) for name in _CLIPS)
    )


def _pixels(value: str) -> float | None:
    match = _LENGTH.match(value)
    return float(match[1]) * _PIXELS[match[2]] if match else None


@lru_cache(maxsize=256)
def _colour(value: str) -> RGBA | None:
    parsed = map(parse_color, tinycss2.parse_component_value_list(value) if value else ())
    return next((each for each in parsed if isinstance(each, RGBA)), None)
