"""The list of effects, with its search and its filters."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from starlette.responses import RedirectResponse, Response

from onceward.console.forms import Refusal, money_from, refusal_of
from onceward.console.routing import Context, signed_in_router
from onceward.console.wording import words
from onceward.contract.operating.group_steps import VOTES, Action
from onceward.contract.problems import Invalid
from onceward.contract.requests import Filters, Paging
from onceward.contract.typed.amount_bounds import amount_filters
from onceward.contract.validation import validated
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Outcome
from onceward.domain.effect.searching import found_in
from onceward.domain.views.guidance import GUIDANCE
from onceward.ledger.queries import browsing

PAGE_SIZE = 50
_WITHOUT_ZONE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?)?")
_TIMES = ("since", "until")
_AMOUNTS = ("least", "most", "unit")
_TEXTS = ("approver", *_AMOUNTS, "config")
_TYPED = ("q", "tenant", *_TIMES, *_TEXTS)
_NAMES = (*Filters.model_fields, "least", "most")
_YES_OR_NO = {"true": "Yes", "false": "No"}
_LABELS = {
    "q": "Search",
    "principal": "Proposed by",
    "subject": "On behalf of",
    "after": "Depends on",
    "needs_operator": "Needs an operator",
    "since": "Proposed from",
    "until": "Proposed before",
    "least": "Amount from",
    "most": "Amount up to",
    "unit": "Currency",
    "approver": "Approved by",
    "config": "Configuration",
    "automatic": "Sent with no vote",
    "asserted": "Asserted",
}

Given = dict[str, str | list[str]]

routes = signed_in_router()


@dataclass(frozen=True, slots=True)
class Menu:
    """A filter whose value is chosen from a list."""

    name: str
    options: dict[str, str]
    """The words for each value."""


@routes.get("/effects")
async def effects(context: Context) -> Response:
    given = context.query(*_NAMES, "cursor", repeatable=["state"])
    if "" in context.request.query_params.values():
        # The form sends its blank fields too. The redirect drops them, for a shorter URL.
        return RedirectResponse(context.site.url("/effects", **given), 303)
    cursor = given.pop("cursor", None)
    # From here on the times have their zone, as the links to other pages need them.
    given |= {name: _in_utc(str(given[name])) for name in _TIMES if name in given}
    filters, listed, refusal = Filters(), None, Refusal()
    exact: dict[str, object] = {}
    try:
        exact = _in_minor_units(given)
        filters = validated(Filters, exact | {"strict": True})
        paging = validated(Paging, {"limit": PAGE_SIZE, "cursor": cursor})
        listed = await context.call(browsing.browse, filters, paging)
    except Invalid as error:
        refusal = refusal_of(error.problem, *_TYPED)
        if any(each.field.partition(".")[0] not in _TYPED for each in error.problem.errors):
            raise  # The form cannot have sent it, so the address itself is wrong.
    shown = listed.page.items if listed else []
    return await context.page(
        "effects",
        refusal.status,
        given=given,
        exact=exact,
        texts=_TEXTS,
        filters=filters,
        refusal=refusal,
        listed=listed,
        is_first_page=not cursor,
        times=_for_date_fields(given),
        labels={name: _LABELS.get(name) or words(name) for name in _NAMES},
        menus=_menus(context, await context.call(browsing.choices), shown),
        found_in={each.id: found_in(each, filters.q) for each in shown if filters.q},
        group_steps=_group_steps(shown) if given and context.is_operator else [],
    )


def _menus(context: Context, known: browsing.Choices, shown: Collection[Effect]) -> list[Menu]:
    """The effects on the page add the names that the configuration does not have."""

    def names(field: str, configured: set[str]) -> Menu:
        values = sorted(configured | {getattr(each, field) for each in shown})
        label = context.viewer.directory.label if field in ("owner", "principal") else str
        return Menu(field, {value: label(value) for value in values})

    return [
        names("type", known.types),
        names("provider", known.providers),
        names("owner", known.owners),
        names("principal", known.principals),
        Menu("situation", {each.value: told.title for each, told in GUIDANCE.items()}),
        Menu("outcome", {each.value: words(each) for each in Outcome}),
        Menu("needs_operator", _YES_OR_NO),
        Menu("automatic", _YES_OR_NO),
        Menu("asserted", _YES_OR_NO),
    ]


def _group_steps(shown: Iterable[Effect]) -> list[Action]:
    """The steps that an operator can take on at least one effect of the page."""
    possible = {step.value for each in shown for step in (*each.next_actions, *each.more_actions)}
    return [step for step in Action if step.value in possible and step not in VOTES]


def _in_minor_units(given: Given) -> dict[str, object]:
    """The filters as the API and the steps on a group take them."""
    typed = {name: str(given[name]) for name in _AMOUNTS if name in given}
    others = {name: value for name, value in given.items() if name not in typed}
    return {**others, **amount_filters(typed, _AMOUNTS, money_from)}


def _in_utc(written: str) -> str:
    """Adds the zone to the value of a browser's date field, which the page labels as UTC."""
    if not _WITHOUT_ZONE.fullmatch(written):
        return written
    return f"{written}Z" if "T" in written else f"{written}T00:00Z"


def _for_date_fields(given: Given) -> dict[str, datetime]:
    """Each time that can be read, whatever is wrong with the other filters."""
    times = {}
    for name in given.keys() & _TIMES:
        with suppress(Invalid):
            times[name] = getattr(validated(Filters, {name: given[name]}), name)
    return times
