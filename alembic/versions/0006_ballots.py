"""Format 3: the ballots by which each approver's inbox is found."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("ballot", "ballot_subject", "ballot_resource"):
        op.add_column("onceward_effects", sa.Column(name, sa.String()))
    run = op.get_bind().execute
    batch = sa.text(
        "SELECT position, id, subject, resource, document FROM onceward_effects "
        "WHERE state = 'pending' AND position > :last ORDER BY position LIMIT 1000"
    )
    store = sa.text(
        "UPDATE onceward_effects SET ballot = :ballot, ballot_subject = :subject, "
        "ballot_resource = :resource WHERE position = :position"
    )
    last = 0
    while rows := run(batch, {"last": last}).all():
        run(store, [{"position": row.position, **_ballot_of(row)} for row in rows])
        last = rows[-1].position
    is_set = sa.text("ballot IS NOT NULL")
    op.create_index(
        "onceward_effects_ballot",
        "onceward_effects",
        ["ballot", "alarm_at", "position", "amount", "ballot_subject", "ballot_resource"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )


def _ballot_of(row: sa.Row) -> dict[str, str | None]:
    resource = row.resource if len(row.resource) <= 200 else None
    try:
        effect = json.loads(row.document)
        charge, members = effect["charge"], ("rule", "approvals", "group", "not_subject")
        alike = [
            effect["type"],
            effect["principal"],
            charge and [charge["unit"], charge.get("decimals")],
            [[each[name] for name in members] for each in effect["requirements"]],
            sorted(vote["by"] for vote in effect["votes"]),
            sorted(set(effect["barred_voters"])),
            resource is None,
        ]
    except (ValueError, LookupError, TypeError):
        alike = [row.id]  # On a ballot of its own, it is judged as its events rebuild it.
    ballot = hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:20]
    subject = (row.subject or "").strip().casefold()
    return {"ballot": ballot, "subject": subject, "resource": resource}
