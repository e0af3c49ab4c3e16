"""An export's lines, and checking them with nothing but a public key."""

import hashlib
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ValidationError, field_serializer

from onceward.audit.keys import ALTERED, Signature
from onceward.audit.report import Report
from onceward.contract.configs import AppliedConfig
from onceward.contract.display import SHORT_DIGEST
from onceward.contract.primitives import JsonObject
from onceward.contract.tenants import Tenant
from onceward.domain.admin.config_history import text_fault
from onceward.domain.effect import history

Line = TypeVar("Line", bound=BaseModel)


class Header(BaseModel):
    format: Literal["onceward-export-1"]
    namespace: str
    since: AwareDatetime | None
    until: AwareDatetime
    configs: list[AppliedConfig] = []
    """Those that were in force in the period. The first release's exports have none."""


class TenantHeader(Header):
    """A tenant's export has no configuration's text, since a text may speak of other tenants."""

    tenant: Tenant


class ExportedEffect(BaseModel):
    """In a tenant's export, an effect as the API shows it. Only the signature protects it."""

    effect: JsonObject


class Exported(BaseModel):
    """An event. Its payload is left out, because that holds sensitive parameters unmasked."""

    stream: str
    seq: int
    kind: str
    state: str | None
    at: AwareDatetime
    actor: str
    changes: str
    payload_digest: str
    previous: str
    hash: str
    data: JsonObject | None
    """The data as the API shows it, or null once erased. Only the signature protects it."""

    @field_serializer("at")
    def _as_hashed(self, at: datetime) -> str:
        return history.hashed_time(at)


class Trailer(BaseModel):
    events: int
    sha256: str
    """The digest of all the lines before this one."""
    key: str
    signature: str = ""
    configs: dict[str, str] = {}
    """Texts by digest. The signed lines name each digest, which binds its text."""

    @property
    def signed(self) -> Signature:
        parts = ("onceward-export-1", str(self.events), self.sha256)
        return Signature("\0".join(parts), self.key, self.signature)


def verify_export(lines: Iterable[str], report: Report, trusted: Collection[str]) -> Header | None:
    """Checks an export's chains and signature. Blank lines and line endings do not matter."""
    header: Header | None = None
    trailer: Trailer | None = None
    last: Exported | None = None
    digest, named = hashlib.sha256(), set[str | None]()
    for number, written in enumerate(lines, start=1):
        if not (line := written.strip()):
            continue
        where = f"line {number}"
        if trailer:
            report.add(where, "it comes after the signature")
            break
        if not header:
            if not (header := _parsed(TenantHeader, line) or _parsed(Header, line)):
                report.add(where, "it is not the header of an Onceward export")
                return None
        elif event := _parsed(Exported, line):
            report.add(f"{where}, {event.stream}", _chain_fault(event, last))
            report.events += 1
            named.add(_config_of(event))
            last = event
        elif isinstance(header, TenantHeader) and _parsed(ExportedEffect, line):
            report.effects += 1
        elif trailer := _parsed(Trailer, line):
            continue
        else:
            report.add(where, "it is not an event")
        digest.update(f"{line}\n".encode())
    report.add("the export", _trailer_fault(trailer, report.events, digest.hexdigest(), trusted))
    if header and trailer:
        named |= {each.digest for each in header.configs}
        if isinstance(header, TenantHeader):
            named.clear()
        _check_texts(set(filter(None, named)), trailer.configs, report)
    return header


def _config_of(event: Exported) -> str | None:
    try:
        config = history.config_in(event.changes)
    except (ValueError, AttributeError):  # The event's hash shows that it has been altered.
        return None
    return config if isinstance(config, str) else None


def _check_texts(named: set[str], texts: dict[str, str], report: Report) -> None:
    for digest in sorted(named):
        report.add("the export", text_fault(digest, texts.get(digest)))
    for digest in sorted(texts.keys() - named):
        report.add("the export", f"no signed line names the configuration {digest[:SHORT_DIGEST]}")


def _parsed(shape: type[Line], line: str) -> Line | None:
    try:
        return shape.model_validate_json(line)
    except ValidationError:
        return None


def _chain_fault(event: Exported, last: Exported | None) -> str | None:
    header = (event.stream, event.seq, event.kind, event.state, event.at, event.actor)
    if history.link(event.previous, header, event.changes, event.payload_digest) != event.hash:
        return f"event {event.seq} has been altered"
    if last and last.stream == event.stream:
        if (event.seq, event.previous) != (last.seq + 1, last.hash):
            return f"event {event.seq} does not follow event {last.seq}"
    elif (event.seq == 1) != (event.previous == history.GENESIS):
        return f"event {event.seq} does not follow from the event before it"
    return None


def _trailer_fault(
    trailer: Trailer | None, events: int, sha256: str, trusted: Collection[str]
) -> str | None:
    if not trailer:
        return "it ends without a signature, so it has been cut short"
    if fault := trailer.signed.fault(trusted):
        return fault
    if trailer.events != events:
        return f"it was signed with {trailer.events:,} events, and has {events:,}"
    return ALTERED if trailer.sha256 != sha256 else None
