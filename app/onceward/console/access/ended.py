"""What happens without a session: the person signs in, and gets back any form that she sent."""

from contextlib import suppress

from starlette.responses import RedirectResponse, Response

from onceward.console.access.sent_form import SentForm
from onceward.console.context import PageContext
from onceward.console.routing import Context, signed_in_router
from onceward.console.site import Session, page_or_inbox
from onceward.contract.problems import NotFound
from onceward.contract.views import Effect
from onceward.ledger.admin import sessions
from onceward.ledger.queries import reading

routes = signed_in_router()


async def ask_to_sign_in(context: PageContext) -> Response:
    """Redirects to the sign-in page, which will lead back to what was asked for."""
    if context.is_refresh:  # The region stays as it is, and offers its link.
        return Response(status_code=403)
    session = context.site.read(context.request, Session)
    if session and context.sent:
        sealed = context.sent.sealed(session.csrf)
        id = await context.service.ledger.call(sessions.keep_form, session.credential.name, sealed)
        next_page, ended = f"/kept/{id}", "kept"
    elif context.request.method == "POST":
        next_page, ended = context.came_from, "unsent"
    else:
        next_page, ended = page_or_inbox(context.address), "yes" if session and session.id else ""
    back = None if next_page == "/" else next_page
    return RedirectResponse(context.site.url("/sign-in", next=back, ended=ended or None), 303)


@routes.get("/kept/{form_id}")
async def show_kept_form(context: Context, form_id: str) -> Response:
    sealed = await context.call(sessions.kept_form, form_id)
    if not (sent := sealed and SentForm.unsealed(sealed, context.csrf)):
        raise NotFound(
            "This form has been sent since, is over a day old, "
            "or was filled in by someone else or in another browser."
        )
    return await context.page(
        "kept", sent=sent, id=form_id, effects=await _effects_of(context, sent)
    )


async def _effects_of(context: PageContext, sent: SentForm) -> list[Effect]:
    found = []
    for effect_id in sent.effect_ids:
        with suppress(NotFound):
            found.append(await context.call(reading.get_effect, effect_id))
    return found
