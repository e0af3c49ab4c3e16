"""Takes a provider's signed event as evidence."""

import json
from collections.abc import Mapping
from datetime import datetime

from onceward.catalog.calls.provider_events import is_about_account
from onceward.catalog.spec.providers import Provider
from onceward.contract.problems import NotFound, Unauthenticated, Unavailable
from onceward.contract.vocabulary import EventKind, Source
from onceward.domain.delivery import evidence
from onceward.domain.effect import identity
from onceward.domain.effect.model import Effect
from onceward.executors.http import signatures
from onceward.executors.http.signatures import SignedEvent
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.delivery.isolation import isolating
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.step import require_whole_history
from onceward.store.queries import effects
from onceward.store.queries.history import events

_NOT_THE_TENANTS = (
    "No tenant of this name has signed this. Check the address, the provider's webhook scheme, "
    "the tenant's secret and both clocks, and that nothing alters the body."
)


async def receive(
    ledger: Ledger,
    provider_name: str,
    headers: Mapping[str, str],
    body: bytes,
    now: datetime,
    tenant: str | None = None,
) -> list[str]:
    """The ids of the effects that the event is about. What it showed is committed by then."""
    signer = await ledger.call(_signer, provider_name, tenant)
    assert signer.webhook
    try:
        event = await signatures.verify(signer.webhook, headers, body, now)
    except (Unauthenticated, Unavailable):
        if tenant:  # Anyone can call the route, so it must not tell which tenants exist.
            raise Unauthenticated(_NOT_THE_TENANTS) from None
        raise
    # Only an effect's own version of its type can say where its ref belongs in an event, and
    # today's types may look elsewhere. So every effect that is named anywhere gets asked.
    named = identity.first_refs_in(json.dumps(event.content).lower())
    if not named:
        return []
    return await ledger.call(take_event, provider_name, signer, event, named)


@reads
def _signer(uow: UnitOfWork, name: str, tenant: str | None) -> Provider:
    """The provider whose secret must have signed. If all tenants share that, it is as written."""
    provider = uow.catalog.providers.get(name)
    if not (provider and provider.webhook):
        raise NotFound("No provider of this name accepts events. It needs the key `webhook`.")
    if provider.webhook.is_for_each_tenant != bool(tenant):
        route = f"/v1/webhooks/{name}" + ("" if tenant else "/TENANT")
        raise NotFound(f"This provider's events go to {route}.")
    if not (signer := uow.provider_for(name, tenant) if tenant else provider):
        raise Unauthenticated(_NOT_THE_TENANTS)
    return signer


@writes
def take_event(
    uow: UnitOfWork, provider_name: str, signer: Provider, event: SignedEvent, first_refs: set[str]
) -> list[str]:
    require_whole_history(uow)  # The attempt that the event tells of may be missing.
    concerned, drafts = [], []
    for stored in effects.by_first_ref(uow.tx, first_refs, lock=True):
        effect = stored.effect
        if effect.erased or effect.provider != provider_name:
            continue
        if not _is_about_its_account(uow, effect, signer, event):
            continue
        effect_type = uow.type_of(effect)
        ref = effect_type.ref_in(event.content)
        if ref is None or all(attempt.ref != ref for attempt in effect.attempts):
            continue
        concerned.append(effect.id)
        if _was_taken(uow, effect, event):
            continue
        draft = uow.open(stored)
        with isolating(draft):
            context = uow.context(draft.recorded, dependencies_of(uow, effect))
            finding = event.redact(effect_type.read_event(context, event.content))
            evidence.weigh(draft, finding, evidence.Inquiry(ref, uow.now))
        if draft.changes:
            drafts.append(draft)
    save(uow, drafts)
    return concerned


def _is_about_its_account(
    uow: UnitOfWork, effect: Effect, signer: Provider, event: SignedEvent
) -> bool:
    provider = uow.for_tenant(signer, effect.tenant) if signer.lacks_tenant else signer
    if not provider or provider.account_id != effect.account:
        return False
    return is_about_account(provider, event.content)


def _was_taken(uow: UnitOfWork, effect: Effect, event: SignedEvent) -> bool:
    """Weighed a second time, an event could overturn the verdict that an operator gave on it."""
    return any(
        (seen := entry.view().data.evidence)
        and seen.source is Source.WEBHOOK
        and seen.receipt
        and seen.receipt.request_id == event.id
        for entry in events.of_stream(uow.tx, effect.id)
        if entry.kind is EventKind.EVIDENCE
    )
