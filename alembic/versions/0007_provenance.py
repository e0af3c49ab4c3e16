"""Format 3: the configurations and the people that decided each effect."""

import json
from bisect import bisect_left
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

DECISIONS = (
    *("admitted", "amended", "redelivered", "approved", "rejected", "revoked", "reassessed"),
    *("inspected", "deferred", "released", "dispatched", "stopped"),
)


def upgrade() -> None:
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
