"""The picture of an incident."""

from typing import Annotated

from fastapi import Query

from onceward.api.routing import Caller, router
from onceward.contract.operating.backlog import Backlog, BacklogQuery
from onceward.ledger.queries.backlog import read_backlog

routes = router("Effects")


@routes.get("/backlog")
async def get_backlog(caller: Caller, query: Annotated[BacklogQuery, Query()]) -> Backlog:
    """What is late, held, in doubt, or closed undone and unseen, by provider and situation."""
    return await caller.call(read_backlog, query)
