"""What in an effect's past calls for a closer look than a tick or a click in Slack."""

from enum import StrEnum

from onceward.contract.views import Effect
from onceward.domain.authority.policy import BuiltIn
from onceward.domain.views.needs import REASONS


class Caution(StrEnum):
    REPEAT = REASONS[BuiltIn.REPEAT]
    ATTEMPTED = "there has been an attempt to send it already"
    AFTER_REJECTION = REASONS[BuiltIn.AFTER_REJECTION]


def caution_for(effect: Effect) -> Caution | None:
    if effect.repeat_of:
        return Caution.REPEAT
    if effect.attempts:
        return Caution.ATTEMPTED
    if any(each.rule == BuiltIn.AFTER_REJECTION for each in effect.approval.rules):
        return Caution.AFTER_REJECTION
    return None
