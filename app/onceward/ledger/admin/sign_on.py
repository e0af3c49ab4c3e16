"""Keeps the principals of single sign-on in line with their tokens and the configuration."""

from dataclasses import replace

from onceward.catalog.spec.oidc import Oidc
from onceward.contract.problems import Unavailable
from onceward.domain.authority import sign_on
from onceward.domain.authority.principals import Principal
from onceward.domain.authority.sign_on import Assertion
from onceward.domain.effect.model import SERVICE
from onceward.ledger.admin import principals
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, reads, writes
from onceward.store.engine.dialect import Lock
from onceward.store.queries import documents
from onceward.store.queries.access import principal_rows


async def record_token(ledger: Ledger, oidc: Oidc, said: Assertion) -> None:
    """Updates a person from their token. Only a change of rights holds up other transactions."""
    if await ledger.call(_is_known, oidc, said) or await ledger.call(_note_token, oidc, said):
        return
    await ledger.call(_change_rights, oidc, said)


def follow_config(uow: UnitOfWork, actor: str, oidc: Oidc | None) -> None:
    """Takes away rights that `oidc` no longer grants. Votes that rest on them stop counting."""
    earlier = uow.catalog.config.oidc
    if not earlier or earlier == oidc:
        return
    for person in principal_rows.of_sign_on(uow.tx):
        if not (known := person.sign_on):
            continue
        if oidc and oidc.trust == earlier.trust:
            after = sign_on.narrowed(person, oidc.rights_of(known.holds))
        else:
            after = sign_on.distrusted(person, known)
        if after != person:
            principals.put(uow, actor, after)


@reads
def _is_known(uow: UnitOfWork, oidc: Oidc, said: Assertion) -> bool:
    before, after = _update(uow, oidc, said)
    return before == after


@writes
def _note_token(uow: UnitOfWork, oidc: Oidc, said: Assertion) -> bool:
    """Stores the token's time if it changes no right, and says whether that was so.

    Without this, an older token with other rights would later be taken for the newest.
    """
    uow.tx.lock(Lock.STREAM, [principals.stream_of(said.name)])
    before, after = _update(uow, oidc, said)
    if not before or replace(before, sign_on=after.sign_on) != after:
        return False
    documents.principals.put(uow.tx, [after])  # No node needs to learn of this.
    return True


@governs
def _change_rights(uow: UnitOfWork, oidc: Oidc, said: Assertion) -> None:
    principals.put(uow, SERVICE, _update(uow, oidc, said)[1])


def _update(uow: UnitOfWork, oidc: Oidc, said: Assertion) -> tuple[Principal | None, Principal]:
    if uow.catalog.config.oidc != oidc:
        raise Unavailable("The sign-on configuration has just changed. Repeat the same request.")
    before = documents.principals.get(uow.tx, name=said.name)
    person = before or sign_on.newcomer(said, uow.principals)
    if sign_on.is_in_question(person, said):
        said = sign_on.compared_with(said, principal_rows.of_sign_on(uow.tx))
    return before, sign_on.updated(person, said, oidc.rights_of)
