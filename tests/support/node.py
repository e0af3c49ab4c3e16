"""What the stepped world and the live server have in common: a service, and people with tokens."""

import os
from collections import Counter
from datetime import timedelta
from random import Random

from onceward.contract.requests import PrincipalChange
from onceward.ledger.admin.configure import apply_in_steps
from onceward.process.embedded import new_token
from onceward.process.service import Service
from onceward.process.settings import Settings
from tests.support import configs
from tests.support.reuse import share_compiled_statements

SIGNING_KEY = "a-signing-key-for-tests-0123456789"
CAST = {
    "agent": "agent",
    "lead": "approver",
    "boss": "approver",
    "op": "operator",
    "auditor": "auditor",
    "admin": "admin",
}
"""These people exist from the first time that a test names them."""

_nodes_opened = Counter()


def _seeded():
    """Each test gets the same ids in every run, and so the same jitter in its backoffs."""
    test = os.environ.get("PYTEST_CURRENT_TEST")
    _nodes_opened[test] += 1
    return Random(f"{test}/{_nodes_opened[test]}")


class Node:
    def __init__(self, database_url, provider, *, clock=None, stopwatch=None, **settings):
        self.database_url, self.provider, self.tokens = database_url, provider, {}
        settings = Settings(database_url=database_url, **{"signing_key": SIGNING_KEY, **settings})
        self.service = Service.open(settings, clock=clock, stopwatch=stopwatch, random=_seeded())
        share_compiled_statements(self.service.database.dialect.engine)
        self.ledger = self.service.ledger

    def configure(self, **keys):
        """Takes the arguments of `configs.config`, or a whole `catalog`."""
        catalog = keys.get("catalog") or configs.catalog(self.provider.url, **keys)
        apply_in_steps(self.ledger, "cli:test", catalog)

    def enrol(self, name, *roles, scopes=("*:*",), groups=(), tenants=()):
        rights = PrincipalChange(roles=roles, scopes=scopes, groups=groups, tenants=tenants)
        self.tokens[name] = new_token(self.service, name, rights, timedelta(days=3650))
        return self.tokens[name]

    def token(self, name):
        return self.tokens.get(name) or self.enrol(name, CAST[name])

    def headers(self, name):
        return {"Authorization": f"Bearer {self.token(name)}"} if name else {}
