"""The faults that only show when the parts of a file are read together."""

from collections.abc import Iterator, Mapping, Sequence

from onceward.catalog.checks.expression_checks import Declared, ExpressionChecker
from onceward.catalog.checks.literal_checks import literal_mistakes
from onceward.catalog.checks.schema_checks import schema_mistakes
from onceward.catalog.checks.tenant_checks import tenant_mistakes
from onceward.catalog.expressions import places
from onceward.catalog.expressions.templates import parts_of
from onceward.catalog.faults import Key, Mistake, Unread, respell
from onceward.catalog.kinds import executor_of, executors
from onceward.catalog.notify import notify_mistakes
from onceward.catalog.params.normalize import Params
from onceward.catalog.spec.config import BudgetSpec, Config, RuleSpec
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import parse_duration
from onceward.domain.authority import globs
from onceward.domain.authority.policy import BuiltIn
from onceward.domain.limits.allowances import COUNT


def mistakes_in(config: Config, unread: Unread) -> Iterator[Mistake]:
    """Mistakes in the `unread` parts are left out, since they follow from one that is reported."""
    return (each for each in _mistakes_in(config, unread) if not unread.covers(each[0]))


def _mistakes_in(config: Config, unread: Unread) -> Iterator[Mistake]:
    yield from literal_mistakes(config)
    for name, each in config.providers.items():
        yield from tenant_mistakes(("providers", name), each)
    types = {}
    for name, spec in config.types.items():
        faults = list(schema_mistakes(("types", name, "params"), spec.params))
        yield from faults
        faulty_keys = frozenset(
            part for part in TypeSpec.model_fields if unread.touches(("types", name, part))
        )
        shape = None if faults or "params" in faulty_keys else Params(spec.params).shape
        types[name] = Declared(spec, shape, faulty_keys)
    for name, declared in types.items():
        key, spec = ("types", name), declared.spec
        yield from _name_mistakes(key, declared, types, config)
        yield from _value_mistakes(key, spec)
        provider = config.providers.get(spec.provider)
        is_faulty = declared.faulty_keys & {"provider", "request"}
        if provider and not is_faulty and not unread.touches(("providers", spec.provider)):
            yield from _provider_mistakes(key, spec, provider)
        checker = ExpressionChecker([declared], types)
        for inner, written, place in places.templates_of(spec):
            yield from checker.template((*key, *inner), written, place)
        for inner, written, place in places.conditions_of(spec):
            yield from checker.condition((*key, *inner), written, place)
        for inner, request, _ in places.requests_of(spec):
            yield from executor_of(type(request)).request_mistakes((*key, *inner), request, spec)
    yield from _list_mistakes("policy", config.policy, types)
    yield from _list_mistakes("budgets", config.budgets, types)
    for at, entry in enumerate(config.notify):
        yield from notify_mistakes(("notify", at), entry, config.types, config.providers)


def _name_mistakes(
    key: Key, declared: Declared, types: Mapping[str, Declared], config: Config
) -> Iterator[Mistake]:
    spec = declared.spec
    if spec.provider not in config.providers:
        fix = respell(spec.provider, config.providers, "add it under providers")
        yield (*key, "provider"), f"there is no provider {spec.provider}; {fix}"
    for at, name in enumerate(spec.sensitive):
        yield from _if_no_parameter((*key, "sensitive", at), name, declared)
    for name, type_name in spec.after.items():
        if type_name not in types:
            yield (*key, "after", name), _no_type(type_name, types)
        elif key[-1] in _needed_by(type_name, config):
            yield (*key, "after", name), "the type would wait for itself; remove this dependency"
    if compensation := spec.compensation:
        if compensation.type not in types:
            yield (*key, "compensation", "type"), _no_type(compensation.type, types)
            return
        key, target = (*key, "compensation", "params"), types[compensation.type]
        unknown = [
            mistake
            for name in compensation.params
            for mistake in _if_no_parameter((*key, name), name, target)
        ]
        yield from unknown
        if target.params and not unknown and "compensation" not in declared.faulty_keys:
            for name in target.params.needed:
                if name not in compensation.params:
                    yield key, f"{compensation.type} requires {name}; add it"


