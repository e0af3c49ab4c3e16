"""An operator stops sends, and lets them go on: all at once, or at a pace."""

from datetime import timedelta

from onceward.contract.operating.pacing import NewPacing, Pace, Pacing
from onceward.contract.problems import Invalid, NotFound, WrongState
from onceward.contract.requests import NewPause, Paging
from onceward.contract.views import Page, Pause
from onceward.contract.vocabulary import EventKind, Role
from onceward.domain.admin.pauses import covers_type, repeats
from onceward.domain.authority import globs
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.delivery.pacing import Pacer
from onceward.domain.tenants import pausing
from onceward.domain.tenants.pausing import Request
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, reads
from onceward.ledger.loaders.pacers import note, restore_pause
from onceward.ledger.queries.pacings import require_reach, view_of
from onceward.ledger.queries.pages import page_of
from onceward.store.queries import documents
from onceward.store.queries.delivery import queues


@governs
def pause(uow: UnitOfWork, credential: Credential, request: NewPause) -> Pause:
    return impose(uow, *_checked(uow, credential, request))


@governs
def pause_once(uow: UnitOfWork, credential: Credential, request: NewPause) -> Pause:
    """For a form, which may be sent twice. Programs that share a token get a pause each."""
    by, request = _checked(uow, credential, request)
    types = uow.catalog.types.items()
    if not any(covers_type(request, each.spec.provider, name) for name, each in types):
        raise Invalid.at("type", "choose one of this provider's, or the pause would stop nothing")
    made = next((each for each in uow.pauses if repeats(request, by, each)), None)
    return made or impose(uow, by, request)


def impose(uow: UnitOfWork, by: str, request: NewPause) -> Pause:
    asked = request.model_dump(include=set(NewPause.model_fields))
    made = Pause(id=uow.new_id("pause"), by=by, at=uow.now, **asked)
    documents.pauses.put(uow.tx, [made])
    note(uow, by, EventKind.PAUSED, made)
    return made


@governs
def resume(uow: UnitOfWork, credential: Credential, pause_id: str) -> None:
    """Lifts the pause fully, also while it is being paced."""
    operator, lifted = _find(uow, credential, pause_id)
    documents.pacers.delete(uow.tx, id=pause_id)
    _lift(uow, lifted)
    note(uow, operator.name, EventKind.RESUMED, lifted)


@governs
def pace(uow: UnitOfWork, credential: Credential, pause_id: str, request: Pace) -> Pacing:
    """Asking again for the pace that is under way changes nothing."""
    operator, lifted = _find(uow, credential, pause_id)
    if not (pacer := documents.pacers.get(uow.tx, id=pause_id)):
        return _begin(uow, operator.name, lifted, request)
    if pacer.pace != request:
        raise WrongState("It is being lifted at another pace. Stop that first.")
    return view_of(uow, pacer)


@governs
def resume_as_seen(
    uow: UnitOfWork, credential: Credential, pause_id: str, seen: str, request: Pace | None
) -> None:
    """For a form, which may be sent twice or late. `seen` is the page's `stop_mark` of the pause.

    A pause that is gone counts as lifted, and one that has come back since is left in force.
    """
    try:
        _, found = _find(uow, credential, pause_id)
    except NotFound:
        return
    if found.stopped and stop_mark(found) != seen:
        raise WrongState(f"The pause came back after you looked. {found.stopped.why}")
    if request:
        pace.work(uow, credential, pause_id, request)
    else:
        resume.work(uow, credential, pause_id)


def stop_mark(pause: Pause) -> str:
    return pause.stopped.at.isoformat() if pause.stopped else ""


@governs
def start_pacing(uow: UnitOfWork, credential: Credential, request: NewPacing) -> Pacing:
    """Paces sends that were not paused. A repeat starts no second pacing, and no second trial."""
    by, request = _checked(uow, credential, request)
    wanted = Pace(first=request.first, per_second=request.per_second)
    for each in uow.paced:
        if repeats(request, by, each):
            return pace.work(uow, credential, each.id, wanted)
    for each in uow.pauses:
        if repeats(request, by, each):
            why = f" {each.stopped.why}" if each.stopped else ""
            raise WrongState(f"You have paused these sends as {each.id}. Pace that pause.{why}")
    return _begin(uow, by, impose(uow, by, request), wanted)


@governs
def stop_pacing(uow: UnitOfWork, credential: Credential, pause_id: str) -> Pause:
    """Puts the pause in force again, unless it is already."""
    operator, found = _find(uow, credential, pause_id)
    if pacer := documents.pacers.get(uow.tx, id=pause_id):
        return restore_pause(uow, pacer, operator.name, f"It was stopped by {operator.name}.")
    return found


@reads
def list_pauses(uow: UnitOfWork, credential: Credential, paging: Paging) -> Page[Pause]:
    shown = pausing.shown_to(uow.caller(credential, Role.OPERATOR), uow.pauses, uow.principals)
    return page_of({each.id: each for each in shown}, paging)


def _begin(uow: UnitOfWork, by: str, lifted: Pause, request: Pace) -> Pacing:
    pacer = Pacer(lifted, request, by, uow.now)
    documents.pacers.put(uow.tx, [pacer])
    _lift(uow, lifted)
    uow.wakeups.tickets_in = timedelta(0)
    note(uow, by, EventKind.RESUMED, lifted, pace=request.model_dump())
    return view_of(uow, pacer)


def _lift(uow: UnitOfWork, lifted: Pause) -> None:
    documents.pauses.delete(uow.tx, id=lifted.id)
    queues.make_due_now(uow.tx, lifted.tenant)
    uow.wakeups.due_in = timedelta(0)


def _find(uow: UnitOfWork, credential: Credential, pause_id: str) -> tuple[Principal, Pause]:
    operator = uow.caller(credential, Role.OPERATOR)
    found = next((each for each in (*uow.pauses, *uow.paced) if each.id == pause_id), None)
    if not (found and pausing.shown_to(operator, [found], uow.principals)):
        raise NotFound("No pause has this id. GET /v1/pauses lists them.")
    require_reach(uow, operator, found)
    return operator, found


def _checked(uow: UnitOfWork, credential: Credential, request: Request) -> tuple[str, Request]:
    """The operator's name, and the request with any tenant that is implied."""
    operator = uow.caller(credential, Role.OPERATOR)
    request = pausing.confined(operator, request)
    # A misspelt pause would look like protection and give none.
    if request.provider not in (None, *uow.catalog.providers):
        raise Invalid.at("provider", f"name one of {', '.join(uow.catalog.providers)}")
    if request.type and not any(globs.matches(request.type, each) for each in uow.catalog.types):
        raise Invalid.at("type", "it matches no type; GET /v1/types lists them")
    if request.tenant and not uow.tenants.get(request.tenant):
        raise Invalid.at("tenant", "no tenant has this name; GET /v1/tenants lists them")
    if request.principal:
        agent = uow.principals.get(request.principal)
        if not (agent and operator.knows_of(agent)):
            raise Invalid.at("principal", "no principal has this name")
        if request.tenant and not agent.oversees(request.tenant):
            raise Invalid.at("principal", f"it does not act for {request.tenant}")
    require_reach(uow, operator, request)
    return operator.name, request
