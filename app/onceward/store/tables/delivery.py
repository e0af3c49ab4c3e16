"""What dispatchers and workers keep between them."""

from sqlalchemy import Index, false
from sqlmodel import Field

from onceward.store.tables.base import (
    Row,
    big_integer,
    index_where,
    index_where_set,
    long_text,
    serial,
)

# A query must repeat this word for word, or SQLite will not use its index.
TROUBLED = "troubled"


class WakeupRow(Row, table=True):
    """A dependant to look at again. With this row, closing a dependency need not lock it."""

    __tablename__ = "onceward_wakeups"

    position: int = serial()
    effect: str


class LineEntryRow(Row, table=True):
    """A queue that waits for its turn. It may have several entries, until a claim reads it."""

    __tablename__ = "onceward_lines"
    __table_args__ = (
        index_where_set("lines_order", "line", "check_at", "position", column="check_at"),
        Index("onceward_lines_party", "party", "check_at"),
        index_where_set("lines_held", "held_by", column="held_by"),
    )

    position: int = serial()
    line: str
    queue: str
    type: str
    principal: str
    tenant: str
    """Empty for no tenant."""
    party: str = Field(sa_column_kwargs={"server_default": ""})
    check_at: int | None = big_integer()
    """When a claim should next read the queue. It is null while the queue is paused."""
    held_by: str | None
    """The key of the account that has put `check_at` off."""


class LimiterRow(Row, table=True):
    __tablename__ = "onceward_gates"
    __table_args__ = (index_where("gates_troubled", "provider", holds=TROUBLED),)

    provider: str = Field(primary_key=True)
    """An account's `key`, which is the provider's name unless the provider reads the tenant."""
    document: str = long_text()
    troubled: bool = Field(sa_column_kwargs={"server_default": false()})
    """Whether it is a tenant's account, and was not well when it was stored."""


class AvailabilityRow(Row, table=True):
    __tablename__ = "onceward_availability"
    __table_args__ = (index_where("availability_troubled", "provider", holds=TROUBLED),)

    provider: str = Field(primary_key=True)
    document: str = long_text()
    troubled: bool = Field(sa_column_kwargs={"server_default": false()})


class TicketRow(Row, table=True):
    __tablename__ = "onceward_tickets"
    __table_args__ = (
        Index("onceward_tickets_claim", "claim"),
        Index("onceward_tickets_effect", "effect"),
        index_where_set("tickets_open", "provider", "open_until", column="open_until"),
        index_where_set("tickets_forget", "forget_at", column="forget_at"),
    )

    id: str = Field(primary_key=True)
    provider: str
    effect: str
    claim: str | None
    sends: bool
    open_until: int | None = big_integer()
    forget_at: int | None = big_integer()
    document: str = long_text()


class MeterRow(Row, table=True):
    __tablename__ = "onceward_meters"

    name: str = Field(primary_key=True)
    value: int = big_integer()


class ThrottleRow(Row, table=True):
    __tablename__ = "onceward_throttles"
    __table_args__ = (index_where_set("throttles_summary_at", "summary_at", column="summary_at"),)

    key: str = Field(primary_key=True)
    document: str = long_text()
    summary_at: int | None = big_integer()
