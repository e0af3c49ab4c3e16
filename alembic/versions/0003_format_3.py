"""Format 3: its number and the first of its new tables. Later migrations add the rest."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("UPDATE onceward_service SET format = 3")
    _create_sessions()
    _create_group_steps()
    _create_pacers()
    _create_budget_raises()
    _create_memberships()
    _create_reminders()
    _create_slack_messages()


def _create_sessions() -> None:
    for table, own_column in (
        ("onceward_sessions", sa.Column("gap_since", sa.BigInteger())),
        ("onceward_kept_forms", sa.Column("sealed", sa.Text(), nullable=False)),
    ):
        op.create_table(
            table,
            sa.Column("id", sa.String(), nullable=False),
            sa.Column("principal", sa.String(), nullable=False),
            sa.Column("expires_at", sa.BigInteger(), nullable=False),
            own_column,
            sa.PrimaryKeyConstraint("id", name=f"{table}_pk"),
        )


def _create_group_steps() -> None:
    op.create_table(
        "onceward_group_steps",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("principal", sa.String(), nullable=False),
        sa.Column("scopes", sa.Text(), nullable=False),
        sa.Column("task", sa.String()),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("due_at", sa.BigInteger()),
        sa.Column("forget_at", sa.BigInteger()),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_group_steps_pk"),
    )
    _index_where_set("onceward_group_steps", "due", "due_at", "due_at")
    _index_where_set("onceward_group_steps", "forget", "forget_at", "forget_at")
    op.create_table(
        "onceward_group_members",
        sa.Column("group_step", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("effect", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.String()) for name in ("digest", "verdict", "reason")),
        sa.Column("result", sa.String(), nullable=False),
        *(sa.Column(name, sa.String()) for name in ("state", "outcome", "code", "detail")),
        sa.PrimaryKeyConstraint("group_step", "number", name="onceward_group_members_pk"),
    )
    op.create_index(
        "onceward_group_members_result",
        "onceward_group_members",
        ["group_step", "result", "number"],
    )
    _index_where_set("onceward_group_members", "reason", "effect", "reason")


def _create_pacers() -> None:
    op.create_table(
        "onceward_pacers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_pacers_pk"),
    )


def _create_budget_raises() -> None:
    op.create_table(
        "onceward_budget_raises",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_budget_raises_pk"),
    )


def _create_memberships() -> None:
    op.create_table(
        "onceward_memberships",
        *(sa.Column(name, sa.String(), nullable=False) for name in ("effect", "per", "group_hash")),
        sa.Column("joined_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("effect", "per", name="onceward_memberships_pk"),
    )
    op.create_index(
        "onceward_memberships_group", "onceward_memberships", ["group_hash", "joined_at"]
    )


def _create_reminders() -> None:
    op.create_table(
        "onceward_reminders",
        sa.Column("effect", sa.String(), nullable=False),
        sa.Column("timer", sa.String(), nullable=False),
        sa.Column("due_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("effect", "timer", name="onceward_reminders_pk"),
    )
    _index_where_set("onceward_reminders", "due", "due_at", "due_at")
    op.create_table(
        "onceward_reminder_scans",
        sa.Column("timer", sa.String(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("timer", name="onceward_reminder_scans_pk"),
    )


def _create_slack_messages() -> None:
    required = ("id", "effect", "digest", "provider", "channel", "latest", "mark")
    op.create_table(
        "onceward_slack_messages",
        *(sa.Column(name, sa.String(), nullable=False) for name in required),
        sa.Column("ts", sa.String()),
        sa.PrimaryKeyConstraint("id", name="onceward_slack_messages_pk"),
    )
    op.create_index("onceward_slack_messages_effect", "onceward_slack_messages", ["effect"])


def _index_where_set(table: str, name: str, indexed: str, column: str) -> None:
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(
        f"{table}_{name}", table, [indexed], sqlite_where=is_set, postgresql_where=is_set
    )
