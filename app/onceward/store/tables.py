"""The schema. Times are microseconds since 1970, which both databases store and compare alike."""

from typing import Any

from sqlalchemy import BigInteger, Index, Integer, MetaData, Table, Text, false, text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

metadata = MetaData(naming_convention={"pk": "%(table_name)s_pk"})


class Row(SQLModel, registry=registry(metadata=metadata)):
    """The base of every table. Its own registry keeps them out of an application's migrations."""


def table_of(row: type[Row]) -> Table:
    return metadata.tables[str(row.__tablename__)]


def _serial(**options: Any) -> Any:
    # SQLite counts up by itself only in a column declared INTEGER.
    kind: Any = BigInteger().with_variant(Integer(), "sqlite")
    return Field(primary_key=True, sa_type=kind, **options)


def _long(**options: Any) -> Any:
    return Field(sa_type=BigInteger, **options)


def _text() -> Any:
    return Field(sa_type=Text)


def _where(name: str, *columns: str, holds: str) -> Index:
    condition = text(holds)
    return Index(f"onceward_{name}", *columns, sqlite_where=condition, postgresql_where=condition)


def _where_set(name: str, *columns: str, column: str) -> Index:
    """A partial index, which holds only the few rows that have the column."""
    return _where(name, *columns, holds=f"{column} IS NOT NULL")


# A query must repeat one of these word for word, or SQLite will not use its index.
FINISHED = (
    "NOT erased AND due_at IS NULL AND state NOT IN "
    "('pending', 'authorized', 'dispatched', 'observed', 'ambiguous', 'dead_letter')"
)
HOUR_CREATED = "created_at / 3600000000"
KEPT_REFUSAL = "kind = 'proposal_refused' AND payload IS NOT NULL"


class ServiceRow(Row, table=True):
    """The one row that every transaction starts by reading."""

    __tablename__ = "onceward_service"

    namespace: str = Field(primary_key=True)
    format: int = Field(sa_column_kwargs={"server_default": "2"})
    authority_revision: str
    """It changes with the configuration, principals, tokens or pauses, so nodes can cache those."""
    config_digest: str | None
    continuity: str | None = _text()
    """The server that the database lives on, by which a failover or a restore is noticed."""
    situations_filled_at: int | None = Field(default=None, sa_type=BigInteger)
    """An effect that has not changed since then has the situation that an upgrade estimated."""


class ConfigRow(Row, table=True):
    __tablename__ = "onceward_configs"

    digest: str = Field(primary_key=True)
    document: str = _text()


class AppliedFileRow(Row, table=True):
    __tablename__ = "onceward_applied_files"

    path: str = Field(primary_key=True)
    document: str = _text()


class TypeVersionRow(Row, table=True):
    __tablename__ = "onceward_type_versions"

    version: str = Field(primary_key=True)
    name: str
    document: str = _text()


class PrincipalRow(Row, table=True):
    __tablename__ = "onceward_principals"

    name: str = Field(primary_key=True)
    document: str = _text()


class TokenRow(Row, table=True):
    """The record that a token was issued. The token itself is never stored."""

    __tablename__ = "onceward_tokens"

    id: str = Field(primary_key=True)
    principal: str
    issued_at: int = _long()
    expires_at: int = _long()
    revoked: bool


class SessionRow(Row, table=True):
    """A session in the console. Ending it deletes its row."""

    __tablename__ = "onceward_sessions"

    id: str = Field(primary_key=True)
    principal: str
    expires_at: int = _long()
    gap_since: int | None = _long()


class KeptFormRow(Row, table=True):
    """A form that was sent after its session had ended. Only its browser can decrypt it."""

    __tablename__ = "onceward_kept_forms"

    id: str = Field(primary_key=True)
    principal: str
    expires_at: int = _long()
    sealed: str = _text()


class PauseRow(Row, table=True):
    __tablename__ = "onceward_pauses"

    id: str = Field(primary_key=True)
    document: str = _text()


class PacerRow(Row, table=True):
    """A pause that is being lifted gradually. It is here or among the pauses, and never both."""

    __tablename__ = "onceward_pacers"

    id: str = Field(primary_key=True)
    document: str = _text()


