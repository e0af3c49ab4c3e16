"""Format 3: indexes that keep lists quick when few effects match."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

PARTIAL = {
    "unsent_again": (
        ["state", "position"],
        "state IN ('pending', 'authorized') AND outcome <> 'not_happened'",
    ),
    "asserted": (["position"], "asserted"),
    "approved": (["position"], "approvers IS NOT NULL"),
}
# These are rows of sqlite_stat1: an index's entries, then how many share each prefix of it.
SHAPES = {
    "kind": "10000000 1000000 1",
    "unsent_again": "100 50 1",
    "asserted": "10000 1",
    "approved": "1000000 1",
}


def upgrade() -> None:
    kind = sa.text("((provider || '\t') || type)")
    op.create_index("onceward_effects_kind", "onceward_effects", [kind, "position"])
    for name, (columns, holds) in PARTIAL.items():
        op.create_index(
            f"onceward_effects_{name}",
            "onceward_effects",
            columns,
            sqlite_where=sa.text(holds),
            postgresql_where=sa.text(holds),
        )
    op.create_index("onceward_tokens_principal", "onceward_tokens", ["principal", "id"])

    if op.get_bind().dialect.name == "sqlite":
        for name, shape in SHAPES.items():
            op.execute(
                "INSERT INTO sqlite_stat1 (tbl, idx, stat) "
                f"VALUES ('onceward_effects', 'onceward_effects_{name}', '{shape} noskipscan')"
            )
        op.execute("ANALYZE sqlite_master")  # Loads them.
