"""How effects, their histories and their summaries read in a terminal."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from onceward.cli import rendering
from onceward.cli.rendering import Column, Field, members, moment, print_fields
from onceward.contract.display import SHORT_DIGEST, person
from onceward.contract.vocabulary import EventKind, State

if TYPE_CHECKING:
    from onceward.cli.effects.sheets import Row
    from onceward.contract.values import Charge, Evidence, Receipt, Requirement
    from onceward.contract.views import Effect, Event, SummaryRow, Waiting

_STYLES = {
    State.PENDING: "yellow",
    State.AUTHORIZED: "cyan",
    State.DISPATCHED: "cyan",
    State.OBSERVED: "cyan",
    State.AMBIGUOUS: "magenta",
    State.DEAD_LETTER: "bold red",
    State.VERIFIED: "green",
    State.FAILED: "red",
}
_REMARKS = {"note": "noted", "acknowledge": "acknowledged"}
_LISTED_SUMMARY_LENGTH = 80
_LIST_COLUMNS = (
    Column("Id"),
    Column("Tenant", optional=True),
    Column("State"),
    Column("Outcome", from_width=100),
    Column("Type", from_width=150),
    Column("Charge", "right", from_width=100),
    Column("Created", from_width=170),
    Column("Summary", wraps=True),
)


def print_list(effects: Sequence["Effect"]) -> None:
    rows = [
        (
            effect.id,
            effect.tenant,
            _state(effect.state) + ("!" if effect.needs_operator else ""),
            effect.outcome,
            effect.type,
            _charge(effect.charge),
            moment(effect.created_at),
            _summary_prefix(effect) + _shortened(effect.summary),
        )
        for effect in effects
    ]
    rendering.print_table(_LIST_COLUMNS, rows, if_empty="No effects match.")
    if any(effect.needs_operator for effect in effects):
        rendering.print_note("! needs an operator")


def print_summary(by: str, groups: Sequence["SummaryRow"]) -> None:
    columns = (
        Column(by.replace("_", " ").capitalize(), wraps=True),
        Column("Count", "right"),
        Column("Totals", "right", wraps=True),
        Column("Next key lapses"),
    )
    rows = [
        (
            group.group,
            f"{group.count:,}",
            ", ".join(map(str, group.totals)),
            moment(group.key_lapses_at),
        )
        for group in groups
    ]
    rendering.print_table(columns, rows, if_empty="No effects match.")


def print_verdicts(rows: Sequence["Row"], as_json: bool) -> None:
    """Prints the verdicts as they were parsed from a CSV file."""
    names = ("id", "version", "verdict", "reason")
    cells = [(row.id, row.version, row.instruction.verdict, row.instruction.reason) for row in rows]
    if as_json:
        print(json.dumps([dict(zip(names, each, strict=True)) for each in cells], indent=2))
        return
    columns = [Column(name, wraps=name == "reason") for name in names]
    rendering.print_table(columns, [list(map(str, each)) for each in cells], if_empty="")


def print_status(effect: "Effect") -> None:
    """Prints the effect's status after a step."""
    no_news = effect.evidence.no_news
    fields = [("No news", no_news.message if no_news else None), *_status_fields(effect)]
    print_fields(rendering.console(), [*fields, ("Advice", effect.advice)])


def note_if_twin(effect: "Effect") -> None:
    """Says that a proposal got an earlier effect back, whose state could pass for its own work."""
    from onceward.contract.tasks import NOTHING_NEW, is_twin

    if is_twin(effect):
        rendering.print_note(f"{NOTHING_NEW}: this task already has the same effect, {effect.id}.")


def print_effect(output: Console, effect: "Effect") -> None:
    """Prints the whole effect, with nothing cut off."""
    print_fields(output, [*_status_fields(effect), *_detail_fields(effect)])
    print_fields(output, members(effect.params), "Parameters")
    print_fields(output, members(effect.facts), "Facts read at the provider")
    print_fields(output, list(effect.after.items()), "After")
    print_fields(output, _approval(effect), "Approval")
    print_fields(output, _delivery(effect), "Delivery")
    print_fields(output, members(effect.result), "Result")


def print_history(output: Console, events: Sequence["Event"]) -> None:
    print_fields(output, [(moment(event.at) or "", _event(event)) for event in events], "History")


def _status_fields(effect: "Effect") -> Iterator[Field]:
    yield "Effect", effect.id
    yield "Tenant", effect.tenant
    yield "Summary", effect.summary
    yield "State", _state(effect.state) + (", needs an operator" if effect.needs_operator else "")
    yield "Outcome", effect.outcome
    yield "Cause", f"{effect.cause.code}: {effect.cause.message}"
    yield "Waiting", _waiting(effect.waiting) if effect.waiting else None
    if compensation := effect.compensation:
        yield "Compensation", f"{compensation.status} ({compensation.id}): {compensation.message}"
    yield "Safe next step", effect.next_step
    yield "Permitted steps", ", ".join(effect.next_actions + effect.more_actions) or "none"
    if seen := effect.acknowledged:
        yield "Acknowledged", f"by {seen.by} at {moment(seen.at)}"


