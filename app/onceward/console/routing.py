"""The router for pages, which runs its checks before any of its handlers."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from onceward.console.context import PageContext


async def _context_of(request: Request) -> PageContext:
    context: PageContext = request.scope["page_context"]
    return context


Context = Annotated[PageContext, Depends(_context_of)]


async def _require_session(context: Context) -> None:
    await context.require_session()


def signed_in_router() -> APIRouter:
    """Its pages need a session. A POST must carry that session's CSRF token."""
    return APIRouter(dependencies=[Depends(_require_session)])
