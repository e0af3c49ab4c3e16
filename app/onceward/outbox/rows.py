"""The relay's SQL. Each method is one short transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import (
    Connection,
    Engine,
    Text,
    case,
    cast,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from onceward.contract.open_enum import parse_answer
from onceward.contract.primitives import View
from onceward.contract.problems import Invalid, OncewardError, Problem, Unavailable
from onceward.contract.requests import Proposal
from onceward.contract.strict_json import storable
from onceward.outbox import document
from onceward.outbox.table import RowState, outbox

column = outbox.c
# Times are read as text and parsed row by row, so that a corrupt one spoils only its own row.
_STAGED_AT, _EXPIRES_AT = cast(column.staged_at, Text), cast(column.expires_at, Text)
_DOCUMENT = func.substr(cast(column.proposal, Text), 1, document.MAX_DOCUMENT_BYTES + 1)
# The table has no column for the tenant. A document that cannot name one is not fetched for it.
_DOCUMENT_IF_TENANT = case((_DOCUMENT.contains('"tenant"'), _DOCUMENT))
_POSTGRES_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}


@dataclass(frozen=True, slots=True)
class Staged:
    id: int
    proposal: Proposal
    size: int
    staged_at: datetime
    expires_at: datetime | None


class Verdict(NamedTuple):
    """What has become of a row. One that is still pending has the problem that it waits on."""

    state: RowState
    effect_id: str | None = None
    problem: Problem | None = None

    @classmethod
    def refused(cls, error: OncewardError) -> "Verdict":
        return cls(RowState.REFUSED, problem=error.problem)

    @classmethod
    def waiting(cls, error: OncewardError) -> "Verdict":
        return cls(RowState.PENDING, problem=error.problem)


class KeyedRow(NamedTuple):
    """One of the rows that have a given key."""

    id: int
    state: str
    tenant: str | None


class Unforwarded(View):
    id: int
    principal: str
    tenant: str | None
    key: str
    state: str
    staged_at: datetime | None
    problem: Problem | None


class Rows:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def for_url(cls, url: str) -> "Rows":
        return cls(_engine(url))

    def close(self) -> None:
        self._engine.dispose()

    def pending(self, principal: str, after_id: int, most: int) -> dict[int, Staged | Verdict]:
        query = (
            select(column.id, column.key, _DOCUMENT, _STAGED_AT, _EXPIRES_AT)
            .where(column.state == RowState.PENDING.value, column.principal == principal)
            .where(column.id > after_id)
            .order_by(column.id)
            .limit(most)
        )
        with self._transaction() as connection:
            found = connection.execute(query).all()
        return {row[0]: _parsed(*row) for row in found}

    def with_keys(self, principal: str, keys: Collection[str]) -> Mapping[str, list[KeyedRow]]:
        found = defaultdict[str, list[KeyedRow]](list)
        if keys:
            query = select(column.key, column.id, column.state, _DOCUMENT_IF_TENANT)
            query = query.where(column.principal == principal, column.key.in_(keys))
            with self._transaction() as connection:
                for key, id, state, text in connection.execute(query.order_by(column.id)):
                    found[key].append(KeyedRow(id, state, document.tenant_in(text)))
        return found

    def record(self, verdicts: Mapping[int, Verdict], now: datetime) -> None:
        if not verdicts:
            return
        with self._transaction() as connection:
            # Rows are updated in the order of their ids, so that two relays cannot deadlock.
            for id, (state, effect_id, problem) in sorted(verdicts.items()):
                # If an effect exists, it replaces a refusal that another relay has recorded.
                replaces = [RowState.PENDING.value] + [RowState.REFUSED.value] * bool(effect_id)
                row = outbox.update().where(column.id == id, column.state.in_(replaces))
                values = row.values(
                    state=state.value,
                    effect_id=effect_id,
                    problem=problem.model_dump_json(exclude_defaults=True) if problem else None,
                    settled_at=None if state is RowState.PENDING else now,
                )
                connection.execute(values)

    def unforwarded(self, states: Collection[RowState], most: int) -> list[Unforwarded]:
        names = (cast(column.principal, Text), cast(column.key, Text), _DOCUMENT_IF_TENANT)
        query = select(column.id, *names, column.state, _STAGED_AT, column.problem)
        query = query.where(column.state.in_([state.value for state in states]))
        with self._transaction() as connection:
            found = connection.execute(query.order_by(column.id).limit(most)).all()
        return [_listed(*row) for row in found]

    def retry(self, ids: Collection[int]) -> None:
        """Makes refused rows pending again, all or none."""
        refused = outbox.update().where(column.id.in_(ids), column.state == RowState.REFUSED.value)
        reset = refused.values(state=RowState.PENDING.value, problem=None, settled_at=None)
        with self._transaction() as connection:
            if others := set(ids) - set(connection.scalars(reset.returning(column.id))):
                raise Invalid.at("id", f"there is no refused row {min(others)}; nothing changed")

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as fault:
            why = str(fault.orig).partition("\n")[0]
            raise Unavailable(
                f"Cannot use the outbox ({why}). Check that its database is running, and that it"
                f" has the table {outbox.name}."
            ) from fault


def _engine(text: str) -> Engine:
    """Takes the application's own URL, whichever driver that names."""
    fix = "give the application's database, as sqlite:///PATH or postgresql://USER@HOST/NAME"
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise Invalid.at("database", fix) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
        # Nothing is prepared, so that PgBouncer can sit in between.
        options = {"prepare_threshold": None}
        return create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)
    if url.get_backend_name() != "sqlite" or not url.database:
        raise Invalid.at("database", fix)
    # A misspelt path must not become a new, empty database.
    file = Path(url.database).absolute().as_uri()
    url = url.set(drivername="sqlite", database=file, query={"mode": "rw", "uri": "true"})
    engine = create_engine(url, hide_parameters=True)
    event.listen(engine, "connect", _read_any_bytes)
    return engine


def _read_any_bytes(connection: Any, _: object) -> None:
    """SQLite stores text that is not UTF-8, and one such row would fail the whole query."""
    connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")


def _parsed(
    id: int, key: str, text: str, staged_at: str, expires_at: str | None
) -> Staged | Verdict:
    try:
        proposal = document.read(key, text)
        expiry = _time(expires_at, "expires_at") if expires_at else proposal.expires_at
        return Staged(id, proposal, len(text.encode()), _time(staged_at, "staged_at"), expiry)
    except OncewardError as error:
        return Verdict.refused(error)


def _time(text: str, field: str) -> datetime:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if 1970 <= moment.year <= 9000:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise Invalid.at(field, "the row does not hold a usable time")


def _listed(
    id: int,
    principal: str,
    key: str,
    text: str | None,
    state: str,
    staged_at: str,
    problem: str | None,
) -> Unforwarded:
    moment = parsed = None
    with suppress(Invalid):
        moment = _time(staged_at, "staged_at")
    with suppress(ValidationError):
        parsed = parse_answer(Problem, problem or "")
    return Unforwarded(
        id=id,
        principal=storable(principal),
        tenant=storable(document.tenant_in(text) or "") or None,
        key=storable(key),
        state=state,
        staged_at=moment,
        problem=parsed,
    )
