"""Sessions, steps on groups, and the messages that reach people."""

from sqlalchemy import Index
from sqlmodel import Field

from onceward.store.tables.base import Row, big_integer, index_where_set, long_text


class SessionRow(Row, table=True):
    """A session in the console. Ending it deletes its row."""

    __tablename__ = "onceward_sessions"

    id: str = Field(primary_key=True)
    principal: str
    expires_at: int = big_integer()
    gap_since: int | None = big_integer()


class KeptFormRow(Row, table=True):
    """A form that was sent after its session had ended. Only its browser can decrypt it."""

    __tablename__ = "onceward_kept_forms"

    id: str = Field(primary_key=True)
    principal: str
    expires_at: int = big_integer()
    sealed: str = long_text()


class GroupStepRow(Row, table=True):
    __tablename__ = "onceward_group_steps"
    __table_args__ = (
        index_where_set("group_steps_due", "due_at", column="due_at"),
        index_where_set("group_steps_forget", "forget_at", column="forget_at"),
    )

    id: str = Field(primary_key=True)
    principal: str
    scopes: str = long_text()
    task: str | None
    tenants: str | None
    """The patterns that its maker was bound to, with spaces between them."""
    started: bool
    due_at: int | None = big_integer()
    forget_at: int | None = big_integer()
    document: str = long_text()


class GroupMemberRow(Row, table=True):
    """An effect as a group step's preview saw it, and then what became of it."""

    __tablename__ = "onceward_group_members"
    __table_args__ = (
        Index("onceward_group_members_result", "group_step", "result", "number"),
        index_where_set("group_members_reason", "effect", column="reason"),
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


class ReminderRow(Row, table=True):
    """An effect's wait for a reminder. `due_at` is null once the reminder has been made."""

    __tablename__ = "onceward_reminders"
    __table_args__ = (index_where_set("reminders_due", "due_at", column="due_at"),)

    effect: str = Field(primary_key=True)
    timer: str = Field(primary_key=True)
    due_at: int | None = big_integer()


class ReminderScanRow(Row, table=True):
    """A new reminder that has yet to be extended to the open effects beyond `position`."""

    __tablename__ = "onceward_reminder_scans"

    timer: str = Field(primary_key=True)
    position: int = big_integer()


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
