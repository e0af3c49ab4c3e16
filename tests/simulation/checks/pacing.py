"""While a pause is lifted gradually, the pace is kept, and an error ends the sending."""

from collections import Counter

from tests.simulation.checks.promises import require

PROMISE = "the pace is kept"


def note_answers(run, intent):
    """Keeps what each answer said, since a verdict or evidence can change its attempt's fate."""
    answers = run.authority.pacing.answers if run.authority.pacing else {}
    for position, attempt in enumerate(intent.row["attempts"]):
        if attempt["answered"] and answers.get((intent, position)) == "awaited":
            answers[intent, position] = attempt["fate"]


def check_attempt(run, intent):
    pacing = run.authority.pacing
    if not pacing or (standing := pacing.standing()) == "lifted":
        return
    pacing.answers[intent, len(intent.row["attempts"]) - 1] = "awaited"
    answers = Counter(pacing.answers.values())
    # A refusal gives its place in the trial to another send.
    beyond = answers.total() - answers["not_done"] - pacing.first
    obstacles = {
        "after the pause came back": standing == "paused",
        "after an unknown answer": answers["unknown"],
        "before the first were accepted": beyond > 0 and answers["accepted"] < pacing.first,
        "too soon": beyond > 1 + (run.seconds - pacing.at + 0.1) * pacing.per_second,
    }
    for obstacle, present in obstacles.items():
        require(not present, PROMISE, intent, f"was attempted {obstacle}")
    run.tally["sent at a pace"] += beyond > 0
