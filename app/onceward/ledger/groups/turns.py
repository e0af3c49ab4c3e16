"""Takes a group's step on its next member.

Each member has a transaction of its own, which locks the group, checks its maker's rights, takes
the step and stores the result. So no crash or second node can take a step twice, and a stop comes
between two members. Several members in one transaction would take their locks out of order.
"""

from onceward.contract import requests
from onceward.contract.operating.group_steps import Action, Instruction, Item, Seen
from onceward.contract.problems import (
    Forbidden,
    OncewardError,
    Unauthenticated,
    Unavailable,
    WrongState,
)
from onceward.contract.vocabulary import Step
from onceward.domain.groups import results
from onceward.domain.groups.model import Group, Member, roles_for
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.steps.as_seen import take_as_seen
from onceward.ledger.steps.step import lock_with_relatives
from onceward.store.queries import effects, group_steps
from onceward.store.queries.access import tokens
from onceward.store.queries.history import events

_REQUESTS: dict[Action, type[requests.StepRequest]] = {
    Action.REDELIVER: requests.Redeliver,
    Action.RESOLVE: requests.Resolve,
    Action.ASSIGN: requests.Assign,
    Action.CANCEL: requests.Cancel,
    Action.ACKNOWLEDGE: requests.Reasoned,
    Action.APPROVE: requests.Approve,
    Action.REJECT: requests.Reasoned,
}


@reads
def due(uow: UnitOfWork) -> dict[str, Action]:
    """The groups that can go on now. During a hold they all wait."""
    ids = [] if uow.tx.hold else group_steps.due(uow.tx)
    found = filter(None, (group_steps.get(uow.tx, id) for id in ids))
    return {group.id: group.instruction.step for group in found}


@writes
def take_next(uow: UnitOfWork, id: str) -> Item | None:
    """Gives None if the group cannot go on."""
    if not (group := ready(uow, id)):
        return None
    [member] = group_steps.untried(uow.tx, id, 1)
    uow.tx.suspects.append(member.seen.id)
    try:
        item = if_barred(uow, group, member) or _take(uow, group, member)
    except OncewardError as refusal:
        item = after_refusal(uow, group, member.seen, refusal)
    finish(uow, group, member, item)
    return item


@writes
def give_up_on(uow: UnitOfWork, id: str, effect_id: str) -> None:
    """Sets aside the next member after its transaction failed, so that the others go on."""
    if group := ready(uow, id):
        [member] = group_steps.untried(uow.tx, id, 1)
        if member.seen.id == effect_id:
            finish(uow, group, member, results.of_fault(effect_id))


def ready(uow: UnitOfWork, id: str) -> Group | None:
    """Locks the group if it can go on. It is stopped if its maker has lost the right."""
    group = group_steps.get(uow.tx, id)
    if not group or not group.is_running or uow.tx.hold:
        return None
    if why := _why_not_allowed(uow, group):
        group.stop(why, uow.now)
        group_steps.put(uow.tx, group)
        return None
    return group


def finish(uow: UnitOfWork, group: Group, member: Member, item: Item) -> None:
    group_steps.set_result(uow.tx, group.id, member.number, item)
    group.count_result(item.result, uow.now)
    group_steps.put(uow.tx, group)


def if_barred(uow: UnitOfWork, group: Group, member: Member) -> Item | None:
    if not (why := group.bar_to(member)):
        return None
    maker = uow.caller(group.credential)
    found = (effect for effect, _ in effects.by_id(uow.tx, [member.seen.id]))
    return results.refused(member.seen.id, why, next(filter(maker.may_see, found), None))


def after_refusal(uow: UnitOfWork, group: Group, seen: Seen, refusal: OncewardError) -> Item:
    if isinstance(refusal, Unavailable):
        raise refusal
    maker, problem = uow.caller(group.credential), refusal.problem
    for effect, _ in effects.by_id(uow.tx, [seen.id]):
        if maker.may_see(effect):
            history = [entry.view() for entry in events.of_stream(uow.tx, seen.id)]
            changed = results.if_changed(seen, problem, effect, history)
            return changed or results.of_refusal(seen.id, problem, effect)
    return results.of_refusal(seen.id, problem, None)


def _why_not_allowed(uow: UnitOfWork, group: Group) -> str | None:
    try:
        maker = uow.caller(group.credential, *roles_for(group.instruction.step))
    except Unauthenticated:
        return f"{group.by} was disabled, or the token that started it was revoked."
    except Forbidden as refusal:
        return refusal.problem.detail
    if (group.tenants or maker.tenants) and not group_steps.get(uow.tx, group.id, maker):
        return f"The tenants of {group.by} have changed."
    # `caller` knows only the revoked tokens that have not expired.
    token = tokens.get(uow.tx, group.token_id) if group.token_id else None
    return "The token that started it was revoked." if token and token.revoked else None


def _take(uow: UnitOfWork, group: Group, member: Member) -> Item:
    seen, credential, instruction = member.seen, group.credential, group.instruction_for(member)
    lock_with_relatives(uow, seen.id, Step(instruction.step))
    before = uow.find(uow.caller(credential), seen.id, lock=True).effect
    if before.erased:  # The member's own reason went with it, so no request can be made.
        raise WrongState(f"Cannot {instruction.step}: its payload has been erased.")
    request = _request(instruction, seen)
    taken = take_as_seen.work(uow, credential, seen.id, Step(instruction.step), request)
    return results.of_step(instruction.step, before, taken.effect)


def _request(instruction: Instruction, seen: Seen) -> requests.StepRequest:
    shape = _REQUESTS[instruction.step]
    given = instruction.model_dump() | seen.model_dump(include={"version", "digest"})
    given["outcome"] = instruction.verdict
    return shape.model_validate({name: given.get(name) for name in shape.model_fields})
