"""A system under test: one server process, on a database of its own."""

import asyncio
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

import psutil

from bench import wire
from bench.job import Scenario, Tally
from tests.support.postgres import free_port

ROOT = Path(__file__).parents[2]
START_SECONDS = 60


class System(ABC):
    name: ClassVar[str]
    databases: ClassVar[tuple[str, ...]] = ("sqlite", "postgresql")
    # What an application imports to use it.
    import_statement: ClassVar[str]

    process: psutil.Popen

    def __init__(self, scenario: Scenario, database_url: str, sink_port: int, folder: Path) -> None:
        self.scenario = scenario
        self.database_url = database_url
        self.sink_url = f"http://{wire.LOOPBACK}:{sink_port}"
        self.folder = folder
        self.log = folder / "server.log"
        self.port = free_port()
        self.headers: dict[str, str] = {}
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ONCEWARD_", "DBOS_", "PGQUEUER_"))
        } | {"PYTHONPATH": self.python_path(), "NO_PROXY": wire.LOOPBACK}

    @classmethod
    def version(cls) -> str:
        return version(cls.name)

    @classmethod
    def python_path(cls) -> str:
        """The children run this checkout's code, whichever one the environment has installed."""
        return os.pathsep.join((str(ROOT / "app"), str(ROOT)))

    @abstractmethod
    def prepare(self) -> None:
        """Do what is needed once, before the first start."""

    @abstractmethod
    def command(self) -> list[str]:
        """The command that serves on `self.port`."""

    @abstractmethod
    async def propose(self, connection: wire.Connection, numbers: Sequence[int]) -> None:
        """Submit these effects in one request, and raise unless all were taken."""

    @abstractmethod
    async def tally(self, connection: wire.Connection) -> Tally: ...

    def connect(self) -> AbstractAsyncContextManager[wire.Connection]:
        return wire.connect(self.port, self.headers)

    def launch(self) -> None:
        self.process = self.start(self.command())

    def start(self, command: list[str], **variables: str) -> psutil.Popen:
        with self.log.open("ab") as log:
            return psutil.Popen(
                command,
                cwd=self.folder,
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def ready(self) -> None:
        await until_serving(self.process, self.port)

    def kill(self) -> None:
        end(self.process)


async def until_serving(process: psutil.Popen, port: int) -> None:
    async with asyncio.timeout(START_SECONDS):
        while process.poll() is None:
            with suppress(ConnectionError):
                async with wire.connect(port, {}) as connection:
                    status, _ = await connection.request("GET", "/healthz")
                if status == 200:
                    return
            await asyncio.sleep(0.05)
    raise RuntimeError("The server exited before it served.")


def end(process: psutil.Popen) -> None:
    if process.poll() is None:
        process.kill()
    process.wait()


def program(name: str) -> str:
    """A command installed beside the running interpreter."""
    return str(Path(sys.executable).with_name(name))


def expect(status: int, answer: tuple[int, bytes]) -> bytes:
    """The answer's body, provided that it has this status."""
    if answer[0] != status:
        raise RuntimeError(f"Expected {status}, got {answer[0]}: {answer[1][:500]!r}")
    return answer[1]
