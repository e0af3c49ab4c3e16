"""Events as they are stored: hash-chained, and complete enough to rebuild their effect.

An event keeps what may be personal in a payload of its own. The chain covers a salted digest of
the payload and not its text, so a payload can be erased and the history still verifies.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, field, fields, replace
from datetime import datetime

from pydantic import TypeAdapter
from pydantic_core import to_json

from onceward.contract import views
from onceward.contract.primitives import JsonObject
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind, State
from onceward.domain.effect.draft import Change
from onceward.domain.effect.model import ERASABLE, Effect
from onceward.domain.effect.provenance import DECISIONS, Provenance
from onceward.domain.tenants import streams

GENESIS = ""
EFFECT_JSON = TypeAdapter(Effect)
_PROVENANCE_JSON = TypeAdapter(Provenance)
_WITHOUT_DEFAULT = frozenset(
    each.name for each in fields(Effect) if each.default is each.default_factory is MISSING
)

_IN_PAYLOAD = ERASABLE - {"cause"}
"""A new cause is in the event's data already."""


@dataclass(slots=True)
class Entry:
    stream: str
    seq: int
    kind: EventKind
    state: State | None
    at: datetime
    actor: str
    changes: str
    """JSON: the fields that the event set, except the erasable ones, and a decision's `config`."""
    payload: str | None
    """JSON: a salt, the event's data and the erasable fields that it set. None once erased."""
    payload_digest: str
    hash: str
    tenant: str | None = None
    """Whose it is. This only finds events, and never decides who may read them."""
    position: int = field(default=0, compare=False)
    """Its place among all events, once it is stored."""

    def view(self) -> views.Event:
        return views.Event(
            stream=self.stream,
            seq=self.seq,
            kind=self.kind,
            state=self.state,
            at=self.at,
            actor=self.actor,
            data=json.loads(self.payload)["data"] if self.payload else EventData(),
            hash=self.hash,
            config=config_in(self.changes),
        )


def entry_for(change: Change, previous_hash: str, salt: str) -> Entry:
    effect = change.effect
    names = change.fields | _WITHOUT_DEFAULT if effect.version == 1 else change.fields
    values = vars(effect)
    named = _naming(change.kind, change.config)
    if change.voided:
        named["voided"] = change.voided
    if change.kind is EventKind.ERASED and effect.provenance.inferred:
        named["provenance"] = _PROVENANCE_JSON.dump_python(effect.provenance, mode="json")
    lasting = to_json({name: values[name] for name in names - ERASABLE} | named).decode()
    erasable = to_json({name: values[name] for name in names & _IN_PAYLOAD}).decode()
    header = (effect.id, effect.version, change.kind, effect.state, effect.updated_at, change.actor)
    payload = _payload(salt, change.data, erasable)
    return _seal(header, lasting, payload, previous_hash, effect.tenant)


def service_entry(
    stream: str,
    previous: tuple[int, str],
    kind: EventKind,
    at: datetime,
    actor: str,
    data: EventData,
    salt: str,
    config: str | None = None,
) -> Entry:
    """The next event of a stream that is about the service itself, after (`seq`, `hash`)."""
    header = (stream, previous[0] + 1, kind, None, at, actor)
    changes = to_json(_naming(kind, config)).decode()
    return _seal(
        header, changes, _payload(salt, data, "{}"), previous[1], streams.tenant_of(stream)
    )


def config_in(changes: str) -> str | None:
    """The digest of the configuration that an event names."""
    return json.loads(changes).get("config") if '"config":' in changes else None


def rebuild(
    entries: Iterable[Entry], config_at: Callable[[int], str | None] = lambda _: None
) -> Effect:
    """`config_at` tells the configuration by position, for old decisions that name none."""
    document: JsonObject = {}
    provenance = Provenance()
    for entry in entries:
        document |= json.loads(entry.changes)
        config = document.pop("config", None)
        if not config and entry.kind in DECISIONS and (config := config_at(entry.position)):
            provenance = replace(provenance, inferred=True)
        erasable = _erasable_changes(entry.payload) if entry.payload else {}
        voided = document.pop("voided", ())
        if "votes" in erasable and entry.kind is not EventKind.ERASED:
            voided = provenance.voided_by([vote["by"] for vote in erasable["votes"]])
        provenance = provenance.after(entry.kind, entry.actor, config, voided)
        if restated := document.pop("provenance", None):
            provenance = _PROVENANCE_JSON.validate_python(restated)
        document |= erasable
    return EFFECT_JSON.validate_python(document | {"provenance": provenance})


def first_fault(entries: Iterable[Entry]) -> str | None:
    """Checks one whole stream, in order."""
    previous_hash, first_gone, gone = GENESIS, None, 0
    for seq, entry in enumerate(entries, start=1):
        if entry.seq != seq:
            return f"event {seq} is missing"
        if fault := entry_fault(entry, previous_hash):
            return fault
        if entry.payload is None:
            first_gone = first_gone if gone else seq
            gone += 1
        elif entry.kind is EventKind.ERASED:
            gone = max(gone - _payloads_erased_by(entry), 0)
        previous_hash = entry.hash
    if gone:
        return f"a payload is gone, at event {first_gone} or later, and no erasure accounts for it"
    return None


def entry_fault(entry: Entry, previous_hash: str) -> str | None:
    if entry.payload is not None and _sha256(entry.payload) != entry.payload_digest:
        return f"the payload of event {entry.seq} has been altered"
    header = (entry.stream, entry.seq, entry.kind, entry.state, entry.at, entry.actor)
    if link(previous_hash, header, entry.changes, entry.payload_digest) != entry.hash:
        return f"event {entry.seq} has been altered"
    return None


def link(
    previous_hash: str,
    header: tuple[str, int, str, str | None, datetime, str],
    changes: str,
    payload_digest: str,
) -> str:
    """An event's hash. NUL separates the parts, since no stored text can contain one."""
    stream, seq, kind, state, at, actor = header
    parts = (previous_hash, stream, str(seq), kind, state or "", hashed_time(at), actor)
    return _sha256("\0".join((*parts, changes, payload_digest)))


def hashed_time(at: datetime) -> str:
    return at.isoformat(timespec="microseconds")


def is_of_effect(stream: str) -> bool:
    return stream.startswith("eff_")


_Header = tuple[str, int, EventKind, State | None, datetime, str]


def _erasable_changes(payload: str) -> JsonObject:
    parts = json.loads(payload)
    changes: JsonObject = parts["changes"]
    return {"cause": parts["data"]["cause"]} | changes if "cause" in parts["data"] else changes


def _naming(kind: EventKind, config: str | None) -> JsonObject:
    return {"config": config} if config and kind in DECISIONS else {}


def _payloads_erased_by(erasure: Entry) -> int:
    """Erasing an effect covers all its earlier events. Erasing refusals records their number."""
    record = erasure.view().data.record
    return int(record["refusals"]) if record else erasure.seq - 1


def _payload(salt: str, data: EventData, changes: str) -> str:
    particulars = data.model_dump_json(exclude_none=True)
    return f'{{"salt":"{salt}","data":{particulars},"changes":{changes}}}'


def _seal(header: _Header, changes: str, payload: str, previous: str, tenant: str | None) -> Entry:
    digest = _sha256(payload)
    return Entry(*header, changes, payload, digest, link(previous, header, changes, digest), tenant)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
