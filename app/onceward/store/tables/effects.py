"""Effects, their history, and the indexes by which they are found."""

from sqlalchemy import Index, false, text
from sqlmodel import Field

from onceward.store.tables.base import (
    Row,
    big_integer,
    index_where,
    index_where_set,
    long_text,
    serial,
)

# A query must repeat one of these word for word, or SQLite will not use its index.
FINISHED = (
    "NOT erased AND due_at IS NULL AND state NOT IN "
    "('pending', 'authorized', 'dispatched', 'observed', 'ambiguous', 'dead_letter')"
)
HOUR_CREATED = "created_at / 3600000000"
KIND = "(provider || '\t') || type"
UNSENT_AGAIN = "state IN ('pending', 'authorized') AND outcome <> 'not_happened'"
ASSERTED = "asserted"
KEPT_REFUSAL = "kind = 'proposal_refused' AND payload IS NOT NULL"
_OF_BALLOT = (
    *("ballot", "alarm_at", "position"),
    *("amount", "ballot_subject", "ballot_resource", "principal"),
)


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
        index_where_set("effects_due", "queue", "due_at", column="due_at"),
        index_where_set("effects_alarm", "alarm_at", column="alarm_at"),
        index_where_set("effects_unresolved", "position", column="next_step"),
        index_where_set("effects_identity", "identity_hash", column="identity_hash"),
        index_where_set("effects_rejected", "resource_hash", column="rejected_at"),
        index_where_set("effects_run", "run", column="run"),
        index_where_set("effects_task", "task", "position", column="task"),
        index_where_set("effects_tenant", "tenant", "position", column="tenant"),
        index_where_set("effects_subject", "subject", column="subject"),
        index_where_set(
            "effects_backlog",
            *(
                "situation",
                "provider",
                "type",
                "principal",
                "tenant",
                "account",
                "unit",
                "decimals",
            ),
            *("situation_since", "amount", "key_lapses_at", "alarm_at", "owner", "position"),
            column="situation",
        ),
        Index(
            "onceward_effects_totals",
            text(f"({HOUR_CREATED})"),
            *("state", "type", "unit", "decimals", "amount", "created_at"),
        ),
        index_where_set("effects_ballot", *_OF_BALLOT, "tenant", column="ballot"),
        index_where(
            "effects_tenant_ballot",
            *("tenant", *_OF_BALLOT),
            holds="tenant IS NOT NULL AND ballot IS NOT NULL",
        ),
        index_where("effects_finished", "updated_at", holds=FINISHED),
        Index("onceward_effects_kind", text(f"({KIND})"), "position"),
        index_where("effects_unsent_again", "state", "position", holds=UNSENT_AGAIN),
        index_where("effects_asserted", "position", holds=ASSERTED),
        index_where_set("effects_approved", "position", column="approvers"),
    )

    position: int = serial()
    id: str
    first_ref: str
    """A hash of the principal, tenant and key. Its unique index makes a key mean one effect."""
    principal: str
    key: str
    type: str
    tenant: str | None
    task: str | None
    run: str | None
    created_at: int = big_integer()

    provider: str
    account: str | None
    """For a tenant's effect: the `id` that its account has if its provider reads the tenant."""
    subject: str | None
    resource: str
    resource_hash: str
    identity_hash: str | None
    unit: str | None
    amount: int = big_integer()
    decimals: int | None
    """It is null unless the amount has another scale than its currency's default."""
    owner: str
    state: str
    outcome: str
    counts: bool
    """Whether budgets and duplicate checks count the effect. They do unless it closed undone."""
    needs_operator: bool
    next_step: str | None
    admitted_at: int = big_integer()
    updated_at: int = big_integer()
    rejected_at: int | None = big_integer()
    rejection_hashes: str | None
    """A rejected effect's `rejection_hashes`, with spaces between them."""
    key_lapses_at: int | None = big_integer()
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
    due_at: int | None = big_integer()
    postponed: bool
    """Whether `due_at` is later than the effect's own plan asks."""
    alarm_at: int | None = big_integer()
    situation: str | None
    """Its situation in the backlog from `situation_since` on, unless a hold gives it another."""
    situation_since: int | None = big_integer()

    head: str
    """The hash of the latest event."""
    document: str = long_text()


class SearchTextRow(Row, table=True):
    """What a search reads of the effect at this position. The effects' own rows are too wide."""

    __tablename__ = "onceward_search_texts"

    position: int = serial(sa_column_kwargs={"autoincrement": False})
    text: str = long_text()


class EventRow(Row, table=True):
    """One event of the history. Triggers refuse every change but the erasure of a payload."""

    __tablename__ = "onceward_events"
    __table_args__ = (
        Index("onceward_events_stream", "stream", "seq", unique=True),
        index_where("events_refusals", "position", holds=KEPT_REFUSAL),
        index_where_set("events_tenant", "tenant", "transaction_id", "position", column="tenant"),
    )

    position: int = serial()
    transaction_id: int = big_integer(sa_column_kwargs={"server_default": "0"})
    """PostgreSQL sorts the feed by this, because its positions are not in the order of commits."""
    stream: str
    seq: int
    kind: str
    state: str | None
    at: int = big_integer()
    actor: str
    changes: str = long_text()
    payload: str | None = long_text()
    payload_digest: str
    hash: str
    tenant: str | None


class CheckpointRow(Row, table=True):
    """A signed checkpoint, with the place in the feed from which the next one goes on."""

    __tablename__ = "onceward_checkpoints"

    events: int = big_integer(primary_key=True, sa_column_kwargs={"autoincrement": False})
    transaction_id: int = big_integer()
    position: int = big_integer()
    document: str = long_text()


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
    joined_at: int = big_integer()


class SubtotalRow(Row, table=True):
    """A block of a large group, as `domain/limits/subtotals.py` describes. It is only a cache."""

    __tablename__ = "onceward_subtotals"
    __table_args__ = (Index("onceward_subtotals_group", "group_hash", "type", "since"),)

    id: str = Field(primary_key=True)
    """It is made of `group_hash`, `type` and `number`."""
    type: str
    per: str
    group_hash: str
    number: int
    since: int = big_integer()
    until: int = big_integer()
    sums: str = long_text()


class RunRow(Row, table=True):
    __tablename__ = "onceward_runs"

    tenant: str = Field(primary_key=True, sa_column_kwargs={"server_default": ""})
    """Empty for no tenant, since a key cannot hold a null."""
    principal: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    document: str = long_text()
