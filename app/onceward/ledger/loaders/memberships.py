"""Keeps effects filed in the groups that rules with a `per` put them in."""

from collections.abc import Iterable, Iterator, Sequence

from onceward.catalog.catalog import Catalog
from onceward.catalog.rules import Rule
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import recent, subtotals
from onceward.domain.limits.recent import Membership
from onceward.domain.limits.subtotals import Move
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.history import past
from onceward.store.queries.limits.recent import memberships

_PLACING_FIELDS = frozenset({"digest", "facts", "admitted_at", "facts_judged_at"})


def file_changes(uow: UnitOfWork, drafts: Iterable[Draft]) -> list[Move]:
    changed = [
        draft
        for draft in drafts
        if uow.catalog.grouping_rules_for(draft.effect.type) and _may_have_changed(draft)
    ]
    before = past.filed_groups(
        uow.tx, [each.effect.id for each in changed if each.original.version]
    )
    after = _file(uow, uow.catalog, [each.recorded for each in changed])
    moves: list[Move] = []
    for draft in changed:
        id = draft.effect.id
        for per in {rule.per_key for rule in uow.catalog.grouping_rules_for(draft.effect.type)}:
            old = before[id].get(per)
            new = after.get((id, per), old)
            moves += subtotals.moves(per, (draft.original, old), (draft.recorded, new))
    return moves


def file_stored(uow: UnitOfWork, catalog: Catalog, stored: Sequence[Effect]) -> None:
    """Files effects under each `per` that is new in the catalog, and so has no subtotals yet."""
    _file(uow, catalog, stored, except_in=uow.catalog)


def types_with_new_rules(uow: UnitOfWork, catalog: Catalog, types: Iterable[str]) -> list[str]:
    """The types that gain a `per`, whose stored effects must be filed however old they are."""

    def pers(of: Catalog, type_name: str) -> set[str]:
        return {rule.per_key for rule in of.grouping_rules_for(type_name)}

    return [name for name in types if pers(catalog, name) - pers(uow.catalog, name)]


def places(
    uow: UnitOfWork, catalog: Catalog, effect: Effect
) -> Iterator[tuple[Rule, Membership | None]]:
    for rule in () if effect.is_notification else catalog.grouping_rules_for(effect.type):
        yield rule, recent.filing(rule, uow.context(effect), uow.type_of(effect).settings.facts)


def _may_have_changed(draft: Draft) -> bool:
    """An effect that counts again may have been passed over when its rule was added."""
    if draft.original.closed_as_not_happened != draft.recorded.closed_as_not_happened:
        return True
    return any(change.fields & _PLACING_FIELDS for change in draft.changes)


def _file(
    uow: UnitOfWork, catalog: Catalog, changed: Sequence[Effect], except_in: Catalog | None = None
) -> dict[tuple[str, str], Membership | None]:
    """An erased effect stays where it was filed, since nothing else tells its group any longer."""
    kept = past.filed_groups(uow.tx, [effect.id for effect in changed if effect.erased])
    filed = {
        (effect.id, rule.per_key): place
        for effect in changed
        for rule, place in places(uow, catalog, effect)
        if rule.per_key not in kept[effect.id]
        and not (except_in and rule.per_key in except_in.recent_windows(effect.type))
    }
    memberships.file(uow.tx, filed)
    return filed
