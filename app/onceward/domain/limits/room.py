"""When a charge that does not fit will fit, if nothing else is spent meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from onceward.contract.budgets import BudgetRaise, Room
from onceward.contract.primitives import format_time


@dataclass(frozen=True, slots=True)
class Outlook:
    """What is known of the future of one share that a charge draws on."""

    needed: int
    held: int
    spent: Sequence[tuple[int, datetime | None]]
    """Each amount, with the time at which it stops counting, if it ever does."""
    usual_limit: int
    raises: Sequence[BudgetRaise]

    def fits(self, moment: datetime, *, with_holds: bool) -> bool:
        spent = sum(amount for amount, until in self.spent if not until or until > moment)
        limit = max([self.usual_limit, *(r.limit for r in self.raises if r.until > moment)])
        return self.held * with_holds + spent + self.needed <= limit


def forecast(outlooks: Sequence[Outlook], now: datetime) -> tuple[Room, str]:
    """When the charge fits in all of its budgets at once, and a sentence that says so."""
    # Room appears only when spending stops counting. It can go again, when a raise ends.
    moments = sorted({now, *(until for each in outlooks for _, until in each.spent if until)})

    def earliest(with_holds: bool) -> datetime | None:
        fitting = (at for at in moments if all(o.fits(at, with_holds=with_holds) for o in outlooks))
        return next(fitting, None)

    at = earliest(True)
    at_best = earliest(False) if any(each.held for each in outlooks) else at
    room = Room(at=at, depends_on_holds=at != at_best)
    if at:
        sooner = ", or sooner if held charges are given back" * room.depends_on_holds
        return room, f"There will be room at {format_time(at)}{sooner}."
    if at_best:
        not_before = f" It will not be before {format_time(at_best)}." * (at_best > now)
        depends = "When there will be room depends on the effects that hold charges."
        return room, depends + not_before
    return room, "Waiting will never make room for it: that takes a higher limit."
