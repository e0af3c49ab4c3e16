"""Why an effect needs approval, and whose, in words."""

from onceward.console.wording import counted
from onceward.contract.values import Charge, Requirement
from onceward.contract.views import Approval
from onceward.domain.authority.policy import BuiltIn
from onceward.ledger.queries.review import Review

_REASONS: dict[str, str] = {
    BuiltIn.CHECKPOINT: "every action of this kind needs a person's approval",
    BuiltIn.REPEAT: "it repeats an earlier action on purpose",
    BuiltIn.AFTER_REJECTION: "another like it was rejected within the last day",
    BuiltIn.AMENDED: "it or what it follows was amended",
}


def why_asked(rule: Requirement, review: Review) -> str:
    if rule.rule not in _REASONS:
        return f"The rule “{rule.rule}” asks for {_approvals(rule)}."
    reason = _REASONS[rule.rule]
    if rule.rule == BuiltIn.AMENDED and (review.changes or review.earlier_changes):
        changes = review.changes or review.earlier_changes[0]
        subject = "it" if review.changes else "what it follows"
        reason = f"{subject} was {from_to(changes.charge) if changes.charge else 'changed'}"
    return f"{reason[0].upper()}{reason[1:]}."


def outstanding(approval: Approval) -> list[Requirement]:
    """Any vote meets a built-in rule, so beside another rule it would read as a second person."""
    written = [each for each in approval.needed if each.rule not in _REASONS]
    return written or list(approval.needed[:1])


def with_reasons(message: str) -> str:
    """The cause of a pending effect, with a reason in place of each built-in rule's name."""
    for name, reason in _REASONS.items():
        message = message.replace(f" (rule {name})", f", because {reason}")
    return message


def who_is_needed(rule: Requirement) -> str:
    if reason := _REASONS.get(rule.rule):
        return f"{_approvals(rule)}, because {reason}."
    return f"{_approvals(rule)}, for the rule “{rule.rule}”."


def waits_for(approval: Approval) -> str:
    needed = " and ".join(map(_approvals, outstanding(approval)))
    return needed and f"Waits for {needed}."


def from_to(charges: tuple[Charge, Charge]) -> str:
    before, after = charges
    was = str(before).removesuffix(f" {after.unit}")
    return f"changed from {was} to {after}"


def _approvals(rule: Requirement) -> str:
    source = f"from {rule.group}" if rule.group else "from any approver"
    exception = " (not the person it acts for)" if rule.not_subject else ""
    return f"{counted(rule.approvals, 'approval')} {source}{exception}"
