"""Format 3: the tenant of an event, and the tenants of a group step."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("onceward_group_steps", sa.Column("tenants", sa.String()))
    op.add_column("onceward_events", sa.Column("tenant", sa.String()))
    is_set = sa.text("tenant IS NOT NULL")
    op.create_index(
        "onceward_events_tenant",
        "onceward_events",
        ["tenant", "transaction_id", "position"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
