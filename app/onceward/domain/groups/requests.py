"""What a request for a group step must say."""

from onceward.contract.operating.group_steps import (
    MAX_GROUP,
    VOTES,
    Action,
    Instruction,
    NewGroupStep,
)
from onceward.contract.problems import FieldError, Invalid, TooLarge
from onceward.domain.groups.model import without_personal_data


def checked(request: NewGroupStep) -> Instruction:
    """The request's step and options, if they fit each of its effects."""
    instruction = Instruction(**request.model_dump(include=set(Instruction.model_fields)))
    if (request.filters is None) == (request.effects is None):
        raise Invalid.at("filters", "give either filters or effects")
    if request.filters and request.step in VOTES:
        raise Invalid.at("effects", "a vote is on what was read, so list each effect")
    if request.filters and not without_personal_data(request.filters):
        raise Invalid.at("filters", "give at least one, since none would mean every effect")
    if not request.effects:
        _require_fit(instruction)
    ids = set[str]()
    for position, seen in enumerate(request.effects or ()):
        _require_fit(instruction.for_one(seen))
        if request.step is Action.APPROVE and not seen.digest:
            raise Invalid.at(f"effects.{position}.digest", "it is required to approve")
        if seen.id in ids:
            raise Invalid.at(f"effects.{position}.id", "it is listed twice")
        ids.add(seen.id)
    return instruction


def require_size(count: int) -> None:
    if count > MAX_GROUP:
        raise TooLarge(
            f"A group can have at most {MAX_GROUP:,} effects, and more match. "
            "Narrow it, for example by provider or by time."
        )


def _require_fit(instruction: Instruction) -> None:
    if errors := [FieldError(field=name, message=fix) for name, fix in instruction.misfits()]:
        raise Invalid.of(errors)
