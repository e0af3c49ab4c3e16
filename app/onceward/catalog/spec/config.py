"""The file as a whole, with its policy and budgets."""

from datetime import timedelta
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    StringConstraints,
    TypeAdapter,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from onceward.catalog.faults import suggest
from onceward.catalog.notify import NotifySpec
from onceward.catalog.spec.base import Cel, Identifier, Period, Sentence, Spec
from onceward.catalog.spec.editor_schema import allow_include, allow_use
from onceward.catalog.spec.oidc import Oidc
from onceward.catalog.spec.providers import AnyProvider
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.currencies import Scale
from onceward.contract.primitives import Duration, JsonObject, Name, parse_duration
from onceward.contract.vocabulary import Window
from onceward.domain.authority import globs


def _recent_window(written: object) -> object:
    if written != "total" and not parse_duration(written):
        raise ValueError("give a duration above zero, or total")
    return written


def _budget_window(written: object) -> object:
    if written in tuple(Window):
        return written
    try:
        duration = parse_duration(written)
    except ValueError:
        raise ValueError(f"write {', '.join(Window)}, or a duration such as 30d") from None
    # Whoever writes 1m or 6m means months, and would get almost no limit.
    if duration < timedelta(minutes=15):
        raise ValueError("give at least 15m; m is minutes, so write a month as 30d")
    return written


_AMOUNT = TypeAdapter[int](Annotated[int, Field(ge=0, lt=2**63, strict=True)])


def _amount_or_template(written: object) -> int | str:
    if isinstance(written, str) and "${" in written:
        return written.strip()
    return _AMOUNT.validate_python(written)


_Limit = Annotated[
    int | str,
    PlainValidator(_amount_or_template),
    WithJsonSchema({"anyOf": [_AMOUNT.json_schema(), {"type": "string", "pattern": r"\$\{"}]}),
]


class _ForTypes(Spec):
    name: Identifier
    types: tuple[Name, ...] = ("*",)
    """Names of types, in which `*` stands for any text. Left out, it means all."""

    @field_validator("types")
    @classmethod
    def _names_a_type(cls, types: tuple[str, ...]) -> tuple[str, ...]:
        if not types:
            raise ValueError("name at least one type, or leave types out to mean all")
        return types

    def covers(self, type_name: str) -> bool:
        return any(globs.matches(pattern, type_name) for pattern in self.types)


class RuleSpec(_ForTypes):
    """Denies the effects that it matches, or asks for approvals."""

    when: Cel = "true"
    """A condition. If it cannot be evaluated, the effect is denied."""
    deny: Sentence | None = None
    """The reason that the agent is given."""
    approvals: Annotated[int, Field(ge=1, le=100, strict=True)] | None = None
    group: Name | None = Field(default=None, alias="from")
    """Only this group's members may vote."""
    not_subject: StrictBool = False
    """The person whom the agent acts for may not vote."""
    window: Annotated[Literal["total"] | Period, BeforeValidator(_recent_window)] = timedelta(
        hours=24
    )
    """How far back `recent` reaches."""
    per: Sentence | None = None
    """A template. `recent` adds up the effects with the same value, in place of the resource."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.deny is None) == (self.approvals is None):
            raise ValueError("give exactly one of deny: REASON and approvals: COUNT")
        if self.deny and (self.group or self.not_subject):
            raise ValueError("remove from and not_subject: nobody votes on a rule that denies")
        return self


class BudgetSpec(_ForTypes):
    """A limit on what effects may be charged in a window."""

    unit: Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, min_length=1)]
    """The unit of the types' charge, or `count` to count effects."""
    limit: _Limit
    """In minor units, such as cents, or a template that reads a tenant's variables."""
    window: Annotated[Window | Duration, BeforeValidator(_budget_window)]
    """A part of the calendar, `total`, or a rolling window such as `30d`."""
    timezone: str = "UTC"
    """Where hours, days and months begin."""
    per: Sentence | None = None
    """A template. There is one budget for each of its values, in each tenant."""

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            fix = suggest(name, available_timezones(), "use an IANA name, such as Europe/Paris")
            raise ValueError(f"there is no time zone {name}; {fix}") from None
        return name

    @model_validator(mode="after")
    def _rolls_in_no_zone(self) -> Self:
        if isinstance(self.window, timedelta) and self.timezone != "UTC":
            raise ValueError("remove timezone: a rolling window follows no calendar")
        return self

    @model_validator(mode="after")
    def _shares_no_limit_of_a_tenant(self) -> Self:
        if isinstance(self.limit, str) and not self.per:
            raise ValueError(
                "a limit that depends on the tenant needs a share for each; "
                'add per: "${effect.tenant}"'
            )
        return self


def _at_least_a_day(retention: timedelta) -> timedelta:
    # Erasure cannot be undone, and whoever writes 6m means months.
    if retention < timedelta(days=1):
        raise ValueError("keep payloads for at least 1d; m is minutes, so six months is 180d")
    return retention


Retention = Annotated[Duration, AfterValidator(_at_least_a_day)]


class Config(Spec):
    """What agents may propose, where it is sent, and under which rules."""

    model_config = ConfigDict(title="Onceward configuration")

    providers: dict[Identifier, AnyProvider] = Field(default_factory=dict)
    types: dict[Identifier, TypeSpec] = Field(default_factory=dict)
    policy: tuple[RuleSpec, ...] = ()
    """Any matching `deny` refuses. Otherwise every matching rule's `approvals` must be met."""
    budgets: tuple[BudgetSpec, ...] = ()
    repeat_window: Duration | None = None
    """For types that set none: how long a closed effect stops the same under a new key."""
    notify: tuple[NotifySpec, ...] = ()
    oidc: Oidc | None = None
    retention: Retention | None = None
    """How long a finished effect keeps its payloads. Left out, it keeps them for good."""
    keep_refused_params: StrictBool | None = None
    """Keeps the parameters of proposals that a rule or a budget refuses, for a replay."""

    currency_decimals: Scale = None
    """`iso4217` counts minor units as that standard does. It differs for HUF, IDR and others."""

    @model_validator(mode="after")
    def _gives_its_scale_to_each_type(self) -> Self:
        """A type's version then fixes what the amounts of its effects mean."""
        if self.currency_decimals:
            for name, spec in self.types.items():
                self.types[name] = spec.model_copy(
                    update={"currency_decimals": self.currency_decimals}
                )
        return self

    @model_validator(mode="before")
    @classmethod
    def _allow_empty_sections(cls, written: object) -> object:
        """A section whose entries are all commented out is null in YAML."""
        if not isinstance(written, dict):
            return written
        return {
            name: value
            for name, value in written.items()
            if value is not None or name not in cls.model_fields
        }


def config_schema() -> JsonObject:
    """The file's JSON Schema, for editors."""
    schema = Config.model_json_schema()
    allow_use(schema)
    allow_include(schema)
    _flatten_precondition(schema["$defs"])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _flatten_precondition(definitions: JsonObject) -> None:
    """Allows a null precondition through `type`, where pydantic would add an `anyOf`.

    Its `request` is already an `anyOf` of kinds. A second one would put the request's keys deeper
    than in the released schema, past the reach of a tool that reads to a fixed depth.
    """
    definitions["Precondition"]["type"] = ["object", "null"]
    definitions["TypeSpec"]["properties"]["precondition"] = {"$ref": "#/$defs/Precondition"}
