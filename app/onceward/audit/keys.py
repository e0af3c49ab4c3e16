"""Ed25519 keys: the service signs, and an auditor checks with a public key alone."""

from collections.abc import Collection
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from onceward.auth.signing_key import SHORTEST_KEY, key_file, signing_keys
from onceward.process.settings import Settings
from onceward.store.engine.database import Database, SetupError

ALTERED = "it has been altered since it was signed"


class AuditKey:
    def __init__(self, secret: str) -> None:
        seed = HKDF(SHA256(), 32, salt=None, info=b"onceward audit key").derive(secret.encode())
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = self._private.public_key().public_bytes_raw().hex()

    def sign(self, message: str) -> str:
        return self._private.sign(message.encode()).hex()


@dataclass(frozen=True, slots=True)
class Signature:
    message: str
    key: str
    value: str

    def fault(self, trusted: Collection[str] | None) -> str | None:
        """Says what is wrong with the signature. If `trusted` is None, any key is accepted."""
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.key))
            key.verify(bytes.fromhex(self.value), self.message.encode())
        except (InvalidSignature, ValueError):
            return ALTERED
        if trusted is not None and self.key not in trusted:
            return (
                f"it is signed by {self.key}, which is not a trusted key. If your own records "
                "show that it was the service's, pass it as --public-key"
            )
        return None


def audit_keys(settings: Settings, database: Database) -> list[AuditKey]:
    """Returns the key that signs, and then earlier ones. A node without a secret has none."""
    secrets = []
    if settings.audit_key:
        secrets.append(settings.audit_key.get_secret_value().strip())
        if len(secrets[0]) < SHORTEST_KEY:
            raise SetupError(f"ONCEWARD_AUDIT_KEY needs at least {SHORTEST_KEY} characters.")
    if settings.signing_key or key_file(database.dialect):
        secrets += signing_keys(settings, database)
    return [AuditKey(secret) for secret in secrets]
