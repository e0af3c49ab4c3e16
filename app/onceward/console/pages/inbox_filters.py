"""The inbox's filters. They stay in the URL of every page that is reached from the inbox."""

from dataclasses import dataclass

from onceward.console import forms
from onceward.console.context import PageContext
from onceward.contract.problems import Invalid
from onceward.contract.requests import Filters
from onceward.contract.strict_json import check_json
from onceward.contract.validation import validated
from onceward.domain.authority.ballots import Span
from onceward.ledger.loaders.ballots import Currency, Narrowing
from onceward.ledger.queries import inbox
from onceward.ledger.queries.viewer import known_tenant

LABELS = {
    "q": "Ticket, customer or id",
    "tenant": "Tenant",
    "type": "Type",
    "principal": "Agent",
    "rule": "Rule",
    "currency": "Currency",
    "least": "Amount from",
    "most": "Amount up to",
}


@dataclass(frozen=True, slots=True)
class InboxFilters:
    given: dict[str, str]
    narrowing: Narrowing


def given_in(context: PageContext) -> dict[str, str]:
    query = context.request.query_params
    return {name: text for name in LABELS if (text := query.get(name, "").strip())}


async def read(context: PageContext) -> InboxFilters:
    """Raises `Invalid` for the filter that cannot be read."""
    given = given_in(context)
    check_json(given)
    if "tenant" in given:
        given["tenant"] = await context.call(known_tenant, given["tenant"])
    filters = validated(
        Filters, {name: given[name] for name in given.keys() & Filters.model_fields}
    )
    amounts = None
    if given.keys() & {"currency", "least", "most"}:
        amounts = {each: _span(given, each) for each in await _currencies(context, given)}
        if amounts:  # A second currency may arrive later, and must not change what was meant.
            given["currency"] = next(iter(amounts)).unit
    return InboxFilters(given, Narrowing(filters, given.get("rule"), amounts))


async def _currencies(context: PageContext, given: dict[str, str]) -> set[Currency]:
    pending = (await context.call(inbox.choices, given.get("tenant"))).currencies
    meant = {each for each in pending if each.unit == given.get("currency", each.unit)}
    if len({each.unit for each in meant}) > 1:
        raise Invalid.at("currency", "choose the currency that the amounts are in")
    return meant


def _span(given: dict[str, str], currency: Currency) -> Span:
    least, most = (
        forms.money_from(given[end], *currency, field=end) if end in given else None
        for end in Span._fields
    )
    if least is not None and most is not None and most < least:
        raise Invalid.at("most", "write an amount that is not below the first")
    return Span(least, most)
