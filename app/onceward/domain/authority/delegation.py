"""Which rights an admin may hand out.

Over the API, tokens go only to programs, since an admin who could make approvers would defeat a
rule for two people. For the same reason, an admin who is bound to tenants changes only programs.
"""

from collections.abc import Collection
from dataclasses import replace

from onceward.contract.problems import Forbidden, Invalid
from onceward.contract.requests import PrincipalChange
from onceward.contract.tokens import NewToken
from onceward.contract.vocabulary import Role
from onceward.domain.authority import changes, globs, principals
from onceward.domain.authority.principals import PROGRAM_ROLES, Principal
from onceward.domain.authority.roster import Roster

_ASK_STAFF = "Ask an admin who is bound to no tenant."


def token_holder(admin: Principal, request: NewToken, roster: Roster) -> Principal:
    """A program that the admin manages, as it is, or else the new one that the request makes."""
    _require_program(request)
    known = roster.get(request.principal)
    if known and known.is_program and admin.reaches(known):
        _require_unchanged(known, request, roster)
        require_within_reach(admin, known)
        return known
    program = _new_program(admin, request, roster)
    # This comes last and gives no reason, so it tells no more than that the name is in use.
    if known or roster.updated([program])[program.name].same_person_as:
        raise Forbidden(f"The name {program.name} is not available to you. Choose another.")
    return program


def narrowed(holder: Principal, needed: Collection[Role]) -> Principal:
    """The holder with only the roles that a token from the API carries, one of them `needed`."""
    roles = tuple(role for role in holder.roles if role in PROGRAM_ROLES)
    if not roles or (needed and set(roles).isdisjoint(needed)):
        raise Forbidden(
            "This token was issued over the API, so it carries only the roles agent and worker. "
            f"For the other roles of {holder.name}, get one from `onceward token create`."
        )
    return replace(holder, roles=roles)


def require_may_change(admin: Principal, principal: Principal, change: PrincipalChange) -> None:
    if not admin.bound_to:
        return
    makes_person = change.groups or change.links or not PROGRAM_ROLES.issuperset(change.roles or ())
    if makes_person or not principal.is_program:
        raise Forbidden(
            "Within tenants you may change or enable only agents and workers, and give them no "
            f"other role, group or link. {_ASK_STAFF}"
        )


def require_within_reach(admin: Principal, principal: Principal) -> None:
    """An admin who is bound to tenants gives no tenant and no scope beyond their own."""
    if not admin.reaches(principal):
        raise Forbidden(f"Give it one or more tenants within {', '.join(admin.bound_to)}.")
    if not admin.tenants:
        return
    for types, resources in principal.patterns:
        if not globs.all_included(admin.resources_of(types), [resources]):
            raise Forbidden(f"The scope {types}:{resources} is beyond your own. {_ASK_STAFF}")


def require_may_set_quota(admin: Principal, before: Principal, after: Principal) -> None:
    """A quota protects the other tenants, so it is not a tenant's to choose."""
    if admin.tenants and (before.rate, before.max_open) != (after.rate, after.max_open):
        raise Forbidden(f"Within tenants you may not set a rate or max_open. {_ASK_STAFF}")


def _require_program(request: NewToken) -> None:
    principals.require_local_name(request.principal, "principal")
    if principals.is_email(request.principal):
        raise Invalid.at("principal", "an e-mail address names a person, so choose another name")
    if not PROGRAM_ROLES.issuperset(request.roles or ()):
        raise Forbidden(
            "This route serves only the roles agent and worker. For a person, use single sign-on "
            "or `onceward token create`."
        )


def _new_program(admin: Principal, request: NewToken, roster: Roster) -> Principal:
    name = request.principal
    if not request.roles:
        raise Invalid.at("roles", f"you manage no agent or worker {name}, so give a new one's role")
    blank = Principal(name, tenants=admin.bound_to)
    if admin.tenants:
        blank = replace(blank, rate=admin.rate, max_open=admin.max_open)
    program = changes.changed(blank, _asked(request), roster)
    require_may_set_quota(admin, blank, program)
    require_within_reach(admin, program)
    return program


def _require_unchanged(program: Principal, request: NewToken, roster: Roster) -> None:
    """If two customers' agents got one name, the first one's token would act for the second."""
    if program.disabled:
        raise Invalid.at("principal", f"{program.name} is disabled; enable it first")
    after = changes.changed(program, _asked(request), roster)
    for field in PrincipalChange.model_fields:
        if getattr(after, field) != getattr(program, field):
            fix = (
                f"{program.name} exists and differs in this, and its other tokens would change "
                "too; choose another name, or change it first with PATCH /v1/principals"
            )
            raise Invalid.at(field, fix)


def _asked(request: NewToken) -> PrincipalChange:
    return PrincipalChange(**request.model_dump(include=set(PrincipalChange.model_fields)))
