"""Format 3: what the console needs."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("UPDATE onceward_service SET format = 3")
