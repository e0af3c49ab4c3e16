"""The part of admission that needs no lock, done before the transaction that others share.

It uses the configuration that this node saw last. What it finds is kept by the type's version, so
a transaction under another version does the work again, and no decision rests on a stale one.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from onceward.catalog.effect_type import EffectType
from onceward.catalog.params.sizes import ErrorAllowance, size_of
from onceward.catalog.prepared import Prepared
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.requests import Proposal
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.registry import Registry
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads

LARGEST_ON_THE_LOOP = 100
"""Parameters up to this size cost less to prepare than to hand to a thread."""


async def prepare(
    ledger: Ledger, credential: Credential, proposals: Sequence[Proposal]
) -> list[Prepared]:
    """Prepares the proposals of one request."""
    work = partial(_prepare, ledger.registry, proposals)
    if _are_small([each.params for each in proposals]):
        return work(every_version=False)
    sender = ledger.sender_of(credential)
    return await ledger.background.run_if_room(partial(work, every_version=True), sender)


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


def _prepare(
    registry: Registry, proposals: Sequence[Proposal], *, every_version: bool
) -> list[Prepared]:
    """`every_version` adds the older versions under which twins are sought."""
    types, allowance = registry.latest.catalog.types, ErrorAllowance()
    each_prepared = [Prepared(each.params, allowance) for each in proposals]
    for proposal, prepared in zip(proposals, each_prepared, strict=True):
        if effect_type := types.get(proposal.type):
            prepared.work_out(effect_type)
        for version in registry.known_content_versions(proposal.type) if every_version else ():
            with suppress(Invalid):
                prepared.params(version)
    return each_prepared


@reads
def _type_of(uow: UnitOfWork, credential: Credential, effect_id: str) -> EffectType:
    approver = uow.caller(credential, Role.APPROVER)
    return uow.type_of(uow.find(approver, effect_id).effect)
