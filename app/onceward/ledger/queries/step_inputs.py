"""What the forms on an effect's page offer, beyond the effect itself."""

from dataclasses import dataclass

from onceward.catalog import results
from onceward.catalog.effect_type import EffectType
from onceward.catalog.expressions.references import Path
from onceward.contract.requests import Filters, Paging
from onceward.contract.vocabulary import Role, State, Step
from onceward.domain.admission import staged
from onceward.domain.admission.staged import ChangedAmount, Place
from onceward.domain.authority import votes
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.effect import steps
from onceward.domain.effect.model import Effect
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.changed_amounts import changed_amounts
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.store.queries.lists import listing

_MOST_STAGED = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class StepInputs:
    type: EffectType
    owners: list[str]
    """Those to whom it might be assigned."""
    result_readers: dict[Path, list[str]]
    """Each member of its result, and what would need it, in words."""
    unchecked: list[ChangedAmount]
    """Changes to its dependencies' amounts that it may not reflect."""
    places: list[Place]
    """Where it states those dependencies' amounts, if the viewer may amend it."""

    @property
    def to_correct(self) -> list[Place]:
        return [each for each in self.places if each.change in self.unchecked and not each.is_right]


@reads
def step_inputs(uow: UnitOfWork, credential: Credential, effect_id: str) -> StepInputs:
    viewer = uow.caller(credential)
    effect = uow.find(viewer, effect_id).effect
    is_operator = Role.OPERATOR in viewer.roles
    changes = changed_amounts(uow, effect, dependencies_of(uow, effect), viewer)
    may_amend = _may_take(uow, viewer, effect, Step.AMEND)
    return StepInputs(
        type=uow.type_of(effect),
        owners=_owners(uow, viewer, effect) if is_operator else [],
        result_readers=_result_readers(uow, viewer, effect) if is_operator else {},
        unchecked=staged.unchecked(effect, changes),
        places=staged.places(effect, changes) if may_amend else [],
    )


@reads
def staged_to_check(uow: UnitOfWork, credential: Credential, effect_id: str) -> str | None:
    """An effect behind this one that the viewer can now bring into line with its new amount."""
    viewer = uow.caller(credential)
    effect = uow.find(viewer, effect_id).effect
    for each in _staged_behind(uow, viewer, effect) if effect.amended else ():
        if step_inputs.work(uow, credential, each.id).to_correct:
            return each.id
    return None


def _may_take(uow: UnitOfWork, viewer: Principal, effect: Effect, step: Step) -> bool:
    is_permitted = step in steps.permitted(effect, uow.type_of(effect).settings)
    return is_permitted and votes.is_open_to(step, viewer, effect)


def _staged_behind(uow: UnitOfWork, viewer: Principal, effect: Effect) -> list[Effect]:
    unsent = Filters(after=effect.id, state=[State.PENDING, State.AUTHORIZED])
    return listing.page(uow.tx, viewer, unsent, Paging(limit=_MOST_STAGED))[0]


def _owners(uow: UnitOfWork, viewer: Principal, effect: Effect) -> list[str]:
    """The types' owners, and the operators who reach the effect's tenant, and their groups."""
    types = uow.catalog.types
    known = {types[name].spec.owner for name in filter(viewer.sees_type, types)}
    for each in uow.principals.values():
        is_able = Role.OPERATOR in each.roles and not each.disabled and each.oversees(effect.tenant)
        if is_able and viewer.knows_of(each):
            known |= {each.name, *each.groups}
    return sorted(known)


def _result_readers(uow: UnitOfWork, viewer: Principal, effect: Effect) -> dict[Path, list[str]]:
    spec = uow.type_of(effect).spec
    readers: dict[Path, list[str]] = {path: [] for path in results.declared(spec)}
    for path in results.read_by_compensation(spec):
        readers.setdefault(path, []).append("its compensation")
    for each in _staged_behind(uow, viewer, effect):
        for name in (name for name, id in each.after.items() if id == effect.id):
            for path in results.read_by_dependant(uow.type_of(each).spec, name):
                readers.setdefault(path, []).append(f"the {each.type} staged behind it")
    # A member of which only parts are read is asked for by those parts.
    around = {path[:depth] for path in readers for depth in range(len(path))}
    return {path: list(dict.fromkeys(who)) for path, who in readers.items() if path not in around}
