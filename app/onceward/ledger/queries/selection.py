"""Several effects that an approver has ticked: before the decision, and after it."""

from collections.abc import Sequence
from dataclasses import dataclass

from onceward.contract.problems import Invalid
from onceward.contract.vocabulary import Role, Step
from onceward.domain.admission.staged import ChangedAmount
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries.effect_detail import EffectDetail, effect_detail
from onceward.ledger.queries.inbox import Item, items_of
from onceward.ledger.queries.step_inputs import step_inputs

MOST_SELECTED = 50


@dataclass(frozen=True, slots=True)
class Selected:
    detail: EffectDetail
    unchecked: list[ChangedAmount]
    """Changes to its dependencies' amounts, which only its own page can settle."""


@dataclass(frozen=True, slots=True)
class Result:
    item: Item
    stands: bool
    """The effect bears the decision: the viewer's vote, or a rejection."""


def require_reviewable(ids: Sequence[str]) -> None:
    if len(ids) > MOST_SELECTED:
        raise Invalid(f"At most {MOST_SELECTED} can be decided at once, and this is {len(ids)}.")


@reads
def to_review(uow: UnitOfWork, credential: Credential, ids: Sequence[str]) -> list[Selected]:
    uow.caller(credential, Role.APPROVER)
    require_reviewable(ids)
    details = (effect_detail.work(uow, credential, id) for id in ids)
    return [
        Selected(
            each,
            step_inputs.work(uow, credential, each.effect.id).unchecked
            if each.effect.after
            else [],
        )
        for each in details
    ]


@reads
def results(
    uow: UnitOfWork, credential: Credential, step: Step, ids: Sequence[str]
) -> list[Result]:
    viewer = uow.caller(credential, Role.APPROVER)
    require_reviewable(ids)
    effects = [uow.find(viewer, id).effect for id in ids]
    return [
        Result(
            item,
            any(vote.by == viewer.name for vote in effect.votes)
            if step is Step.APPROVE
            else effect.rejected_at is not None,
        )
        for effect, item in zip(effects, items_of(uow, viewer, effects), strict=True)
    ]
