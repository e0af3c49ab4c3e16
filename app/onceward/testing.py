"""Test an agent against a real Onceward, in this process, with fakes in place of its providers.

with Sandbox() as sandbox:
    effect = sandbox.agent.propose("billing.credit", {"customer": "ada", "amount": 500}, key="t/1")
    assert sandbox.agent.wait(effect).state == "verified"
    assert len(sandbox.provider.calls("POST")) == 1
"""

import base64
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.message import EmailMessage
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import SecretStr

from onceward.catalog.catalog import Catalog
from onceward.catalog.loading.load import load_catalog, parse_catalog
from onceward.catalog.spec.secrets import Secret
from onceward.client.blocking import Client
from onceward.contract.requests import PrincipalChange
from onceward.contract.validation import validated
from onceward.demo.http_server import Reply
from onceward.demo.mailbox import FakeMailbox
from onceward.demo.provider import FakeProvider
from onceward.demo.sandbox_catalog import redirect_to_fakes
from onceward.demo.tools import FakeTools
from onceward.ledger.admin.configure import apply_config
from onceward.process.embedded import ACTOR, EmbeddedServer, new_token
from onceward.process.service import Service
from onceward.process.settings import Settings
from onceward.worker.worker import Worker, runner_of

__all__ = ["FakeProvider", "Reply", "Sandbox"]

# Closing the sandbox waits for a worker's claim, so the claim is kept short.
_WORKER_POLL_SECONDS = 0.1


class Sandbox:
    """A server, a dispatcher and an empty database, for the length of a `with` block.

    `config` is the path of a configuration file, by default the one that `onceward init` writes.
    Its types, policy and budgets apply as written. Its providers are replaced by fakes, and no
    secret or ONCEWARD_ variable is read.
    """

    url: str
    agent: Client
    """A client for the principal `agent`, which may propose any type on any resource."""
    provider: FakeProvider
    """The fake that receives the calls to every HTTP provider."""
    emails: list[EmailMessage]
    """Every message that was sent to an SMTP provider."""
    tools: FakeTools
    """The fake of every MCP server. No real one is started or called."""

    def __init__(self, config: str | PathLike[str] | None = None) -> None:
        self._catalog = _starter_catalog() if config is None else load_catalog(Path(config))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._stack = stack
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onceward-")))
            self.provider = stack.enter_context(FakeProvider())
            mailbox = stack.enter_context(FakeMailbox())
            self.emails = mailbox.emails
            self.tools = stack.enter_context(FakeTools(self._catalog))
            fakes = {"http": self.provider.url, "smtp": mailbox.url, "mcp": self.tools.url}
            catalog = redirect_to_fakes(self._catalog, fakes, _fake_secret(folder))
            # Unlike the constructor, `model_construct` does not read the environment.
            settings = Settings.model_construct(database_url=SecretStr(f"sqlite:///{folder}/db"))
            self._service = stack.enter_context(Service.open(settings))
            self._service.ledger.run(apply_config, ACTOR, catalog)
            self.url = stack.enter_context(EmbeddedServer(self._service)).url
            self.agent = self.client("agent")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def token(
        self,
        role: str = "agent",
        *,
        name: str | None = None,
        scopes: Sequence[str] = ("*:*",),
        groups: Sequence[str] = (),
        tenants: Sequence[str] = (),
    ) -> str:
        """Issues a token for the principal `name`, which is by default named after its role.

        Each call replaces that principal's role, scopes, groups and tenants with the ones given.
        """
        rights = {"roles": [role], "scopes": scopes, "groups": groups, "tenants": tenants}
        return new_token(self._service, name or role, validated(PrincipalChange, rights))

    def client(
        self,
        role: str = "agent",
        *,
        name: str | None = None,
        scopes: Sequence[str] = ("*:*",),
        groups: Sequence[str] = (),
        tenants: Sequence[str] = (),
    ) -> Client:
        """Opens a client with a new token, as `token` issues it. The sandbox closes the client."""
        token = self.token(role, name=name, scopes=scopes, groups=groups, tenants=tenants)
        # With a transport of its own, httpx ignores any proxy that the environment names.
        transport = httpx.HTTPTransport()
        return self._stack.enter_context(Client(self.url, token, transport=transport))

    def add_tenant(self, name: str, vars: Mapping[str, Any] | None = None) -> Client:
        """Adds a tenant, and opens a client for `NAME-agent`, which acts for that tenant alone."""
        tenant = self.client("admin", name="sandbox-admin").put_tenant(name, vars or {})
        return self.client(name=f"{tenant.name}-agent", tenants=[tenant.name])

    def run_worker(self, worker: Worker, *, tenants: Sequence[str] = ()) -> None:
        """Runs the worker's real functions until the sandbox closes.

        It gets the calls of `tenants`, such as `["*"]`, or else those that have no tenant. Its
        principal is `worker`, followed by any of those tenants: `worker-acme`.
        """
        token = self.token("worker", name="-".join(["worker", *tenants]), tenants=tenants)
        transport = httpx.HTTPTransport()
        runner = runner_of(worker, self.url, token, transport, _WORKER_POLL_SECONDS)
        running = self._stack.enter_context(ThreadPoolExecutor(1)).submit(runner.run)
        self._stack.callback(runner.stop)
        while not runner.connected.wait(_WORKER_POLL_SECONDS):
            if running.done():
                running.result()  # This raises the refusal, as of a provider that is not there.


def _starter_catalog() -> Catalog:
    """It has no `repeat_window`, since a test may well propose one thing under several keys."""
    text = resources.files("onceward.catalog").joinpath("starter.yaml").read_text("utf-8")
    return Catalog(parse_catalog(text).config.model_copy(update={"repeat_window": None}))


def _fake_secret(folder: Path) -> Secret:
    """Writes a random secret. It has the `whsec_` form, so it can also sign webhooks."""
    path = folder / "secret"
    path.write_text(f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}")
    return Secret(file=str(path))
