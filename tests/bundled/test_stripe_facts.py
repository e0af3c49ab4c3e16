"""What `stripe.refund` reports of a payment under either of its names, and `refuse_excess`."""

import pytest

from onceward.demo.stripe import FakeStripe
from tests.support.peers import Stripe

NAMES = pytest.mark.parametrize("payment", [{"charge": "ch_2"}, {"payment_intent": "pi_paid_2"}])
REFUSING = {"vars": {"refuse_excess": True}}


@pytest.fixture
def stripe():
    with FakeStripe() as fake:
        yield fake


@pytest.fixture
def peer(stripe, monkeypatch):
    with Stripe(stripe.url, monkeypatch) as opened:
        yield opened


@NAMES
@pytest.mark.parametrize("changes", [{}, REFUSING])
def test_the_charge_and_the_customer_are_stripes_own(bundled, peer, payment, changes):
    bundled.use(peer, "stripe.refund", **changes)
    effect = bundled.do("stripe.refund", **payment, amount=100, currency="usd")
    assert effect["state"] == "verified"
    assert effect["facts"].items() >= {"charge": "ch_2", "customer": "cus_2"}.items()


@NAMES
def test_a_refund_above_what_is_left_is_rejected_unsent(bundled, stripe, peer, payment):
    bundled.use(peer, "stripe.refund", **REFUSING)
    stripe.charges[1].amount_captured, stripe.charges[1].amount_refunded = 7000, 2000

    effect = bundled.do("stripe.refund", **payment, amount=5001, currency="usd")

    assert effect["cause"]["message"] == "The payment has 50.00 USD left to refund."
    assert (effect["state"], effect["facts"]["refunded"]) == ("rejected", "20.00 USD")
    assert not peer.proxy.passed("POST")


@NAMES
def test_a_resend_is_not_refused_for_what_its_own_refund_took(bundled, stripe, peer, payment):
    bundled.use(peer, "stripe.refund", **REFUSING)
    stripe.answers_to_lose = 1
    effect = bundled.do("stripe.refund", **payment, amount=8000, currency="usd")
    assert (effect["state"], effect["attempts"], len(stripe.refunds)) == ("verified", 2, 1)


def test_a_payment_intent_with_no_charge_has_nothing_left(bundled, stripe, peer):
    bundled.use(peer, "stripe.refund", **REFUSING)
    unpaid = {"amount": 900, "currency": "usd", "customer": None, "latest_charge": None}
    stripe.answer("GET", "/v1/payment_intents/pi_new", unpaid)
    effect = bundled.do("stripe.refund", payment_intent="pi_new", amount=1, currency="usd")
    assert effect["cause"]["message"] == "The payment has 0.00 USD left to refund."


def test_unless_asked_it_reads_no_more_and_leaves_the_refusal_to_stripe(bundled, peer):
    bundled.use(peer, "stripe.refund")
    effect = bundled.do("stripe.refund", payment_intent="pi_paid_2", amount=8001, currency="usd")
    assert effect["state"] == "failed"
    assert not peer.proxy.passed("GET /v1/payment_intents/pi_paid_2?")
