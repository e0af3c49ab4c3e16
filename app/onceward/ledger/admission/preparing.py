"""The part of admission that needs no lock, done before the transaction that others share.

It uses the configuration that this node saw last. What it finds is kept by the type's version, so
a transaction under another version does the work again, and no decision rests on a stale one.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from onceward.catalog.effect_type import EffectType
from onceward.catalog.params.sizes import Allowance, size_of
from onceward.catalog.prepared import Prepared
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, TooLarge
from onceward.contract.requests import Proposal
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.registry import Registry
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads

LARGEST_ON_THE_LOOP = 100
"""Parameters up to this size cost less to prepare than to hand to a thread."""
MOST_DEFAULTS_IN_A_REQUEST = 500_000
"""Past it the whole request is refused, so that no proposal's answer depends on its batch-mates."""


async def prepare(
    ledger: Ledger, credential: Credential, proposals: Sequence[Proposal]
) -> list[Prepared]:
    """Prepares the proposals of one request."""
    if _are_small([each.params for each in proposals]):
        return _prepare(ledger.registry, proposals)
    work = partial(_prepare_large, ledger.registry, proposals)
    return await ledger.background.run_if_room(work, ledger.sender_of(credential))


async def prepare_amendment(
    ledger: Ledger, credential: Credential, effect_id: str, params: JsonObject
) -> Prepared:
    """The effect has to be read to learn its type, which only large parameters are worth."""
    prepared = Prepared(params)
    if not _are_small([params]):
        work = partial(prepared.work_out, await ledger.call(_type_of, credential, effect_id))
        await ledger.background.run_if_room(work, ledger.sender_of(credential))
    return prepared


def _are_small(params: list[JsonObject | str]) -> bool:
    return size_of(params, LARGEST_ON_THE_LOOP) <= LARGEST_ON_THE_LOOP


def _prepare(registry: Registry, proposals: Sequence[Proposal]) -> list[Prepared]:
    types, allowance = registry.latest.catalog.types, Allowance()
    each_prepared = [Prepared(each.params, allowance) for each in proposals]
    for proposal, prepared in zip(proposals, each_prepared, strict=True):
        if effect_type := types.get(proposal.type):
            prepared.work_out(effect_type)
        if allowance.defaults_filled > MOST_DEFAULTS_IN_A_REQUEST:
            raise TooLarge(
                f"These proposals need over {MOST_DEFAULTS_IN_A_REQUEST:,} defaults together. "
                "Nothing was stored. Send fewer at a time."
            )
    return each_prepared


def _prepare_large(registry: Registry, proposals: Sequence[Proposal]) -> list[Prepared]:
    """Adds the older versions under which twins are sought."""
    each_prepared = _prepare(registry, proposals)
    for proposal, prepared in zip(proposals, each_prepared, strict=True):
        for version in registry.known_content_versions(proposal.type):
            with suppress(Invalid):
                prepared.params(version)
    return each_prepared


@reads
def _type_of(uow: UnitOfWork, credential: Credential, effect_id: str) -> EffectType:
    approver = uow.caller(credential, Role.APPROVER)
    return uow.type_of(uow.find(approver, effect_id).effect)
