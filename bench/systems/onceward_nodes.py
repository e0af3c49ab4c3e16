"""Onceward as several nodes on one database. Each calls the sink with a key of its own."""

from contextlib import AbstractAsyncContextManager
from itertools import count
from typing import Any, NamedTuple

import psutil
from sqlalchemy import make_url

from bench import wire
from bench.systems.base import end, until_serving
from bench.systems.onceward import Onceward
from tests.support.postgres import free_port


class Node(NamedTuple):
    name: str
    """It is the node's key at the sink, and its `application_name` on PostgreSQL."""
    port: int
    process: psutil.Popen


class OncewardWithNodes(Onceward):
    name = "onceward with nodes"
    nodes: list[Node]

    def launch(self) -> None:
        self.nodes, self._connections = [], count()
        self.process = self._start_node(self.port).process

    async def add_node(self, *flags: str) -> Node:
        node = self._start_node(free_port(), *flags)
        await until_serving(node.process, node.port)
        return node

    def connect(self) -> AbstractAsyncContextManager[wire.Connection]:
        """Connections go to the nodes in turn, as a load balancer would send them."""
        node = self.nodes[next(self._connections) % len(self.nodes)]
        return wire.connect(node.port, self.headers)

    def kill(self) -> None:
        for node in self.nodes:
            end(node.process)

    def _start_node(self, port: int, *flags: str) -> Node:
        name, url = f"bench-node-{len(self.nodes) + 1}", make_url(self.database_url)
        if url.get_backend_name() == "postgresql":
            url = url.update_query_dict({"application_name": name})
        command = self._command("serve", "--config=onceward.yaml", f"--port={port}", *flags)
        process = self.start(command, SINK_KEY=name, ONCEWARD_DATABASE_URL=str(url))
        self.nodes.append(Node(name, port, process))
        return self.nodes[-1]

    def _configuration(self) -> dict[str, Any]:
        configuration = super()._configuration()
        configuration["providers"]["sink"]["auth"] = {"bearer": {"env": "SINK_KEY"}}
        return configuration
