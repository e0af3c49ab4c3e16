"""Bounds what an evaluation costs before it begins, since the library cannot be interrupted.

The bound follows from the expression and the sizes of its values alone, so every node agrees on it.
It assumes that no loop ends early. Each unit is about a nanosecond on a small server.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from onceward.catalog.expressions import functions
from onceward.catalog.expressions.rewriting import MOST_PATTERNS, Rewriting
from onceward.catalog.expressions.sizes import (
    SCALAR,
    Batch,
    Built,
    Concatenated,
    Either,
    Measured,
    Size,
    Weight,
)
from onceward.catalog.expressions.syntax import (
    Call,
    Choice,
    Collection,
    Enclosed,
    Index,
    Literal,
    Loop,
    Member,
    Name,
    Node,
    Operation,
)

LIMIT = 80_000_000
REPEATING = frozenset({"join", "lastIndexOf", "recipients", "replace", "split"})
"""The functions that can cost far more than reading their arguments, even outside a loop."""

_NODE, _TURN, _CALL = 40, 150, 400
_ESTIMATE = 2000
"""What it costs to estimate one part of an expression, or to measure one item of a list."""
_COMPILE = LIMIT // MOST_PATTERNS
_ADDRESS = 4000
_IDNA = 4000
"""What each character of a domain takes, if the domain is not all ASCII."""
_SCAN = 10
"""What a pattern takes for each character."""

# These are rates for each value and each character.
_COMPARE, _COPY, _CONVERT = (15, 0.05), (70, 0.25), (400, 2.0)
_ALLOWED_FOR_ANSWER = (10_000, 500.0)
_ANSWERS = ("response", "object", "event")

_Scope = Mapping[str, Size]


class _Exceeded(Exception):
    """It ends the estimate early, which bounds the estimate's own cost."""


def is_within_limit(tree: Node, rewriting: Rewriting, variables: Mapping[str, Any]) -> bool:
    """The limit grows with a provider's answer, so that a page of any size can be gone through."""
    scope = {name: Measured([value]) for name, value in variables.items()}
    answers = [scope[name].weight for name in _ANSWERS if name in scope]
    estimate = _Estimate(rewriting, LIMIT + _priced(Weight.total(answers), _ALLOWED_FOR_ANSWER))
    try:
        estimate.spend(sum(_priced(each.weight, _CONVERT) for each in scope.values()))
        estimate.size(tree, scope, 1)
    except _Exceeded:
        return False
    return True