class EffectRow(Row, table=True):
    """An effect as its events have left it. `document` holds it, and the rest is to search by."""

    __tablename__ = "onceward_effects"
    __table_args__ = (
        Index("onceward_effects_id", "id", unique=True),
        Index("onceward_effects_first_ref", "first_ref", unique=True),
        Index("onceward_effects_key", "key"),
        Index("onceward_effects_state", "state", "position"),
        Index("onceward_effects_principal", "principal", "position"),
        Index("onceward_effects_resource", "resource_hash", "type", "admitted_at"),
        _where_set("effects_due", "queue", "due_at", column="due_at"),
        _where_set("effects_alarm", "alarm_at", column="alarm_at"),
        _where_set("effects_unresolved", "position", column="next_step"),
        _where_set("effects_identity", "identity_hash", column="identity_hash"),
        _where_set("effects_rejected", "resource_hash", column="rejected_at"),
        _where_set("effects_run", "run", column="run"),
        _where_set("effects_task", "task", "position", column="task"),
        _where_set("effects_subject", "subject", column="subject"),
        _where_set(
            "effects_backlog",
            *("situation", "provider", "type", "principal", "unit", "decimals", "situation_since"),
            *("amount", "key_lapses_at", "alarm_at", "owner", "position"),
            column="situation",
        ),
        Index(
            "onceward_effects_totals",
            text(f"({HOUR_CREATED})"),
            *("state", "type", "unit", "decimals", "amount", "created_at"),
        ),
        _where_set(
            "effects_ballot",
            *("ballot", "alarm_at", "position", "amount", "ballot_subject", "ballot_resource"),
            column="ballot",
        ),
        _where("effects_finished", "updated_at", holds=FINISHED),
    )

    position: int = _serial()
    id: str
    first_ref: str
    """A hash of the principal and the key. Its unique index is what makes a key mean one effect."""
    principal: str
    key: str
    type: str
    task: str | None
    run: str | None
    created_at: int = _long()

    provider: str
    subject: str | None
    resource: str
    resource_hash: str
    identity_hash: str | None
    unit: str | None
    amount: int = _long()
    decimals: int | None
    """It is null unless the amount has another scale than its currency's default."""
    owner: str
    state: str
    outcome: str
    counts: bool
    """Whether budgets and duplicate checks count the effect. They do unless it closed undone."""
    needs_operator: bool
    next_step: str | None
    admitted_at: int = _long()
    updated_at: int = _long()
    rejected_at: int | None = _long()
    rejection_hashes: str | None
    """A rejected effect's `rejection_hashes`, with spaces between them."""
    key_lapses_at: int | None = _long()
    erased: bool
    ballot: str | None
    """While it is pending: a hash that it shares with the effects that the same people decide."""
    ballot_subject: str | None
    ballot_resource: str | None
    configs: str | None
    """The start of each digest that it was decided under, with a line break on either side."""
    approvers: str | None
    """Its approvers' principals, in the same way."""
    automatic: bool = Field(sa_column_kwargs={"server_default": false()})
    asserted: bool = Field(sa_column_kwargs={"server_default": false()})

    queue: str | None
    due_at: int | None = _long()
    postponed: bool
    """Whether `due_at` is later than the effect's own plan asks."""
    alarm_at: int | None = _long()
    situation: str | None
    """Its situation in the backlog from `situation_since` on, unless a hold gives it another."""
    situation_since: int | None = _long()

    head: str
    """The hash of the latest event."""
    document: str = _text()


class SearchTextRow(Row, table=True):
    """What a search reads of the effect at this position. The effects' own rows are too wide."""

    __tablename__ = "onceward_search_texts"

    position: int = _serial(sa_column_kwargs={"autoincrement": False})
    text: str = _text()


class EventRow(Row, table=True):
    """One event of the history. Triggers refuse every change but the erasure of a payload."""

    __tablename__ = "onceward_events"
    __table_args__ = (
        Index("onceward_events_stream", "stream", "seq", unique=True),
        _where("events_refusals", "position", holds=KEPT_REFUSAL),
    )

    position: int = _serial()
    transaction_id: int = _long(sa_column_kwargs={"server_default": "0"})
    """PostgreSQL sorts the feed by this, because its positions are not in the order of commits."""
    stream: str
    seq: int
    kind: str
    state: str | None
    at: int = _long()
    actor: str
    changes: str = _text()
    payload: str | None = _text()
    payload_digest: str
    hash: str


class DependencyRow(Row, table=True):
    __tablename__ = "onceward_dependencies"

    dependency: str = Field(primary_key=True)
    dependant: str = Field(primary_key=True)


class TwinRow(Row, table=True):
    """One of an effect's `indexed_hashes`."""

    __tablename__ = "onceward_twins"

    hash: str = Field(primary_key=True)
    effect: str = Field(primary_key=True)


