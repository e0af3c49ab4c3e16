"""An HTTP provider and its requests, as the file states them."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from onceward.catalog.spec.addresses import base_address
from onceward.catalog.spec.requests import ReadRequest, Request
from onceward.catalog.spec.secrets import HOW_TO_NAME_A_SECRET, Secret
from onceward.catalog.spec.tenant_fields import tenant_fields
from onceward.catalog.spec.web import HeaderName
from onceward.contract.primitives import Json, JsonObject
from onceward.executors.http.bodies import member_order
from onceward.executors.http.bodies.fields import ListStyle
from onceward.executors.server_spec import Auth, ServerProvider

_UPPER_CASED = BeforeValidator(lambda word: word.upper() if isinstance(word, str) else word)
_CREDENTIAL_HEADERS = frozenset({"authorization", "proxy-authorization", "cookie", "x-api-key"})


class HttpProvider(ServerProvider):
    @field_validator("base_url", mode="before")
    @classmethod
    def _is_a_web_address(cls, written: object) -> object:
        if isinstance(written, dict | Secret):
            return Secret.model_validate(written)
        return base_address(written)

    @field_validator("tls", "greeting_name", "auth")
    @classmethod
    def _is_not_for_mail(cls, value: object, info: ValidationInfo) -> object:
        if value is None or "kind" not in info.data:  # A misspelt kind may have meant smtp.
            return value
        if info.field_name == "tls":
            raise ValueError("remove it: for http, base_url says whether TLS is used")
        if info.field_name == "greeting_name":
            raise ValueError("remove it: it is only for smtp")
        if isinstance(value, Auth) and value.xoauth2:
            raise ValueError("xoauth2 is only for smtp; use oauth2 or bearer")
        return value

    @field_validator("headers")
    @classmethod
    def _hold_no_credential(cls, headers: dict[str, str | Secret]) -> dict[str, str | Secret]:
        for name, value in headers.items():
            if name.lower() in _CREDENTIAL_HEADERS and not isinstance(value, Secret):
                raise ValueError(f"{name} holds a credential: {HOW_TO_NAME_A_SECRET}")
        return headers

    @model_validator(mode="after")
    def _shares_no_token(self) -> Self:
        """Tokens are kept by their grant, and an issuer may know a client by its certificate."""
        reading = {field.key[0] for field in tenant_fields(self)}
        shares_grant = self.auth and self.auth.oauth2 and "auth" not in reading
        if shares_grant and "client_certificate" in reading:
            raise ValueError(
                "tenants with their own certificates would share one OAuth token; "
                "let client_id or client_secret read the tenant too"
            )
        return self

    @property
    def receives_callbacks(self) -> bool:
        return bool(self.auth and self.auth.standard_webhooks)


def _header_value(written: object) -> object:
    if not isinstance(written, str | int):
        raise ValueError("write a header's value as text, in quotes")
    return written


class RequestSpec(Request):
    """A call to the provider. Its values may hold `${…}`; its names may not."""

    method: Annotated[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], _UPPER_CASED] = (
        "POST"
    )
    path: str = ""
    """Follows the provider's `base_url`. Each `${…}` is encoded, and stays within one segment."""
    query: JsonObject | None = None
    """Nested values become `a[b]`."""
    headers: (
        dict[HeaderName, Annotated[str | bool | int, BeforeValidator(_header_value)]] | None
    ) = None
    json_body: Json = Field(default=None, alias="json")
    """The body, sent as JSON."""
    form: JsonObject | None = None
    """The body, sent as a form. Nested values become `a[b]`."""
    xml: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    """The body, sent as XML. The value of each `${…}` is escaped."""
    text: str | None = None
    """The body, sent as plain text."""
    order: Annotated[tuple[str, ...] | None, WithJsonSchema({"enum": ["written"]})] = None
    """`written` sends the members of `json` in the order of the file. Otherwise they are sorted."""
    lists: ListStyle | None = None
    """How a list goes into the query or the form. The default is `indexed`."""

    @property
    def list_style(self) -> ListStyle:
        return self.lists or ListStyle.INDEXED

    @field_validator("order", mode="before")
    @classmethod
    def _records_the_order(cls, order: object, info: ValidationInfo) -> object:
        if isinstance(order, list | tuple | None):  # This is how it is stored.
            return order
        if order != "written":
            raise ValueError("use written, or remove it to send the members sorted")
        if (body := info.data.get("json_body")) is None:
            raise ValueError("remove it: it is only for a json body")
        return list(member_order.pointers_in(body))

    @field_validator("path")
    @classmethod
    def _stays_at_the_provider(cls, path: str) -> str:
        if path and (not path.startswith("/") or path.startswith("//")):
            raise ValueError(
                "start the path with one /: the host comes only from the provider's base_url"
            )
        return path

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        given = {"json": self.json_body, "form": self.form, "xml": self.xml, "text": self.text}
        bodies = [name for name, body in given.items() if body is not None]
        if len(bodies) > 1:
            raise ValueError(f"give {bodies[0]} or {bodies[1]}, not both")
        if bodies and self.method in ("GET", "HEAD"):
            raise ValueError(f"{self.method} takes no body; use query, or method: POST")
        return self


class ReadSpec(RequestSpec, ReadRequest):
    """A call that changes nothing at the provider, and so may be repeated at any time."""

    can_lower_page_size = True

    method: Annotated[Literal["GET", "HEAD", "POST"], _UPPER_CASED] = "GET"

    @property
    def has_body_members(self) -> bool:
        return self.form is not None or isinstance(self.json_body, dict)

    def count_of(self, name: str) -> int | None:
        """The whole number that the query, the form or the JSON spells out under this name."""
        for members in self._parts_with(name).values():
            if (written := str(members[name])).isdecimal():
                return int(written)
        return None

    def with_count(self, name: str, count: int) -> Self:
        parts = self._parts_with(name)
        return self.model_copy(update={part: parts[part] | {name: count} for part in parts})

    def _parts_with(self, name: str) -> dict[str, JsonObject]:
        parts = {"query": self.query, "form": self.form, "json_body": self.json_body}
        return {part: each for part, each in parts.items() if type(each) is dict and name in each}
