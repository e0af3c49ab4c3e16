"""Format 3: what the console needs."""

import hashlib
import json
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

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
DECISIONS = (
    *("admitted", "amended", "redelivered", "approved", "rejected", "revoked", "reassessed"),
    *("inspected", "deferred", "released", "dispatched", "stopped"),
)
WEEK = 7 * 24 * 3600 * 10**6


def upgrade() -> None:
    op.execute("UPDATE onceward_service SET format = 3")
    _add_situations()
    _create_search_texts()
    _index_totals()
    _create_pacers()
    _create_budget_raises()
    _create_memberships()
    _add_slack_messages()
    _add_sessions()
    _create_reminders()
    _add_ballots()
    _add_group_steps()
    _add_provenance()


def _add_situations() -> None:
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


def _create_pacers() -> None:
    op.create_table(
        "onceward_pacers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_pacers_pk"),
    )


def _create_budget_raises() -> None:
    op.create_table(
        "onceward_budget_raises",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_budget_raises_pk"),
    )


def _create_memberships() -> None:
    op.create_table(
        "onceward_memberships",
        *(sa.Column(name, sa.String(), nullable=False) for name in ("effect", "per", "group_hash")),
        sa.Column("joined_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("effect", "per", name="onceward_memberships_pk"),
    )
    op.create_index(
        "onceward_memberships_group", "onceward_memberships", ["group_hash", "joined_at"]
    )


def _index_totals() -> None:
    hour = sa.text("(created_at / 3600000000)")
    columns = ("state", "type", "unit", "decimals", "amount", "created_at")
    op.create_index("onceward_effects_totals", "onceward_effects", [hour, *columns])


def _add_slack_messages() -> None:
    required = ("id", "effect", "digest", "provider", "channel", "latest", "mark")
    op.create_table(
        "onceward_slack_messages",
        *(sa.Column(name, sa.String(), nullable=False) for name in required),
        sa.Column("ts", sa.String()),
        sa.PrimaryKeyConstraint("id", name="onceward_slack_messages_pk"),
    )
    op.create_index("onceward_slack_messages_effect", "onceward_slack_messages", ["effect"])


def _add_sessions() -> None:
    for table, own_column in (
        ("onceward_sessions", sa.Column("gap_since", sa.BigInteger())),
        ("onceward_kept_forms", sa.Column("sealed", sa.Text(), nullable=False)),
    ):
        op.create_table(
            table,
            sa.Column("id", sa.String(), nullable=False),
            sa.Column("principal", sa.String(), nullable=False),
            sa.Column("expires_at", sa.BigInteger(), nullable=False),
            own_column,
            sa.PrimaryKeyConstraint("id", name=f"{table}_pk"),
        )


def _create_reminders() -> None:
    op.create_table(
        "onceward_reminders",
        sa.Column("effect", sa.String(), nullable=False),
        sa.Column("timer", sa.String(), nullable=False),
        sa.Column("due_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("effect", "timer", name="onceward_reminders_pk"),
    )
    is_set = sa.text("due_at IS NOT NULL")
    op.create_index(
        "onceward_reminders_due",
        "onceward_reminders",
        ["due_at"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
    op.create_table(
        "onceward_reminder_scans",
        sa.Column("timer", sa.String(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("timer", name="onceward_reminder_scans_pk"),
    )


def _add_ballots() -> None:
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


def _add_provenance() -> None:
    for name in ("configs", "approvers"):
        op.add_column("onceward_effects", sa.Column(name, sa.String()))
    for name in ("automatic", "asserted"):
        flag = sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        op.add_column("onceward_effects", flag)
    run = op.get_bind().execute
    stream = "SELECT position, payload FROM onceward_events WHERE stream = 'config' ORDER BY seq"
    applied = [
        (position, digest)
        for position, payload in run(sa.text(stream)).all()
        if (digest := _member(payload, "data", "digest"))
    ]
    types = run(sa.text("SELECT version, document FROM onceward_type_versions")).all()
    by_people = {version for version, text in types if _member(text, "evidence", "kind") == "human"}
    batch = sa.text(
        "SELECT position, id, document FROM onceward_effects "
        "WHERE position > :last ORDER BY position LIMIT 1000"
    )
    events = sa.text("""
        SELECT stream, position, kind, actor,
            CASE WHEN kind <> 'erased' AND payload LIKE '%"votes":%' THEN payload END
        FROM onceward_events WHERE stream IN :ids ORDER BY stream, seq
    """).bindparams(sa.bindparam("ids", expanding=True))
    store = sa.text("""
        UPDATE onceward_effects SET configs = :configs, approvers = :approvers,
            automatic = :automatic, asserted = :asserted,
            document = substr(document, 1, length(document) - 1) || :ending
        WHERE position = :position
    """)
    last = 0
    while rows := run(batch, {"last": last}).all():
        streams = defaultdict(list)
        for event in run(events, {"ids": [row.id for row in rows]}).all():
            streams[event.stream].append(event)
        filled = [
            {"position": row.position, "asserted": _is_asserted(row.document, by_people)}
            | _provenance_of(streams[row.id], applied)
            for row in rows
        ]
        run(store, filled)
        last = rows[-1].position


def _member(document: str | None, outer: str, inner: str) -> Any:
    try:
        return json.loads(document)[outer][inner]
    except (ValueError, LookupError, TypeError):
        return None


def _is_asserted(document: str, by_people: set[str]) -> bool:
    cause = _member(document, "cause", "code")
    if by_people and cause in ("evidence_verified", "evidence_failed"):
        return json.loads(document).get("type_version") in by_people
    return cause == "resolved"


def _provenance_of(events: list[sa.Row], applied: list[tuple[int, str]]) -> dict[str, object]:
    """`domain.effect.provenance`, as it is in this format."""
    configs, voters, senders, automatic = [], {}, {}, False
    for _, position, kind, actor, payload in events:
        earlier = bisect_left(applied, (position,))
        if kind in DECISIONS and earlier and configs[-1:] != [applied[earlier - 1][1]]:
            configs.append(applied[earlier - 1][1])
        if voters and (votes := _member(payload, "changes", "votes")) is not None:
            voters = {name: None for name in voters if any(vote["by"] == name for vote in votes)}
        if kind == "approved":
            voters[actor] = None
        elif kind == "revoked":
            voters.pop(actor, None)
        elif kind in ("amended", "redelivered"):
            voters = {}
        elif kind == "dispatched":
            senders, automatic = senders | voters, automatic or not voters
    people = {"voters": list(voters), "senders": list(senders), "automatic": automatic}
    provenance = {"configs": configs, "inferred": bool(configs), **people}
    return {
        "configs": _lines([digest[:16] for digest in configs]),
        "approvers": _lines(list(senders | voters)),
        "automatic": automatic,
        "ending": f',"provenance":{json.dumps(provenance, separators=(",", ":"))}}}',
    }


def _lines(values: list[str]) -> str | None:
    return "\n".join(("", *values, "")) if values else None


def _add_group_steps() -> None:
    op.create_table(
        "onceward_group_steps",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("principal", sa.String(), nullable=False),
        sa.Column("scopes", sa.Text(), nullable=False),
        sa.Column("task", sa.String()),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("due_at", sa.BigInteger()),
        sa.Column("forget_at", sa.BigInteger()),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="onceward_group_steps_pk"),
    )
    for name in ("due", "forget"):
        is_set = sa.text(f"{name}_at IS NOT NULL")
        op.create_index(
            f"onceward_group_steps_{name}",
            "onceward_group_steps",
            [f"{name}_at"],
            sqlite_where=is_set,
            postgresql_where=is_set,
        )
    op.create_table(
        "onceward_group_members",
        sa.Column("group_step", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("effect", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.String()) for name in ("digest", "verdict", "reason")),
        sa.Column("result", sa.String(), nullable=False),
        *(sa.Column(name, sa.String()) for name in ("state", "outcome", "code", "detail")),
        sa.PrimaryKeyConstraint("group_step", "number", name="onceward_group_members_pk"),
    )
    op.create_index(
        "onceward_group_members_result",
        "onceward_group_members",
        ["group_step", "result", "number"],
    )
    has_reason = sa.text("reason IS NOT NULL")
    op.create_index(
        "onceward_group_members_reason",
        "onceward_group_members",
        ["effect"],
        sqlite_where=has_reason,
        postgresql_where=has_reason,
    )
