"""Signs the webhooks that we send, and checks the events that providers send us."""

import base64
import hashlib
import hmac
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import structlog

from onceward.catalog.spec.providers import Webhook
from onceward.catalog.spec.secrets import Secret
from onceward.contract.primitives import Json
from onceward.contract.problems import Unauthenticated, Unavailable
from onceward.contract.values import Receipt
from onceward.domain.delivery.calls import Finding
from onceward.executors.faults import NotSent
from onceward.executors.redaction import Redactor
from onceward.executors.secrets import SecretReader
from onceward.executors.secrets_fetching import reader_for

TOLERANCE_SECONDS = 300

_HEADER_PREFIXES = {"standard": "webhook", "svix": "svix"}
_TIMESTAMP = re.compile("[0-9]{1,12}")
_ID_LENGTH = 200

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class SignedEvent:
    id: str
    """The same on every delivery of one event."""
    content: Json
    """Null if it is not JSON."""
    redactor: Redactor

    def redact(self, finding: Finding) -> Finding:
        result = None if finding.result is None else self.redactor.data(finding.result)
        return replace(finding, result=result, receipt=Receipt(request_id=self.id))


def sign(
    secret: Secret, secrets: SecretReader, id: str, at: datetime, body: str | None
) -> list[tuple[str, str]]:
    """The headers of Standard Webhooks."""
    timestamp = str(int(at.timestamp()))
    signature = _standard_signature(secret, secrets, id, timestamp, (body or "").encode())
    return [("webhook-id", id), ("webhook-timestamp", timestamp), ("webhook-signature", signature)]


async def verify(
    webhook: Webhook, headers: Mapping[str, str], body: bytes, now: datetime
) -> SignedEvent:
    """`headers` are named in lower case. The body is parsed only if its signature holds."""
    secrets = await reader_for(webhook)
    read = _read_stripe if webhook.scheme == "stripe" else _read_standard
    try:
        signatures = read(webhook, secrets, headers, body)
    except NotSent as fault:
        log.error("events cannot be checked", reason=str(fault))
        raise Unavailable(
            "The secret for this provider's events is unusable. See the log."
        ) from None
    if not any(
        hmac.compare_digest(each.encode(), signatures.expected.encode())
        for each in signatures.given
    ):
        raise Unauthenticated(
            f"No signature in the header {signatures.header} matches. "
            "Check the provider's webhook scheme and secret, and that nothing alters the body."
        )
    signed_at = int(signatures.timestamp) if _TIMESTAMP.fullmatch(signatures.timestamp) else 0
    if abs(now.timestamp() - signed_at) > TOLERANCE_SECONDS:
        raise Unauthenticated(
            f"The signature's time is over {TOLERANCE_SECONDS} seconds from ours. "
            "Sign it afresh, and check both clocks."
        )
    content, redactor = _parsed(body), Redactor(secrets.used)
    id = signatures.id or (content.get("id") if isinstance(content, dict) else None)
    if not (isinstance(id, str) and 0 < len(id) <= _ID_LENGTH):
        id = hashlib.sha256(body).hexdigest()
    return SignedEvent(redactor.prose(id, _ID_LENGTH), content, redactor)


@dataclass(frozen=True, slots=True)
class _Signatures:
    header: str
    given: list[str]
    """There are several while the provider rotates its secret."""
    expected: str
    timestamp: str
    id: str | None = None


def _read_standard(
    webhook: Webhook, secrets: SecretReader, headers: Mapping[str, str], body: bytes
) -> _Signatures:
    prefix = _HEADER_PREFIXES[webhook.scheme]
    id, timestamp = headers.get(f"{prefix}-id", ""), headers.get(f"{prefix}-timestamp", "")
    expected = _standard_signature(webhook.secret, secrets, id, timestamp, body)
    header = f"{prefix}-signature"
    return _Signatures(header, headers.get(header, "").split(), expected, timestamp, id)


def _read_stripe(
    webhook: Webhook, secrets: SecretReader, headers: Mapping[str, str], body: bytes
) -> _Signatures:
    header = "stripe-signature"
    pairs = [each.strip().partition("=")[::2] for each in headers.get(header, "").split(",")]
    timestamp = dict(pairs).get("t", "")
    # Stripe's secret also begins with `whsec_`, but the whole text is the key, and not base64.
    key = secrets.read(webhook.secret).encode()
    expected = hmac.digest(key, f"{timestamp}.".encode() + body, "sha256").hex()
    return _Signatures(
        header, [value for name, value in pairs if name == "v1"], expected, timestamp
    )


def _standard_signature(
    secret: Secret, secrets: SecretReader, id: str, timestamp: str, body: bytes
) -> str:
    digest = hmac.digest(_key(secret, secrets), f"{id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _key(secret: Secret, secrets: SecretReader) -> bytes:
    encoded = secrets.read(secret).removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise NotSent(f"the secret {secret.name} must be whsec_ followed by base64")
    secrets.used.add(encoded)
    return key


def _parsed(body: bytes) -> Json:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
