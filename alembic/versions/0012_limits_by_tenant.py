"""Format 3: budgets' shares and runs are apart for each tenant, and summaries are found by time."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_MARK = "\x1f"


def upgrade() -> None:
    op.add_column("onceward_budget_lines", sa.Column("tenant", sa.String()))
    _index_where_set("onceward_budget_lines", "tenant", "tenant", "budget")
    _escape_marked_shares()

    with op.batch_alter_table("onceward_runs") as runs:
        runs.add_column(sa.Column("tenant", sa.String(), nullable=False, server_default=""))
        runs.drop_constraint("onceward_runs_pk", type_="primary")
        runs.create_primary_key("onceward_runs_pk", ["tenant", "principal", "name"])

    op.add_column("onceward_throttles", sa.Column("summary_at", sa.BigInteger()))
    op.execute("UPDATE onceward_throttles SET summary_at = 0")  # Each is then read to find out.
    _index_where_set("onceward_throttles", "summary_at", "summary_at")


def _index_where_set(table: str, column: str, *columns: str) -> None:
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(
        f"{table}_{column}", table, list(columns), sqlite_where=is_set, postgresql_where=is_set
    )


def _escape_marked_shares() -> None:
    """A stored share that starts with the mark would be read as a tenant's."""
    share = sa.table("onceward_budget_lines", sa.column("share", sa.String())).c.share
    marked = sa.select(share).distinct().where(sa.func.substr(share, 1, 1) == _MARK)
    for name in sorted(op.get_bind().scalars(marked), key=len, reverse=True):
        op.execute(sa.update(share.table).where(share == name).values(share=_MARK * 2 + name))