class MembershipRow(Row, table=True):
    """The group that a rule's `per` puts an effect in. It outlives the effect's erasure."""

    __tablename__ = "onceward_memberships"
    __table_args__ = (Index("onceward_memberships_group", "group_hash", "joined_at"),)

    effect: str = Field(primary_key=True)
    per: str = Field(primary_key=True)
    group_hash: str
    joined_at: int = _long()


class WakeupRow(Row, table=True):
    """A dependant to look at again. With this row, closing a dependency need not lock it."""

    __tablename__ = "onceward_wakeups"

    position: int = _serial()
    effect: str


class BudgetLineRow(Row, table=True):
    __tablename__ = "onceward_budget_lines"

    budget: str = Field(primary_key=True)
    share: str = Field(primary_key=True)
    period: str = Field(primary_key=True)
    amount: int = _long()


class RaiseRow(Row, table=True):
    __tablename__ = "onceward_budget_raises"

    id: str = Field(primary_key=True)
    document: str = _text()


class LimiterRow(Row, table=True):
    __tablename__ = "onceward_gates"

    provider: str = Field(primary_key=True)
    document: str = _text()


class AvailabilityRow(Row, table=True):
    __tablename__ = "onceward_availability"

    provider: str = Field(primary_key=True)
    document: str = _text()


class TicketRow(Row, table=True):
    __tablename__ = "onceward_tickets"
    __table_args__ = (
        Index("onceward_tickets_claim", "claim"),
        Index("onceward_tickets_effect", "effect"),
        _where_set("tickets_open", "provider", "open_until", column="open_until"),
        _where_set("tickets_forget", "forget_at", column="forget_at"),
    )

    id: str = Field(primary_key=True)
    provider: str
    effect: str
    claim: str | None
    sends: bool
    open_until: int | None = _long()
    forget_at: int | None = _long()
    document: str = _text()


class MeterRow(Row, table=True):
    __tablename__ = "onceward_meters"

    name: str = Field(primary_key=True)
    value: int = _long()


class ThrottleRow(Row, table=True):
    __tablename__ = "onceward_throttles"

    key: str = Field(primary_key=True)
    document: str = _text()


class ReminderRow(Row, table=True):
    """An effect's wait for a reminder. `due_at` is null once the reminder has been made."""

    __tablename__ = "onceward_reminders"
    __table_args__ = (_where_set("reminders_due", "due_at", column="due_at"),)

    effect: str = Field(primary_key=True)
    timer: str = Field(primary_key=True)
    due_at: int | None = _long()


class ReminderScanRow(Row, table=True):
    """A new reminder that has yet to be extended to the open effects beyond `position`."""

    __tablename__ = "onceward_reminder_scans"

    timer: str = Field(primary_key=True)
    position: int = _long()


class SlackMessageRow(Row, table=True):
    __tablename__ = "onceward_slack_messages"
    __table_args__ = (Index("onceward_slack_messages_effect", "effect"),)

    id: str = Field(primary_key=True)
    effect: str
    digest: str
    provider: str
    channel: str
    latest: str
    ts: str | None
    mark: str


class RunRow(Row, table=True):
    __tablename__ = "onceward_runs"

    principal: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    document: str = _text()


class CheckpointRow(Row, table=True):
    """A signed checkpoint, with the place in the feed from which the next one goes on."""

    __tablename__ = "onceward_checkpoints"

    events: int = _long(primary_key=True, sa_column_kwargs={"autoincrement": False})
    transaction_id: int = _long()
    position: int = _long()
    document: str = _text()


class GroupStepRow(Row, table=True):
    __tablename__ = "onceward_group_steps"
    __table_args__ = (
        _where_set("group_steps_due", "due_at", column="due_at"),
        _where_set("group_steps_forget", "forget_at", column="forget_at"),
    )

    id: str = Field(primary_key=True)
    principal: str
    scopes: str = _text()
    task: str | None
    started: bool
    due_at: int | None = _long()
    forget_at: int | None = _long()
    document: str = _text()


class GroupMemberRow(Row, table=True):
    """An effect as a group step's preview saw it, and then what became of it."""

    __tablename__ = "onceward_group_members"
    __table_args__ = (
        Index("onceward_group_members_result", "group_step", "result", "number"),
        _where_set("group_members_reason", "effect", column="reason"),
    )

    group_step: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    effect: str
    version: int
    digest: str | None
    verdict: str | None
    reason: str | None
    result: str
    state: str | None
    outcome: str | None
    code: str | None
    detail: str | None
