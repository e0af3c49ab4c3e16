"""The router for pages, which runs its checks before any of its handlers."""

from collections.abc import AsyncIterator
from contextlib import nullcontext
from typing import Annotated

from fastapi import APIRouter, Depends, Request

from onceward.console.context import PageContext
from onceward.ledger.core.runner import urgently


async def _context_of(request: Request) -> PageContext:
    context: PageContext = request.scope["page_context"]
    return context


Context = Annotated[PageContext, Depends(_context_of)]


async def _require_session(context: Context) -> None:
    await context.require_session()


async def _urgent_if_posted(request: Request) -> AsyncIterator[None]:
    with urgently() if request.method == "POST" else nullcontext():
        yield


def signed_in_router(*, urgent_forms: bool = False) -> APIRouter:
    """Its pages need a session. A POST must carry that session's CSRF token."""
    first = [Depends(_urgent_if_posted)] if urgent_forms else []
    return APIRouter(dependencies=[*first, Depends(_require_session)])
