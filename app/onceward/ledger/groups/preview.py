"""Freezes the members of a group step, and says what it would do."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from onceward.contract.operating import sums
from onceward.contract.operating.group_steps import (
    MAX_GROUP,
    GroupStep,
    Instruction,
    NewGroupStep,
    Refusal,
    Seen,
)
from onceward.contract.values import Charge
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.groups import refusals, requests
from onceward.domain.groups.model import Group, Member, roles_for, without_personal_data
from onceward.domain.groups.refusals import Why
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork, no_such_effect
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.queries.filters import normalized
from onceward.store.queries import group_steps
from onceward.store.queries.lists import outlines
from onceward.store.queries.lists.outlines import Outline

MEMBERS_AT_ONCE = 2000
"""Members are stored in parts, so that other writers get their turns in between."""
JUDGED_SINGLY = 500
"""In a larger group, one effect is judged for all that are like it."""


async def preview(ledger: Ledger, credential: Credential, request: NewGroupStep) -> GroupStep:
    group, members = await ledger.call(survey, credential, request)
    # The group is stored first, so that the purge finds the members if this breaks off.
    view = await ledger.call(store, group, members[:MEMBERS_AT_ONCE])
    for start in range(MEMBERS_AT_ONCE, len(members), MEMBERS_AT_ONCE):
        await ledger.call(_store_members, group.id, members[start : start + MEMBERS_AT_ONCE])
    return view


@reads
def survey(
    uow: UnitOfWork, credential: Credential, request: NewGroupStep
) -> tuple[Group, list[Member]]:
    """Reads one snapshot, so the count, the money and the members agree."""
    maker = uow.caller(credential, *roles_for(request.step))
    instruction = requests.checked(request)
    filters = request.filters and request.filters.model_copy(update={"strict": True})
    if filters:
        filters = normalized(uow, maker, filters)
        requests.require_size(outlines.count_up_to(uow.tx, maker, filters, MAX_GROUP + 1))
        found = outlines.matching(uow.tx, maker, filters)
        chosen = [Seen(id=each.id, version=each.version) for each in found]
    else:
        chosen = request.effects or []
        requests.require_size(len(chosen))
        found = outlines.by_id(uow.tx, maker, [each.id for each in chosen])
    foreseen = _foreseen(uow, maker, instruction, chosen, found)
    group = Group(
        id=uow.new_id("grp"),
        instruction=instruction,
        by=maker.name,
        scopes=maker.scopes,
        task=maker.confined_to,
        tenants=maker.bound_to,
        filters=without_personal_data(filters) if filters else None,
        count=len(chosen),
        totals=_totals(found),
        refusals=tuple(
            Refusal(code=why.code, detail=why.detail, count=count)
            for why, count in Counter(filter(None, foreseen)).most_common()
        ),
        created_at=uow.now,
    )
    members = [
        Member(number, seen, why)
        for number, (seen, why) in enumerate(zip(chosen, foreseen, strict=True), 1)
    ]
    return group, members


@writes
def store(uow: UnitOfWork, group: Group, members: Sequence[Member]) -> GroupStep:
    group_steps.put(uow.tx, group)
    group_steps.add_members(uow.tx, group.id, members)
    return group.view(uow.now, uow.tx.hold)


@writes
def _store_members(uow: UnitOfWork, id: str, members: Sequence[Member]) -> None:
    group_steps.add_members(uow.tx, id, members)


def _foreseen(
    uow: UnitOfWork,
    maker: Principal,
    instruction: Instruction,
    chosen: Sequence[Seen],
    found: Sequence[Outline],
) -> list[Why | None]:
    known = {each.id: each for each in found}
    judged: dict[object, Why | None] = {}

    def judge(seen: Seen) -> Why | None:
        if not (outline := known.get(seen.id)):
            return refusals.why(no_such_effect().problem)
        if outline.version != seen.version:
            return None  # It may well have been done already, which is no refusal.
        alike = seen.id if len(chosen) <= JUDGED_SINGLY else (outline.likeness, seen.verdict)
        if alike in judged:
            return judged[alike]
        draft = uow.open(uow.find(maker, seen.id))
        provider = uow.provider_of(draft.effect)
        span = uow.span_for(provider) if provider else timedelta(0)
        why = refusals.foresee(draft, maker, instruction.for_one(seen), span)
        if refusals.applies_to_all_alike(why, instruction.step, draft.effect.state):
            judged[alike] = why
        return why

    return list(map(judge, chosen))


def _totals(found: Sequence[Outline]) -> tuple[Charge, ...]:
    amounts = Counter[tuple[str, int | None]]()
    for each in found:
        if each.unit:
            amounts[each.unit, each.decimals] += each.amount
    return sums.totals_of_amounts(amounts)
