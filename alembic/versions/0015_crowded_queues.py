"""Format 3: when there are many queues of no tenant, they wait in the lines too."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    crowded = sa.Column("crowded", sa.Boolean(), nullable=False, server_default=sa.false())
    op.add_column("onceward_service", crowded)

    party = sa.Column("party", sa.String(), nullable=False, server_default="")
    op.add_column("onceward_lines", party)
    op.execute("UPDATE onceward_lines SET party = tenant")
    op.drop_index("onceward_lines_tenant", "onceward_lines")
    op.create_index("onceward_lines_party", "onceward_lines", ["party", "check_at"])
