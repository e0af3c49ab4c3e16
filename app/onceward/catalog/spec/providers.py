"""The keys that every provider has. Each executor adds its own in a subclass of `Provider`."""

from abc import abstractmethod
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    SerializeAsAny,
    field_validator,
)
from pydantic_core import CoreSchema

from onceward.catalog.kinds import DEFAULT_KIND, executors
from onceward.catalog.spec.base import Cel, Spec
from onceward.catalog.spec.secrets import Secret
from onceward.catalog.spec.tenant_fields import TenantTemplate, tenant_fields
from onceward.catalog.spec.tenant_slots import Unrenderable
from onceward.contract.primitives import Duration, JsonObject, Name
from onceward.contract.rates import WrittenRate
from onceward.contract.tenants import Tenant


class Webhook(Spec):
    """Accepts the provider's signed events, at `/v1/webhooks/{provider}`."""

    scheme: Literal["standard", "svix", "stripe"]
    secret: Secret
    account: Cel | None = None
    """Reads from `event` the account that it is about, which must be the provider's `account`."""

    @property
    def is_for_each_tenant(self) -> bool:
        """Whether each tenant has a secret, and so a route: `/v1/webhooks/{provider}/{tenant}`."""
        return any(tenant_fields(self.secret))


class Breaker(Spec):
    """Stops sending, without using up attempts, while the provider is down."""

    failures: Annotated[int, Field(ge=1, le=1_000_000, strict=True)] = 20
    """How many calls in a row must fail."""
    cooldown: Duration = timedelta(seconds=5)
    """How long to wait before trying again."""


def _breaker(written: object) -> Breaker | Literal[False]:
    if written is False:
        return False
    if not (written is True or isinstance(written, dict | Breaker)):
        raise ValueError("write {failures: COUNT, cooldown: DURATION}, or false for no breaker")
    return Breaker.model_validate({} if written is True else written)


class Provider(Spec):
    """A service that effects are sent to."""

    kind: str = DEFAULT_KIND
    webhook: Webhook | None = None
    account: Name | None = None
    """Which account the credentials belong to. By default, the address."""
    timeout: Duration = timedelta(seconds=10)
    """The total time for one call, from connecting to the answer's last byte."""
    concurrency: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 16
    """How many calls each dispatcher may have in flight."""
    rate: WrittenRate | None = None
    """The most attempts in a period, across all dispatchers."""
    breaker: Annotated[Breaker | Literal[False], BeforeValidator(_breaker)] = Field(
        default_factory=Breaker
    )
    """On by default. `false` switches it off."""
    _filled: str | None = None
    """In a tenant's rendering: a hash of the fields that read the tenant."""

    @field_validator("kind", mode="before")
    @classmethod
    def _is_registered(cls, kind: object) -> object:
        if not (isinstance(kind, str) and kind in executors()):
            *others, last = map(repr, executors())
            raise ValueError(f"use {', '.join(others)} or {last}")
        return kind

    @field_validator("timeout")
    @classmethod
    def _leaves_time_to_call(cls, timeout: timedelta) -> timedelta:
        if timeout <= timedelta(0):
            raise ValueError("give a timeout above zero, such as 10s")
        return timeout

    @classmethod
    def variants(cls) -> list[type[Spec]]:
        return [executor.provider_model for executor in executors().values()]

    @property
    @abstractmethod
    def address(self) -> str:
        """Where calls go. An address that is a secret is given by the secret's name."""

    @property
    def account_id(self) -> str:
        """The account at the provider. An effect's key and lookup mean nothing at another one."""
        named = self.account or self.address
        # Pydantic is slow to read a private attribute, and every effect comes here several times.
        return f"{named} {self._filled}" if self.reads_tenant and self._filled else named

    @property
    def reads_tenant(self) -> bool:
        """Whether it depends on the tenant. That stays true of what `for_tenant` gives."""
        return bool(self._template.fields)

    @property
    def lacks_tenant(self) -> bool:
        """Whether it cannot be called as it is, but only through `for_tenant`."""
        return self.reads_tenant and not self._filled

    def for_tenant(self, tenant: Tenant | None) -> Self:
        """The provider with this tenant's values filled in. Raises `Unrenderable`."""
        if not self.reads_tenant:
            return self
        if tenant is None:
            raise Unrenderable("no tenant is named")
        return self._template.render(tenant)

    def check_vars(self, tenant: Tenant) -> None:
        """Raises `Unrenderable` for a variable that the tenant has, and that cannot be used."""
        self._template.check_vars(tenant)

    @property
    def as_written(self) -> Self:
        """The provider of the configuration, of which this may be a tenant's rendering."""
        return self._template.written if self._filled else self

    @cached_property
    def _template(self) -> TenantTemplate[Self]:
        """A rendering is a copy, and so keeps the template of the provider as it is written."""
        return TenantTemplate(self, type(self)._marked)

    def _marked(self, filled: str) -> Self:
        self._filled = filled
        return self

    @property
    def pulls_work(self) -> bool:
        """Whether workers claim the provider's calls, so that no dispatcher makes them."""
        return False

    @property
    def runtime_limit(self) -> timedelta | None:
        """How long a call can go on, if it does not end with its lease."""
        return None

    @property
    def takes_clicks(self) -> bool:
        """Whether people can vote by the buttons of its messages."""
        return False

    @property
    def receives_callbacks(self) -> bool:
        """Whether the keys show that a program, and not a person, waits for each call."""
        return False


def _of_its_kind(written: object) -> object:
    """An unknown kind is read as the default one, so that its other faults are reported too."""
    if not isinstance(written, dict):
        return written
    executor = executors().get(str(written.get("kind"))) or executors()[DEFAULT_KIND]
    return executor.provider_model.model_validate(written)


def _schema_of_all_kinds(schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonObject:
    """Editors get one object with the keys of every kind, so they complete keys before `kind`."""
    keys: JsonObject = {}
    for model in Provider.variants():
        of_kind = handler({"type": "union", "choices": [model.__pydantic_core_schema__]})
        for name, key in handler.resolve_ref_schema(of_kind)["properties"].items():
            keys.setdefault(name, key)
    keys["kind"] |= {"enum": list(executors())}
    reference = handler(schema)
    handler.resolve_ref_schema(reference).update(properties=keys, required=[])
    return reference


AnyProvider = Annotated[
    SerializeAsAny[Provider],
    BeforeValidator(_of_its_kind),
    GetPydanticSchema(get_pydantic_json_schema=_schema_of_all_kinds),
]