class _Estimate:
    def __init__(self, rewriting: Rewriting, limit: int) -> None:
        self._copying, self._left = rewriting.copying, limit
        self._patterns: set[str] = set()

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise _Exceeded

    def size(self, node: Node, scope: _Scope, times: int) -> Size:
        """Spends what it costs to evaluate the node so many times, and bounds its value."""
        self.spend(_ESTIMATE + times * _NODE)

        def of(inner: Node) -> Size:
            return self.size(inner, scope, times)

        match node:
            case Literal(_, value):
                return Measured([value])
            case Name(name):
                return scope.get(name, SCALAR)
            case Enclosed(_, inner):
                return of(inner)
            case Member(base, name) | Index(base, Literal(_, str(name))):
                return of(base).member(name)
            case Index(base, key):
                self._charged(of(key), _COPY, times)
                return of(base).member(None)
            case Choice(condition, then, otherwise):
                of(condition)
                return self._charged(Either([of(then), of(otherwise)]), _COPY, times)
            case Collection(parts, is_map):
                return self._charged(
                    _collection([of(each) for each in parts], is_map), _COPY, times
                )
            case Operation(operands, operators):
                return self._operation([of(each) for each in operands], operators, times)
            case Call(name, arguments):
                return self._call(name, [of(each) for each in arguments] or [SCALAR], times)
            case Loop():
                return self._loop(node, scope, times)
        raise AssertionError(node)

    def _charged(self, size: Size, rate: tuple[int, float], times: int) -> Size:
        self.spend(times * _priced(size.weight, rate))
        return size

    def _operation(self, operands: Sequence[Size], operators: Sequence[str], times: int) -> Size:
        if "+" in operators:  # Each step copies the sum so far.
            return self._charged(Concatenated(operands), _COPY, times * len(operators))
        for left, operator, right in zip(operands, operators, operands[1:], strict=False):
            own, other = _priced(left.weight, _COMPARE), _priced(right.weight, _COMPARE)
            self.spend(times * min(other, own * (right.length + 1) if operator == "in" else own))
        return SCALAR

    def _loop(self, loop: Loop, scope: _Scope, times: int) -> Size:
        kept = []
        for number, item in self.size(loop.over, scope, times).batches:
            turns, inner = times * number, {**scope, loop.variable: item}
            self.spend(turns * _TURN + number * _ESTIMATE)
            self._charged(item, _COPY, turns)
            self.size(loop.condition, inner, turns)
            if loop.kept:
                kept.append(Batch(number, self.size(loop.kept, inner, turns)))
        if not loop.kept:
            return SCALAR
        result = Built(kept)
        if id(loop) in self._copying:
            return self._charged(result, _COPY, times * result.length)
        self.spend(times * (result.length + 2) * 2 * _CALL)
        return self._charged(result, _CONVERT, 2 * times)

    def _call(self, name: str, arguments: Sequence[Size], times: int) -> Size:
        if name in ("size", "has"):
            return SCALAR
        is_built_in = name in functions.BUILT_IN and name != "matches"
        rate = _COPY if is_built_in else _CONVERT
        self.spend(times * _CALL)
        for each in arguments:
            self._charged(each, rate, times)
        first, last = arguments[0], arguments[-1]
        if name == "matches":
            self.spend(times * first.weight.characters * _SCAN)
            self._compile(last, times)
            return SCALAR
        if name == "recipients":
            fields = [first.member(field) for field in ("to", "cc", "bcc")]
            addresses = Built([*Either(fields).batches, Batch(3, _text(256))])
            self.spend(times * (addresses.length * _ADDRESS + _to_encode(addresses) * _IDNA))
            return self._charged(addresses, rate, times)
        if name == "lastIndexOf" and len(arguments) > 1:  # It may compare the part at every place.
            self.spend(times * first.weight.characters * arguments[1].weight.characters // 2)
            return SCALAR
        if name == "split" and len(arguments) > 1:
            self.spend(times * _occurrences(first, arguments[1]) * _CALL)
            return self._charged(_pieces(first, arguments[1]), _COPY, times)
        return self._charged(_result(name, arguments), rate, times)

    def _compile(self, pattern: Size, times: int) -> None:
        if isinstance(pattern, Measured):
            new = {each for each in pattern.known if isinstance(each, str)} - self._patterns
            self._patterns |= new
            times = len(new)
        self.spend(times * _COMPILE)


def _priced(weight: Weight, rate: tuple[int, float]) -> int:
    return weight.values * rate[0] + int(weight.characters * rate[1])


def _text(characters: int) -> Size:
    return Built(characters=characters)


def _known_text(size: Size) -> str | None:
    value = size.known[0] if isinstance(size, Measured) and len(size.known) == 1 else None
    return value if isinstance(value, str) else None


def _collection(parts: Sequence[Size], is_map: bool) -> Size:
    if is_map:
        return Built([Batch(1, key) for key in parts[::2]], parts[1::2])
    return Built([Batch(len(parts), Either(parts))] if parts else [])


def _result(name: str, arguments: Sequence[Size]) -> Size:
    match name, arguments:
        case "get", [value, path, *_]:
            return _at(value, _known_text(path))
        case "lowerAscii" | "upperAscii", [Measured() as text]:
            return text.texts(functions.ADDED[name])
        case "dyn" | "trim" | "substring", [value, *_]:
            return value
        case "reverse", [value]:
            return Either([value])
        case "join", [items, separator]:
            return _text(items.weight.characters + items.length * separator.weight.characters)
        case "replace", [text, old, new, *_]:
            return _text(text.weight.characters + _occurrences(text, old) * new.weight.characters)
    characters = sum(each.weight.characters for each in arguments)
    return _text(32 + characters * (2 if name == "quote" else 1))


def _at(value: Size, path: str | None) -> Size:
    if path is None:  # It may lead to any depth, and most values have few.
        levels = [value := value.member(None) for _ in range(8)]
        return Either(levels)
    for step in path.split("."):
        value = value.member(None if step.isdecimal() else step)
    return value


def _to_encode(addresses: Size) -> int:
    """The characters of the domains that are not all ASCII."""
    measured = (each.size for each in addresses.batches if isinstance(each.size, Measured))
    domains = (some.texts(lambda address: address.rpartition("@")[2]) for some in measured)
    return sum(len(each) for some in domains for each in some.known if not each.isascii())


def _occurrences(text: Size, part: Size) -> int:
    if isinstance(text, Measured) and (known := _known_text(part)):
        return 1 + max(text.texts(lambda each: each.count(known)).known, default=0)
    return 1 + text.weight.characters


def _pieces(text: Size, separator: Size) -> Size:
    if isinstance(text, Measured) and (known := _known_text(separator)):
        return text.texts(lambda each: each.split(known))
    # The longer a piece is, the fewer like it there can be.
    most = text.weight.characters
    longer = range(4, most.bit_length(), 2)
    batches = [Batch(most >> bits, _text(min(most, 4 << bits))) for bits in longer]
    return Built([Batch(most + 1, _text(min(most, 16))), *batches])
