"""What a person reads before deciding on an effect, beyond the effect's own fields."""

from collections.abc import Iterator
from dataclasses import dataclass

from onceward.catalog.preview import Preview
from onceward.domain.admission.dependencies import After
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect
from onceward.domain.views.changes import Changes, changes_of
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders.changed_amounts import as_proposed, mark_of
from onceward.ledger.loaders.dependencies import dependencies_of

_MOST_EARLIER = 20


@dataclass(frozen=True, slots=True)
class Review:
    preview: Preview
    changes: Changes | None
    earlier_changes: list[Changes]
    """Those of the effects that it comes after, directly or not, within the viewer's scopes."""
    follows: str
    """The mark of its dependencies, which its request may quote and its digest does not cover."""


def review_of(uow: UnitOfWork, viewer: Principal, effect: Effect, after: After) -> Review:
    masked_after = {
        name: _masked(uow, viewer, each) if viewer.may_see(each) else None
        for name, each in after.items()
    }
    context, masked = uow.context(effect, after), _masked(uow, viewer, effect)
    earlier = (_changes(uow, viewer, each) for each in _earlier(uow, viewer, after))
    return Review(
        preview=Preview(uow.type_of(effect), context, masked, masked_after),
        changes=_changes(uow, viewer, effect),
        earlier_changes=[each for each in earlier if each],
        follows=mark_of(uow, after),
    )


def _earlier(uow: UnitOfWork, viewer: Principal, after: After) -> Iterator[Effect]:
    seen, unvisited = set[str](), list(after.values())
    while unvisited and len(seen) < _MOST_EARLIER:
        effect = unvisited.pop(0)
        if effect.id not in seen and viewer.may_see(effect):
            seen.add(effect.id)
            yield effect
            if effect.after:
                unvisited += dependencies_of(uow, effect).values()


def _changes(uow: UnitOfWork, viewer: Principal, effect: Effect) -> Changes | None:
    if not effect.amended or effect.erased:
        return None
    charge_params, masked = uow.type_of(effect).charge_params, _masked(uow, viewer, effect)
    return changes_of(effect, as_proposed(uow, effect).charge, charge_params, masked)


def _masked(uow: UnitOfWork, viewer: Principal, effect: Effect) -> frozenset[str]:
    sensitive = uow.type_of(effect).settings.sensitive
    return frozenset() if viewer.sees_unmasked(effect) else sensitive
