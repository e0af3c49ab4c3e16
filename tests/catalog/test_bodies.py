import json
from dataclasses import replace
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onceward.catalog.catalog import Catalog
from onceward.catalog.expressions.functions import from_decimal, to_decimal
from onceward.catalog.faults import ConfigError
from onceward.catalog.loading.load import parse_catalog
from onceward.domain.effect.context import Unevaluable
from tests.catalog.support import catalog_of, context_of, type_of, type_spec

UNSORTED = {
    "z": "${params.customer}",
    "note": "${get(params, 'note')}",
    "items": ["${get(params, 'note')}", {"c": 1, "a": 2}, {"c": 1, "b/~": 3, "a": 2}],
    "a": '${{"y": 1, "x": 2}}',
}


def call_of(request, **params):
    return type_of(request=request).render(context_of(**params))


def fault_of(request):
    with pytest.raises(ConfigError) as caught:
        type_of(request=request)
    return str(caught.value)


def test_members_go_in_the_order_written_on_every_node():
    catalog = catalog_of({"credit": type_spec(request={"order": "written", "json": UNSORTED})})
    for each in (catalog, Catalog.from_document(catalog.document), parse_catalog(catalog.document)):
        assert each.types["credit"].render(context_of()).body == (
            '{"z":"cus_1","items":[{"c":1,"a":2},{"c":1,"b/~":3,"a":2}],"a":{"x":2,"y":1}}'
        )


def test_the_order_is_part_of_the_version_only_if_it_is_asked_for():
    def version(body, **more):
        return type_of(request={"json": body, **more}).version

    assert version({"a": 1, "b": 2}) == version({"b": 2, "a": 1})
    assert version({"a": 1, "b": 2}, order="written") != version({"b": 2, "a": 1}, order="written")
    assert list(json.loads(call_of({"json": UNSORTED}).body)) == ["a", "items", "z"]


@pytest.mark.parametrize(
    ("lists", "names"),
    [("indexed", ["to[0]", "to[1]"]), ("repeated", ["to", "to"]), ("brackets", ["to[]", "to[]"])],
)
def test_a_list_is_written_in_the_style_asked_for(lists, names):
    fields = {"to": "${params.extra.to}", "none": [], "rows": [{"n": 1}]}
    call = call_of({"lists": lists, "query": fields, "form": fields}, extra={"to": ["a&b=c", 2]})
    expected = [("rows[0][n]", "1"), *zip(names, ["a&b=c", "2"], strict=True)]
    assert parse_qsl(call.body) == parse_qsl(call.target.removeprefix("?")) == expected


ORDER = type_of(
    request={"xml": """<o a="${params.note}" b='${params.note}'><n>${params.note}</n></o>"""}
)


@settings(derandomize=True, deadline=None)
@given(st.text("<>&\"'[]!-;#x/ \t\r\né😀", min_size=1))
def test_any_text_arrives_in_xml_as_that_text(note):
    root = ElementTree.fromstring(ORDER.render(context_of(note=note)).body.encode())
    assert (root.attrib, [each.text for each in root]) == ({"a": note, "b": note}, [note])


def test_what_xml_cannot_hold_is_refused():
    with pytest.raises(Unevaluable, match="control character"):
        ORDER.check(context_of(note="bell \a"))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"xml": "<${params.note}/>"}, "not in a name"),
        ({"xml": "<a ${params.note}='1'/>"}, "not in a name"),
        ({"xml": "<a><![CDATA[${params.note}]]></a>"}, "not in a name"),
        ({"xml": "<a><!-- ${params.note} --></a>"}, "not in a name"),
        ({"xml": "<a><?b ${params.note}?></a>"}, "not in a name"),
        ({"xml": "<a b=${params.note}/>"}, "not well-formed"),
        ({"xml": "<a>&${params.note};</a>"}, "not well-formed"),
        ({"xml": "${params.note}"}, "not well-formed"),
        ({"xml": "<a>\n<b></a>"}, "mismatched tag in line 2"),
        ({"xml": '<!DOCTYPE a [<!ENTITY e "${params.note}">]><a>&e;</a>'}, "declaring an entity"),
        ({"xml": '<?xml version="1.0" encoding="latin1"?><a/>'}, "sent as UTF-8"),
        (
            {"text": '{"a": "${params.note}"}', "headers": {"Content-Type": "application/json"}},
            "could change the structure of application/json",
        ),
        ({"text": "a", "xml": "<a/>"}, "give xml or text, not both"),
        ({"method": "GET", "text": "a"}, "GET takes no body"),
        ({"order": "written", "form": {"a": 1}}, "only for a json body"),
        ({"order": "file", "json": {"a": 1}}, "use written"),
    ],
)
def test_a_body_that_could_be_misread_is_a_fault_of_the_file(request_, message):
    assert message in fault_of({"path": "/x", **request_})


@pytest.mark.parametrize(
    ("request_", "content_type", "body"),
    [
        ({"text": "Hi ${params.note}"}, "text/plain; charset=utf-8", "Hi <é>"),
        ({"text": "${params.note}", "headers": {"content-type": "text/csv"}}, "text/csv", "<é>"),
        (
            {"xml": "\n<a><![CDATA[x]]>${params.note}</a>\n"},
            "application/xml",
            "<a><![CDATA[x]]>&lt;é&gt;</a>",
        ),
    ],
)
def test_text_and_xml_bodies(request_, content_type, body):
    call = call_of(request_, note="<é>")
    assert (call.headers, call.body) == ({"content-type": content_type}, body)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('toDecimal(1999, "usd")', "19.99"),
        ('toDecimal(-5, "KWD")', "-0.005"),
        ('toDecimal(100000, "JPY")', "100000"),
        ("toDecimal(0, 8)", "0.00000000"),
        ('fromDecimal("19.99", "USD")', 1999),
        ('fromDecimal(19.99, "USD")', 1999),
        ('fromDecimal(20, "USD")', 2000),
        ('fromDecimal(" 500.00 ", "JPY")', 500),
        ('fromDecimal(".5", 2)', 50),
    ],
)
def test_decimal_text_and_minor_units(expression, value):
    assert json.loads(call_of({"json": [f"${{{expression}}}"]}).body) == [value]


@pytest.mark.parametrize(
    "expression",
    [
        *(f'fromDecimal({text}, "USD")' for text in ('"19.999"', '"1,999"', '"1e3"', '""', "true")),
        'fromDecimal("92233720368547758.08", "USD")',
        'fromDecimal("1", "USDD")',
        'toDecimal(19.99, "USD")',
        "toDecimal(1, -1)",
    ],
)
def test_an_amount_is_never_rounded_or_guessed(expression):
    with pytest.raises(Unevaluable, match=r"Decimal\(\) takes"):
        call_of({"json": [f"${{{expression}}}"]})


@settings(derandomize=True, deadline=None)
@given(st.integers(1 - 2**63, 2**63 - 1), st.integers(0, 18))
def test_the_conversion_is_exact_in_both_directions(amount, places):
    assert from_decimal(to_decimal(amount, places), places) == amount


def test_a_charge_can_be_read_from_decimal_text_on_the_scale_of_the_file():
    charge = {"amount": '${fromDecimal(params.note, "HUF")}', "unit": "HUF"}
    catalog = catalog_of({"credit": type_spec(charge=charge)}, currency_decimals="iso4217")
    context = replace(context_of(note="19.99"), scale="iso4217")
    assert catalog.types["credit"].describe(context).charge.amount == 1999