def _detail_fields(effect: "Effect") -> Iterator[Field]:
    yield "Owner", effect.owner
    yield "Type", effect.type
    yield "Resource", effect.resource
    yield "Charge", _charge(effect.charge)
    yield "Proposed by", effect.principal
    yield "On behalf of", effect.subject
    yield "Stated reason", effect.reason
    yield "Task", effect.task
    yield "Key", effect.key
    yield "Run", effect.run
    yield "Repeat of", effect.repeat_of
    yield "Compensates", effect.compensates
    yield "Compensation", None if effect.compensation else effect.compensated_by
    configs = ", then ".join(digest[:SHORT_DIGEST] for digest in effect.configs)
    yield "Configuration", f"{configs} (inferred)" if effect.configs_inferred else configs or None
    yield "Created", moment(effect.created_at)
    yield "Not before", moment(effect.not_before)
    yield "Expires", moment(effect.expires_at)
    yield "Erased", "Its payloads are gone." if effect.erased else None
    yield "Version", str(effect.version)


def _approval(effect: "Effect") -> Iterator[Field]:
    approval = effect.approval
    yield "Digest", effect.digest
    given = len(approval.votes)
    # Rules for different groups can need more people than any one of them asks for.
    at_least = given + max((rule.approvals for rule in approval.needed), default=0)
    yield "Votes", f"{given} of {max(approval.required, at_least)}" if approval.required else None
    for rule in approval.rules:
        yield "Rule", _requirement(rule)
    for rule in approval.needed:
        yield "Still needed", _requirement(rule)
    for vote in approval.votes:
        voter = person(vote.by, vote.display_name, vote.email)
        yield "Vote", _joined(f"{voter} at {moment(vote.at)}", vote.reason)


def _delivery(effect: "Effect") -> Iterator[Field]:
    last = effect.evidence.last
    yield "Provider", effect.provider
    yield "Ref", effect.ref
    yield "Attempts", str(effect.attempts)
    yield "Key lapses", moment(effect.key_lapses_at)
    yield "Verified by", effect.evidence.required
    yield "Last evidence", f"{moment(last.at)} {_evidence(last)}" if last else "none"


def _event(event: "Event") -> Text:
    data = event.data
    # The event says only that a compensation was proposed, whatever its kind is called.
    kind = "compensation proposed" if event.kind is EventKind.COMPENSATED else event.kind
    title = rendering.text(
        f"{_REMARKS.get(data.remark or '', kind)} by {rendering.one_line(event.actor)}"
    )
    if event.state:
        title += Text.assemble(", now ", _state(event.state))
    details = {
        "attempt": data.attempt,
        "observation": data.observation,
        "cause": data.cause and data.cause.message,
        "reason": data.reason or (data.vote and data.vote.reason),
        "parameters": data.params and rendering.literal(data.params),
        "receipt": data.receipt and _receipt(data.receipt),
        "evidence": data.evidence and _evidence(data.evidence),
        "duplicate": data.accept_duplicate and "the risk was accepted",
        "owner": None if data.remark else data.owner,
        "effect": data.effect,
    }
    for name, value in details.items():
        if value:
            title.append(f"\n{name}: {rendering.one_line(str(value))}", "dim")
    return title


def _waiting(waiting: "Waiting") -> str:
    until = f" until {moment(waiting.until)}" if waiting.until else ""
    return f"{waiting.reason}{until}: {waiting.message}"


def _requirement(rule: "Requirement") -> str:
    voters = f" from {rule.group}" if rule.group else ""
    exclusion = ", not the subject" if rule.not_subject else ""
    return f"{rule.rule} asks for {rule.approvals}{voters}{exclusion}"


def _evidence(evidence: "Evidence") -> str:
    source = f"{evidence.source}, asserted by {evidence.by}" if evidence.by else evidence.source
    receipt = f" ({_receipt(evidence.receipt)})" if evidence.receipt else ""
    return f"{evidence.shows} ({source}): {evidence.message}{receipt}"


def _receipt(receipt: "Receipt") -> str:
    answer = f"status {receipt.status}" if receipt.status else "no answer"
    request = f", request {receipt.request_id}" if receipt.request_id else ""
    return _joined(f"{answer} after {receipt.elapsed_ms} ms{request}", receipt.excerpt)


def _state(state: State) -> Text:
    return rendering.text(state, _STYLES.get(state, ""))


def _summary_prefix(effect: "Effect") -> str:
    """Notes a compensation or a wait, which the state in a list does not show."""
    if effect.compensation:
        return f"[compensation {effect.compensation.status}] "
    return f"[waiting: {effect.waiting.reason}] " if effect.waiting else ""


def _charge(charge: "Charge | None") -> str | None:
    return str(charge) if charge else None


def _joined(first: str, second: str | None) -> str:
    return f"{first}: {second}" if second else first


def _shortened(summary: str) -> str:
    if len(summary) <= _LISTED_SUMMARY_LENGTH:
        return summary
    return summary[: _LISTED_SUMMARY_LENGTH - 3] + "..."
