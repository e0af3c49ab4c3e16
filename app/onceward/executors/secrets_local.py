"""Secrets in this node's environment and files, and what any secret's text must be like."""

import os
from functools import lru_cache
from pathlib import Path

from onceward.catalog.spec.secrets import LocalSecret
from onceward.executors.faults import NotSent

_MAX_CHARACTERS = 64 * 1024


def read(secret: LocalSecret) -> str:
    return usable(secret, _content(secret))


def check(secret: LocalSecret) -> None:
    """Raises as `read` would. A file that was usable is not opened again until it changes."""
    if secret.file is None:
        read(secret)
        return
    try:
        status = os.stat(secret.file)  # noqa: PTH116  # A `Path` would cost more than the call.
    except OSError as fault:
        raise _unreadable(secret, fault) from None
    _check_file(secret.file, (status.st_ino, status.st_ctime_ns, status.st_size))


def usable(secret: LocalSecret, text: str) -> str:
    if not (value := text.strip()):
        raise NotSent(f"the secret {secret.name} is missing or empty")
    if len(value) > _MAX_CHARACTERS or not value.isprintable():
        raise NotSent(f"the secret {secret.name} must be one line of text, of at most 64 KiB")
    return value


@lru_cache(maxsize=16_384)
def _check_file(file: str, _version: object) -> None:
    read(LocalSecret(file=file))


def _content(secret: LocalSecret) -> str:
    if secret.file is None:
        return os.environ.get(secret.env or "", "")
    try:
        with Path(secret.file).open(encoding="utf-8-sig") as file:
            return file.read(_MAX_CHARACTERS + 1)
    except OSError as fault:
        raise _unreadable(secret, fault) from None
    except UnicodeError:
        raise NotSent(f"the secret {secret.name} is not in UTF-8") from None


def _unreadable(secret: LocalSecret, fault: OSError) -> NotSent:
    return NotSent(f"the secret {secret.name} cannot be read ({fault.strerror})")
