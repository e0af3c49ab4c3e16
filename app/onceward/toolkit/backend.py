"""What the tools need of Onceward, whether it is in this process or across the network."""

import asyncio
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Protocol, Self

from onceward.client.asynchronous import AsyncClient
from onceward.client.blocking import Client
from onceward.client.drivers import BlockingDriver
from onceward.client.encoding import as_json
from onceward.client.flows import Call, Flow, Result, fetch
from onceward.client.operations import effects, service, steps
from onceward.contract.requests import Cancel, EffectQuery, Proposal
from onceward.contract.tasks import TaskContext
from onceward.contract.views import Effect, EffectType, Page
from onceward.contract.vocabulary import Role


class Backend(Protocol):
    """A backend acts for one caller, and raises `OncewardError` when a request is refused."""

    @property
    def context(self) -> TaskContext:
        """The task, subject and tenant that the caller's host has fixed."""

    def within(self, context: TaskContext) -> Self:
        """The same caller, with this context in place of its own."""

    async def roles(self) -> Sequence[Role]: ...

    async def types(self) -> Sequence[EffectType]: ...

    async def propose(self, proposal: Proposal) -> Effect: ...

    async def get(self, effect_id: str, wait_seconds: float) -> Effect: ...

    async def find(self, query: EffectQuery) -> Page[Effect]: ...

    async def cancel(self, effect_id: str, request: Cancel) -> Effect: ...


class ClientBackend:
    """The backend that calls the REST API. A blocking client's calls run in a thread."""

    def __init__(self, client: Client | AsyncClient) -> None:
        self._driver = client._driver

    @property
    def context(self) -> TaskContext:
        return self._driver.connection.context

    def within(self, context: TaskContext) -> Self:
        other = copy(self)
        other._driver = copy(self._driver)
        other._driver.connection = replace(self._driver.connection, context=context)
        return other

    async def roles(self) -> Sequence[Role]:
        return (await self._run(service.whoami())).roles

    async def types(self) -> Sequence[EffectType]:
        listing = service.list_types()
        effect_types: list[EffectType] = []
        while not listing.finished:
            effect_types += await self._run(listing.next_page())
        return effect_types

    async def propose(self, proposal: Proposal) -> Effect:
        return await self._run(effects.propose(**dict(proposal)))

    async def get(self, effect_id: str, wait_seconds: float) -> Effect:
        return await self._run(effects.wait(effect_id, timeout=wait_seconds))

    async def find(self, query: EffectQuery) -> Page[Effect]:
        call = Call("GET", "/v1/effects", query=as_json(query))
        return await self._run(fetch(Page[Effect], call))

    async def cancel(self, effect_id: str, request: Cancel) -> Effect:
        return await self._run(steps.cancel(effect_id, reason=request.reason))

    async def _run(self, flow: Flow[Result]) -> Result:
        if isinstance(self._driver, BlockingDriver):
            return await asyncio.to_thread(self._driver.run, flow)
        return await self._driver.run(flow)
