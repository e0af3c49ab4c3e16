"""The service's address, the token and the HTTP options of one client."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

import httpx

from onceward.client.flows import Call
from onceward.client.keys import KeyPart
from onceward.contract.problems import Invalid, Unauthenticated
from onceward.contract.tasks import NO_TASK, TaskContext
from onceward.contract.validation import validated

DEFAULT_URL = "http://127.0.0.1:8000"

_LIMITS = httpx.Limits(
    # Each long poll holds a connection, and must not keep a proposal waiting for one.
    max_connections=None,
    max_keepalive_connections=20,
    # The client drops an idle connection long before the server does. If the server closed one
    # as it was being reused, that would look like a lost answer.
    keepalive_expiry=2,
)


@dataclass(frozen=True)
class Connection:
    url: str
    token: str = field(repr=False)
    timeout: float
    retries: int
    context: TaskContext = NO_TASK

    @classmethod
    def of(cls, url: str | None, token: str | None, timeout: float, retries: int) -> "Connection":
        # An empty argument is a mistake, and must not fall back to someone else's identity.
        if token is None:
            token = os.environ.get("ONCEWARD_TOKEN", "")
        return cls(service_url(url), _checked_token(token), timeout, retries)

    def within(
        self, task: KeyPart | None, subject: KeyPart | None, tenant: KeyPart | None
    ) -> "Connection":
        """The same connection, with its task, subject and tenant replaced where they are given."""
        fields = dict(self.context)
        for name, given in (("task", task), ("subject", subject), ("tenant", tenant)):
            if given is not None:
                fields[name] = format(given) if type(given) in (int, UUID) else given
        return replace(self, context=validated(TaskContext, fields))

    def client_options(self) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "onceward-python"}
        return {"base_url": self.url, "headers": headers, "limits": _LIMITS}

    def request_options(self, call: Call) -> dict[str, Any]:
        return {
            "method": call.method,
            "url": call.path,
            "json": call.body,
            "params": call.query,
            "headers": self.context.headers(),
            "timeout": httpx.Timeout(self.timeout, read=self.timeout + call.long_poll_seconds),
        }


def service_url(text: str | None = None) -> str:
    """The URL in one spelling. It defaults to ONCEWARD_URL."""
    if text is None:
        text = os.environ.get("ONCEWARD_URL") or DEFAULT_URL
    fix = f"set ONCEWARD_URL to an address such as {DEFAULT_URL}, with no password or query"
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        raise Invalid.at("url", fix) from None
    has_extras = url.userinfo or url.query or url.fragment
    if url.scheme not in ("http", "https") or not url.host or has_extras or (url.port or 0) > 65535:
        raise Invalid.at("url", fix)
    return str(url).rstrip("/")


def _checked_token(text: str) -> str:
    token = text.strip().removeprefix("Bearer ")
    if not token:
        raise Unauthenticated(
            "There is no token. Set ONCEWARD_TOKEN to one that `onceward token create` printed."
        )
    # The token is checked here because httpx would quote it in its own error message.
    if not re.fullmatch(r"[!-~]+", token):
        raise Unauthenticated(
            "The token contains a space, a line break or a character outside ASCII. Copy it again."
        )
    return token
