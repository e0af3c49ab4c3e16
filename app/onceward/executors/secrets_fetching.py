"""Gets the secrets that servers hold ahead of their use, so that reading one never waits."""

import time
from collections.abc import Iterable

from onceward.catalog.spec.secrets import Secret
from onceward.executors import secrets_local
from onceward.executors.faults import NotSent
from onceward.executors.secrets import SecretReader, secrets_in
from onceward.executors.secrets_remote import RemoteSecrets

MOST_SECONDS = 5.0
REMOTE = RemoteSecrets()
"""Like the environment and the files, the servers' answers are shared by the whole process."""


async def reader_for(part: object) -> SecretReader:
    """A reader of the secrets in this part of the configuration."""
    reader = SecretReader()
    await fetch_into(reader, secrets_in(part))
    return reader


async def fetch_into(
    reader: SecretReader, secrets: Iterable[Secret], seconds: float = MOST_SECONDS
) -> None:
    """A secret that does not come raises `NotSent` only when it is read."""
    deadline = time.monotonic() + min(seconds, MOST_SECONDS)
    for secret in secrets:
        if secret.http and secret not in reader.fetched:
            try:
                reader.fetched[secret] = await REMOTE.fetch(secret, deadline - time.monotonic())
            except NotSent as fault:
                reader.fetched[secret] = fault


def check_at_hand(secret: Secret) -> None:
    """Raises `NotSent` unless the secret can be read with no request."""
    if secret.http:
        REMOTE.known(secret)
    else:
        secrets_local.check(secret)
