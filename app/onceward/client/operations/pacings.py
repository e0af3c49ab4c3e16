"""Lifting a pause gradually."""

from onceward.client.encoding import encode, segment
from onceward.client.flows import Call, Flow, Listing, fetch
from onceward.contract.operating.pacing import NewPacing, Pace, Pacing
from onceward.contract.views import Page, Pause


def pace(pause: Pause | str, *, first: int = 10, per_second: float = 5) -> Flow[Pacing]:
    """Lifts a pause gradually. Once `first` sends are accepted, the rest go at `per_second`.

    If errors return, the pause is in force again.
    """
    body = encode(Pace, first=first, per_second=per_second)
    return fetch(Pacing, Call("POST", f"/v1/pauses/{_id(pause)}/pace", body))


def start_pacing(
    *,
    reason: str,
    provider: str | None = None,
    type: str | None = None,
    principal: str | None = None,
    tenant: str | None = None,
    first: int = 10,
    per_second: float = 5,
) -> Flow[Pacing]:
    """Paces sends that were not paused, such as those behind an open breaker."""
    scope = {"provider": provider, "type": type, "principal": principal, "tenant": tenant}
    body = encode(NewPacing, reason=reason, first=first, per_second=per_second, **scope)
    return fetch(Pacing, Call("POST", "/v1/pacings", body))


def stop_pacing(pause: Pause | str) -> Flow[Pause]:
    """Puts a pause that is being lifted gradually in force again."""
    return fetch(Pause, Call("POST", f"/v1/pacings/{_id(pause)}/stop"))


def list_pacings() -> Listing[Pacing]:
    """The pauses that are being lifted gradually, with their progress."""
    return Listing(Page[Pacing], "/v1/pacings")


def _id(pause: Pause | str) -> str:
    return segment(pause.id if isinstance(pause, Pause) else pause, "pause")
