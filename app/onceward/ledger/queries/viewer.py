"""What every page of the console needs to know about whoever is looking at it."""

from dataclasses import dataclass
from datetime import datetime

from onceward.contract.views import Identity
from onceward.domain.authority.directory import Directory
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import principals
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries import inbox
from onceward.ledger.queries.backlog import size_of_backlog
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


@reads
def viewer_summary(uow: UnitOfWork, credential: Credential) -> ViewerSummary:
    viewer = uow.caller(credential)
    return ViewerSummary(
        identity=principals.whoami.work(uow, credential),
        directory=Directory(uow.principals),
        now=uow.now,
        to_decide=inbox.to_decide(uow, viewer),
        backlog=size_of_backlog(uow, viewer),
    )
