"""Format 3: subtotals for `recent`. They are built when a large group is next read."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "onceward_subtotals",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("per", sa.String(), nullable=False),
        sa.Column("group_hash", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("until", sa.BigInteger(), nullable=False),
        sa.Column("sums", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_subtotals_pk"),
    )
    op.create_index(
        "onceward_subtotals_group", "onceward_subtotals", ["group_hash", "type", "since"]
    )
