"""TLS contexts from a provider's certificate files, which may be renewed at any time."""

import ssl
from functools import lru_cache
from pathlib import Path

from onceward.catalog.spec.providers import Provider
from onceward.domain.delivery.calls import CredentialFault
from onceward.executors.faults import NotSent
from onceward.executors.secrets import SecretReader
from onceward.executors.server_spec import ServerProvider


def tls_context(provider: ServerProvider, secrets: SecretReader) -> ssl.SSLContext:
    own, files = provider.client_certificate, _files_of(provider)
    # Without any password, OpenSSL would ask for one at the terminal.
    password = secrets.read(own.password) if own and own.password else ""
    try:
        return _tls_context(*files, password, tuple(_version(file) for file in files if file))
    except OSError as fault:
        secrets.fault = CredentialFault.MISSING
        raise _unusable(provider, fault) from None


def check_tls_files(provider: Provider) -> None:
    """Raises `NotSent` if one is missing. Loading them would take too long for a claim."""
    if isinstance(provider, ServerProvider):
        try:
            for file in filter(None, _files_of(provider)):
                _version(file)
        except OSError as fault:
            raise _unusable(provider, fault) from None


def _files_of(provider: ServerProvider) -> tuple[str | None, str | None, str | None]:
    own = provider.client_certificate
    return provider.ca_file, own.file if own else None, own.key_file if own else None


def _unusable(provider: ServerProvider, fault: OSError) -> NotSent:
    named = ", ".join(filter(None, _files_of(provider)))
    return NotSent(f"the TLS files {named} cannot be used ({fault.strerror})")


def _version(file: str) -> tuple[int, int, int]:
    status = Path(file).stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=256)
def _tls_context(
    ca_file: str | None,
    certificate_file: str | None,
    key_file: str | None,
    password: str,
    _versions: object,
) -> ssl.SSLContext:
    """`_versions` is part of the cache's key, so a renewed file gets new connections."""
    context = ssl.create_default_context(cafile=ca_file)
    if certificate_file:
        context.load_cert_chain(certificate_file, key_file, password)
    return context
