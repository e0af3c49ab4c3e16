"""Which rights an admin may hand out.

Over the API, tokens go only to programs, since an admin who could make approvers would defeat a
rule for two people. For the same reason, an admin who is bound to tenants changes only programs.
"""

from onceward.contract.problems import Forbidden, Invalid
from onceward.contract.requests import PrincipalChange
from onceward.contract.tokens import NewToken
from onceward.domain.authority import globs, principals
from onceward.domain.authority.principals import PROGRAM_ROLES, Principal
from onceward.domain.authority.roster import Roster

_ASK_STAFF = "Ask an admin who is bound to no tenant."


def token_holder(admin: Principal, request: NewToken, roster: Roster) -> Principal:
    """The principal as the request leaves it. It is refused if the admin may not have its token."""
    name, tenants = request.principal, request.tenants
    principals.require_local_name(name, "principal")
    if principals.is_email(name):
        raise Invalid.at("principal", "an e-mail address names a person, so choose another name")
    if not PROGRAM_ROLES.issuperset(request.roles or ()):
        raise Forbidden(
            "This route serves only the roles agent and worker. For a person, use single sign-on "
            "or `onceward token create`."
        )
    known = roster.get(name)
    own = known if known and known.is_program and admin.reaches(known) else None
    if own:
        _require_same_program(own, tenants)
    elif not request.roles:
        raise Invalid.at("roles", f"you manage no agent or worker {name}, so give a new one's role")
    elif tenants is None:
        tenants = list(admin.bound_to)
    change = PrincipalChange(roles=request.roles, scopes=request.scopes, tenants=tenants)
    after = principals.changed(own or Principal(name), change, roster)
    require_within_reach(admin, after)
    # This comes last and gives no reason, so it tells no more than that the name is in use.
    if not own and (known or roster.updated([after])[name].same_person_as):
        raise Forbidden(f"The name {name} is not available to you. Choose another.")
    return after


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


def _require_same_program(program: Principal, tenants: list[str] | None) -> None:
    if program.disabled:
        raise Invalid.at("principal", f"{program.name} is disabled; enable it first")
    # If two customers' agents got one name, the first one's token would act for the second.
    if program.tenants and tenants is not None and set(tenants) != set(program.tenants):
        fix = (
            f"{program.name} already acts for {', '.join(program.tenants)}; choose another name, "
            "or change it for all its tokens with PATCH /v1/principals"
        )
        raise Invalid.at("tenants", fix)
