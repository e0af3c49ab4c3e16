"""The token of a terminal that a person has signed in through the console.

It has two halves. The terminal makes a verifier, and the browser gets only its hash, as in PKCE.
The console makes a code, which reaches the terminal only if the person carries it there. So a
link is not enough to sign in whoever sent it, and a code is no use to whoever overlooks it.
"""

import re
import secrets
from base64 import b32encode
from hashlib import sha256

from pydantic import BaseModel

PREFIX = "onceward-login."
CHALLENGE = re.compile(r"[0-9a-f]{64}")
_CODE = re.compile(r"[A-Z2-7]{16}")
_LOOKALIKES = str.maketrans("018", "OIB", "- \t")


class Offer(BaseModel):
    """What a service tells `onceward login`."""

    url: str
    """The service's public URL."""
    address: str
    """Where the browser goes."""


def new_verifier() -> str:
    return secrets.token_hex(32)


def challenge_of(verifier: str) -> str:
    return _hash(verifier)


def new_code() -> str:
    return "-".join(re.findall("....", b32encode(secrets.token_bytes(10)).decode()))


def is_code(typed: str) -> bool:
    return bool(_CODE.fullmatch(_plain(typed)))


def token_for(url: str, verifier: str, code: str) -> str:
    return f"{PREFIX}{verifier}.{_proof(url, code)}"


def session_for(url: str, challenge: str, code: str) -> str:
    """The id of the session that the matching token will name."""
    return _session(challenge, _proof(url, code))


def session_of(token: str) -> str:
    verifier, _, proof = token.removeprefix(PREFIX).partition(".")
    return _session(challenge_of(verifier), proof)


def _session(challenge: str, proof: str) -> str:
    return f"terminal:{_hash(f'{challenge}.{proof}')}"


def _proof(url: str, code: str) -> str:
    # A server that sends people to another's console thus gets nothing that works at the other.
    return _hash(f"{url} {_plain(code)}")


def _plain(code: str) -> str:
    return code.strip().upper().translate(_LOOKALIKES)


def _hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
