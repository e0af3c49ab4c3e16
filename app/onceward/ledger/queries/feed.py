"""The feed: every event that the caller may see, resumable and without gaps."""

import hmac
import re

from onceward.contract.audit import Feed, FeedQuery
from onceward.contract.problems import Invalid
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import EVERYTHING, Credential, Principal
from onceward.domain.effect.history import is_of_effect
from onceward.domain.tenants import streams
from onceward.ledger.core.journal import REFUSALS
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.paging import bad_cursor
from onceward.store.queries.history import feed
from onceward.store.queries.history.feed import Link, Mark

MOST_EXAMINED = 2000
"""A page looks no further than this, however few of the events its caller may see."""

_START = "start"
_CURSOR = re.compile(r"(?P<masked>m)?(?P<number>[0-9]{1,18})-(?P<hash>[0-9a-f]{16})")


@reads
def read_feed(uow: UnitOfWork, credential: Credential, query: FeedQuery) -> Feed:
    tx, viewer, cursor = uow.tx, uow.caller(credential), query.cursor or _START
    span = _mark_of(uow, cursor), feed.horizon(tx), MOST_EXAMINED
    links = feed.of_tenants(tx, viewer, *span) if viewer.bound_to else feed.between(tx, *span)
    names = {link.stream for link in links}
    visible = feed.effects_among(tx, names, viewer)
    visible |= {each for each in names if not is_of_effect(each) and _may_read(viewer, each)}
    seen = [link for link in links if link.stream in visible]
    page, is_cut = seen[: query.limit], len(seen) > query.limit
    if links:
        cursor = _cursor_at(uow, viewer, page[-1] if is_cut else links[-1])
    entries = feed.entries_at(tx, [link.mark.position for link in page])
    return Feed(
        items=[entry.view() for entry in entries],
        next_cursor=cursor,
        has_more=is_cut or len(links) == MOST_EXAMINED,
    )


def _may_read(viewer: Principal, stream: str) -> bool:
    """Who reads the service's own streams. Refusals show proposals, which an admin may not see."""
    tenant = streams.tenant_of(stream)
    if not viewer.oversees(tenant):
        return False
    of_refusals = stream == streams.of_refusals(tenant) if tenant else stream.startswith(REFUSALS)
    audits_all = Role.AUDITOR in viewer.roles and EVERYTHING in viewer.scopes
    return audits_all or (Role.ADMIN in viewer.roles and not of_refusals)


def _cursor_at(uow: UnitOfWork, viewer: Principal, link: Link) -> str:
    """A cursor holds the event's hash too: after a restore, its place may be another's.

    A plain position would tell a bound viewer how many events other tenants have.
    """
    position, hash = link.mark.position, link.hash[:16]
    return f"m{_masked(uow, position, hash)}-{hash}" if viewer.bound_to else f"{position}-{hash}"


def _masked(uow: UnitOfWork, position: int, hash: str) -> int:
    """Masking twice gives the position back.

    The key is the first event's salted hash, which never changes and belongs to no tenant.
    """
    pad = hmac.digest(feed.first_hash(uow.tx).encode(), hash.encode(), "sha256")
    return position ^ int.from_bytes(pad[:7])


def _mark_of(uow: UnitOfWork, cursor: str) -> Mark:
    if cursor == _START:
        return Mark()
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise bad_cursor()
    number, hash = int(parts["number"]), parts["hash"]
    link = feed.link_at(uow.tx, _masked(uow, number, hash) if parts["masked"] else number)
    if not (link and link.hash.startswith(hash)):
        raise Invalid.at(
            "cursor",
            "its event is not in this database, which may have been restored from a backup; "
            "resume from an older cursor, or from the start",
        )
    return link.mark
