"""Begins and ends the waits for reminders, in the transaction that changes an effect."""

from collections.abc import Sequence
from functools import partial

from onceward.domain.delivery.reminders import Deadlines, Wait, held_since
from onceward.domain.effect.draft import Draft
from onceward.ledger.core import notifications
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.notifications import reminders


def follow(uow: UnitOfWork, drafts: Sequence[Draft]) -> None:
    if not uow.catalog.timers:
        return
    begun: Deadlines = {}
    ended = []
    for draft in drafts:
        before, after = draft.original, draft.recorded
        if not draft.changes or after.is_notification:
            continue
        versions = [change.effect for change in reversed(draft.changes)]
        versions += [before] if before.version else []
        for timer in uow.catalog.timers.values():
            if not timer.covers(after.type):
                continue
            wait, holds = Wait(after.id, timer.key), partial(notifications.holds, uow, timer.when)
            if after.erased:
                ended.append(wait)
            elif since := held_since(versions, holds):
                if since is not before:
                    begun[wait] = since.updated_at + timer.after
            elif before.version and holds(before):
                ended.append(wait)
    reminders.put(uow.tx, begun)
    reminders.remove(uow.tx, ended)
