"""Whose approval an effect still needs, in words."""

from collections.abc import Sequence

from onceward.contract.display import counted
from onceward.contract.values import Requirement
from onceward.domain.authority.policy import BuiltIn

REASONS: dict[str, str] = {
    BuiltIn.CHECKPOINT: "every action of this kind needs a person's approval",
    BuiltIn.REPEAT: "it repeats an earlier action on purpose",
    BuiltIn.AFTER_REJECTION: "another like it was rejected within the last day",
    BuiltIn.AMENDED: "it or what it follows was amended",
}


def worth_naming(needed: Sequence[Requirement]) -> list[Requirement]:
    """Any vote meets a built-in rule, so beside another rule it would read as a second person."""
    written = [each for each in needed if each.rule not in REASONS]
    return written or list(needed[:1])


def who_is_needed(rule: Requirement) -> str:
    if reason := REASONS.get(rule.rule):
        return f"{approvals(rule)}, because {reason}."
    return f"{approvals(rule)}, for the rule “{rule.rule}”."


def approvals(rule: Requirement) -> str:
    source = f"from {rule.group}" if rule.group else "from any approver"
    exception = " (not the person it acts for)" if rule.not_subject else ""
    return f"{counted(rule.approvals, 'approval')} {source}{exception}"
