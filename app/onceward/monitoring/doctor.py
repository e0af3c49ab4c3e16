"""Checks the database and the environment. It changes nothing, and calls no provider."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from pathlib import Path
from random import SystemRandom
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError

from onceward.auth.signing_key import key_file, signing_keys
from onceward.catalog.catalog import Catalog
from onceward.catalog.spec.providers import Provider
from onceward.contract.operating.providers import Health
from onceward.contract.primitives import format_time
from onceward.contract.problems import Unavailable
from onceward.domain.delivery.availability import socket_of
from onceward.domain.tenants.accounts import Account
from onceward.domain.views.provider_health import of_accounts
from onceward.executors.server_spec import ServerProvider
from onceward.ledger.admin.configure import current_catalog
from onceward.ledger.core.registry import Registry
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import Environment
from onceward.ledger.queries.health import ServiceHealth, read_health
from onceward.monitoring import provider_setup
from onceward.process.settings import Settings
from onceward.store.engine import diagnostics
from onceward.store.engine.database import (
    Database,
    SetupError,
    Transaction,
    dialect_for,
    reason_for,
)
from onceward.store.engine.dialect import Access
from onceward.store.queries.access import tenants
from onceward.store.queries.delivery import accounts

MOST_SKEW = timedelta(seconds=5)
MOST_DELAY = timedelta(minutes=1)
KEY_WARNING = timedelta(hours=1)
MOST_NAMED = 5
LEAST_FREE_MIB, LOW_FREE_MIB = 100, 1024


class Grade(StrEnum):
    OK = auto()
    WARN = auto()
    """The service works, and a person should look."""
    FAULT = auto()


class Check(NamedTuple):
    grade: Grade
    subject: str
    finding: str
    """What was found, and how to fix it if it needs fixing."""


def examine(settings: Settings) -> Iterator[Check]:
    """Yields each check, and stops at a fault that makes the remaining ones impossible."""
    try:
        dialect = dialect_for(settings.database_url.get_secret_value())
        with closing(Database(dialect)) as database:
            yield from _examine(settings, database)
    except SetupError as error:
        yield Check(Grade.FAULT, "database", str(error))
    except (Unavailable, DBAPIError, sqlite3.Error, OSError) as error:
        cause = error.__cause__ if isinstance(error, Unavailable) else None
        fix = "Check ONCEWARD_DATABASE_URL, and that the database is up and whole."
        yield Check(Grade.FAULT, "database", f"{reason_for(cause or error)}. {fix}")


def _examine(settings: Settings, database: Database) -> Iterator[Check]:
    name, file = database.dialect.name, database.dialect.file
    if file and not file.exists():
        fix = "Set ONCEWARD_DATABASE_URL, or run `onceward serve` to create it."
        raise SetupError(f"{file} does not exist. {fix}")
    stored = diagnostics.schema_version(database)
    yield Check(Grade.OK, "database", f"{name} at {file}" if file else name)
    yield (schema := _schema(stored))
    if schema.grade is Grade.FAULT:
        return
    yield _writable(database)
    yield database.transact(Access.READ, _continuity)
    yield database.transact(Access.READ, _durability)
    yield database.transact(Access.READ, _history_triggers)
    if file:
        yield _disk(file)
    if version := database.dialect.library_version():
        yield Check(Grade.OK, name, version)
    environment = Environment("", settings.lease_grace, "", SystemRandom(), Registry())
    ledger = Ledger(database, environment)
    health, catalog = ledger.run(read_health), ledger.run(current_catalog)
    yield _clock(database, health)
    yield _signing_key(settings, database)
    if catalog.types:
        yield Check(Grade.OK, "configuration", f"in force, with {len(catalog.types)} type(s)")
    else:
        yield Check(Grade.FAULT, "configuration", "no types. Run `onceward config apply FILE`.")
    for name, provider in catalog.providers.items():
        yield (
            _accounts(database, name, provider)
            if provider.reads_tenant
            else _provider(name, provider)
        )
    yield from database.transact(Access.READ, lambda tx: list(_sockets(tx, catalog)))
    yield from (_dispatcher(health), _overdue(health), _unavailable(health), _troubled(health))
    yield from (_pauses(health), _breakers(health), _operators(health), _keys(health))


def _schema(stored: str | None) -> Check:
    known = diagnostics.known_versions()
    if stored == known[0]:
        return Check(Grade.OK, "schema", f"migrated to {stored}")
    if stored is None or stored in known:
        return Check(Grade.FAULT, "schema", "not migrated. Run `onceward serve`, which migrates.")
    return Check(Grade.FAULT, "schema", f"a newer Onceward wrote it ({stored}). Upgrade.")


def _writable(database: Database) -> Check:
    try:
        diagnostics.try_writing(database)
    except (Unavailable, DBAPIError) as error:
        fix = "Connect to the primary, as a user who may write."
        return Check(Grade.FAULT, "writes", f"{reason_for(error.__cause__ or error)}. {fix}")
    return Check(Grade.OK, "writes", "accepted")


def _continuity(tx: Transaction) -> Check:
    record, server = tx.state.continuity, tx.state.server
    if tx.hold:
        return Check(Grade.FAULT if record.gap else Grade.WARN, "continuity", tx.hold)
    if not tx.dialect.can_fail_over:
        return Check(Grade.OK, "continuity", "no restore noticed")
    if not (server.cluster and server.timeline):
        finding = (
            "this server withholds pg_control_system(), pg_current_wal_lsn() or pg_walfile_name(), "
            "so a failover may go unnoticed. Grant them, or run `onceward restored` after each."
        )
        return Check(Grade.WARN, "continuity", finding)
    replication = "synchronous" if record.synchronous else "not synchronous, so one will hold sends"
    return Check(Grade.OK, "continuity", f"no failover pending; replication is {replication}")


def _durability(tx: Transaction) -> Check:
    survives_power_cut, finding = tx.dialect.durability(tx.connection)
    return Check(Grade.OK if survives_power_cut else Grade.FAULT, "durability", finding)


def _history_triggers(tx: Transaction) -> Check:
    if missing := tx.dialect.missing_triggers(tx.connection):
        fix = "Restore them from a backup's schema, then run `onceward audit verify`."
        return Check(Grade.FAULT, "history", f"triggers gone or off: {', '.join(missing)}. {fix}")
    return Check(Grade.OK, "history", "append-only triggers in place")


def _disk(file: Path) -> Check:
    free = shutil.disk_usage(file).free // 2**20
    if free >= LOW_FREE_MIB:
        return Check(Grade.OK, "disk", f"{free:,} MiB free")
    grade = Grade.FAULT if free < LEAST_FREE_MIB else Grade.WARN
    return Check(grade, "disk", f"{free:,} MiB free. Make room: a full disk stops every call.")


def _clock(database: Database, health: ServiceHealth) -> Check:
    theirs, ours = database.transact(Access.READ, lambda tx: (tx.now, datetime.now(UTC)))
    # SQLite has no clock of its own, but a heartbeat from the future shows that ours went back.
    skew = max(abs(theirs - ours), -(health.heartbeat.age or timedelta(0)))
    if skew > MOST_SKEW:
        finding = f"{_about(skew)} off the database's time. Synchronize the clocks with NTP."
        return Check(Grade.FAULT, "clock", finding)
    return Check(Grade.OK, "clock", "agrees with the database's")


def _signing_key(settings: Settings, database: Database) -> Check:
    file = None if settings.signing_key else key_file(database.dialect)
    if file and not file.exists():
        finding = "none here, so a new one will be made. Set ONCEWARD_SIGNING_KEY if tokens exist."
        return Check(Grade.WARN, "signing key", finding)
    try:
        signing_keys(settings, database)
    except SetupError as error:
        return Check(Grade.FAULT, "signing key", str(error))
    except OSError as error:
        return Check(Grade.FAULT, "signing key", f"{error}. Let this user read the file.")
    return Check(Grade.OK, "signing key", f"in {file}" if file else "set")


def _provider(name: str, provider: Provider) -> Check:
    if faults := provider_setup.faults_of(provider):
        finding = f"{'; '.join(faults)}. Provide it wherever a dispatcher runs."
        return Check(Grade.FAULT, f"provider {name}", finding)
    return Check(Grade.OK, f"provider {name}", "secrets and TLS files readable")


def _accounts(database: Database, name: str, provider: Provider) -> Check:
    """It is only a warning, since the other tenants are served, and not all use every provider."""
    most = provider_setup.MOST_TENANTS
    stored = database.transact(Access.READ, lambda tx: tenants.first(tx, most))
    enabled = [tenant for tenant in stored if not tenant.disabled]
    found = provider_setup.survey(provider, enabled)
    is_whole = found.checked == len(enabled) and len(stored) < most
    among = f"{'' if is_whole else 'the first '}{found.checked:,} tenant(s)"
    if not found.faults:
        return Check(Grade.OK, f"provider {name}", f"secrets and TLS files readable for {among}")
    named = [f"{tenant}: {', '.join(why)}" for tenant, why in found.faults.items()]
    shown = "; ".join(named[:MOST_NAMED]) + ("; and more" if len(named) > MOST_NAMED else "")
    finding = f"not ready for {len(named):,} of {among}. {shown}. Provide what each lacks."
    return Check(Grade.WARN, f"provider {name}", finding)


def _sockets(tx: Transaction, catalog: Catalog) -> Iterator[Check]:
    for name, provider in catalog.providers.items():
        if isinstance(provider, ServerProvider) and provider.clicks and provider.clicks.app_token:
            [news] = accounts.availability.of(tx, [Account(socket_of(name))]).values()
            fault = news.recent_fault(tx.now)
            fix = "Check clicks.app_token, and that the app has Socket Mode on."
            finding = f"{fault}. {fix}" if fault else "no dispatcher reports a failure to connect"
            yield Check(Grade.FAULT if fault else Grade.OK, f"Socket Mode of {name}", finding)


def _dispatcher(health: ServiceHealth) -> Check:
    age = health.heartbeat.age
    heard = "no heartbeat yet" if age is None else f"last heartbeat {_about(age)} ago"
    if health.heartbeat.silent:
        fix = "Run `onceward serve` or `onceward dispatch`; if one is running, read its log."
        return Check(Grade.FAULT, "dispatcher", f"{heard}. {fix}")
    return Check(Grade.OK, "dispatcher", heard)


def _overdue(health: ServiceHealth) -> Check:
    late = max([health.timers_late, *(each.oldest_due for each in health.providers.values())])
    fix = "Check the dispatchers or workers, and the provider's breaker, `rate` and `concurrency`."
    return _warning("overdue work", f"due for {_about(late)}. {fix}" if late > MOST_DELAY else "")


def _unavailable(health: ServiceHealth) -> Check:
    reasons = " ".join(each.unavailable for each in health.providers.values() if each.unavailable)
    fix = "Start the worker or mend the server; the effects then go by themselves."
    return _warning("provider health", reasons and f"{reasons} {fix}")


def _troubled(health: ServiceHealth) -> Check:
    """An unavailable provider and an open breaker have checks of their own."""
    passed_over = Health.HEALTHY, Health.UNTRIED, Health.UNAVAILABLE, Health.BREAKER_OPEN
    findings = []
    for name, provider in health.providers.items():
        if (found := provider.diagnosis).health not in passed_over:
            since = f" since {format_time(found.streak.since)}" if found.streak else ""
            findings.append(f"{name}{since}: {found.summary}")
        if troubles := provider.troubles:
            tenant, worst = troubles[0]
            some = of_accounts([each.diagnosis for each in troubles]).summary
            findings.append(f"{name}: {some} The worst is that of {tenant}: {worst.summary}")
    fix = "Check the provider and its credentials."
    return _warning("provider errors", " ".join([*findings, fix]) if findings else "")


def _pauses(health: ServiceHealth) -> Check:
    held = ", ".join(f"{each.id} since {format_time(each.at)}" for each in health.pauses)
    return _warning("pauses", held and f"{held}. Lift each once its reason has passed.")


def _breakers(health: ServiceHealth) -> Check:
    names = ", ".join(name for name, each in health.providers.items() if each.breaker_open)
    fix = "Check the provider and its credentials; sends resume by themselves."
    return _warning("open breakers", names and f"{names}. {fix}")


def _operators(health: ServiceHealth) -> Check:
    count, fix = health.unresolved.need_operator, "Run `onceward effects backlog`."
    return _warning("need an operator", f"{count:,} effect(s). {fix}" if count else "")


def _keys(health: ServiceHealth) -> Check:
    lapses_at = health.unresolved.next_key_lapses_at
    if not lapses_at or (left := lapses_at - health.now) > KEY_WARNING:
        return _warning("keys about to lapse", "")
    fix = "Resume or redeliver the effects in doubt while a resend is still safe."
    return _warning("keys about to lapse", f"the first in {_about(left)}. {fix}")


def _warning(subject: str, finding: str) -> Check:
    return Check(Grade.WARN if finding else Grade.OK, subject, finding or "none")


def _about(duration: timedelta) -> str:
    seconds = max(0, round(duration.total_seconds()))
    if seconds < 120:
        return f"{seconds}s"
    return f"{seconds // 60}m" if seconds < 7200 else f"{seconds // 3600}h"
