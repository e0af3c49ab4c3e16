"""Format 3: tenants."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "onceward_tenants",
        sa.Column("folded", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("folded", name="onceward_tenants_pk"),
    )
    op.add_column("onceward_effects", sa.Column("tenant", sa.String()))
    is_set = sa.text("tenant IS NOT NULL")
    op.create_index(
        "onceward_effects_tenant",
        "onceward_effects",
        ["tenant", "position"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
