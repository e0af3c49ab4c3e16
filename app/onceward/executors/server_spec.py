"""The keys of a provider that is a server on the network: its address, credentials and TLS.

The kinds `http` and `smtp` have one set of keys, which stored configurations spell out. So both
extend `ServerProvider`, and each refuses a value under a key that it does not use.
"""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from onceward.catalog.spec.addresses import AddressOrSecret, http_address
from onceward.catalog.spec.base import Spec
from onceward.catalog.spec.providers import Provider, Webhook
from onceward.catalog.spec.secrets import (
    HOW_TO_NAME_A_SECRET,
    FilePath,
    Secret,
    TextOrSecret,
    ascii_text,
)
from onceward.catalog.spec.web import HeaderName


class BasicAuth(Spec):
    username: TextOrSecret
    password: Secret | None = None
    """Left out for a provider that takes its key as the user name."""

    @model_validator(mode="after")
    def _has_a_secret(self) -> Self:
        if self.password is None and not isinstance(self.username, Secret):
            raise ValueError(f"give a password, or {HOW_TO_NAME_A_SECRET} for the username")
        return self


class HeaderAuth(Spec):
    name: HeaderName
    value: Secret
    prefix: Annotated[str, BeforeValidator(ascii_text)] = ""
    """Put before the secret as written, such as `Token ` or `key=`."""


class OAuth2(Spec):
    """A grant of access tokens. Each is kept in memory until it nears expiry."""

    token_url: Annotated[str, BeforeValidator(http_address)]
    client_id: TextOrSecret
    client_secret: Secret
    refresh_token: Secret | None = None
    """One that stays valid when it is used. Without it, the grant is client credentials."""
    scopes: tuple[str, ...] = ()
    audience: str | None = None
    credentials_in: Literal["header", "body"] = "header"
    """Whether the client's id and secret go as basic authentication or as form fields."""


class XOAuth2(Spec):
    """A login to a mail server with an OAuth access token."""

    username: TextOrSecret
    oauth2: OAuth2 | None = None
    token: Secret | None = None
    """In place of `oauth2`: an access token that something else keeps fresh."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.token is None) == (self.oauth2 is None):
            raise ValueError("give exactly one of token and oauth2")
        return self


class Auth(Spec):
    """Exactly one way to authenticate."""

    bearer: Secret | None = None
    basic: BasicAuth | None = None
    header: HeaderAuth | None = None
    oauth2: OAuth2 | None = None
    standard_webhooks: Secret | None = None
    """Signs each call with this `whsec_` secret. The id is the effect's `ref`."""
    xoauth2: XOAuth2 | None = None
    """For `smtp`."""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if sum(way is not None for _, way in self) != 1:
            raise ValueError(
                "give exactly one of bearer, basic, header, oauth2, standard_webhooks and xoauth2"
            )
        return self


class ClientCertificate(Spec):
    file: FilePath
    """The certificate and its chain, in PEM."""
    key_file: FilePath | None = None
    """Left out when `file` also holds the key."""
    password: Secret | None = None
    """For an encrypted key."""


class Clicks(Spec):
    """How clicks on the buttons of `slack.approval` arrive. Exactly one way."""

    signing_secret: Secret | None = None
    """Takes Slack's signed requests, at `/v1/slack/{provider}`."""
    app_token: Secret | None = None
    """Connects to Slack by Socket Mode, which needs no public address."""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.signing_secret is None) == (self.app_token is None):
            raise ValueError("give exactly one of signing_secret and app_token")
        return self


class _ServerKeys(Spec):
    """A class of its own puts these keys before the limits, in schemas and in lists of faults."""

    kind: str
    base_url: str | Secret
    """Hosts come only from here. It may have a path, and is a secret if it holds one."""
    tls: Literal["starttls", "implicit", "none"] | None = None
    """For `smtp`. The default is `starttls`: a server that does not offer it gets nothing."""
    greeting_name: str | None = None
    """For `smtp`: the name in `EHLO`. By default, this host's full name, or else its address."""
    headers: dict[HeaderName, TextOrSecret] = Field(default_factory=dict)
    """Sent on every call."""
    auth: Auth | None = None
    webhook: Webhook | None = None
    clicks: Clicks | None = None
    """For Slack."""
    ca_file: FilePath | None = None
    """Certificate authorities in PEM, trusted in place of the system's."""
    client_certificate: ClientCertificate | None = None
    proxy: AddressOrSecret | None = None
    """An HTTP proxy, as a secret if it has credentials. Those of the environment are ignored."""


class ServerProvider(Provider, _ServerKeys):
    @model_validator(mode="after")
    def _can_answer_clicks(self) -> Self:
        if self.clicks and not (self.kind == "http" and self.auth and self.auth.bearer):
            raise ValueError("clicks is for Slack, and needs the bot's token as auth.bearer")
        return self

    @property
    def takes_clicks(self) -> bool:
        return self.clicks is not None

    @property
    def address(self) -> str:
        return self.base_url.name if isinstance(self.base_url, Secret) else self.base_url
