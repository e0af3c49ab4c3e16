"""Budgets, added up from the scenario's own amounts and customers, which no erasure reaches."""

from dataclasses import replace

from tests.simulation.checks.promises import counts, require, seconds_of

_HOUR = len("2031-03-04T11")
_MOST_TOO_LONG = 121 / 120
"""The documents allow a charge to count for this much of a rolling window."""


def check_charge(intent):
    charged = intent.row["held"] or bool(intent.row["spent_at"])
    is_unjudged = intent.row["awaits_facts"] and intent.row["outcome"] == "not_happened"
    owed = counts(intent) and not is_unjudged
    require(charged == owed, "budgets add up", intent, "is mischarged")


def check_limits(run, intent, *, counting_held):
    for budget in run.authority.budgets:
        if budget.covers(intent.kind):
            held, spent = _use(run, budget, _drawing_on(run, budget, intent.customer))
            used = spent + held * counting_held
            limit = _limit(run, budget, intent.customer)
            require(used <= limit, "budgets hold", intent, f"took {budget} to {used}")
            run.tally["spent under a raise"] += used > budget.limit and not counting_held
            if isinstance(budget.window, int):
                drawing = _drawing_on(run, budget, intent.customer)
                _, ever = _use(run, replace(budget, window="total"), drawing)
                run.tally["room left by a rolling window"] += used - spent + ever > limit


def check_total(run, budget, customer, shown):
    drawing = _drawing_on(run, budget, customer)
    (held, least), (_, most) = (
        _use(run, budget, drawing),
        _use(run, budget, drawing, _MOST_TOO_LONG),
    )
    limit = _limit(run, budget, customer)
    right = (shown.held, shown.limit) == (held, limit) and least <= shown.spent <= most
    owed = f"{held} held and {least} to {most} spent of {limit}"
    require(right, "budgets add up", None, f"{budget} has {shown} for {customer}, not {owed}")


def _limit(run, budget, customer):
    raised = [
        each.limit
        for (_, whose), each in run.authority.raises.items()
        if whose in (None, customer)
        and replace(each.budget, limit=budget.limit) == budget
        and run.seconds < each.until
    ]
    return max([budget.limit, *raised])


def _drawing_on(run, budget, customer):
    covered = [intent for intent in run.admitted() if budget.covers(intent.kind)]
    return [each for each in covered if not budget.per_customer or each.customer == customer]


def _use(run, budget, intents, stretch=1):
    def is_in_window(at):
        if isinstance(budget.window, int):
            return run.seconds - seconds_of(at) <= budget.window * stretch
        return budget.window == "total" or at.startswith(run.scheduler.now.isoformat()[:_HOUR])

    held = sum(each.amount for each in intents if each.row["held"])
    spent = sum(each.amount for each in intents for at in each.row["spent_at"] if is_in_window(at))
    return held, spent
