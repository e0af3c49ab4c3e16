"""One step on a group of effects, which the service runs."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from onceward.client.encoding import encode, segment
from onceward.client.flows import Call, Flow, Listing, fetch
from onceward.client.operations.effects import EffectFilters, filter_fields
from onceward.contract.operating.group_steps import (
    GroupStep,
    Item,
    ItemQuery,
    NewGroupStep,
    StartGroupStep,
    Verdict,
)
from onceward.contract.primitives import MAX_PAGE
from onceward.contract.requests import Paging
from onceward.contract.views import Effect, Page

_PATH = "/v1/group-steps"


def preview_group_step(
    step: str,
    *,
    filters: EffectFilters | None = None,
    effects: Iterable[Effect | Mapping[str, Any]] | None = None,
    reason: str | None = None,
    verdict: Verdict | None = None,
    owner: str | None = None,
    accept_duplicate: bool = False,
) -> Flow[GroupStep]:
    """Freezes the effects for one step, and says what would be refused. Nothing is changed yet.

    Give the `filters` of `list_effects`, or `effects` as you saw them: each is an effect, or has
    `id`, `version` and optionally `digest`, `verdict` and `reason`.
    """
    body = encode(
        NewGroupStep,
        step=step,
        filters=None if filters is None else filter_fields(filters),
        effects=None if effects is None else list(map(_as_seen, effects)),
        reason=reason,
        verdict=verdict,
        owner=owner,
        accept_duplicate=accept_duplicate,
    )
    # A retry is safe: at worst it makes a second preview, which nobody starts.
    return fetch(GroupStep, Call("POST", _PATH, body, replayable=True))


def start_group_step(group: GroupStep | str, *, accept_duplicate: bool = False) -> Flow[GroupStep]:
    """Has the service run a preview, and returns at once.

    `accept_duplicate` also sends the effects that the preview counted under `duplicate_risk`.
    """
    body = encode(StartGroupStep, accept_duplicate=accept_duplicate)
    return fetch(GroupStep, Call("POST", f"{_path(group)}/start", body, replayable=True))


def stop_group_step(group: GroupStep | str) -> Flow[GroupStep]:
    """Leaves the remaining effects untried. What has been done stays done."""
    return fetch(GroupStep, Call("POST", f"{_path(group)}/stop", replayable=True))


def get_group_step(group: GroupStep | str) -> Flow[GroupStep]:
    """A group step with its progress."""
    return fetch(GroupStep, Call("GET", _path(group)))


def list_group_steps(*, order: Literal["asc", "desc"] = "asc") -> Listing[GroupStep]:
    """The group steps that have been started, oldest first."""
    return Listing(Page[GroupStep], _PATH, encode(Paging, order=order))


def list_group_step_items(group: GroupStep | str, *, result: str | None = None) -> Listing[Item]:
    """A group step's effects, each with its result, or only those with the given one."""
    query = encode(ItemQuery, result=result, limit=MAX_PAGE)
    return Listing(Page[Item], f"{_path(group)}/items", query)


def _as_seen(effect: Effect | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(effect, Effect):
        return effect.model_dump(include={"id", "version", "digest"})
    return effect


def _path(group: GroupStep | str) -> str:
    return f"{_PATH}/{segment(group.id if isinstance(group, GroupStep) else group, 'group')}"
