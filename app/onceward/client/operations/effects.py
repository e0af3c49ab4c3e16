"""Proposing effects, and reading them."""

import math
import time
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict, Unpack

from onceward.client.encoding import effect_path, encode
from onceward.client.flows import Call, Flow, Listing, Sleep, fetch
from onceward.contract.operating.situations import Situation
from onceward.contract.primitives import MAX_WAIT_SECONDS, JsonObject, Request
from onceward.contract.problems import Invalid, Problem
from onceward.contract.requests import (
    EffectQuery,
    Grouping,
    Proposal,
    SummaryQuery,
)
from onceward.contract.views import BatchResult, Decision, Effect, Event, Page, SummaryRow
from onceward.contract.vocabulary import NextStep, Outcome, State

# A service that is shutting down answers long polls at once, and must not be polled in a loop.
_SHORTEST_POLL_SECONDS = 0.25


class ProposalOptions(TypedDict, total=False):
    task: str | None
    tenant: str | None
    subject: str | None
    reason: str | None
    expires_in: timedelta | str | None
    expires_at: datetime | str | None
    not_before: datetime | str | None
    after: Mapping[str, Effect | str] | None
    repeat_of: str | None


class EffectFilters(TypedDict, total=False):
    q: str | None
    state: State | str | Iterable[State | str] | None
    outcome: Outcome | str | None
    type: str | None
    provider: str | None
    key: str | None
    task: str | None
    tenant: str | None
    subject: str | None
    resource: str | None
    principal: str | None
    owner: str | None
    run: str | None
    after: str | None
    needs_operator: bool | None
    unresolved: bool | None
    next_step: NextStep | str | None
    situation: Situation | str | None
    since: datetime | str | None
    strict: bool | None
    until: datetime | str | None
    unit: str | None
    min_amount: int | None
    max_amount: int | None
    decimals: int | None
    approver: str | list[str] | None
    config: str | None
    automatic: bool | None
    asserted: bool | None


class _Batch(Request):
    effects: list[Proposal]


def propose(
    type: str,
    params: Mapping[str, Any] | None = None,
    *,
    key: str | None = None,
    **options: Unpack[ProposalOptions],
) -> Flow[Effect]:
    """Proposes an effect, and returns once it is stored. It has not happened yet: see `wait`.

    Within a task (`for_task`), the same content returns the first effect and does nothing again.
    Without a task it needs a `key` that is the same on every retry (`derive_key`). Options: `task`,
    `tenant`, `subject` (whom the agent acts for), `reason`, `expires_in` (such as "2h") or
    `expires_at`, `not_before`, `after` (effects to be verified first, by name: each an effect, an
    id or a key) and `repeat_of`.
    """
    body = _proposal(type, params, key, options)
    return fetch(Effect, Call("POST", "/v1/effects", body, replayable=True))


def check(
    type: str,
    params: Mapping[str, Any] | None = None,
    *,
    key: str | None = None,
    **options: Unpack[ProposalOptions],
) -> Flow[Decision]:
    """Says what `propose` would do with the same arguments, and stores nothing."""
    body = _proposal(type, params, key, options)
    return fetch(Decision, Call("POST", "/v1/effects/check", body, replayable=True))


def propose_batch(proposals: Iterable[Proposal]) -> Flow[list[Effect | Problem]]:
    """Proposes up to 500 effects, independently, and returns an effect or a problem for each."""
    body = encode(_Batch, effects=proposals)
    if not body["effects"]:
        return []
    batch = yield from fetch(BatchResult, Call("POST", "/v1/effects/batch", body, replayable=True))
    return batch.items


def get(effect: Effect | str) -> Flow[Effect]:
    """The effect as it is now."""
    return fetch(Effect, Call("GET", effect_path(effect)))


def wait(effect: Effect | str, *, timeout: float | None = 60) -> Flow[Effect]:
    """Waits until the effect is closed or needs an operator, or `timeout` seconds have passed.

    It returns the effect in every case, so look at its `state`. `timeout=None` has no limit.
    """
    path = effect_path(effect)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        asked_at = time.monotonic()
        seconds = round(min(max(0, deadline - asked_at), MAX_WAIT_SECONDS), 3)
        poll = Call("GET", path, query={"wait": seconds}, long_poll_seconds=seconds)
        current = yield from fetch(Effect, poll)
        now = time.monotonic()
        if current.state.closed or current.needs_operator or not now < deadline:
            return current
        if (rest := min(asked_at + _SHORTEST_POLL_SECONDS, deadline) - now) > 0:
            yield Sleep(rest)


def list_effects(
    *,
    order: Literal["asc", "desc"] = "asc",
    limit: int | None = None,
    **filters: Unpack[EffectFilters],
) -> Listing[Effect]:
    """The effects that match every filter, oldest first, fetched page by page as you iterate.

    `limit` is the most to return in all. Filters: `state` (one or several), `outcome`, `type`,
    `provider`, `key`, `task`, `tenant`, `subject`, `resource`, `principal`, `owner`, `run`,
    `after` (an effect's id), `needs_operator`, `unresolved`, `next_step`, `situation`, `since` and
    `until`.
    For audits: `min_amount` and `max_amount` (in minor units of `unit`, with a charge's
    `decimals`), `approver`, `config`, `automatic` (sent with no vote) and `asserted`.
    `q` searches for any part of an id, ref, key, task, subject or resource. With `strict=True`, a
    name that could never match raises `Invalid`.
    """
    if limit is not None and limit < 0:
        raise Invalid.at("limit", "it cannot be negative")
    query = encode(EffectQuery, order=order, **filter_fields(filters))
    return Listing(Page[Effect], "/v1/effects", query, remaining=limit)


def list_events(effect: Effect | str) -> Listing[Event]:
    """The effect's history, oldest first."""
    return Listing(Page[Event], f"{effect_path(effect)}/events")


def summarize(by: Grouping = "state", **filters: Unpack[EffectFilters]) -> Flow[list[SummaryRow]]:
    """Counts and totals of the effects in each group, under the filters of `list_effects`."""
    query = encode(SummaryQuery, by=by, **filter_fields(filters))
    page = yield from fetch(Page[SummaryRow], Call("GET", "/v1/effects/summary", query=query))
    return page.items


def _proposal(
    type: str, params: Mapping[str, Any] | None, key: str | None, options: ProposalOptions
) -> JsonObject:
    fields: JsonObject = {**options, "params": {} if params is None else params}
    if isinstance(after := options.get("after"), Mapping):
        fields["after"] = {
            name: each.id if isinstance(each, Effect) else each for name, each in after.items()
        }
    return encode(Proposal, type=type, key=key, **fields)


def filter_fields(filters: EffectFilters) -> JsonObject:
    given = {name: value for name, value in filters.items() if value is not None}
    if given.get("approver") == []:
        raise Invalid.at("approver", "name at least one person, or leave the filter out")
    if isinstance(given.get("state"), str):
        given["state"] = [given["state"]]
    elif given.get("state") in ([], (), set()):
        # Sent as it is, "none of the states" would match every effect.
        raise Invalid.at("state", "name at least one state, or leave the filter out")
    return given
