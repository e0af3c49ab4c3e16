"""Checks the subtotals that `recent` reads against their effects, a few in each snapshot."""

from collections.abc import Mapping, Sequence

from onceward.audit.report import Report
from onceward.domain.limits import subtotals
from onceward.domain.limits.recent import Group, Neighbour
from onceward.domain.limits.subtotals import Subtotal
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.queries.limits.recent import group_members
from onceward.store.queries.limits.recent import subtotals as stored
from onceward.store.queries.limits.recent.group_members import Span

BLOCKS_AT_ONCE = 200


def check(ledger: Ledger, report: Report) -> None:
    after, wrong = "", set[Group]()
    try:
        while checked := ledger.run(_check_some, after):
            wrong.update(group for _, group, is_true in checked if not is_true)
            after = checked[-1][0]
    except (ValueError, TypeError, LookupError, OverflowError):
        report.add("recent", "its subtotals cannot be read")
    for group in sorted(wrong):
        where = f"recent of {group.type} in the group {group.name}"
        report.add(where, "its subtotals are not what its effects add up to")


@reads
def _check_some(uow: UnitOfWork, after: str) -> list[tuple[str, Group, bool]]:
    """Gives the id and group of each subtotal, and whether it is true."""
    listed = stored.listed(uow.tx, after, BLOCKS_AT_ONCE)
    wanted = [
        (group, needed)
        for group, number in listed.values()
        for needed in (number, *subtotals.summing(number - 1))
    ]
    found = stored.numbered(uow.tx, wanted)
    blocks = [(id, group, found[group][number]) for id, (group, number) in listed.items()]
    spans = [Span(group, each.since, each.until) for _, group, each in blocks]
    members = group_members.in_spans(uow.tx, spans)
    return [
        (id, group, _is_true(subtotal, own, found[group]))
        for (id, group, subtotal), own in zip(blocks, members, strict=True)
    ]


def _is_true(
    subtotal: Subtotal, members: Sequence[Neighbour], earlier: Mapping[int, Subtotal]
) -> bool:
    try:
        return subtotal == subtotals.of_block(subtotal.number, subtotal.until, members, earlier)
    except KeyError:  # An earlier subtotal is gone.
        return False
