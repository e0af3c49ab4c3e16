"""Reading the picture of an incident."""

from datetime import datetime
from typing import TypedDict, Unpack

from onceward.client.encoding import encode
from onceward.client.flows import Call, Flow, fetch
from onceward.contract.operating.backlog import Backlog, BacklogQuery


class BacklogFilters(TypedDict, total=False):
    provider: str | None
    type: str | None
    principal: str | None
    tenant: str | None
    owner: str | None
    since: datetime | str | None
    until: datetime | str | None
    strict: bool | None


def get_backlog(**filters: Unpack[BacklogFilters]) -> Flow[Backlog]:
    """What is late, held, in doubt, or closed undone and unseen, by provider and situation.

    Filters: `provider`, `type`, `principal`, `tenant`, `owner`, `since`, `until` and `strict`, as
    for `list_effects`. That lists a row's effects when it is given its `provider` and `situation`.
    """
    given = {name: value for name, value in filters.items() if value is not None}
    return fetch(Backlog, Call("GET", "/v1/backlog", query=encode(BacklogQuery, **given)))
