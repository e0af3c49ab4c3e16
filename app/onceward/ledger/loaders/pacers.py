"""The pacings under way, during one transaction. While there is none, nothing is read or locked.

A pacing stops or ends in an ordinary write. It needs no governing lock, because every claim that
it covers takes the pacing's own lock first.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

from onceward.contract.requests import NewPause
from onceward.contract.values import EventData
from onceward.contract.views import PacingStop, Pause
from onceward.contract.vocabulary import EventKind
from onceward.domain.admin.pauses import covers, includes, is_paused
from onceward.domain.delivery.calls import Finding
from onceward.domain.delivery.pacing import HORIZON, Pacer, Turn
from onceward.domain.delivery.schedule import Lane, Line, Operation, Queue
from onceward.domain.effect.model import SERVICE, Effect
from onceward.domain.tenants.accounts import Account
from onceward.ledger.core import journal
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.ledger.delivery.jobs import NOT_STARTED, Job, Report
from onceward.store.engine.dialect import Lock
from onceward.store.engine.locking.waits import COME_BACK_IN
from onceward.store.queries import documents, effects
from onceward.store.queries.delivery import lines, queue_heads, sends


@dataclass(slots=True)
class Pacers:
    """What a claim asks of the pacings that cover its queues."""

    _uow: UnitOfWork
    _pacers: list[Pacer]
    _held_elsewhere: Sequence[Pause] = ()
    """Another transaction keeps these pacings locked, so they let nothing out."""
    _reserved: Counter[str] = field(default_factory=Counter)

    @classmethod
    def lock(cls, uow: UnitOfWork, due: Iterable[Queue], due_lines: Iterable[Line]) -> Self:
        """Locks the pacings that cover these queues, or may cover some queue in these lines."""
        paced = _covering(uow, [queue for queue in due if queue.lane is not Lane.READ])
        if providers := {line.provider for line in due_lines if line.lane is not Lane.READ}:
            paced += [pause for pause in uow.paced if pause.provider in (None, *providers)]
        locked, held = _lock_free(uow, paced)
        return cls(uow, [each for each in locked if _review(uow, each)], held)

    def closed(self) -> list[tuple[Pause, datetime | None]]:
        """The pacings that let nothing out just now, each with the time at which it may."""
        now = self._uow.now
        waiting = [(p.pause, p.opens_at(now)) for p in self._pacers if not p.allowance(now)]
        return waiting + [(pause, now + COME_BACK_IN) for pause in self._held_elsewhere]

    def opens_at(self, queue: Queue) -> datetime | None:
        """None while a pacing waits for answers."""
        now = self._uow.now
        if any(covers(pause, queue) for pause in self._held_elsewhere):
            return now + COME_BACK_IN
        moments = [each.opens_at(now) for each in self._of(queue)]
        return None if None in moments else max(filter(None, moments), default=now)

    def allowance(self, queue: Queue, wanted: int) -> int:
        left = (each.allowance(self._uow.now) - self._reserved[each.id] for each in self._of(queue))
        return min([wanted, *left])

    def reserve(self, queue: Queue, count: int) -> None:
        self._reserved.update({each.id: count for each in self._of(queue)})

    def let_out(self, jobs: Sequence[Job], open_breakers: Collection[Account]) -> None:
        now, changed = self._uow.now, {}
        for job in jobs:
            effect = job.context.effect
            before = len(effect.attempts) - (job.operation is Operation.SEND)
            for pacer in self._of(effect):
                is_probe = self._uow.accounts.of(effect) in open_breakers
                pacer.let_out(effect.id, Turn(before, now + job.lease, is_probe), now)
                changed[pacer.id] = pacer
        documents.pacers.put(self._uow.tx, changed.values())

    def _of(self, work: Queue | Effect) -> list[Pacer]:
        return [each for each in self._pacers if covers(each.pause, work)]


def update_pacers(uow: UnitOfWork, reports: Sequence[Report]) -> None:
    """Tells each pacing how its sends were answered, and stops it if errors have returned."""
    of_sends = [r for r in reports if r.job.operation is Operation.SEND or r.job.precedes_send]
    for pacer in _lock(uow, _covering(uow, [each.job.context.effect for each in of_sends])):
        for report in of_sends:
            job, answer = report.job, report.answer
            if answer is NOT_STARTED:
                pacer.withdraw(job.context.effect.id)
            elif not isinstance(answer, Finding):
                pacer.learn(job.context.effect, answer, uow.now + job.lease)
        _store(uow, pacer)
        uow.wakeups.due_in = timedelta(0)  # The trial may be over.


@reads
def any_under_way(uow: UnitOfWork) -> bool:
    return bool(uow.paced)


@writes
def end_drained(uow: UnitOfWork) -> None:
    """Lifts each pause for good whose queue is empty, and whose last send has been answered.

    It has a transaction of its own, because effects must be locked before pacings.
    """
    if uow.tx.hold:
        return
    locked, _ = _lock_free(uow, uow.paced)
    for pacer in locked:
        if not _review(uow, pacer) or pacer.turns:
            continue
        if not sends.any_waiting(uow.tx, queues_of(uow, pacer.pause), uow.now + HORIZON):
            _remove(uow, pacer)
            note(uow, SERVICE, EventKind.RESUMED, pacer.pause)


def restore_pause(uow: UnitOfWork, pacer: Pacer, by: str, why: str) -> Pause:
    stop = PacingStop(at=uow.now, by=by, why=why, sent=pacer.sent, accepted=pacer.accepted)
    pause = pacer.pause.model_copy(update={"stopped": stop})
    _remove(uow, pacer)
    documents.pauses.put(uow.tx, [pause])
    uow.pauses = [*uow.pauses, pause]
    note(uow, by, EventKind.PAUSED, pause)
    return pause


def queues_of(uow: UnitOfWork, pause: Pause | NewPause) -> list[Queue]:
    """The queues that lifting the pause sets going.

    Those that another pause holds are left out, or a pacing would never end. A pause over all of
    them only interrupts the pacing, which is needed again afterwards.
    """
    partial = [each for each in uow.pauses if not includes(each, pause)]
    known = lines.queues_of(uow.tx, pause.tenant) if pause.tenant else queue_heads.every(uow.tx)
    return [
        queue
        for queue in known
        if queue.lane is not Lane.READ and covers(pause, queue) and not is_paused(partial, queue)
    ]


def note(uow: UnitOfWork, by: str, kind: EventKind, pause: Pause, **more: object) -> None:
    record = pause.model_dump(mode="json", exclude=None if pause.stopped else {"stopped"})
    written = journal.Note("pauses", kind, by, EventData(record=record | more))
    uow.last_writes.append(lambda: journal.write(uow, written))


def _covering(uow: UnitOfWork, work: Sequence[Queue | Effect]) -> list[Pause]:
    return [pause for pause in uow.paced if any(covers(pause, each) for each in work)]


def _lock(uow: UnitOfWork, paced: Sequence[Pause]) -> list[Pacer]:
    if not (ids := {pause.id for pause in paced}):
        return []
    uow.tx.lock(Lock.PACER, ids)
    found = [each for each in documents.pacers.all(uow.tx) if each.id in ids]
    if len(found) < len(ids):  # Another node has ended one, or put its pause back.
        uow.pauses = documents.pauses.all(uow.tx)
    return sorted(found, key=lambda each: each.id)


def _lock_free(uow: UnitOfWork, paced: Sequence[Pause]) -> tuple[list[Pacer], list[Pause]]:
    """Gives those that it has locked, and those that another transaction keeps locked."""
    held = uow.tx.held_elsewhere(Lock.PACER, (pause.id for pause in paced))
    locked = _lock(uow, [pause for pause in paced if pause.id not in held])
    return locked, [pause for pause in paced if pause.id in held]


def _review(uow: UnitOfWork, pacer: Pacer) -> bool:
    """Settles the turns that are overdue, and says whether the pacing goes on."""
    if overdue := pacer.overdue(uow.now):
        for effect, _ in effects.by_id(uow.tx, overdue):
            pacer.review(effect, uow.now)
        _store(uow, pacer)
        uow.wakeups.due_in = uow.wakeups.tickets_in = timedelta(0)
    return not pacer.error


def _store(uow: UnitOfWork, pacer: Pacer) -> None:
    if pacer.error:
        restore_pause(uow, pacer, SERVICE, pacer.error)
    else:
        documents.pacers.put(uow.tx, [pacer])


def _remove(uow: UnitOfWork, pacer: Pacer) -> None:
    documents.pacers.delete(uow.tx, id=pacer.id)
    uow.changes_authority = True
