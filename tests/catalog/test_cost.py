"""An expression's cost is bounded before it runs, and rewriting it changes no result."""

import json
import random
from datetime import UTC, datetime

import cel
import pytest

from onceward.catalog.checks.warnings import warnings_of
from onceward.catalog.expressions import functions
from onceward.catalog.expressions.expression import Expression
from onceward.domain.effect.context import TooCostly, Unevaluable
from tests.catalog.support import catalog_of, type_spec

TWICE = "params.to.exists(x, params.to.filter(y, y == x).size() > 1)"


def params(count):
    to = [f"u{at}@example.test" for at in range(count)]
    items = [{"sku": each, "price": 5, "tags": ["a", "b"]} for each in to]
    return {"params": {"to": to, "items": items, "text": "\n".join(to), "cap": 9}}


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ('params.to.filter(x, x.endsWith(".test")).size() > 5', 5000),
        ("params.to.map(x, x.lowerAscii()).size() > 5", 5000),
        (r'params.to.all(x, x.matches("^\\w+@[\\w.]+$"))', 5000),
        ('recipients(params).all(x, x.split("@")[1] in ["example.test", "b"])', 3000),
        ('params.text.split("\\n").all(line, line.contains("@"))', 5000),
        ('params.items.filter(i, get(i, "price") < params.cap)[0].price == 5', 3000),
        ('params.items.all(i, i.tags.exists(t, t == "b"))', 3000),
        (f"!{TWICE}", 150),
        ("params.items.all(a, params.items.filter(b, a.sku == b.sku).size() == 1)", 100),
        ("params.to.all(a, params.to.exists(b, a.lowerAscii() == b.lowerAscii()))", 100),
    ],
)
def test_ordinary_rules_are_within_the_limit(source, count):
    assert Expression("when", source).holds(params(count))


@pytest.mark.parametrize(
    "source",
    [
        TWICE,
        "params.to.all(x, x in params.to + params.to)",
        "params.to.map(x, params.to).size() > 0",
        "params.to.map(x, x).all(x, params.to.map(y, y).all(y, true))",
        'params.text.split("").all(c, params.text.lowerAscii() != c)',
        '(params.text + "").split("@").all(a, params.to.all(b, a != b))',
        'params.to.all(x, get(params, "cap") != size(params))',
        'params.text.replace("", params.text) != ""',
        "params.to.all(x, params.text.matches(x))",
        "params.items.map(i, [i, 1u]).size() > 0",
    ],
)
def test_a_costly_expression_is_not_run(source):
    expression = Expression("when", source)
    expression.evaluate(params(3))
    with pytest.raises(TooCostly, match=r"when: cannot evaluate .* cost more than"):
        expression.evaluate(params(1200))


@pytest.mark.parametrize(
    ("source", "cheap", "costly"),
    [
        ('params.to.split("\\n").size() > 0', "a line\n" * 20_000, "\n" * 500_000),
        ('params.to.lastIndexOf(params.to.substring(9) + "b") < 0', "a" * 1000, "a" * 100_000),
        ("recipients(params).size() > 0", ["é@münchen.test"] * 500, ["a@" + "ü" * 50] * 1000),
    ],
    ids=["split", "lastIndexOf", "recipients"],
)
def test_one_call_can_be_too_costly(source, cheap, costly):
    expression = Expression("when", source)
    assert expression.holds({"params": {"to": cheap}})
    with pytest.raises(TooCostly):
        expression.evaluate({"params": {"to": costly}})


@pytest.mark.parametrize(
    ("source", "loops"),
    [
        ('params.text == "a.map(x, x)"', False),
        ("// That is all\n" + "/" * 100 + "\ntrue", False),
        ("params.to.all // of them\n (x, true)", True),
    ],
)
def test_texts_and_comments_neither_make_nor_hide_a_loop(source, loops):
    assert Expression("when", source).is_limited is loops


def test_an_expression_with_no_loop_is_not_checked():
    expression = Expression("when", '"z" in params.to || params.text.lowerAscii() == ""')
    assert not expression.is_limited
    assert not expression.holds(params(20_000))