def _needed_by(type_name: str, config: Config) -> list[str]:
    needed = [type_name]
    for name in needed:
        if name in config.types:
            needed += set(config.types[name].after.values()) - set(needed)
    return needed


def _if_no_parameter(key: Key, name: str, declared: Declared) -> Iterator[Mistake]:
    shape = declared.params
    if shape and name not in shape.properties and not shape.others:
        fix = respell(name, shape.properties, "declare it under params")
        yield key, f"there is no parameter {name}; {fix}"


def _no_type(name: str, types: Mapping[str, Declared]) -> str:
    return f"no type matches {name}; {respell(name, types, 'add it under types')}"


def _value_mistakes(key: Key, spec: TypeSpec) -> Iterator[Mistake]:
    if charge := spec.charge:
        if isinstance(charge.amount, str) and len(parts_of(charge.amount)) > 1:
            yield (*key, "charge", "amount"), "write the whole sum inside one ${…}"
        if charge.unit.upper() == COUNT:
            yield (*key, "charge", "unit"), "budgets count effects with no charge; remove it"
    for at, rule in enumerate(spec.responses):
        if rule.retry_after is not None and "${" not in rule.retry_after:
            try:
                parse_duration(rule.retry_after)
            except ValueError as error:
                yield (*key, "responses", at, "retry_after"), str(error)


def _provider_mistakes(key: Key, spec: TypeSpec, provider: Provider) -> Iterator[Mistake]:
    """The faults of a type that does not suit its provider."""
    executor = executors()[provider.kind]
    for inner, request, _ in places.requests_of(spec):
        wanted = executor.request_model if request is spec.request else executor.read_model
        if wanted and type(request) is not wanted:
            fix = f"write its request as {executor.request_outline}, or name another provider"
            yield (*key, *inner), f"{spec.provider} is of kind {provider.kind}; {fix}"
    if type(spec.request) is executor.request_model:
        yield from executor.type_mistakes(key, spec)
        yield from executor.provider_mistakes(key, spec, provider)
    if spec.pin and not executor.has_pins:
        yield (*key, "pin"), f"a provider of kind {provider.kind} has nothing to pin; remove it"
    if spec.asks_approval and not provider.takes_clicks:
        fix = f"add clicks, with signing_secret or app_token, to the provider {spec.provider}"
        yield key, f"no click could ever arrive; {fix}"
    if spec.evidence.kind == "webhook" and not provider.webhook:
        fix = f"add webhook: {{scheme, secret}} to the provider {spec.provider}"
        yield (*key, "evidence", "kind"), f"no event could ever verify it; {fix}"


def _list_mistakes(
    section: str, entries: Sequence[RuleSpec | BudgetSpec], types: Mapping[str, Declared]
) -> Iterator[Mistake]:
    for at, entry in enumerate(entries):
        key = (section, at)
        if any(earlier.name == entry.name for earlier in entries[:at]):
            yield (*key, "name"), f"the name {entry.name} is already used above; choose another"
        for position, pattern in enumerate(entry.types):
            if pattern != "*" and not any(globs.matches(pattern, name) for name in types):
                yield (*key, "types", position), _no_type(pattern, types)
        covered = [declared for name, declared in types.items() if entry.covers(name)]
        checker = ExpressionChecker(covered, types)
        yield from checker.template((*key, "per"), entry.per, places.SHARE)
        if entry.per and "${" not in entry.per:
            yield (*key, "per"), 'write a template, such as "${effect.principal}"'
        if isinstance(entry, BudgetSpec):
            yield from checker.template((*key, "limit"), entry.limit, places.LIMIT)
            continue
        if entry.per and "recent" not in entry.when:
            yield (
                (*key, "per"),
                "it only says what recent adds up; use recent in when, or remove it",
            )
        yield from checker.condition((*key, "when"), entry.when, places.RULE)
        if entry.name in list(BuiltIn):
            yield (*key, "name"), f"{entry.name} is a built-in rule; choose another name"
