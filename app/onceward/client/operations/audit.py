"""The feed of events, the history of the configuration, and erasure."""

from onceward.client.encoding import encode, segment
from onceward.client.flows import Call, Flow, Listing, fetch
from onceward.contract.audit import Erase, Erasure, Feed, FeedQuery
from onceward.contract.configs import AppliedConfig, ConfigText
from onceward.contract.views import Page


def read_feed(cursor: str | None = None, *, limit: int = 100) -> Flow[Feed]:
    """One page of the events that the caller may see. Keep its `next_cursor` to resume from."""
    query = encode(FeedQuery, cursor=cursor, limit=limit)
    return fetch(Feed, Call("GET", "/v1/events", query=query))


def erase_subject(
    subject: str, *, reason: str, preview: bool = False, tenant: str | None = None
) -> Flow[Erasure]:
    """Erases the payloads of the subject's finished effects, for good. `preview` only counts."""
    body = encode(Erase, subject=subject, reason=reason, preview=preview, tenant=tenant)
    return fetch(Erasure, Call("POST", "/v1/erasures", body))


def list_configs() -> Listing[AppliedConfig]:
    """Who applied which configuration and when, oldest first."""
    return Listing(Page[AppliedConfig], "/v1/configs")


def get_config(digest: str) -> Flow[ConfigText]:
    """The text of a configuration that is or was in force, by its digest or the start of it."""
    return fetch(ConfigText, Call("GET", f"/v1/configs/{segment(digest, 'digest')}"))
