"""The feed of events, and erasure."""

import asyncio
from typing import Annotated

from fastapi import Query

from onceward.api.routing import Caller, router
from onceward.contract.audit import Erase, Erasure, Feed, FeedQuery
from onceward.ledger.admin import erasure
from onceward.ledger.queries import feed

routes = router("Audit")


@routes.get("/events")
async def read_feed(caller: Caller, query: Annotated[FeedQuery, Query()]) -> Feed:
    """Every event that the caller may see. Resuming from `next_cursor` skips and repeats none."""
    return await caller.call(feed.read_feed, query)


@routes.post("/erasures")
async def erase_subject(caller: Caller, request: Erase) -> Erasure:
    """Admin. Erases the payloads of one subject's finished effects, for good."""
    admin, request = await caller.call(erasure.as_allowed, request)
    database = caller.service.database
    return await asyncio.to_thread(erasure.erase_subject, caller.ledger, database, admin, request)
