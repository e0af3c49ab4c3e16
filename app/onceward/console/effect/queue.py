"""Working through the inbox: an effect's place in it, and where a decision leads."""

from dataclasses import dataclass

from starlette.responses import Response

from onceward.console.context import PageContext
from onceward.console.pages import inbox_filters
from onceward.console.wording import title
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Step
from onceward.ledger.queries import inbox

_DECISIONS = (Step.APPROVE, Step.REJECT)
_LONGEST = 80


@dataclass(frozen=True, slots=True)
class Position:
    progress: inbox.Progress
    given: dict[str, str]
    decided: str | None
    """The id of the effect whose decision led here."""


def carried(context: PageContext) -> dict[str, str]:
    """The query that keeps an effect's page, and its forms, in the queue."""
    if context.request.query_params.get("via") != "inbox":
        return {}
    return {"via": "inbox", **inbox_filters.given_in(context)}


async def position(context: PageContext, effect_id: str) -> Position | None:
    """It is None unless the page was reached from the inbox."""
    if not carried(context):
        return None
    filters = await inbox_filters.read(context)
    progress = await context.call(inbox.progress, effect_id, filters.narrowing)
    decided = context.request.query_params.get("decided", "")
    return Position(progress, filters.given, decided if decided.isidentifier() else None)


async def onward(
    context: PageContext, step: Step, effect: Effect, notice: str, tone: str = "good"
) -> Response:
    """After a decision in the queue comes the next effect. Any other step leads back to its own."""
    path, query = f"/effects/{effect.id}", carried(context)
    if step in _DECISIONS and tone == "good" and (here := await position(context, effect.id)):
        notice = f"{notice} That was “{title(effect, _LONGEST)}”."
        if here.progress.next_id:
            path, query = f"/effects/{here.progress.next_id}", query | {"decided": effect.id}
        else:
            path, query = "/", here.given | {"decided": effect.id}
    return context.redirect(path, notice, tone, query)
