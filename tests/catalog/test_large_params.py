"""Invalid input is refused with few errors and little memory, however large it is."""

import tracemalloc

import pytest

from onceward.catalog.params import repairs
from onceward.catalog.params.first_error import FITS_NO_FORM
from onceward.catalog.params.normalize import Params
from onceward.catalog.params.sizes import Allowance
from onceward.contract.problems import Invalid
from onceward.contract.requests import Proposal
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated

MANY = 10_000
TEXTS = {"type": "array", "items": {"type": "string"}}
ROWS = {"type": "array", "items": {"properties": {"a": {"default": 1}, "b": {}}, "required": ["b"]}}
UNKNOWN = {f"k{n}": 1 for n in range(MANY)}


def errors_of(work, *args):
    with pytest.raises(Invalid) as raised:
        work(*args)
    return [(each.field, each.message) for each in raised.value.problem.errors]


def params_with(schema, **more):
    return Params({"properties": {"v": schema}, **more})


@pytest.mark.parametrize(
    ("schema", "value", "field", "fix"),
    [
        (TEXTS, [1] * MANY, "v.0", "use a string"),
        (TEXTS, ["a"] * MANY + [1], f"v.{MANY}", "use a string"),
        (TEXTS | {"maxItems": 10}, ["a"] * MANY, "v", "give at most 10"),
        (TEXTS | {"uniqueItems": True}, ["a"] * MANY, "v", "unique"),
        ({"anyOf": [TEXTS, {"type": "null"}]}, [1] * MANY, "v.0", "use a string"),
        ({"oneOf": [TEXTS, {"type": "string"}]}, [1] * MANY, "v", FITS_NO_FORM),
        ({"anyOf": [TEXTS, {"$ref": "#/properties/v/anyOf/0"}]}, [1] * MANY, "", FITS_NO_FORM),
        (ROWS, [{}] * MANY, "v.0.b", "required"),
        ({"properties": {"a": {}}}, UNKNOWN, "v.k0", "not expected"),
        ({"properties": {"a": {}}}, {"a_" * 200_000: 1}, "v." + ("a_" * 200)[:291], "not expected"),
    ],
    ids=range(10),
)
def test_large_parameters_get_their_first_error(schema, value, field, fix):
    params = params_with(schema)
    tracemalloc.start()
    try:
        [(found, message)] = errors_of(params.normalize, {"v": value})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (found, fix in message) == (f"params.{field}".rstrip("."), True)
    assert peak < 4_000_000


def recursive(ops):
    forms = [{"properties": {"op": {"const": op}, "of": {"$ref": "#/$defs/n"}}} for op in ops]
    return params_with({"$ref": "#/$defs/n"}, **{"$defs": {"n": {"anyOf": forms}}})


def nested(depth, last_op):
    """Each tag follows the member that it explains."""
    value = {"op": last_op}
    for _ in range(depth):
        value = {"of": value, "op": "c"}
    return {"v": value}


@pytest.mark.parametrize(("ops", "depth"), [("abc", 25), ("abcdefgh", 4)])
def test_alternatives_within_alternatives_are_not_all_explained(ops, depth):
    assert errors_of(recursive(ops).normalize, nested(depth, "x")) == [("params.v", FITS_NO_FORM)]


def test_a_few_levels_of_alternatives_are_explained():
    [(field, _)] = errors_of(recursive("abcdefgh").normalize, nested(1, "x"))
    assert field == "params.v.of.op"


def test_deep_alternatives_are_admitted_with_their_members_in_order():
    given = nested(25, "a")
    assert repr(recursive("abcdefgh").normalize(given)) == repr(given)


def test_the_proposals_of_one_request_share_an_allowance():
    params, allowance = params_with(TEXTS), Allowance()
    found = [errors_of(params.normalize, {"v": [1] * 400}, allowance) for _ in range(3)]
    assert [len(each) for each in found] == [20, 20, 1]


def test_defaults_are_limited(monkeypatch):
    monkeypatch.setattr(repairs, "MOST_DEFAULTS", 3)
    params = params_with(ROWS)
    assert params.normalize({"v": [{"b": 2}] * 3}) == {"v": [{"a": 1, "b": 2}] * 3}
    assert errors_of(params.normalize, {"v": [{"b": 2}] * 4}) == [
        ("params", "they need over 3 defaults; send less")
    ]


def test_a_long_name_is_cut_in_an_error():
    [(field, _)] = errors_of(check_json, {"n" * 500_000: [1] * MANY + [2**63]})
    assert field == "n" * 300


def test_an_envelope_keeps_its_own_fields_among_many_unknown_ones():
    errors = errors_of(validated, Proposal, UNKNOWN | {"type": "credit", "after": UNKNOWN})
    assert errors[0] == ("after", "name at most 32 effects")
    assert [field for field, _ in errors[1:]] == [f"k{n}" for n in range(19)]
