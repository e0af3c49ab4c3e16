"""OpenID Connect's authorization code flow, with PKCE."""

import time
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import quote_plus, urlencode

import httpx
import structlog
from pydantic import BaseModel, ValidationError

from onceward.auth.issuer_calls import call_issuer
from onceward.catalog.spec.oidc import Oidc
from onceward.console.site import CodeFlow, Site
from onceward.contract.problems import Unauthenticated, Unavailable
from onceward.domain.authority.principals import Credential
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.secrets_fetching import reader_for

EXCHANGE_SECONDS = 10.0

log = structlog.get_logger()


class _Answer(BaseModel):
    id_token: str | None = None
    access_token: str | None = None
    error: str = "no ID token"


async def address(site: Site, oidc: Oidc, flow: CodeFlow) -> str:
    """Where the browser goes to sign in."""
    challenge = urlsafe_b64encode(sha256(flow.verifier.encode()).digest()).rstrip(b"=")
    query = {
        "response_type": "code",
        "client_id": oidc.client_id,
        "redirect_uri": _callback(site),
        "scope": " ".join(oidc.scopes),
        "state": flow.state,
        "nonce": flow.nonce,
        "code_challenge": challenge.decode(),
        "code_challenge_method": "S256",
    }
    authorization_endpoint, _ = await _endpoints(site, oidc)
    return str(authorization_endpoint.copy_merge_params(query))


async def finish(site: Site, oidc: Oidc, flow: CodeFlow, reply: Mapping[str, str]) -> Credential:
    if "code" not in reply:
        why = reply.get("error_description") or reply.get("error") or "it gave no reason"
        raise Unauthenticated(f"The identity provider did not sign you in: {why[:300]}")
    form = {
        "grant_type": "authorization_code",
        "code": reply["code"],
        "redirect_uri": _callback(site),
        "code_verifier": flow.verifier,
    }
    _, token_endpoint = await _endpoints(site, oidc)
    try:
        answer = await _redeem(token_endpoint, oidc, form)
    except (NotSent, AnswerLost, ValidationError) as fault:
        # Pydantic's message would quote the answer, which may hold a token.
        reason = "its answer is not JSON" if isinstance(fault, ValidationError) else str(fault)
        log.error("sign-on code not redeemed", issuer=oidc.issuer, reason=reason)
        raise Unavailable(
            "The identity provider could not be asked. The service's log has the reason."
        ) from None
    if not answer.id_token:
        raise Unauthenticated(f"The identity provider refused the sign-in: {answer.error[:300]}")
    sign_on = site.service.authenticator.sign_on
    return await sign_on.from_id_token(answer.id_token, flow.nonce, answer.access_token)


async def _redeem(url: httpx.URL, oidc: Oidc, form: dict[str, str]) -> _Answer:
    secrets, client_id = await reader_for(oidc), oidc.client_id or ""
    headers = [("Content-Type", "application/x-www-form-urlencoded")]
    if oidc.client_secret:
        pair = f"{quote_plus(client_id)}:{quote_plus(secrets.read(oidc.client_secret))}"
        headers.append(("Authorization", f"Basic {b64encode(pair.encode()).decode()}"))
    else:
        form = form | {"client_id": client_id}
    deadline = time.monotonic() + EXCHANGE_SECONDS
    answer = await call_issuer("POST", url, oidc, secrets, deadline, headers, urlencode(form))
    return _Answer.model_validate_json(answer.text)


async def _endpoints(site: Site, oidc: Oidc) -> tuple[httpx.URL, httpx.URL]:
    published = await site.service.authenticator.sign_on.endpoints(oidc)
    if not (published.authorization_endpoint and published.token_endpoint):
        raise Unavailable("The issuer offers no sign-in from a browser. Use a token.")
    return httpx.URL(published.authorization_endpoint), httpx.URL(published.token_endpoint)


def _callback(site: Site) -> str:
    return site.origin + site.url("/sign-in/callback")
