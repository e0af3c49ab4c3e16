"""What every page of the console needs to know about whoever is looking at it."""

from dataclasses import dataclass
from datetime import datetime

from onceward.contract.requests import Filters, Paging
from onceward.contract.validation import validated
from onceward.contract.views import Identity
from onceward.domain.authority.directory import Directory
from onceward.domain.authority.principals import Credential, Principal
from onceward.ledger.admin import principals
from onceward.ledger.admin.tenants import READERS
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries import inbox
from onceward.ledger.queries.backlog import size_of_backlog
from onceward.ledger.queries.filters import normalized
from onceward.store.queries.access import tenants
from onceward.store.queries.lists.backlog import Size
from onceward.store.queries.lists.inbox import Count


@dataclass(frozen=True, slots=True)
class ViewerSummary:
    """Who is looking, and how much waits for people."""

    identity: Identity
    directory: Directory
    now: datetime
    to_decide: Count
    backlog: Size
    has_several_tenants: bool
    """Whether a page must say whose each thing is, and offers to show one tenant's."""
    lists_tenants: bool


@reads
def viewer_summary(uow: UnitOfWork, credential: Credential) -> ViewerSummary:
    viewer = uow.caller(credential)
    has_several = _reaches_several_tenants(uow, viewer)
    return ViewerSummary(
        identity=principals.whoami.work(uow, credential),
        directory=Directory(uow.principals, viewer),
        now=uow.now,
        to_decide=inbox.to_decide(uow, viewer),
        backlog=size_of_backlog(uow, viewer),
        has_several_tenants=has_several and (viewer.sees_others or bool(viewer.tenants)),
        lists_tenants=has_several and any(role in viewer.roles for role in READERS),
    )


@reads
def known_tenant(uow: UnitOfWork, credential: Credential, typed: str) -> str:
    """A tenant's name as it is stored. It raises `Invalid` for one that the viewer cannot see."""
    filters = validated(Filters, {"tenant": typed, "strict": True})
    return normalized(uow, uow.caller(credential), filters).tenant or typed


def _reaches_several_tenants(uow: UnitOfWork, viewer: Principal) -> bool:
    """For staff, a single tenant counts, since they also see what is no tenant's."""
    if viewer.bound_to:
        return not viewer.only_tenant
    return bool(tenants.page(uow.tx, viewer, Paging(limit=1))[0])
