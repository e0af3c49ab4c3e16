"""A token broker on loopback."""

import uuid

import pytest

from onceward.demo.http_server import FakeHttpServer


@pytest.fixture
def served():
    """Gives a secret, as a file writes it, whose server answers with these values in turn."""
    with FakeHttpServer() as broker:

        def serve(*values):
            path = f"/{uuid.uuid4().hex}"  # The process keeps answers, and a port may come again.
            broker.answer("GET", path, *values)
            return {"http": {"url": broker.url + path}}

        yield serve
