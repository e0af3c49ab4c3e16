"""Onceward's own tokens: JWTs signed with one pinned algorithm."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated

from jose import jwk, jwt
from pydantic import BaseModel, Field

from onceward.contract.primitives import Name
from onceward.contract.problems import Unauthenticated
from onceward.contract.views import Token
from onceward.domain.authority.principals import Credential

ALGORITHM = "HS256"
ISSUER = "onceward"
LONGEST_TOKEN = 16 * 1024
FOREIGN = (
    "The token is not one of this service's. Copy it whole, or create one with the database and "
    "signing key that the service uses."
)


class _Claims(BaseModel, strict=True):
    """python-jose accepts a token that lacks a claim, so the usual ones are required here."""

    sub: Name
    aud: str
    jti: str
    exp: Annotated[int, Field(ge=0, lt=2**37)]
    program: bool = False


class Signer:
    """Signs with the first key and accepts any, so a key can be rotated while its tokens last."""

    def __init__(self, keys: Sequence[str], namespace: str) -> None:
        self._keys = [jwk.construct(key, ALGORITHM) for key in keys]
        # A token for one database is then worthless at another that shares the key.
        self._audience = f"{ISSUER}:{namespace}"
        self.verify = lru_cache(maxsize=4096)(self._verify)

    def sign(self, token: Token, *, for_program: bool = False) -> str:
        claims = {
            "iss": ISSUER,
            "aud": self._audience,
            "sub": token.principal,
            "jti": token.id,
            "iat": int(token.issued_at.timestamp()),
            "exp": int(token.expires_at.timestamp()),
        }
        if for_program:
            claims["program"] = True
        return jwt.encode(claims, self._keys[0], ALGORITHM)

    def _verify(self, token: str) -> Credential:
        """Checks all but the expiry, which the caller checks against its clock."""
        try:
            decoded = jwt.decode(
                token,
                self._keys,  # type: ignore[arg-type]  # The stubs omit that it takes several.
                algorithms=[ALGORITHM],
                options={"verify_exp": False},
                audience=self._audience,
                issuer=ISSUER,
            )
            claims = _Claims.model_validate(decoded)
        except Exception:  # python-jose raises TypeError and others for odd claims.
            raise Unauthenticated(FOREIGN) from None
        expires_at = datetime.fromtimestamp(claims.exp, UTC)
        return Credential(claims.sub, claims.jti, expires_at, is_for_program=claims.program)
