"""The Stripe types against stripe-stateful-mock and localstripe."""

import re
from pathlib import Path

import pytest

from onceward.catalog.loading.load import parse_catalog
from tests.support.world import ok

ALL = ("stripe.authorize", "stripe.capture", "stripe.cancel", "stripe.refund")
NO_KEY = {"recovery": {"idempotency": None}}
"""localstripe ignores keys, so it shows what the lookup does alone."""


def test_a_refund_whose_answer_is_lost_is_resent_under_its_key_and_made_once(bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund")
    charge = stripe_mock.charge()
    stripe_mock.proxy.lose_answer("POST /v1/refunds")

    effect = bundled.do("stripe.refund", charge=charge, amount=2500, currency="usd")

    [refund] = stripe_mock.refunds(charge=charge)
    first, second = stripe_mock.proxy.passed("POST")
    assert first == second and first.headers["idempotency-key"] == effect["ref"]
    assert first.headers["stripe-version"]
    assert (effect["state"], refund["amount"]) == ("verified", 2500)
    assert (effect["result"]["id"], effect["result"]["amount_text"]) == (refund["id"], "25.00 USD")


def test_yen_asserted_for_a_dollar_charge_is_stopped_before_sending(bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund")

    effect = bundled.do("stripe.refund", charge=stripe_mock.charge(), amount=5000, currency="JPY")

    assert effect["state"] == "rejected"
    assert effect["cause"]["message"] == "The payment is in USD, not JPY."
    assert not stripe_mock.proxy.passed("POST")


def test_a_refund_in_yen_is_shown_and_sent_in_whole_yen(bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund")
    charge = stripe_mock.charge(2000, "jpy")

    effect = bundled.do("stripe.refund", charge=charge, amount=500, currency="jpy")

    assert effect["summary"] == f"Refund 500 JPY of {charge}"
    assert effect["facts"] == {"paid": "2,000 JPY", "refunded": "0 JPY", "charge": charge}
    assert [refund["amount"] for refund in stripe_mock.refunds(charge=charge)] == [500]


def test_a_refund_above_the_charge_fails_with_stripes_reason(bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund")

    effect = bundled.do("stripe.refund", charge=stripe_mock.charge(100), amount=101, currency="usd")

    assert effect["state"] == "failed" and "greater than unrefunded" in effect["cause"]["message"]


def test_a_refund_of_a_charge_that_does_not_exist_is_rejected(bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund")

    assert (
        bundled.do("stripe.refund", charge="ch_no", amount=1, currency="usd")["state"] == "rejected"
    )


def test_a_key_used_with_another_amount_is_neither_resent_nor_verified(bundled, stripe_mock):
    bundled.use(stripe_mock, "stripe.refund", evidence={"within": "10m"})
    charge = stripe_mock.charge()
    effect = bundled.start("stripe.refund", charge=charge, amount=2500, currency="usd")
    earlier = {"charge": charge, "amount": 900, "metadata[onceward_ref]": effect["ref"]}
    stripe_mock.call(
        "POST", "/v1/refunds", data=earlier, headers={"Idempotency-Key": effect["ref"]}
    )

    bundled.work("30m")

    assert bundled.status(effect) == ("dead_letter", "accepted", "evidence_overdue")
    assert len(stripe_mock.proxy.passed("POST")) == len(stripe_mock.refunds(charge=charge)) == 1


def test_a_lookup_finds_a_refund_past_its_first_page(bundled, stripe_mock):
    small_pages = {"idempotency": None, "lookup": {"request": {"query": {"limit": 2}}}}
    bundled.use(stripe_mock, "stripe.refund", recovery=small_pages)
    charge = stripe_mock.charge()
    for _ in range(4):
        stripe_mock.call("POST", "/v1/refunds", data={"charge": charge, "amount": 1})
    stripe_mock.proxy.lose_answer()

    effect = bundled.do("stripe.refund", charge=charge, amount=1, currency="usd")

    assert (effect["state"], effect["attempts"]) == ("verified", 1)
    assert len(stripe_mock.proxy.passed("GET /v1/refunds?")) == 3


@pytest.mark.parametrize(("fault", "attempts"), [("lose_answer", 1), ("lose_request", 2)])
def test_with_no_key_a_refund_of_a_payment_intent_is_made_once(
    bundled, localstripe, fault, attempts
):
    bundled.use(localstripe, "stripe.refund", **NO_KEY)
    payment = localstripe.payment()
    getattr(localstripe.proxy, fault)()

    effect = bundled.do(
        "stripe.refund", over="2h", payment_intent=payment, amount=70, currency="usd"
    )

    assert (effect["state"], effect["attempts"]) == ("verified", attempts)
    assert len(localstripe.refunds(payment_intent=payment)) == 1


def test_a_hold_is_placed_and_undone_by_cancelling_it(bundled, localstripe):
    bundled.use(localstripe, *ALL)

    hold = bundled.do("stripe.authorize", **localstripe.card(), amount=900, currency="USD")

    assert hold["state"] == "verified"
    assert localstripe.status(hold["result"]["id"]) == "requires_capture"
    assert bundled.undo(hold)["state"] == "verified"
    assert localstripe.status(hold["result"]["id"]) == "canceled"


def test_a_declined_card_fails_the_hold(bundled, localstripe):
    bundled.use(localstripe, *ALL)
    card = localstripe.card("4000000000000341")

    assert bundled.do("stripe.authorize", **card, amount=900, currency="usd")["state"] == "failed"


def test_a_capture_is_undone_by_a_refund(bundled, localstripe):
    bundled.use(localstripe, *ALL)
    payment = localstripe.payment(900, "manual")

    capture = bundled.do("stripe.capture", payment_intent=payment, amount=900, currency="usd")

    assert bundled.undo(capture)["state"] == "verified"
    assert [refund["amount"] for refund in localstripe.refunds(payment_intent=payment)] == [900]


@pytest.mark.parametrize(
    ("name", "params", "status"),
    [
        ("stripe.capture", {"amount": 900, "currency": "usd"}, "succeeded"),
        ("stripe.cancel", {}, "canceled"),
    ],
)
def test_a_refused_resend_does_not_hide_that_it_was_done(
    bundled, localstripe, name, params, status
):
    bundled.use(localstripe, *ALL)
    payment = localstripe.payment(900, "manual")
    localstripe.proxy.lose_answer()

    effect = bundled.do(name, payment_intent=payment, **params)

    assert (effect["state"], localstripe.status(payment)) == ("verified", status)


@pytest.mark.parametrize(
    ("name", "params"),
    [("stripe.capture", {"amount": 900, "currency": "usd"}), ("stripe.cancel", {})],
)
def test_what_another_effect_did_does_not_contradict_a_refusal(bundled, localstripe, name, params):
    bundled.use(localstripe, name, precondition=None)
    payment = localstripe.payment(900, "manual")
    first, second = (bundled.do(name, payment_intent=payment, **params) for _ in range(2))

    ok(bundled.step("op", second, "reconcile"))

    assert (first["state"], bundled.get(second)["state"]) == ("verified", "failed")


def test_a_payment_that_is_not_on_hold_is_neither_captured_nor_cancelled(bundled, localstripe):
    bundled.use(localstripe, *ALL)
    payment = localstripe.payment()

    capture = bundled.do("stripe.capture", payment_intent=payment, amount=1, currency="usd")
    cancel = bundled.do("stripe.cancel", payment_intent=payment)

    assert capture["state"] == cancel["state"] == "rejected"
    assert not localstripe.proxy.passed("POST")


def test_the_pages_staged_capture_follows_its_hold(bundled, localstripe):
    page = (Path(__file__).parents[2] / "docs/reference/bundled-types.md").read_text()
    [types] = re.findall(r"types:\n  order.hold.*?(?=```)", page, re.DOTALL)
    bundled.configure(
        catalog=parse_catalog(f"providers:\n  stripe: {localstripe.provider}\n{types}")
    )
    hold = bundled.start("order.hold", **localstripe.card(), amount=900, currency="usd")
    capture = {"type": "order.capture", "key": "capture", "params": {"amount": 900}}
    bundled.call("agent", "POST", "/v1/effects", {**capture, "after": {"hold": hold["id"]}})

    bundled.work("1m")

    assert [each["state"] for each in bundled.items("/v1/effects")] == ["verified", "verified"]
    assert localstripe.status(bundled.get(hold)["result"]["id"]) == "succeeded"
