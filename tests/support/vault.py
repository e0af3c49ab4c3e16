"""A real Vault, in development mode on loopback."""

import os
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import httpx
import pytest

from tests.support.programs import require

_INSTALLED = Path(__file__).parents[2] / ".peers/vault/bin/vault"


class Vault:
    """Its methods use the root token, and keep secrets in the KV v2 engine at `secret/`."""

    def __init__(self, url, http):
        self.url, self._http = url, http

    def put(self, path, **members):
        self._http.post(f"/v1/secret/data/{path}", json={"data": members}).raise_for_status()

    def token_for(self, pattern):
        """A token that may read only the secrets whose paths match."""
        name, policy = uuid.uuid4().hex, f'path "secret/data/{pattern}" {{capabilities = ["read"]}}'
        self._http.put(f"/v1/sys/policies/acl/{name}", json={"policy": policy}).raise_for_status()
        created = self._http.post("/v1/auth/token/create", json={"policies": [name]})
        return created.json()["auth"]["client_token"]

    def revoke(self, token):
        self._http.post("/v1/auth/token/revoke", json={"token": token}).raise_for_status()


@pytest.fixture(scope="session")
def vault(tmp_path_factory):
    found = _INSTALLED if _INSTALLED.exists() else shutil.which("vault")
    program = require(found, "Vault is not installed. Run `make peers`.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    root, url = uuid.uuid4().hex, f"http://{address}"
    options = f"-dev-listen-address={address}", f"-dev-root-token-id={root}", "-log-level=error"
    with (
        subprocess.Popen(
            [program, "server", "-dev", "-dev-no-store-token", *options],
            env={"HOME": str(tmp_path_factory.mktemp("vault")), "PATH": os.environ["PATH"]},
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
        httpx.Client(base_url=url, headers={"X-Vault-Token": root}, trust_env=False) as http,
    ):
        try:
            assert any(line.startswith("Root Token") for line in server.stdout), "Vault has exited"
            yield Vault(url, http)
        finally:
            server.kill()
