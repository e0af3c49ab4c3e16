"""What a principal becomes when an admin changes it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from onceward.contract.problems import Invalid
from onceward.contract.rates import NO_LIMIT
from onceward.contract.requests import PrincipalChange
from onceward.contract.vocabulary import Role
from onceward.domain.authority import slack_links
from onceward.domain.authority.principals import EVERYTHING, Principal, is_email

_RIGHTS = {"roles", "scopes", "groups", "tenants"}
_QUOTA = {"rate", "max_open"}
_NEEDS_SCOPE = {
    Role.AGENT: "an agent needs one, such as 'billing.*:customer/*'",
    Role.WORKER: "a worker needs one, such as 'ops.*:*'",
}


def changed(
    principal: Principal, change: PrincipalChange, known: Mapping[str, Principal]
) -> Principal:
    """`known` has all principals, by name."""
    if change.links is not None:
        principal = _with_links(principal, change.links, known)
    if rights := change.model_dump(include=_RIGHTS, exclude_none=True):
        principal = _with_rights(principal, rights)
    quota = change.model_dump(include=_QUOTA, exclude_none=True)
    limits: dict[str, Any] = {
        name: None if value == NO_LIMIT else value for name, value in quota.items()
    }
    return replace(principal, **limits)


def _with_links(
    principal: Principal, links: Sequence[str], known: Mapping[str, Principal]
) -> Principal:
    for link in links:
        if slack_links.is_slack_link(link):
            holders = {name for name, each in known.items() if link in each.links}
            slack_links.require_usable(link, holders - {principal.name})
        elif link not in known and not is_email(link):
            # A misspelt link would silently leave one person with two votes.
            fix = f"{link} is no principal; give a principal's exact name or an e-mail address"
            raise Invalid.at("links", fix)
    return replace(principal, links=tuple(sorted(set(links))))


def _with_rights(principal: Principal, rights: Mapping[str, Sequence[str]]) -> Principal:
    if principal.sign_on:
        fix = "this person's rights come from single sign-on; change `oidc.grants`, or disable them"
        raise Invalid.at("name", fix)
    given: dict[str, Any] = {name: tuple(sorted(set(values))) for name, values in rights.items()}
    after = replace(principal, **given)
    if "scopes" in rights:
        return after
    # Other roles get the scope `*:*` by default. Adding one of these must not inherit it.
    for role, fix in _NEEDS_SCOPE.items():
        inherits_everything = EVERYTHING in after.scopes and role not in principal.roles
        if role in after.roles and (inherits_everything or not after.scopes):
            raise Invalid.at("scope", fix)
    return after if principal.roles or after.scopes else replace(after, scopes=(EVERYTHING,))
