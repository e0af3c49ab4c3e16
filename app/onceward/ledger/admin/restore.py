"""The step after a restore or a failover: stop all sends, then doubt whatever may have gone."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from onceward.contract.problems import WrongState
from onceward.contract.requests import NewPause, Paging
from onceward.contract.values import EventData
from onceward.contract.views import Pause
from onceward.contract.vocabulary import EventKind, State
from onceward.domain.admin import restore
from onceward.domain.admin.continuity import Gap, GapCause, Server
from onceward.domain.admin.pauses import includes
from onceward.domain.admin.restore import Restore
from onceward.domain.delivery import timers
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.ledger.admin import pauses
from onceward.ledger.core import journal
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, reads, writes
from onceward.ledger.groups.control import stop_all_after_restore
from onceward.ledger.loaders.dependencies import Dependencies
from onceward.store.engine import continuity
from onceward.store.queries import effects
from onceward.store.queries.access import sessions
from onceward.store.queries.history import events

MOST_AT_ONCE = 200
PAUSE = NewPause(reason="The database was restored. Settle what is in doubt, then remove this.")


class Batch(NamedTuple):
    states: list[State]
    """Where each effect stood that may have gone."""
    cursor: str | None


@reads
def noticed_gap(uow: UnitOfWork) -> Gap | None:
    return uow.tx.state.continuity.gap


def restored(ledger: Ledger, report: Restore) -> tuple[Pause, Counter[State]]:
    """Each batch is committed by itself, so a run that was broken off is simply run again."""
    pause, server = ledger.run(_pause_everything, report)
    counts = _count(ledger, report, acting=True)
    if not report.only_new:
        ledger.run(_close_gap, report.by, server)
    return pause, counts


@governs
def nothing_was_lost(uow: UnitOfWork, by: str) -> bool:
    """Ends a hold on an operator's word. Says whether there was one."""
    record, gap = uow.tx.state.continuity, uow.tx.state.continuity.gap
    if not gap:
        if hold := uow.tx.hold:
            raise WrongState(f"{hold} That hold ends by itself.")
        return False
    if gap.cause is GapCause.LOST_COMMIT:
        raise WrongState(f"{gap} Run `onceward restored` without --nothing-lost.")
    # `vouched_at` stays, so a process that reconnects later can still report a lost commit.
    _vouch(uow, by, record.vouched_at, f"{gap} An operator says that nothing was lost.")
    return True


def at_risk(ledger: Ledger, report: Restore) -> Counter[State]:
    """What `restored` would put in doubt."""
    return _count(ledger, report, acting=False)


def _count(ledger: Ledger, report: Restore, *, acting: bool) -> Counter[State]:
    counts, cursor = Counter[State](), None
    while True:
        states, cursor = ledger.run(_doubt_batch if acting else _survey_batch, report, cursor)
        counts.update(states)
        if cursor is None:
            return counts


@governs
def _pause_everything(uow: UnitOfWork, report: Restore) -> tuple[Pause, Server]:
    state = uow.tx.state
    if report.only_new and (gap := state.continuity.gap):
        raise WrongState(f"{gap} Run `onceward restored` without --only-new first.")
    if not report.only_new:
        stop_all_after_restore(uow)
    for pause in uow.pauses:
        if pause.reason == PAUSE.reason and includes(pause, PAUSE):
            return pause, state.server
    return pauses.impose(uow, report.by, PAUSE), state.server


@governs
def _close_gap(uow: UnitOfWork, by: str, begun_on: Server) -> None:
    """The pause takes over from the hold, now that whatever may have gone is in doubt."""
    state = uow.tx.state
    if state.server != begun_on or not state.found_all:
        raise WrongState("The database failed over meanwhile. Run `onceward restored` again.")
    found = state.continuity.gap or "An operator reports a restore."
    _vouch(uow, by, uow.now, f"{found} Whatever may have gone has been put in doubt.")


def _vouch(uow: UnitOfWork, by: str, losses_until: datetime, reason: str) -> None:
    continuity.end_hold(uow.tx, losses_until=losses_until)
    sessions.remove_all(uow.tx)  # A sign-out may be among what was lost.
    journal.write(uow, journal.Note("database", EventKind.RESTORED, by, EventData(reason=reason)))


@reads
def _survey_batch(uow: UnitOfWork, report: Restore, cursor: str | None) -> Batch:
    drafts, cursor = _next_drafts(uow, report, cursor)
    return Batch([draft.original.state for draft in drafts], cursor)


@writes
def _doubt_batch(uow: UnitOfWork, report: Restore, cursor: str | None) -> Batch:
    drafts, cursor = _next_drafts(uow, report, cursor)
    dependencies = Dependencies.load(uow, (draft.effect for draft in drafts))
    for draft in drafts:
        effect = draft.effect
        provider = uow.catalog.providers.get(effect.provider)
        lease = uow.span_for(provider) if provider else timedelta(0)
        if _is_still_doubted(uow, effect):
            restore.renew_doubt(draft, report, lease)
        else:
            restore.put_in_doubt(draft, report, lease, dependencies.of(effect))
        timers.catch_up(draft)
    save(uow, drafts)
    return Batch([draft.original.state for draft in drafts], cursor)


def _next_drafts(
    uow: UnitOfWork, report: Restore, cursor: str | None
) -> tuple[list[Draft], str | None]:
    paging = Paging(limit=MOST_AT_ONCE, cursor=cursor)
    ids, cursor = effects.ids_in_states(uow.tx, restore.AT_RISK, paging)
    drafts = []
    for effect, head in effects.by_id(uow.tx, ids, lock=True):
        if restore.may_have_gone(effect, report):
            # Not `uow.open`, which would close as expired what may have gone in time.
            uow.heads[effect.id] = head
            drafts.append(Draft(effect, uow.type_of(effect).settings, uow.now, uow.catalog.digest))
    return drafts, cursor


def _is_still_doubted(uow: UnitOfWork, effect: Effect) -> bool:
    history = events.of_stream(uow.tx, effect.id) if effect.earlier_attempts else ()
    return restore.is_still_doubted(effect, (entry.kind for entry in history))
