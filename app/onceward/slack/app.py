"""One provider's app in Slack. The SDK is imported on first use, as most services never need it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import TYPE_CHECKING

import structlog

from onceward.catalog.catalog import Catalog
from onceward.contract.problems import Unauthenticated, Unavailable
from onceward.executors.faults import NotSent
from onceward.executors.secrets import SecretReader, secrets_for_calls
from onceward.executors.secrets_fetching import fetch_into, reader_for
from onceward.executors.server_spec import Clicks, ServerProvider
from onceward.executors.tls import tls_context

if TYPE_CHECKING:
    from slack_sdk.web.async_client import AsyncWebClient

log = structlog.get_logger()

SILENT = logging.Logger("slack_sdk", logging.CRITICAL)
"""For the SDK, whose own lines can hold a connection's ticket or what people wrote."""


@dataclass(frozen=True, slots=True)
class SlackApp:
    name: str
    provider: ServerProvider
    clicks: Clicks

    async def verify(self, headers: Mapping[str, str], body: bytes, now: datetime) -> None:
        from slack_sdk.signature import Clock, SignatureVerifier

        class OurClock(Clock):
            def now(self) -> float:
                return now.timestamp()

        secrets = await reader_for(self.clicks)
        try:
            secret = secrets.read(self.clicks.signing_secret or "")
        except NotSent as fault:
            log.error("clicks cannot be checked", provider=self.name, reason=str(fault))
            raise Unavailable("The signing secret is unusable. See the log.") from None
        try:
            is_signed = SignatureVerifier(secret, OurClock()).is_valid_request(body, headers)
        except OverflowError:  # The timestamp is too large for a float.
            is_signed = False
        if not is_signed:
            raise Unauthenticated(
                "The signature is wrong, or its time is over five minutes from ours. "
                "Check the provider's signing_secret, and that nothing alters the body."
            )

    async def web_client(self) -> "AsyncWebClient":
        """It calls only the provider's own address. Raises `NotSent` if a secret is unusable."""
        from slack_sdk.web.async_client import AsyncWebClient

        provider, secrets = self.provider, SecretReader()
        await fetch_into(secrets, secrets_for_calls(provider))
        bearer = provider.auth.bearer if provider.auth else None
        client = AsyncWebClient(
            token=secrets.read(bearer) if bearer else None,
            base_url=f"{secrets.read(provider.base_url).rstrip('/')}/api/",
            timeout=ceil(provider.timeout.total_seconds()),
            ssl=tls_context(provider, secrets),
            headers={name: secrets.read(value) for name, value in provider.headers.items()},
            logger=SILENT,
            retry_handlers=[],
        )
        # If it is given no proxy, the SDK takes the environment's.
        client.proxy = secrets.read(provider.proxy) if provider.proxy else None
        return client


def apps_in(catalog: Catalog) -> dict[str, SlackApp]:
    return {
        name: SlackApp(name, provider, provider.clicks)
        for name, provider in catalog.providers.items()
        if isinstance(provider, ServerProvider) and provider.clicks
    }


def described(fault: Exception) -> str:
    """Words for a failed call, without the SDK's own, which quote addresses and answers."""
    from slack_sdk.errors import SlackApiError

    if isinstance(fault, SlackApiError) and isinstance(getattr(fault.response, "data", 0), dict):
        return f"Slack answered {str(fault.response.get('error'))[:100]}"
    if isinstance(fault, NotSent):
        return str(fault)
    return f"Slack could not be reached ({type(fault).__name__})"
