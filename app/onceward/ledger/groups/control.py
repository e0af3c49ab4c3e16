"""People start, watch and stop group steps, and the service forgets old ones."""

from datetime import timedelta

from onceward.contract.operating.group_steps import GroupStep, Item, ItemQuery, StartGroupStep
from onceward.contract.problems import Forbidden, NotFound, WrongState
from onceward.contract.requests import Paging
from onceward.contract.views import Effect, Page
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.groups.model import Group, roles_for
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.groups.preview import MEMBERS_AT_ONCE
from onceward.ledger.steps.step import require_whole_history
from onceward.store.queries import effects, group_steps

_RESTORED = (
    "The database was restored, so it may have gone further than its results show. "
    "Check its untried effects at the provider before you act on them again."
)


@reads
def get(uow: UnitOfWork, credential: Credential, id: str) -> GroupStep:
    return _find(uow, uow.caller(credential), id).view(uow.now, uow.tx.hold)


@reads
def list_started(uow: UnitOfWork, credential: Credential, paging: Paging) -> Page[GroupStep]:
    found, cursor = group_steps.started(uow.tx, uow.caller(credential), paging)
    return Page(items=[each.view(uow.now, uow.tx.hold) for each in found], next_cursor=cursor)


@reads
def list_items(uow: UnitOfWork, credential: Credential, id: str, query: ItemQuery) -> Page[Item]:
    _find(uow, uow.caller(credential), id)
    items, cursor = group_steps.items(uow.tx, id, query)
    return Page(items=items, next_cursor=cursor)


@reads
def effects_now(uow: UnitOfWork, credential: Credential, ids: list[str]) -> dict[str, Effect]:
    """The effects of some items as they are now, where the caller may see them."""
    viewer = uow.caller(credential)
    found = [effect for effect, _ in effects.by_id(uow.tx, ids) if viewer.may_see(effect)]
    return {each.id: each for each in uow.views(found, viewer)}


@writes
def start(uow: UnitOfWork, credential: Credential, id: str, request: StartGroupStep) -> GroupStep:
    caller = uow.caller(credential)
    group = _find(uow, caller, id)
    if group.by != caller.name:
        raise Forbidden("Only the person who previewed a group step can start it.")
    caller.require(*roles_for(group.instruction.step))
    if not group.started_at:
        require_whole_history(uow)
        if group.count and not group_steps.is_untried(uow.tx, id, group.count):
            raise WrongState("The preview broke off, and nothing was done. Make a new one.")
    group.start(credential, request.accept_duplicate, uow.now)
    group_steps.put(uow.tx, group)
    uow.wakeups.groups_in = timedelta(0)
    return group.view(uow.now, uow.tx.hold)


@writes
def stop(uow: UnitOfWork, credential: Credential, id: str) -> GroupStep:
    caller = uow.caller(credential)
    group = _find(uow, caller, id)
    if group.by != caller.name:
        caller.require(Role.OPERATOR)
    group.stop(f"Stopped by {caller.name}.", uow.now)
    group_steps.put(uow.tx, group)
    return group.view(uow.now, uow.tx.hold)


def stop_all_after_restore(uow: UnitOfWork) -> None:
    """Previews are included, since the lost history may have started them."""
    for group in group_steps.unended(uow.tx):
        group.stop(_RESTORED, uow.now)
        group_steps.put(uow.tx, group)


@reads
def outlived(uow: UnitOfWork) -> str | None:
    return group_steps.outlived(uow.tx)


@writes
def forget_part(uow: UnitOfWork, id: str) -> None:
    group_steps.forget_part(uow.tx, id, MEMBERS_AT_ONCE)


def _find(uow: UnitOfWork, viewer: Principal, id: str) -> Group:
    if group := group_steps.get(uow.tx, id, viewer):
        return group
    raise NotFound("No group step that you may see has this id.")
