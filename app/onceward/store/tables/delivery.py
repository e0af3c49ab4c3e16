"""What dispatchers and workers keep between them."""

from sqlalchemy import Index
from sqlmodel import Field

from onceward.store.tables.base import Row, big_integer, index_where_set, long_text, serial


class WakeupRow(Row, table=True):
    """A dependant to look at again. With this row, closing a dependency need not lock it."""

    __tablename__ = "onceward_wakeups"

    position: int = serial()
    effect: str


class LimiterRow(Row, table=True):
    __tablename__ = "onceward_gates"

    provider: str = Field(primary_key=True)
    document: str = long_text()


class AvailabilityRow(Row, table=True):
    __tablename__ = "onceward_availability"

    provider: str = Field(primary_key=True)
    document: str = long_text()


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
