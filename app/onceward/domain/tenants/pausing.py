"""What an operator who is bound to tenants may do with a pause, and is shown of one."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from onceward.contract.problems import Forbidden, Invalid
from onceward.contract.requests import NewPause
from onceward.contract.views import Pause
from onceward.domain.authority.principals import Principal

Request = TypeVar("Request", bound=NewPause)

_BY_STAFF = {
    "by": "staff",
    "reason": "The operators of this service have paused these sends.",
    "stopped": None,
}


def confined(operator: Principal, request: Request) -> Request:
    """The request with its tenant, which is implied if the operator has only one."""
    tenant = operator.tenant_meant(request.tenant)
    if operator.oversees(tenant):
        return request.model_copy(update={"tenant": tenant})
    if tenant is None:
        raise Invalid.at("tenant", "you may pause only your own tenants, so name one")
    raise Forbidden(f"{tenant} is not one of your tenants.")


def why_only_staff(
    operator: Principal, pause: Pause | NewPause, principals: Mapping[str, Principal]
) -> str | None:
    """Why the operator may not lift the pause, as far as tenants decide that."""
    if not operator.oversees(pause.tenant):
        return "This pause reaches beyond your tenants, so only staff can lift it."
    if operator.tenants and isinstance(pause, Pause) and pause.by != operator.name:
        maker = principals.get(pause.by)
        if not (maker and maker.tenants):
            return "Staff made this pause, so only staff can lift it."
    return None


def shown_to(
    viewer: Principal, pauses: Iterable[Pause], principals: Mapping[str, Principal]
) -> list[Pause]:
    """Its own tenants' pauses, and those wider ones that can hold them, without who and why."""
    shown = []
    for pause in pauses:
        agent = principals.get(pause.principal or "")
        if viewer.oversees(pause.tenant):
            shown.append(pause)
        elif pause.tenant is None and (not agent or viewer.knows_of(agent)):
            shown.append(pause.model_copy(update=_BY_STAFF))
    return shown
