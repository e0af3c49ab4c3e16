"""Writes a proposal in the caller's transaction."""

from collections.abc import Awaitable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, overload

from sqlalchemy import Connection
from sqlalchemy.orm import Session, scoped_session

from onceward.contract import expiry
from onceward.contract.problems import Invalid
from onceward.contract.requests import Proposal
from onceward.contract.validation import validated
from onceward.outbox import asynchronous, document
from onceward.outbox.principal import principal_of
from onceward.outbox.table import outbox

if TYPE_CHECKING:  # Importing it needs greenlet, which a blocking application may not have.
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session


@overload
def stage(
    session: Session | scoped_session[Any] | Connection,
    proposal: Proposal | Mapping[str, Any],
    *,
    principal: str | None = None,
) -> None: ...
@overload
def stage(
    session: "AsyncSession | async_scoped_session[Any] | AsyncConnection",
    proposal: Proposal | Mapping[str, Any],
    *,
    principal: str | None = None,
) -> Awaitable[None]: ...
def stage(
    session: Any, proposal: Proposal | Mapping[str, Any], *, principal: str | None = None
) -> Awaitable[None] | None:
    """Puts a proposal in the outbox, as part of the session's or connection's transaction.

    Once that commits, `onceward relay` proposes it as `principal`, by default the one that
    ONCEWARD_TOKEN names. With asyncio, await the result. A malformed proposal raises `Invalid` or
    `TooLarge` at once, and leaves the transaction as it was.
    """
    values = _row(validated(Proposal, proposal), principal_of(principal))
    insert = outbox.insert().values(values)
    if isinstance(session, Connection):
        session.execute(insert)
    elif isinstance(session, Session | scoped_session):
        session.connection(bind_arguments={"clause": insert}).execute(insert)
    elif hasattr(session, "sync_connection"):
        return asynchronous.on_connection(session, insert)
    elif hasattr(session, "add") and hasattr(session, "flush"):
        return asynchronous.in_session(session, values)
    else:
        raise TypeError(
            "stage() needs the Session or Connection that holds your transaction, not"
            f" {type(session).__name__}."
        )
    return None


def _row(proposal: Proposal, principal: str) -> dict[str, object]:
    text, now = document.write(proposal), datetime.now(UTC)
    expires_at = now + proposal.expires_in if proposal.expires_in else proposal.expires_at
    expiry.require_in_future(expires_at, now)
    if expires_at and proposal.not_before and proposal.not_before >= expires_at:
        raise Invalid.at("not_before", "it must come before the expiry")
    return {
        "principal": principal,
        "key": proposal.key or "",  # The released table has no null keys.
        "proposal": text,
        "staged_at": now,
        "expires_at": expires_at,
    }
