"""A fake of the part of Stripe's API that the types `stripe.refund` and `stripe.authorize` use.

| route | answers |
|---|---|
| `GET /v1/charges`, `/v1/refunds`, `/v1/payment_intents` | a list, newest first, on one page |
| `GET /v1/{collection}/{id}` | one object, with its `latest_charge` if that is expanded |
| `POST /v1/refunds` | a new refund of a charge, or of its payment intent |
| `POST /v1/payment_intents` | a new hold, on any customer's card |

Like Stripe, it stores the first answer to each `Idempotency-Key`, even a 500, and replays it. It
accepts any API key, and keeps everything in memory. A request with `Stripe-Account` reaches only
the objects and keys of that connected account.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from onceward.demo.http_server import FakeHttpServer, ReceivedRequest, Reply
from onceward.demo.stripe_objects import Account, Charge, PaymentIntent, Refund, dollars

_Object = Charge | Refund | PaymentIntent


@dataclass(frozen=True, slots=True)
class _Outcome:
    """A reply, and the sentence that tells the log what the fake did."""

    reply: Reply
    note: str


class _InvalidRequest(Exception):
    """The request is refused before any work begins, so its idempotency key is not stored."""


class FakeStripe(FakeHttpServer, Account):
    """Serves from its own thread inside a `with` block, and gives `log` a line for each request.

    It is the platform's own account. Attributes and their objects may be changed at any time.
    """

    def __init__(self, port: int = 0, log: Callable[[str], None] = lambda line: None) -> None:
        super().__init__(port)
        charges = [
            Charge(id="ch_1", customer="cus_1", amount=50_000, payment_intent="pi_paid_1"),
            Charge(id="ch_2", customer="cus_2", amount=8_000, payment_intent="pi_paid_2"),
        ]
        Account.__init__(self, charges)
        self._connected: dict[str, Account] = {}
        self.answers_to_lose = 0
        """This many of the next POSTs are carried out, and then get a closed connection."""
        self.conflicts = 0
        """This many repeats of a key get a 409, as if the first request were still running."""
        self.new_status: str | None = None
        """The status of new refunds and payment intents, in place of the successful one."""
        self.decline_next = False
        """Whether the card of the next payment intent is declined, with a 402."""
        self.fail_next: Literal["before", "after"] | None = None
        """The next POST with a new key gets a 500, before or after its work is done."""
        self._log = log
        self.answer("*", "*", self._handle)

    def connect(self, id: str) -> Account:
        """Adds a connected account. `acct_acme` has one charge of $500, which is `ch_acme`."""
        charge = Charge(id=f"ch_{id.removeprefix('acct_')}", customer=None, amount=50_000)
        return self._connected.setdefault(id, Account([charge]))

    def forget_keys(self) -> None:
        """Expires every idempotency key, as Stripe may after 24 hours."""
        for account in self._accounts():
            account.by_key.clear()

    def _accounts(self) -> list[Account]:
        return [self, *self._connected.values()]

    def _handle(self, request: ReceivedRequest) -> Reply:
        path = request.path.partition("?")[0]
        try:
            outcome = self._dispatch(request, path)
        except _InvalidRequest as refusal:
            outcome = _error(400, str(refusal))
        at = f" at {id}" if (id := request.headers.get("Stripe-Account")) else ""
        self._log(f"{request.method} {path}{at}: {outcome.note}")
        if request.method == "POST" and self.answers_to_lose:
            self.answers_to_lose -= 1
            self._log("  Dropped the connection without answering.")
            return replace(outcome.reply, drop=True)
        return outcome.reply

    def _dispatch(self, request: ReceivedRequest, path: str) -> _Outcome:
        named = request.headers.get("Stripe-Account")
        if not (account := self if named is None else self._connected.get(named)):
            message = f"The key does not have access to the account {named}."
            return _error(403, message, code="account_invalid")
        collections: Mapping[str, Sequence[_Object]] = {
            "charges": account.charges,
            "refunds": account.refunds,
            "payment_intents": account.payment_intents,
        }
        match request.method, path.split("/")[1:]:
            case "POST", ["v1", "refunds"]:
                return self._once_per_key(account, request, self._refund)
            case "POST", ["v1", "payment_intents"]:
                return self._once_per_key(account, request, self._authorize)
            case "GET", ["v1", name] if name in collections:
                return _list(collections[name], request.query)
            case "GET", ["v1", "payment_intents", id] if charge := account.charge_of(id):
                return _paid_intent(id, charge, "latest_charge" in request.query.values())
            case "GET", ["v1", name, id] if name in collections:
                return _retrieve(collections[name], id)
        return _error(404, f"The fake Stripe has no route for {request.method} {path}.")

    def _once_per_key(
        self,
        account: Account,
        request: ReceivedRequest,
        create: Callable[[Account, Mapping[str, str]], _Outcome],
    ) -> _Outcome:
        key = request.headers.get("Idempotency-Key", "")
        if key in account.by_key:
            return self._replay(request, *account.by_key[key])
        failure, self.fail_next = self.fail_next, None
        if failure != "before":
            outcome = create(account, _form(request))
        if failure:
            outcome = _error(500, "Something went wrong.", type="api_error")
        if key:
            account.by_key[key] = request, outcome.reply
        return outcome

    def _replay(self, request: ReceivedRequest, first: ReceivedRequest, reply: Reply) -> _Outcome:
        if self.conflicts:
            self.conflicts -= 1
            message = "A request with this key is still running."
            return _error(409, message, type="idempotency_error", code="idempotency_key_in_use")
        if (request.path, _form(request)) != (first.path, _form(first)):
            return _error(400, "This key was used with other parameters.", type="idempotency_error")
        replayed = replace(reply, headers={"Idempotent-Replayed": "true"})
        return _Outcome(replayed, "Same idempotency key. Replayed the first answer.")

    def _refund(self, account: Account, form: Mapping[str, str]) -> _Outcome:
        charge = next((each for each in account.charges if each.id == form.get("charge")), None)
        charge = charge or account.charge_of(form.get("payment_intent"))
        if charge is None:
            known = " or ".join(each.id for each in account.charges)
            raise _InvalidRequest(f"Give {known} as the charge. The fake refunds nothing else.")
        left = charge.amount_captured - charge.amount_refunded
        amount = _amount(form) if "amount" in form else left
        if not 0 < amount <= left:
            return _error(400, f"Charge {charge.id} has {dollars(left)} left to refund.")
        refund = Refund(
            id=f"re_{sum(len(each.refunds) for each in self._accounts()) + 1}",
            charge=charge.id,
            payment_intent=charge.payment_intent,
            amount=amount,
            status=self.new_status or "succeeded",
            metadata=_metadata(form),
        )
        account.refunds.append(refund)
        charge.amount_refunded += amount
        return _Outcome(Reply(body=asdict(refund)), f"Made {refund}.")

    def _authorize(self, account: Account, form: Mapping[str, str]) -> _Outcome:
        intent = PaymentIntent(
            id=f"pi_{sum(len(each.payment_intents) for each in self._accounts()) + 1}",
            customer=form.get("customer"),
            amount=_amount(form),
            currency=form.get("currency", "usd"),
            status=self.new_status or "requires_capture",
            metadata=_metadata(form),
        )
        account.payment_intents.append(intent)
        if self.decline_next:
            self.decline_next = False
            decline = {"type": "card_error", "message": "Your card was declined."}
            intent.status, intent.last_payment_error = "requires_payment_method", decline
            return _error(402, **decline)
        return _Outcome(Reply(body=asdict(intent)), f"Made {intent}.")


def _retrieve(objects: Sequence[_Object], id: str) -> _Outcome:
    for each in objects:
        if each.id == id:
            return _Outcome(Reply(body=asdict(each)), f"Showed {each}.")
    return _error(404, f"There is no such object: {id}.", code="resource_missing")


def _paid_intent(id: str, charge: Charge, is_expanded: bool) -> _Outcome:
    intent = PaymentIntent(
        id=id,
        customer=charge.customer,
        amount=charge.amount,
        currency=charge.currency,
        status="succeeded",
        metadata={},
    )
    body = asdict(intent) | {"latest_charge": asdict(charge) if is_expanded else charge.id}
    return _Outcome(Reply(body=body), f"Showed {intent}.")


def _list(objects: Sequence[_Object], query: Mapping[str, str]) -> _Outcome:
    names = ("charge", "customer", "payment_intent")
    filters = {name: query[name] for name in names if name in query}
    found = [each for each in map(asdict, reversed(objects)) if filters.items() <= each.items()]
    page = {"object": "list", "data": found, "has_more": False}
    return _Outcome(Reply(body=page), f"Listed {len(found)}.")


def _error(
    status: int, message: str, type: str = "invalid_request_error", code: str | None = None
) -> _Outcome:
    body = {"error": {"type": type, "code": code, "message": message}}
    return _Outcome(Reply(status=status, body=body), f"Answered {status}. {message}")


def _form(request: ReceivedRequest) -> dict[str, str]:
    try:
        return request.form
    except UnicodeDecodeError:
        raise _InvalidRequest("The body is not a form in UTF-8.") from None


def _amount(form: Mapping[str, str]) -> int:
    amount = form.get("amount", "")
    if not re.fullmatch("[1-9][0-9]{0,7}", amount):
        raise _InvalidRequest("The amount must be a whole number from 1 to 99999999.")
    return int(amount)


def _metadata(form: Mapping[str, str]) -> dict[str, str]:
    return {
        member[1]: value
        for name, value in form.items()
        if (member := re.fullmatch(r"metadata\[(.+)\]", name))
    }
