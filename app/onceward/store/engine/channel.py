"""Short messages between processes, by PostgreSQL's LISTEN and NOTIFY. Any may be lost."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import Engine

if TYPE_CHECKING:
    from psycopg import AsyncConnection

NAME = "onceward"


class ChannelLost(Exception):
    """A connection of the channel broke, or could not be made."""


class BehindPooler(Exception):
    """The connection goes through a pooler, which would hand our LISTEN to its next client."""


@dataclass(frozen=True, slots=True)
class Channel:
    listener: "AsyncConnection[Any]"
    sender: "AsyncConnection[Any]"

    async def send(self, message: str) -> None:
        """Uses a transaction of its own, because a commit that notifies locks the whole server."""
        await self.sender.execute("SELECT pg_notify(%s, %s)", (NAME, message))

    async def messages(self) -> AsyncIterator[str]:
        """Yields the messages that other processes send."""
        own = self.sender.info.backend_pid
        async for notice in self.listener.notifies():
            if notice.pid != own:
                yield notice.payload


@asynccontextmanager
async def open_channel(engine: Engine) -> AsyncIterator[Channel]:
    """The engine must be that of a dialect that `can_notify`."""
    import psycopg  # A server on SQLite never loads it.

    _, options = engine.dialect.create_connect_args(engine.url)
    options = {**options, "autocommit": True, "prepare_threshold": None}
    try:
        async with await psycopg.AsyncConnection.connect(**options) as listener:
            # A pooler greets its clients with a process id that it has made up.
            answer = await listener.execute("SELECT pg_backend_pid()")
            if await answer.fetchone() != (listener.info.backend_pid,):
                raise BehindPooler
            await listener.execute(f"LISTEN {NAME}")
            async with await psycopg.AsyncConnection.connect(**options) as sender:
                yield Channel(listener, sender)
    except (psycopg.Error, OSError) as error:
        raise ChannelLost from error
