"""Sorts pending effects into ballots, so that a queue of any length takes few judgements.

Effects on one ballot are alike to every voter, except in their subject and resource. So one of
them is judged for all, and those two are stored beside the ballot. A pooled ballot also mixes
tenants and proposers, or a thousand tenants with an agent each would take a thousand judgements.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from onceward.contract.values import Requirement
from onceward.contract.vocabulary import State
from onceward.domain.authority import votes
from onceward.domain.authority.policy import BuiltIn, Rule
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect

_LONGEST_RESOURCE = 200
"""An index cannot hold text of any length."""
_SOMEONE_ELSE = ""
"""No principal has this name."""


class Need(NamedTuple):
    """Whether the effects on a ballot need one person's vote."""

    as_a_rule: bool
    except_for: frozenset[str]
    """The subjects for which the opposite holds, as `subject_of` writes them."""
    own: frozenset[str] = frozenset()
    """On a pooled ballot, the person's principals. `if_own` holds for all that those proposed."""
    if_own: bool = False

    @property
    def opposite(self) -> "Need":
        return self._replace(as_a_rule=not self.as_a_rule, if_own=not self.if_own)

    @property
    def never_holds(self) -> bool:
        return not (self.as_a_rule or self.except_for or (self.own and self.if_own))


class Span(NamedTuple):
    """Amounts in a unit's smallest part. Both ends are included."""

    least: int | None = None
    most: int | None = None


def ballot_of(effect: Effect) -> str | None:
    """This is stored, so a change to it needs a migration."""
    if effect.state is not State.PENDING:
        return None
    alike = [
        effect.type,
        None if is_pooled(effect) else effect.principal,
        effect.charge and [effect.charge.unit, effect.charge.decimals],
        [[each.rule, each.approvals, each.group, each.not_subject] for each in effect.requirements],
        sorted(vote.by for vote in effect.votes),
        sorted(set(effect.barred_voters)),
        resource_of(effect) is None,
    ]
    if effect.tenant and not is_pooled(effect):
        alike.append(effect.tenant)
    return hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:20]


def is_pooled(effect: Effect) -> bool:
    """A vote takes an effect out of the pool, since its tenant and proposer decide if it counts."""
    return effect.tenant is not None and not effect.votes


def subject_of(effect: Effect) -> str | None:
    """A pending effect's subject, in the form that `Person.names` has."""
    return (effect.subject or "").strip().casefold() if effect.state is State.PENDING else None


def resource_of(effect: Effect) -> str | None:
    """A pending effect's resource, unless it is too long. A ballot has long ones or short ones."""
    fits = effect.state is State.PENDING and len(effect.resource) <= _LONGEST_RESOURCE
    return effect.resource if fits else None


def need_for(voter: Principal, sample: Effect, principals: Mapping[str, Principal]) -> Need:
    """`sample` is any effect on the ballot. The need is for those in the voter's tenants."""
    own = frozenset[str]()
    if is_pooled(sample):
        own, sample = voter.person.principals, replace(sample, principal=_SOMEONE_ELSE)

    def is_needed(subject: str | None) -> bool:
        return votes.is_needed(voter, replace(sample, subject=subject), principals)

    as_a_rule = is_needed(None)
    if not any(each.not_subject for each in sample.requirements):
        return Need(as_a_rule, frozenset(), own)
    involved = (voter, *(principals[vote.by] for vote in sample.votes))
    names = {name for each in involved for name in each.person.names}
    return Need(as_a_rule, frozenset(name for name in names if is_needed(name) != as_a_rule), own)


def as_ruled_today(effect: Effect, rules: Sequence[Rule]) -> Effect:
    """The effect with each of its rules as it is now written, which is how a vote is judged.

    Which rules match is worked out again only by a vote. So if a rule is gone, and no other asks
    for its group, any approver may cast that vote.
    """
    if effect.state is not State.PENDING:
        return effect
    today = {rule.name: rule.requirement for rule in rules if rule.requirement}
    groups = {each.group for each in today.values()}

    def current(stored: Requirement) -> Requirement:
        if stored.rule in today:
            return today[stored.rule]
        if stored.rule in tuple(BuiltIn) or stored.group in groups:
            return stored
        return Requirement(rule=stored.rule, approvals=1)

    return replace(effect, requirements=tuple(map(current, effect.requirements)))
