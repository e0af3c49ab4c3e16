"""Lifting a pause, at once or at a pace, and pacing a provider that was never paused."""

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.forms import refusal_of
from onceward.console.routing import Context, signed_in_router
from onceward.contract.operating.pacing import NewPacing, Pace
from onceward.contract.problems import Invalid, NotFound, Problem, WrongState
from onceward.contract.requests import NewPause
from onceward.contract.validation import validated
from onceward.contract.views import Pause
from onceward.ledger.admin import pauses
from onceward.ledger.queries.pacings import forecast
from onceward.ledger.queries.pause_board import pause_board

_RECOVERING = "Sends were paced while the provider recovered."
_PACED = "Pacing has begun. Pauses, below, shows how it goes."

routes = signed_in_router()


@routes.get("/resume/{pause_id}")
async def show(context: Context, pause_id: str) -> Response:
    return await _resume_page(context, pause_id, Pace())


@routes.post("/resume/{pause_id}")
async def resume(context: Context, pause_id: str) -> Response:
    pace, seen = Pace(), context.form.get("seen", "")
    try:
        if context.form.get("step") == "at_once":
            await context.call(pauses.resume_as_seen, pause_id, seen, None)
            return context.redirect("/backlog", "The pause is lifted.")
        pace = _typed_pace(context)
        board = await context.call(pause_board)
        pause = next((each for each in board.pauses if each.id == pause_id), None)
        if pause and await _needs_another_look(context, pause, pace):
            return await _resume_page(context, pause_id, pace)
        await context.call(pauses.resume_as_seen, pause_id, seen, pace)
        return context.redirect("/backlog", _PACED)
    except (Invalid, WrongState) as refusal:
        return await _resume_page(context, pause_id, pace, refusal.problem)


@routes.post("/resume/{pause_id}/stop")
async def stop(context: Context, pause_id: str) -> Response:
    try:
        await context.call(pauses.stop_pacing, pause_id)
    except NotFound:
        late = "The pause had already been lifted, so sends go on. Pause them if they must stop."
        return context.redirect("/backlog", late, "wait")
    return context.redirect("/backlog", "The pause is in force again.")


@routes.get("/pace")
async def show_provider(context: Context) -> Response:
    return await _provider_page(context, _of_provider(context), Pace())


@routes.post("/pace")
async def pace_provider(context: Context) -> Response:
    pause, pace = _of_provider(context), Pace()
    try:
        pace = _typed_pace(context)
        if await _needs_another_look(context, pause, pace):
            return await _provider_page(context, pause, pace)
        request = NewPacing(**pause.model_dump(), **pace.model_dump())
        await context.call(pauses.start_pacing, request)
        return context.redirect("/backlog", _PACED)
    except Invalid as refusal:
        return await _provider_page(context, pause, pace, refusal.problem)
    except WrongState:
        earlier = "You have paced these sends already. Pauses, below, says how that stands."
        return context.redirect("/backlog", earlier, "wait")


def _of_provider(context: PageContext) -> NewPause:
    given = context.query("provider", "tenant")
    return validated(NewPause, {"reason": _RECOVERING, "provider": "", **given})


def _typed_pace(context: PageContext) -> Pace:
    return validated(Pace, {name: context.form.get(name, "").strip() for name in Pace.model_fields})


async def _needs_another_look(context: PageContext, pause: Pause | NewPause, pace: Pace) -> bool:
    """Nothing is left to expire at a pace for which the page has given no warning."""
    if "recalculate" in context.form:
        return True
    expiring = (await context.call(forecast, pause, pace)).expiring
    return bool(expiring) and context.form.get("warned") != pace.model_dump_json()


async def _resume_page(
    context: PageContext, pause_id: str, pace: Pace, problem: Problem | None = None
) -> Response:
    board, refusal = await context.call(pause_board), refusal_of(problem, *Pace.model_fields)
    pacing = next((each for each in board.pacings if each.pause.id == pause_id), None)
    pause = pacing.pause if pacing else next((p for p in board.pauses if p.id == pause_id), None)
    if not pause:
        return context.redirect("/backlog", "That pause is not among those you can lift.", "wait")
    return await context.page(
        "pauses/resume",
        refusal.status,
        refusal=refusal,
        pause=pause,
        seen=pauses.stop_mark(pause),
        pacing=pacing,
        pace=pace,
        forecast=pacing.left if pacing else await context.call(forecast, pause, pace),
    )


async def _provider_page(
    context: PageContext, pause: NewPause, pace: Pace, problem: Problem | None = None
) -> Response:
    refusal = refusal_of(problem, *Pace.model_fields)
    return await context.page(
        "pauses/pace",
        refusal.status,
        refusal=refusal,
        provider=pause.provider,
        tenant=pause.tenant,
        pace=pace,
        forecast=await context.call(forecast, pause, pace),
    )
