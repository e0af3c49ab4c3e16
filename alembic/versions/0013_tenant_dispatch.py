"""Format 3: tenants take turns at dispatch, and each account is held back by itself."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "onceward_lines",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("line", sa.String(), nullable=False),
        sa.Column("queue", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("principal", sa.String(), nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("check_at", sa.BigInteger()),
        sa.Column("held_by", sa.String()),
        sa.PrimaryKeyConstraint("position", name="onceward_lines_pk"),
    )
    op.create_index("onceward_lines_tenant", "onceward_lines", ["tenant", "check_at"])
    _index_where("lines", "order", ["line", "check_at", "position"], "check_at IS NOT NULL")
    _index_where("lines", "held", ["held_by"], "held_by IS NOT NULL")

    for table in ("gates", "availability"):
        troubled = sa.Column("troubled", sa.Boolean(), nullable=False, server_default=sa.false())
        op.add_column(f"onceward_{table}", troubled)
        _index_where(table, "troubled", ["provider"], "troubled")

    op.add_column("onceward_effects", sa.Column("account", sa.String()))
    op.drop_index("onceward_effects_backlog", "onceward_effects")
    columns = [
        *("situation", "provider", "type", "principal", "tenant", "account", "unit", "decimals"),
        *("situation_since", "amount", "key_lapses_at", "alarm_at", "owner", "position"),
    ]
    _index_where("effects", "backlog", columns, "situation IS NOT NULL")


def _index_where(table: str, name: str, columns: list[str], holds: str) -> None:
    op.create_index(
        f"onceward_{table}_{name}",
        f"onceward_{table}",
        columns,
        sqlite_where=sa.text(holds),
        postgresql_where=sa.text(holds),
    )
