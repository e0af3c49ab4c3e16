"""Keeps one bad effect from stalling the batch that it is in."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import structlog

from onceward.contract.vocabulary import CauseCode
from onceward.domain.delivery import doubt
from onceward.domain.effect.draft import Draft
from onceward.ledger.core.save import save
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.store.engine.database import DatabaseError
from onceward.store.queries import effects
from onceward.store.queries.delivery import queues
from onceward.store.queries.delivery.queues import Due
from onceward.store.queries.effects import Stored

SET_ASIDE_FOR = timedelta(minutes=10)

log = structlog.get_logger()


@writes
def give_up(uow: UnitOfWork, id: str) -> None:
    uow.tx.suspects = [id]
    drafts = [uow.open(each) for each in effects.by_id(uow.tx, [id], lock=True)]
    for draft in drafts:
        message = "Onceward failed while working on it. See its log."
        doubt.hand_over(draft, CauseCode.INTERNAL_ERROR, message)
    save(uow, drafts)
    queues.forget_wakeups(uow.tx, id)


@writes
def set_aside(uow: UnitOfWork, id: str) -> None:
    uow.tx.suspects = [id]
    queues.set_aside(uow.tx, id, uow.now + SET_ASIDE_FOR)


@reads
def skip(uow: UnitOfWork, id: str) -> None:
    """Sets an effect aside in this process's memory, for when its row takes no change at all."""
    uow.tx.skipped[id] = uow.now + SET_ASIDE_FOR


def open_each(uow: UnitOfWork, rows: Iterable[Due]) -> list[Draft]:
    """If the transaction fails from here on, each of these effects is tried again by itself."""
    drafts = []
    for id, document, head in rows:
        uow.tx.suspects.append(id)
        try:
            drafts.append(uow.open(Stored(effects.decode(uow.tx, id, document), head)))
        except DatabaseError:
            raise
        except Exception:
            log.exception("effect cannot be opened, and is set aside", effect=id)
            queues.set_aside(uow.tx, id, uow.now + SET_ASIDE_FOR)
    return drafts


@contextmanager
def isolating(draft: Draft) -> Iterator[None]:
    """If deciding fails, the effect goes to its owner and the others carry on."""
    try:
        yield
    except DatabaseError:
        raise
    except Exception as error:
        log.exception("effect cannot be decided", effect=draft.effect.id)
        draft.discard_edits()
        message = f"Onceward failed while working on it ({type(error).__name__}). See its log."
        doubt.hand_over(draft, CauseCode.INTERNAL_ERROR, message)