def test_a_page_of_the_largest_size_can_be_searched():
    page = [{"id": at, "metadata": {"ref": f"r{at}"}} for at in range(22_000)]
    page[7]["body"] = [{"part": at} for at in range(5000)]
    assert 900_000 < len(json.dumps(page, separators=(",", ":"))) < 2**20
    source = 'object.filter(e, get(e, "metadata.ref") == effect.ref && get(e, "gone") == null)'
    variables = {"object": page, "effect": {"ref": "r9"}}
    assert Expression("matches", source).evaluate(variables) == [page[9]]
    with pytest.raises(TooCostly):
        Expression("matches", "object.filter(a, object.all(b, a.id <= b.id))").evaluate(variables)


VALUES = {
    "p": {"n": [3, 1, 2], "s": ["a", "Bé"], "o": [{"a": 1}, {"b": None}], "m": {"k": 1.0}},
    "now": datetime(2030, 1, 1, tzinfo=UTC),
}
ATOMS = [
    *("p.n", "p.s", "p.o", "p.n", "p.m", "p.gone", "[]", "[1u, 2u]", "[now]", "[int]", "x", "x"),
    *(
        "x.a",
        "has(x.a)",
        "1",
        "-1",
        "0x1F",
        "1.5e-3",
        "1u",
        "'a'",
        'r"a.b"',
        "b'a'",
        "true",
        "null",
    ),
    *('duration("1ns")', "{'k': [1],}", "x > 1", "true // a comment\n"),
]
FORMS = [
    *("{}.filter(x, {})", "{}.map(x, {})", "{}.map(x, {}, {})", "{}.all(x, {})", "{}.size()"),
    *("{}.exists(x, {})", "{}.exists_one(x, {})", "{} == {}", "{} || {}", "{} && {}", "{} + {}"),
    *("{} in {}", "{} * {}", "({} ? {} : {})", "!({})", "[{}]", "({})[0]", "type({})", "({}).a"),
    *("({}).matches('^[a-z]$')", "({}).matches({})", "size({})"),
]


@pytest.mark.parametrize(
    "source",
    [
        "p.o.map(x, has(((x.a))))",
        "p.n.map(x, {x > 1: x})",
        "p.n.map(x, {1: 1, true: 2}).map(m, m.size())",
        "p.n.map(x, p.n.map(x, x + 1))",
        "p.n.map(x, p.n.filter(y, 6 / (y - x) > 0) == [] || true)",
        'p.n.map(x, x > 1, r"\\" + """a.map(\n"//" """) // b.map(',
        "p.n" + ".map(x, x)" * 30,
    ],
)
def test_rewriting_keeps_the_meaning_of_unusual_syntax(source):
    expected = cel.evaluate(source, cel.Context(VALUES))
    assert repr(Expression("", source).evaluate(VALUES)) == repr(expected)


def generated(rng, depth):
    if not depth or rng.random() < 0.3:
        return rng.choice(ATOMS)
    form = rng.choice(FORMS)
    return form.format(*(generated(rng, depth - 1) for _ in range(form.count("{}"))))


def test_a_rewritten_expression_gives_what_the_library_gives():
    rng, values = random.Random(1), 0
    for _ in range(3000):
        over = rng.choice(ATOMS[:10])
        source = rng.choice(FORMS[:3]).format(over, generated(rng, 2), generated(rng, 2))
        source = rng.choice(["{}", "{}.map(y, type(y))", "{}.size()"]).format(source)
        if "matches" in source and ("type(" in source or "int" in source):
            continue  # A type reaches Python as its name, which a pattern can match.
        try:
            expected = repr(cel.evaluate(source, cel.Context(VALUES, functions.ADDED)))
        except Exception:
            with pytest.raises((Unevaluable, ValueError)):
                Expression("", source).evaluate(VALUES)
        else:
            values += expected not in ("[]", "0")
            assert repr(Expression("", source).evaluate(VALUES)) == expected, source
    assert values > 200


@pytest.mark.parametrize(
    ("when", "bound", "warns"),
    [
        (TWICE, {"maxItems": 2000}, True),
        (TWICE, {}, True),
        (TWICE, {"maxItems": 100}, False),
        ('params.to.exists(x, x == "")', {}, False),
    ],
)
def test_a_check_warns_of_a_schema_that_allows_too_much(when, bound, warns):
    schema = {"properties": {"to": {"type": "array", "items": {"type": "string"}, **bound}}}
    rule = {"name": "twice", "when": when, "deny": "No."}
    found = warnings_of(catalog_of({"mail": type_spec(params=schema)}, policy=[rule]).config)
    assert [each.startswith("policy.0.when") for each in found] == [True] * warns
