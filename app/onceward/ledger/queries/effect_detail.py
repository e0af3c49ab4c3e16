"""All that a person needs to decide about one effect, read in one transaction."""

from dataclasses import dataclass, replace

from onceward.contract import views
from onceward.contract.requests import Filters, Paging
from onceward.contract.values import Budget
from onceward.contract.vocabulary import Reversibility, Step
from onceward.domain.authority import votes
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.loaders.ballots import as_ruled_today
from onceward.ledger.loaders.budget_totals import budgets_of
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.ledger.queries.review import Review, review_of
from onceward.store.queries.history import events
from onceward.store.queries.lists import listing, overview

MOST_NEIGHBOURS = 6
MOST_DEPENDANTS = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class EffectDetail:
    effect: views.Effect
    events: list[views.Event]
    reversibility: Reversibility
    guarantee: str
    budgets: tuple[Budget, ...]
    neighbours: list[views.Effect]
    """Other effects on its resource, rejections first."""
    dependencies: dict[str, views.Effect]
    dependants: views.Page[views.Effect]
    awaits_dependencies: bool
    review: Review
    staged: dict[str, Review]
    """By the id of each of `dependants`."""
    paused: bool
    steps: list[Step]
    """The effect's `next_actions` that are the viewer's to take."""
    barred: str | None
    """Why the viewer cannot vote."""


@reads
def effect_detail(uow: UnitOfWork, credential: Credential, effect_id: str) -> EffectDetail:
    tx, viewer = uow.tx, uow.caller(credential)
    effect = as_ruled_today(uow, uow.find(viewer, effect_id).effect)
    effect_type, view = uow.type_of(effect), uow.view(effect, viewer)
    types = {effect.type, *uow.catalog.types}
    neighbours = overview.on_same_resource(tx, viewer, effect, types, MOST_NEIGHBOURS)
    paging = Paging(limit=MOST_DEPENDANTS)
    dependants, more = listing.page(tx, viewer, Filters(after=effect.id), paging)
    after = Dependencies.load(uow, [effect, *dependants])
    effect = replace(effect, barred_voters=effect.barred_given(after.of(effect).values()))
    return EffectDetail(
        effect=view,
        events=[entry.view() for entry in events.of_stream(tx, effect.id)],
        reversibility=effect_type.spec.reversibility,
        guarantee=effect_type.settings.guarantee_text,
        budgets=() if effect.erased else budgets_of(uow, effect, viewer),
        # An erased effect's neighbours would give away the resource that was erased.
        neighbours=[] if effect.erased else uow.views(neighbours, viewer),
        dependencies={
            name: uow.view(each, viewer)
            for name, each in after.of(effect).items()
            if viewer.may_see(each)
        },
        dependants=views.Page(items=uow.views(dependants, viewer), next_cursor=more),
        awaits_dependencies=effect.awaits_dependencies,
        review=review_of(uow, viewer, effect, after.of(effect)),
        staged={each.id: review_of(uow, viewer, each, after.of(each)) for each in dependants},
        paused=uow.is_paused(effect),
        steps=[
            step
            for step in (*view.next_actions, *view.more_actions)
            if votes.is_open_to(step, viewer, effect)
        ],
        barred=votes.bar_to_voting(viewer, effect),
    )
