"""Format 3: each effect's situation in the backlog."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# The columns tell most situations. A cause tells the rest, and only the document has it.
SITUATION_BY_COLUMNS = """CASE
    WHEN state = 'failed' THEN 'refused'
    WHEN state IN ('expired', 'rejected') THEN state
    WHEN state = 'cancelled' THEN 'dependency_failed'
    WHEN next_step = 'resolve' AND outcome = 'not_happened' THEN 'stopped'
    WHEN next_step = 'resolve' THEN 'needs_verdict'
    WHEN next_step = 'redeliver' AND outcome = 'not_happened' THEN 'undelivered'
    WHEN next_step = 'redeliver' THEN 'safe_to_resend'
    WHEN next_step = 'reconcile' THEN 'needs_lookup'
    WHEN next_step = 'confirm' THEN 'needs_confirmation'
    WHEN next_step = 'wait' AND state = 'pending' THEN 'needs_approval'
    WHEN next_step = 'wait' AND state = 'observed' THEN 'awaiting_evidence'
    WHEN next_step = 'wait' THEN 'in_doubt'
    ELSE 'late' END"""
WEEK = 7 * 24 * 3600 * 10**6


def upgrade() -> None:
    op.add_column("onceward_effects", sa.Column("situation", sa.String()))
    op.add_column("onceward_effects", sa.Column("situation_since", sa.BigInteger()))
    op.add_column("onceward_service", sa.Column("situations_filled_at", sa.BigInteger()))
    _fill_situations()
    is_set = sa.text("situation IS NOT NULL")
    op.create_index(
        "onceward_effects_backlog",
        "onceward_effects",
        [
            *("situation", "provider", "type", "principal", "unit", "decimals", "situation_since"),
            *("amount", "key_lapses_at", "alarm_at", "owner", "position"),
        ],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )


def _fill_situations() -> None:
    """Failures from before the store's last week count as seen, or they would bury today's."""
    run = op.get_bind().execute
    latest = run(sa.text("SELECT at FROM onceward_events ORDER BY position DESC LIMIT 1")).scalar()
    run(sa.text("UPDATE onceward_service SET situations_filled_at = :at"), {"at": latest})
    batch = sa.text(f"""
        SELECT position, {SITUATION_BY_COLUMNS} AS situation, state, updated_at, due_at, document
        FROM onceward_effects
        WHERE position > :last AND (next_step IS NOT NULL OR state = 'authorized' OR (
            state IN ('failed', 'expired', 'rejected', 'cancelled')
            AND NOT erased AND updated_at > :recent))
        ORDER BY position LIMIT 1000
    """)
    store = sa.text(
        "UPDATE onceward_effects SET situation = :situation, situation_since = :since "
        "WHERE position = :position"
    )
    wanted = {"last": 0, "recent": (latest or 0) - WEEK}
    while rows := run(batch, wanted).all():
        run(store, [{"position": row.position, **_situation_of(row)} for row in rows])
        wanted["last"] = rows[-1].position


def _situation_of(row: sa.Row) -> dict[str, object]:
    situation, since = row.situation, row.updated_at
    try:
        effect = json.loads(row.document)
        cause, source = effect["cause"]["code"], (effect["evidence"] or {}).get("source")
    except (ValueError, LookupError, TypeError):
        return {"situation": situation, "since": since}
    if cause in ("contradicted", "possible_duplicate"):
        situation = "disputed"
    elif row.state in ("failed", "rejected"):
        if cause in ("resolved", "rejected_by_approver") or source == "human":
            situation = None
    elif row.state == "cancelled":
        if _was_declined(row.document):
            situation = None
    elif situation == "late":
        if effect["awaits_dependencies"]:
            situation = None
        elif effect.get("precondition_fault"):
            situation = "unchecked"
        elif cause == "awaiting_budget":
            situation = "over_budget"
        elif effect["attempts"][effect["earlier_attempts"] :]:
            situation = "retrying"
        else:
            since = max(since, row.due_at or since)
    return {"situation": situation, "since": since if situation else None}


def _was_declined(document: str) -> bool:
    """Whether someone said no to it, or to an effect that it comes after."""
    read = sa.text("SELECT document FROM onceward_effects WHERE id = :id")
    waiting, met = [document], set[str]()
    while waiting:
        try:
            effect = json.loads(waiting.pop())
            cause, after = effect["cause"]["code"], set(effect["after"].values())
        except (ValueError, LookupError, TypeError):
            continue
        if cause in ("cancelled", "rejected_by_approver"):
            return True
        if cause == "dependency_failed":
            for id in after - met:
                waiting += op.get_bind().execute(read, {"id": id}).scalars()
            met |= after
    return False
