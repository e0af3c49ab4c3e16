"""A proposal as a row stores it. `stage` and the relay hold it to the same rules."""

import json
from contextlib import suppress

from onceward.client.encoding import as_json
from onceward.contract import expiry
from onceward.contract.primitives import MAX_BODY_BYTES
from onceward.contract.problems import Invalid, TooLarge
from onceward.contract.requests import Proposal
from onceward.contract.strict_json import check_json, parse_json
from onceward.contract.tasks import missing_key
from onceward.contract.validation import validated

ENVELOPE_BYTES = 2048
"""Room for what the relay adds to a document: its key, its expiry and the batch around it."""
MAX_DOCUMENT_BYTES = MAX_BODY_BYTES - ENVELOPE_BYTES

_DEPTH_IN_A_BATCH = 2


def write(proposal: Proposal) -> str:
    """The proposal without its key, which has a column."""
    if not (proposal.key or proposal.task):
        raise missing_key()
    expiry.require_at_most_one(proposal)
    if proposal.expires_in is not None and proposal.expires_in.total_seconds() <= 0:
        raise Invalid.at("expires_in", "it must be more than zero")
    params = proposal.params
    if isinstance(params, str) and not isinstance(parse_json(params, "params"), dict):
        raise Invalid.at("params", "send an object")
    for name, named in (proposal.after or {}).items():
        if named == proposal.key:
            raise Invalid.at(f"after.{name}", "an effect cannot come after itself")
    fields = as_json(proposal)
    check_json(fields, depth=_DEPTH_IN_A_BATCH)
    fields.pop("key", None)
    document = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    _require_size(len(document.encode()))
    return document


def read(key: str, document: str) -> Proposal:
    _require_size(len(document))
    fields = parse_json(document, "proposal")
    if not isinstance(fields, dict):
        raise Invalid.at("proposal", "it must be a JSON object")
    proposal = validated(Proposal, {**fields, "key": key or None})
    write(proposal)  # Anything may have written the row, and one bad proposal can fail a batch.
    return proposal


def tenant_in(document: str | None) -> str | None:
    """The tenant that a row names. A corrupt row is refused when its own turn comes."""
    with suppress(ValueError, RecursionError):
        match json.loads(document or "{}"):
            case {"tenant": str(name)}:
                return name.strip()
    return None


def _require_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise TooLarge(f"A staged proposal can be at most {MAX_DOCUMENT_BYTES:,} bytes. Send less.")
