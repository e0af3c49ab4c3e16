"""A link of the form `slack:TEAM/USER` lets that account in Slack vote as the principal."""

import re
from collections.abc import Iterable

from onceward.contract.problems import Invalid

_PREFIX = "slack:"
_LINK = re.compile(rf"{_PREFIX}[TE][A-Z0-9]+/[UW][A-Z0-9]+")


def link_for(team: str, user: str) -> str:
    return f"{_PREFIX}{team}/{user}"


def is_slack_link(link: str) -> bool:
    return link.lower().startswith(_PREFIX)


def require_usable(link: str, other_holders: Iterable[str]) -> None:
    """A shared link would make one person of two principals, and a click could be either's."""
    if not _LINK.fullmatch(link):
        raise Invalid.at("links", "write the ids of a team and a user, as slack:T0123/U0456")
    if holder := min(other_holders, default=None):
        raise Invalid.at("links", f"{link} is linked to {holder}; remove it there first")
