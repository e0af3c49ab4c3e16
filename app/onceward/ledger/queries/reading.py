"""Reads effects, their history and their types, and waits for an effect to settle."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from onceward.catalog.effect_type import EffectType
from onceward.contract import views
from onceward.contract.problems import OncewardError
from onceward.contract.requests import Filters, Paging, SummaryQuery
from onceward.contract.views import Effect, Event, Page, SummaryRow
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import or_refusal, reads, unless_refused
from onceward.ledger.queries.filters import normalized
from onceward.ledger.queries.pages import page_of
from onceward.store.queries.history import events
from onceward.store.queries.lists import listing

POLL_SECONDS = 0.5
"""How soon a wait notices what another process has done."""


@reads
def get_effect(uow: UnitOfWork, credential: Credential, effect_id: str) -> Effect:
    viewer = uow.caller(credential)
    return uow.view(uow.find(viewer, effect_id).effect, viewer)


async def wait_for_effect(
    ledger: Ledger, credential: Credential, effect_id: str, seconds: float
) -> Effect:
    """Returns early once it is closed or needs an operator. Holds no connection while it waits."""
    if not seconds:
        return await _look_at(ledger, credential, effect_id)
    deadline = asyncio.get_running_loop().time() + seconds
    with ledger.wakeup_bus.watching(effect_id) as settled:
        while True:
            settled.clear()
            effect = await _look_at(ledger, credential, effect_id)
            if effect.state.closed or effect.needs_operator or _time_left(ledger, deadline) <= 0:
                return effect
            await _until_settled(ledger, effect_id, settled, deadline)


async def _look_at(ledger: Ledger, credential: Credential, effect_id: str) -> Effect:
    """Reads in a batch, because one commit can end hundreds of waits."""
    sender = ledger.sender_of(credential)
    [found] = await ledger.batched(_get_effects, [(credential, effect_id)], sender)
    return unless_refused(found)


async def _until_settled(
    ledger: Ledger, effect_id: str, settled: asyncio.Event, deadline: float
) -> None:
    while (left := _time_left(ledger, deadline)) > 0:
        # Every wait polls on the same beat, so that they all share one query.
        next_beat_in = POLL_SECONDS - time.monotonic() % POLL_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(min(left, next_beat_in)):
                await settled.wait()
        if settled.is_set() or any(await ledger.batched(_are_settled, [effect_id])):
            return


def _time_left(ledger: Ledger, deadline: float) -> float:
    return 0 if ledger.wakeup_bus.closing else deadline - asyncio.get_running_loop().time()


@reads
def _get_effects(
    uow: UnitOfWork, asked: Sequence[tuple[Credential, str]]
) -> list[Effect | OncewardError]:
    return [or_refusal(get_effect.work, uow, credential, id) for credential, id in asked]


@reads
def _are_settled(uow: UnitOfWork, ids: Sequence[str]) -> list[bool]:
    settled = listing.settled_among(uow.tx, ids)
    return [id in settled for id in ids]


@reads
def list_effects(
    uow: UnitOfWork, credential: Credential, filters: Filters, paging: Paging
) -> Page[Effect]:
    viewer = uow.caller(credential)
    found, cursor = listing.page(uow.tx, viewer, normalized(uow, viewer, filters), paging)
    return Page(items=uow.views(found, viewer), next_cursor=cursor)


@reads
def summarize(uow: UnitOfWork, credential: Credential, query: SummaryQuery) -> Page[SummaryRow]:
    viewer = uow.caller(credential)
    return Page(items=listing.summary(uow.tx, viewer, normalized(uow, viewer, query), query.by))


@reads
def list_events(
    uow: UnitOfWork, credential: Credential, effect_id: str, paging: Paging
) -> Page[Event]:
    uow.find(uow.caller(credential), effect_id)
    entries, cursor = events.page(uow.tx, effect_id, paging)
    return Page(items=[entry.view() for entry in entries], next_cursor=cursor)


@reads
def list_types(uow: UnitOfWork, credential: Credential, paging: Paging) -> Page[views.EffectType]:
    viewer = uow.caller(credential)
    names = [
        name
        for name, each in uow.catalog.types.items()
        # An agent's tools are made from this list.
        if viewer.sees_type(name) and not (each.spec.asks_approval and Role.AGENT in viewer.roles)
    ]
    return page_of({name: _type_view(uow.catalog.types[name]) for name in names}, paging)


def _type_view(effect_type: EffectType) -> views.EffectType:
    spec, settings = effect_type.spec, effect_type.settings
    return views.EffectType(
        name=effect_type.name,
        version=effect_type.version,
        description=spec.description,
        provider=spec.provider,
        owner=spec.owner,
        reversibility=spec.reversibility,
        params=effect_type.params_schema,
        after=spec.after,
        expires_in=settings.expires_in,
        evidence=settings.evidence,
        guarantee=settings.guarantee,
        guarantee_text=settings.guarantee_text,
        compensation=spec.compensation.type if spec.compensation else None,
        repeat_window=spec.repeat_window,
    )
