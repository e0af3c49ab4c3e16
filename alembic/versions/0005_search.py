"""Format 3: the texts that a search reads, and the index for totals."""

import json
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _create_search_texts()
    _index_totals()


def _create_search_texts() -> None:
    position = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    texts = op.create_table(
        "onceward_search_texts",
        sa.Column("position", position, nullable=False, autoincrement=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("position", name="onceward_search_texts_pk"),
    )
    # Only the document has the ref of an effect that was redelivered under a new one.
    stored = sa.text("""
        SELECT position, key, task, subject, resource, id, first_ref,
            CASE WHEN document LIKE '%' || first_ref || '-r%' THEN document END
        FROM onceward_effects WHERE position > :last ORDER BY position LIMIT 2000
    """)
    connection, last = op.get_bind(), 0
    while rows := connection.execute(stored, {"last": last}).all():
        filed = [{"position": at, "text": _search_text(*values)} for at, *values in rows]
        # With RETURNING, SQLAlchemy sends many rows in one statement.
        connection.execute(texts.insert().returning(texts.c.position), filed)
        last = rows[-1].position


def _search_text(*values: str | None) -> str:
    """`domain.effect.searching.text_of`, as it is in this format."""
    *names, first_ref, document = values
    rounds = int(json.loads(document)["ref"].partition("-r")[2] or 1) if document else 1
    later = [f"{first_ref}-r{number}" for number in range(2, rounds + 1)]
    refs = [later[-1], *later[:-1]] if later else [first_ref]
    return "\n".join(_folded(each) for each in (*names, *refs) if each)


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    if not text.isascii():
        text = "".join(each for each in text if unicodedata.category(each) != "Cf")
    return " ".join(text.split())


def _index_totals() -> None:
    hour = sa.text("(created_at / 3600000000)")
    columns = ("state", "type", "unit", "decimals", "amount", "created_at")
    op.create_index("onceward_effects_totals", "onceward_effects", [hour, *columns])
