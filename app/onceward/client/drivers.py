"""The drivers that run flows over httpx: one for blocking code, and one for asyncio."""

import asyncio
import time
from copy import copy
from typing import Self, cast

import httpx

from onceward.client.connection import Connection
from onceward.client.flows import Flow, Result, Sleep
from onceward.client.keys import KeyPart
from onceward.client.retries import Reply, with_retries


class _Driver:
    connection: Connection
    owns_http = True

    def for_task(self, task: KeyPart, subject: KeyPart | None, tenant: KeyPart | None) -> Self:
        """A driver for another task, which shares this one's connections and leaves them open."""
        other = copy(self)
        # None would mean "no task" to `within`, and a missing id must not lift the confinement.
        other.connection = self.connection.within("" if task is None else task, subject, tenant)
        other.owns_http = False
        return other


class BlockingDriver(_Driver):
    def __init__(self, connection: Connection, transport: httpx.BaseTransport | None) -> None:
        self.connection = connection
        self.http = httpx.Client(transport=transport, **connection.client_options())

    def run(self, operation: Flow[Result]) -> Result:
        flow = with_retries(operation, self.connection)
        reply: Reply | None = None
        while True:
            try:
                action = flow.send(reply)
            except StopIteration as finished:
                return cast(Result, finished.value)
            if isinstance(action, Sleep):
                time.sleep(action.seconds)
                continue
            try:
                reply = self.http.request(**self.connection.request_options(action))
            except httpx.RequestError as fault:
                reply = fault


class AsyncDriver(_Driver):
    def __init__(self, connection: Connection, transport: httpx.AsyncBaseTransport | None) -> None:
        self.connection = connection
        self.http = httpx.AsyncClient(transport=transport, **connection.client_options())

    async def run(self, operation: Flow[Result]) -> Result:
        flow = with_retries(operation, self.connection)
        reply: Reply | None = None
        while True:
            try:
                action = flow.send(reply)
            except StopIteration as finished:
                return cast(Result, finished.value)
            if isinstance(action, Sleep):
                await asyncio.sleep(action.seconds)
                continue
            try:
                reply = await self.http.request(**self.connection.request_options(action))
            except httpx.RequestError as fault:
                reply = fault
