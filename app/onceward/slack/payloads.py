"""The parts of Slack's interactions that are read, and the form that asks for a reason."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, Json, TypeAdapter

from onceward.contract.primitives import JsonObject
from onceward.domain.authority.slack_links import link_for
from onceward.domain.slack.blocks import plain, section
from onceward.domain.slack.clicks import Button, Click

REASON = "reason"
_FormId = Literal["onceward_reject"]
_Id = Annotated[str, Field(pattern=r"^[A-Z0-9]{1,40}$")]


class _Team(BaseModel):
    id: _Id


class _User(BaseModel):
    id: _Id
    team_id: _Id | None = None


class Place(BaseModel):
    channel_id: _Id
    message_ts: str


class _Interaction(BaseModel):
    user: _User
    team: _Team | None = None

    def _click(self, provider: str, place: Place, button: Button) -> Click:
        # In a shared channel, `team` is the app's workspace, and the user may be of another.
        team = self.user.team_id or (self.team.id if self.team else "")
        return Click(
            provider=provider,
            link=link_for(team, self.user.id),
            channel=place.channel_id,
            ts=place.message_ts,
            button=button,
        )


class _Action(BaseModel):
    action_id: str
    value: str = ""


class Pressed(_Interaction):
    type: Literal["block_actions"]
    trigger_id: str
    container: Place
    actions: tuple[_Action]

    def click(self, provider: str) -> Click:
        """Raises `ValidationError` if the button's value is not one that the service wrote."""
        button = Button.model_validate_json(self.actions[0].value)
        return self._click(provider, self.container, button)


class _Origin(BaseModel):
    """The click that opened the form. Slack keeps it out of the person's reach."""

    place: Place
    button: Button


class _Input(BaseModel):
    value: str | None = None


class _State(BaseModel):
    values: dict[str, dict[str, _Input]]


class _View(BaseModel):
    callback_id: _FormId
    private_metadata: Json[_Origin]
    state: _State


class Submitted(_Interaction):
    type: Literal["view_submission"]
    view: _View

    @property
    def reason(self) -> str:
        return self.view.state.values.get(REASON, {}).get(REASON, _Input()).value or ""

    def click(self, provider: str) -> Click:
        origin = self.view.private_metadata
        return self._click(provider, origin.place, origin.button)


INTERACTION = TypeAdapter[Pressed | Submitted](Pressed | Submitted)


def reason_form(title: str, place: Place, button: Button) -> JsonObject:
    field = {"type": "plain_text_input", "action_id": REASON, "multiline": True, "max_length": 1000}
    question = {
        "type": "input",
        "block_id": REASON,
        "label": plain("Why do you reject it?"),
        "hint": plain("The agent will see this, and the channel may."),
        "element": field,
    }
    return {
        "type": "modal",
        "callback_id": get_args(_FormId)[0],
        "private_metadata": _Origin(place=place, button=button).model_dump_json(),
        "title": plain("Reject"),
        "submit": plain("Reject"),
        "close": plain("Cancel"),
        "blocks": [section(title), question],
    }
