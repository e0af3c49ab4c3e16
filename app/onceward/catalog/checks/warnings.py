"""What a valid configuration probably does not mean. A warning never stops a file from loading."""

import re
from collections.abc import Callable, Iterable, Iterator

from onceward.catalog.checks.cost_checks import too_costly
from onceward.catalog.faults import Mistake, dotted
from onceward.catalog.kinds import executors
from onceward.catalog.notify import rates_on_callbacks
from onceward.catalog.spec.config import Config
from onceward.catalog.spec.tenant_fields import tenant_fields
from onceward.contract.primitives import format_duration
from onceward.domain.authority import globs

_ASKS_FOR_PENDING = re.compile(r"""state\s*(==\s*|in\s*\[[^\]]*)["']pending|pending["']\s*==""")


def _charges_that_may_repeat(config: Config) -> Iterator[Mistake]:
    for name, spec in config.types.items():
        # A type's own 0s says that its repeats are harmless. The file's says nothing of this type.
        has_window = spec.repeat_window is not None or config.repeat_window
        if spec.charge and not (has_window or spec.unique_by):
            yield (
                ("types", name),
                "an agent that asks again under a new key would be charged twice; add "
                "`repeat_window: 1h` to the type or to the top of the file, or add `unique_by`",
            )


def _of_each_kind(config: Config) -> Iterator[Mistake]:
    for name, provider in config.providers.items():
        yield from executors()[provider.kind].provider_warnings(name, provider, config.types)


def _accounts_that_no_call_carries(config: Config) -> Iterator[Mistake]:
    for name, provider in config.providers.items():
        reading = {field.key[0] for field in tenant_fields(provider)} - {"webhook"}
        if provider.pulls_work or reading != {"account"}:
            continue
        requests = (spec.request for spec in config.types.values() if spec.provider == name)
        if not all("effect.tenant" in each.model_dump_json() for each in requests):
            yield (
                ("providers", name, "account"),
                "it is not sent, so every tenant's calls would reach the same account; read the "
                "tenant in a header, the address or a secret's location too",
            )


def _keys_that_lapse_too_soon(config: Config) -> Iterator[Mistake]:
    for name, spec in config.types.items():
        provider, key = config.providers.get(spec.provider), spec.recovery.idempotency
        limit = provider.runtime_limit if provider else None
        if key and limit and key.lifetime <= limit + spec.recovery.settle:
            yield (
                ("types", name, "recovery", "idempotency"),
                "the key could lapse while a function still runs, so nothing is resent under it; "
                f"give {spec.provider} a max_runtime that is well below the key's lifetime",
            )


def _reminders_that_come_too_late(config: Config) -> Iterator[Mistake]:
    notifications = {entry.type for entry in config.notify}  # These are never pending.
    for at, entry in enumerate(config.notify):
        if not (entry.after and _ASKS_FOR_PENDING.search(entry.when)):
            continue
        expiring = [
            f"{name} ({format_duration(spec.expires_in)})"
            for name, spec in config.types.items()
            if spec.expires_in <= entry.after
            and name not in notifications
            and any(globs.matches(pattern, name) for pattern in entry.types)
        ]
        if expiring:
            yield (
                ("notify", at, "after"),
                f"a pending effect of {', '.join(expiring)} expires before this reminder is sent; "
                "make `after` shorter than the type's `expires_in`",
            )


_CHECKS: tuple[Callable[[Config], Iterable[Mistake]], ...] = (
    lambda config: rates_on_callbacks(config.notify, config.types, config.providers),
    _charges_that_may_repeat,
    _accounts_that_no_call_carries,
    _keys_that_lapse_too_soon,
    _reminders_that_come_too_late,
    _of_each_kind,
    too_costly,
)
"""Each gives the keys that it warns of, with what may go wrong and how to prevent it."""


def warnings_of(config: Config) -> list[str]:
    return [f"{dotted(key)}: {message}" for check in _CHECKS for key, message in check(config)]
