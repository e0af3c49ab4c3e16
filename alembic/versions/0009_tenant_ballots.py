"""Format 3: the indexes by which an inbox finds the effects of tenants."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.drop_index("onceward_effects_ballot", "onceward_effects")
    read = ["amount", "ballot_subject", "ballot_resource", "principal"]
    columns = ["ballot", "alarm_at", "position", *read]
    _index("ballot", [*columns, "tenant"], "ballot IS NOT NULL")
    _index("tenant_ballot", ["tenant", *columns], "tenant IS NOT NULL AND ballot IS NOT NULL")


def _index(name: str, columns: list[str], holds: str) -> None:
    op.create_index(
        f"onceward_effects_{name}",
        "onceward_effects",
        columns,
        sqlite_where=sa.text(holds),
        postgresql_where=sa.text(holds),
    )
