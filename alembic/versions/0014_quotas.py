"""Format 3: what principals have used of their quotas."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "onceward_quotas",
        sa.Column("principal", sa.String(), nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("open_effects", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("refilled_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("principal", "tenant", name="onceward_quotas_pk"),
    )
