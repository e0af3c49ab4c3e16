"""Starts and ends the sessions of the console and of terminals, which `UnitOfWork.caller` checks.

These are plain writes. They make no node reload its caches, and they work while sends are held.
"""

from dataclasses import replace
from datetime import timedelta

from onceward.contract.problems import Unauthenticated
from onceward.domain.authority.principals import Credential
from onceward.domain.authority.sessions import LONGEST, Session
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads, writes
from onceward.store.queries.access import sessions

MOST_SESSIONS = 100
MOST_KEPT_FORMS = 10
FORMS_KEPT_FOR = timedelta(days=1)


@writes
def start(uow: UnitOfWork, credential: Credential, id: str, replacing: str | None) -> Credential:
    """Returns the credential as the session holds it. `replacing` is the browser's earlier one."""
    person, gap = uow.caller(credential), uow.tx.state.continuity.gap
    if replacing:
        sessions.remove(uow.tx, replacing)
    sessions.remove_expired(uow.tx)
    until = min(credential.expires_at, uow.now + LONGEST)
    session = Session(id, person.name, until, gap.since if gap else None)
    sessions.add(uow.tx, session, most=MOST_SESSIONS)
    return replace(credential, expires_at=until)


@reads
def of_terminal(uow: UnitOfWork, id: str) -> Credential:
    session = sessions.get(uow.tx, id)
    if not (session and session.is_live(uow.now, uow.tx.state.continuity.gap)):
        raise Unauthenticated("Your sign-in has expired or was ended. Run `onceward login`.")
    return Credential(session.principal, None, session.expires_at, session=id)


@writes
def end(uow: UnitOfWork, id: str) -> None:
    sessions.remove(uow.tx, id)


@writes
def keep_form(uow: UnitOfWork, principal: str, sealed: str) -> str:
    """Keeps a form for someone whose session has ended, and returns its id."""
    id, until = uow.new_id("form"), uow.now + FORMS_KEPT_FOR
    sessions.remove_expired(uow.tx)
    sessions.keep_form(uow.tx, id, principal, sealed, until, most=MOST_KEPT_FORMS)
    return id


@reads
def kept_form(uow: UnitOfWork, credential: Credential, id: str) -> str | None:
    return sessions.kept_form(uow.tx, id, uow.caller(credential).name)


@writes
def forget_form(uow: UnitOfWork, credential: Credential, id: str) -> None:
    sessions.remove_form(uow.tx, id, uow.caller(credential).name)
