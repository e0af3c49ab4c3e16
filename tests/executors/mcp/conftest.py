from contextlib import aclosing

import pytest

from onceward.dispatch import preparing
from onceward.executors.mcp import child as child_module
from onceward.executors.mcp import upstream
from onceward.executors.provider_client import ProviderClient
from tests.executors.mcp.support import OLD, STATELESS, TOKEN, ScriptedChild, ScriptedRemote
from tests.support.mcp_peers import *  # noqa: F403


@pytest.fixture(autouse=True)
def _prompt(monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", TOKEN)
    monkeypatch.setattr(preparing, "PREPARE_AGAIN_SECONDS", 0)
    monkeypatch.setattr(upstream, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(child_module, "GRACE_SECONDS", 0.2)


@pytest.fixture
async def provider_client():
    async with aclosing(ProviderClient()) as opened:
        yield opened


@pytest.fixture
def child(tmp_path, mcp_servers):
    return ScriptedChild(tmp_path, mcp_servers)


@pytest.fixture
def remote(tmp_path):
    server = ScriptedRemote(tmp_path)
    yield server
    server.stop()


@pytest.fixture(params=["json", "stream", pytest.param("child", marks=pytest.mark.slow)])
def server(request):
    """The server in each of the three ways in which an answer can come."""
    server = request.getfixturevalue("child" if request.param == "child" else "remote")
    is_stream = request.param == "stream"
    server.set(streams=is_stream, versions=[STATELESS if request.param == "json" else OLD])
    return server
