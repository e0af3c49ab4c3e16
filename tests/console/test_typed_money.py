"""Amounts as people type them."""

import pytest

from onceward.console.forms import money_from
from onceward.contract.problems import Invalid


@pytest.mark.parametrize(
    ("typed", "unit", "amount"),
    [
        *((each, "usd", 12000) for each in ("120", " 120.00 ", "$120", "120 USD", "US$ 120,0")),
        *((each, "EUR", 120050) for each in ("1,200.50", "1.200,50 €", "1\u202f200,5", "1'200.50")),
        ("120,50", "USD", 12050),
        (".5", "USD", 50),
        ("1,200,000", "USD", 120000000),
        ("₹1,20,000", "INR", 12000000),
        ("$5", "CAD", 500),
        ("¥1200", "JPY", 1200),
        ("1,200,000", "JPY", 1200000),
        ("0.125", "KWD", 125),
        ("1.2340", "KWD", 1234),
        ("1,200.125", "KWD", 1200125),
        ("12 credits", "credits", 12),
    ],
)
def test_an_amount_with_one_reading_is_taken(typed, unit, amount):
    assert money_from(typed, unit, field="amount") == amount


def test_stated_decimals_override_the_table():
    assert money_from("120.50", "HUF", 2, field="amount") == 12050


@pytest.mark.parametrize(
    ("typed", "unit", "question"),
    [
        ("1,200", "USD", "write 1200 or 1.20"),
        ("1.200", "USD", "write 1200 or 1.20"),
        ("1.234", "USD", "write 1234, or use at most 2 decimals"),
        ("1.234", "KWD", "write 1234 or 1.2340"),
        ("1.2345", "KWD", "3 decimals"),
        ("1200.500", "USD", "2 decimals"),
        ("120.000", "JPY", "write 120000 or 120$"),
        ("1,200", "JPY", "write 1200, since it has no decimals"),
        ("120.00", "JPY", "no decimals"),
        ("€120", "USD", "is in USD"),
        ("CA$120", "USD", "is in USD"),
        ("120k", "USD", "leave out “k”"),
        ("-120", "USD", "minus sign"),
        *(
            (each, "USD", "such as 120.00")
            for each in ("", ".", "1e4", "12 0", "1,20,0", "1.2.3", "120.", "9" * 40, "١٢٠")
        ),
    ],
)
def test_anything_else_is_asked_about(typed, unit, question):
    with pytest.raises(Invalid, match=question):
        money_from(typed, unit, field="amount")
