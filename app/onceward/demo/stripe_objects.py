"""What the fake Stripe keeps."""

from dataclasses import dataclass, field

from onceward.contract.display import money
from onceward.contract.primitives import JsonObject
from onceward.demo.http_server import ReceivedRequest, Reply


@dataclass(slots=True, kw_only=True)
class Charge:
    id: str
    object: str = "charge"
    customer: str | None
    amount: int
    amount_captured: int = field(init=False)
    amount_refunded: int = 0
    currency: str = "usd"
    payment_intent: str | None = None

    def __post_init__(self) -> None:
        self.amount_captured = self.amount

    def __str__(self) -> str:
        paid, refunded = dollars(self.amount), dollars(self.amount_refunded)
        return f"charge {self.id}, {paid} paid and {refunded} refunded"


@dataclass(slots=True, kw_only=True)
class Refund:
    id: str
    object: str = "refund"
    charge: str
    payment_intent: str | None = None
    amount: int
    currency: str = "usd"
    status: str
    metadata: dict[str, str]

    def __str__(self) -> str:
        return f"refund {self.id}, {dollars(self.amount)} of {self.charge}"


@dataclass(slots=True, kw_only=True)
class PaymentIntent:
    id: str
    object: str = "payment_intent"
    customer: str | None
    amount: int
    currency: str
    status: str
    metadata: dict[str, str]
    last_payment_error: JsonObject | None = None
    latest_charge: str | None = None

    def __str__(self) -> str:
        return f"payment intent {self.id}"


@dataclass(eq=False)
class Account:
    """The platform's account, or a connected one. None can see what another has."""

    charges: list[Charge]
    refunds: list[Refund] = field(default_factory=list)
    payment_intents: list[PaymentIntent] = field(default_factory=list)
    by_key: dict[str, tuple[ReceivedRequest, Reply]] = field(default_factory=dict)

    def charge_of(self, intent: str | None) -> Charge | None:
        return next(
            (each for each in self.charges if intent and each.payment_intent == intent), None
        )


def dollars(cents: int) -> str:
    return money(cents, "USD")
