"""Why an effect needs approval, and whose, in words."""

from onceward.contract.values import Charge, Requirement
from onceward.contract.views import Approval
from onceward.domain.authority.policy import BuiltIn
from onceward.domain.views.needs import REASONS, approvals, worth_naming
from onceward.ledger.queries.review import Review


def why_asked(rule: Requirement, review: Review) -> str:
    if rule.rule not in REASONS:
        return f"The rule “{rule.rule}” asks for {approvals(rule)}."
    reason = REASONS[rule.rule]
    if rule.rule == BuiltIn.AMENDED and (review.changes or review.earlier_changes):
        changes = review.changes or review.earlier_changes[0]
        subject = "it" if review.changes else "what it follows"
        reason = f"{subject} was {from_to(changes.charge) if changes.charge else 'changed'}"
    return f"{reason[0].upper()}{reason[1:]}."


def outstanding(approval: Approval) -> list[Requirement]:
    return worth_naming(approval.needed)


def with_reasons(message: str) -> str:
    """The cause of a pending effect, with a reason in place of each built-in rule's name."""
    for name, reason in REASONS.items():
        message = message.replace(f" (rule {name})", f", because {reason}")
    return message


def waits_for(approval: Approval) -> str:
    needed = " and ".join(map(approvals, outstanding(approval)))
    return needed and f"Waits for {needed}."


def from_to(charges: tuple[Charge, Charge]) -> str:
    before, after = charges
    was = str(before).removesuffix(f" {after.unit}")
    return f"changed from {was} to {after}"
