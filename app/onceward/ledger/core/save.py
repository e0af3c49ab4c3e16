"""The one function that stores a change to an effect: its events, its row and what follows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta

from onceward.domain.delivery import schedule
from onceward.domain.effect import history
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.history import Entry
from onceward.domain.limits.budgets import Line
from onceward.ledger.core import notifications, reminder_waits, subtotals
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders import memberships, quotas
from onceward.ledger.loaders.budget_totals import add_change_in_usage
from onceward.store.queries import effects, twins
from onceward.store.queries.delivery import queues
from onceward.store.queries.effects import FIXED_FIELDS, Revision
from onceward.store.queries.history import events
from onceward.store.queries.limits import budgets


def save(uow: UnitOfWork, drafts: Iterable[Draft]) -> None:
    entries: list[Entry] = []
    new: list[Revision] = []
    changed: list[Revision] = []
    with_new_fixed_fields, closed_or_reopened, twin_hashes = [], [], []
    usage = Counter[Line]()
    drafts = list(drafts)
    with_notifications = drafts + notifications.caused_by(uow, drafts)
    salts = iter(uow.new_salts(sum(len(draft.changes) for draft in with_notifications)))
    for draft in with_notifications:
        effect, before = draft.recorded, draft.original
        revision = _revise(uow, draft, salts, entries)
        (changed if before.version else new).append(revision)
        add_change_in_usage(usage, uow, before, effect)
        twin_hashes += [(each, effect.id) for each in effect.indexed_hashes - before.indexed_hashes]
        if before.version and any(change.fields & FIXED_FIELDS for change in draft.changes):
            with_new_fixed_fields.append(effect)
        if effect.state is not before.state:
            uow.wakeups.moved.append(effect)
            if effect.state.closed or before.state.closed:
                closed_or_reopened.append(effect.id)
    tx = uow.tx
    effects.store(tx, new, changed)
    effects.refile(tx, with_new_fixed_fields)
    twins.add(tx, twin_hashes)
    refiled = memberships.file_changes(uow, drafts)
    events.append(tx, entries)
    reminder_waits.follow(uow, drafts)
    queues.link(tx, {each.effect.id: each.effect.after.values() for each in new})
    if queues.wake_dependants(tx, closed_or_reopened):
        uow.wakeups.alarm_in = timedelta(0)
    budgets.add(tx, usage)
    quotas.follow(uow, drafts)
    subtotals.follow(uow, with_notifications, refiled)


def _revise(uow: UnitOfWork, draft: Draft, salts: Iterator[str], entries: list[Entry]) -> Revision:
    effect, wakeups = draft.recorded, uow.wakeups
    head = uow.heads.get(effect.id, history.GENESIS)
    for change in draft.changes:
        entries.append(history.entry_for(change, head, next(salts)))
        head = entries[-1].hash
    plan = schedule.plan_for(draft)
    if plan.due_at and uow.is_for_workers(effect.provider):
        wakeups.tickets_in = min(wakeups.tickets_in, plan.due_at - uow.now)
    elif plan.due_at:
        wakeups.due_in = min(wakeups.due_in, plan.due_at - uow.now)
    if plan.alarm_at:
        wakeups.alarm_in = min(wakeups.alarm_in, plan.alarm_at - uow.now)
    if effect.state.closed or schedule.needs_operator(effect, draft.settings):
        wakeups.settled.append(effect.id)
    return Revision(effect, draft.settings, plan, draft.postponed_until is not None, head)
