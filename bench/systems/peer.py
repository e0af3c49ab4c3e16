"""A library that does the job behind the front in `bench.peers.front`."""

import json
from collections.abc import Sequence

from bench import wire
from bench.job import Tally, credit
from bench.systems.base import System, expect, program


class Peer(System):
    def prepare(self) -> None:
        self.environment |= {
            "BENCH_DATABASE_URL": self.database_url,
            "BENCH_SINK_URL": self.sink_url,
            "BENCH_CONCURRENCY": str(self.scenario.concurrency),
            "BENCH_LEASE_SECONDS": str(self.scenario.lease_seconds),
        }

    def command(self) -> list[str]:
        return [
            program("uvicorn"),
            f"bench.peers.{self.name}_server:app",
            f"--host={wire.LOOPBACK}",
            f"--port={self.port}",
            "--no-access-log",
            "--no-proxy-headers",
            "--no-server-header",
        ]

    async def propose(self, connection: wire.Connection, numbers: Sequence[int]) -> None:
        (number,) = numbers
        expect(201, await connection.request("POST", "/credits", credit(number)))

    async def tally(self, connection: wire.Connection) -> Tally:
        return Tally(**json.loads(expect(200, await connection.request("GET", "/tally"))))
