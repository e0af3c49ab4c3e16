"""Checks a bearer token, for every surface."""

from onceward.auth import terminal
from onceward.auth.sign_on import SingleSignOn
from onceward.auth.tokens import LONGEST_TOKEN, Signer
from onceward.contract.problems import Unauthenticated
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import sessions
from onceward.ledger.core.runner import Ledger
from onceward.store.engine.database import Clock


class Authenticator:
    def __init__(self, signer: Signer, ledger: Ledger, clock: Clock) -> None:
        self.signer = signer
        self.sign_on = SingleSignOn(ledger, clock)
        self._ledger, self._clock = ledger, clock

    async def from_header(
        self, authorization: str | None, *, mcp_suffix: str | None = None
    ) -> Credential:
        scheme, _, token = (authorization or "").strip().partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Unauthenticated("Send a token, as `Authorization: Bearer TOKEN`.")
        return await self.credential(token.strip(), mcp_suffix=mcp_suffix)

    async def credential(self, token: str, *, mcp_suffix: str | None = None) -> Credential:
        """On an MCP route, `mcp_suffix` is what follows `/mcp`. More audiences count there."""
        if len(token) > LONGEST_TOKEN:
            raise Unauthenticated("The token is too long to be one.")
        if token.startswith(terminal.PREFIX):
            return await self._ledger.call(sessions.of_terminal, terminal.session_of(token))
        try:
            credential = self.signer.verify(token)
        except Unauthenticated:
            return await self.sign_on.from_bearer_token(token, mcp_suffix=mcp_suffix)
        if credential.expires_at <= self._clock():
            raise Unauthenticated("The token has expired. Get a new one.")
        return credential
