"""Finds the twins of proposals, and derives a key for each proposal that has none."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from onceward.contract.problems import Invalid
from onceward.domain.admission import twins as rules
from onceward.domain.effect import identity
from onceward.domain.effect.model import Effect
from onceward.ledger.admission.intake import KnownEffects, Submission
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders.twins import Search, Twins

HashByVersion = dict[str, str]
"""A proposal's twin hash under each `content_version` of its type that accepts its parameters."""


def identify(
    uow: UnitOfWork, submissions: Iterable[Submission], known: KnownEffects
) -> tuple[list[Submission], Twins]:
    """Gives each submission its twin hashes and a key. Its twins stay locked until the commit."""
    pairs = [(each, _hashes(uow, each, known)) for each in submissions]
    twins = Twins.lock_and_load(
        uow, [Search(found.values(), _window(uow, each)) for each, found in pairs]
    )
    return [_identified(uow, each, found, twins) for each, found in pairs], twins


def replayed_twin(uow: UnitOfWork, submission: Submission, twins: Twins) -> Effect | None:
    """The effect that answers a proposal with no key, if one counts."""
    if not submission.derived_key:
        return None
    found = [each for hash in submission.twin_hashes for each in twins.with_hash(hash)]
    for id, hash in submission.older_twins.items():
        found += [each for each in twins.with_hash(hash) if each.id == id]
    window = _window(uow, submission)
    counted = rules.happened_first(each for each in found if rules.counts(each, window, uow.now))
    return counted[0] if counted else None


def _window(uow: UnitOfWork, submission: Submission) -> timedelta:
    proposal = submission.proposal
    has_key, has_task = proposal.key is not None, proposal.task is not None
    return uow.catalog.repeat_window(proposal.type, has_key=has_key, has_task=has_task)


def _hashes(uow: UnitOfWork, submission: Submission, known: KnownEffects) -> HashByVersion:
    """A twin may be older than a change to its type, which must not make a retry look new."""
    proposal, principal, found = submission.proposal, submission.principal.name, HashByVersion()
    is_complete = proposal.key or submission.may_lack_key
    needs_hash = rules.needs_hash(proposal.task, _window(uow, submission))
    if submission.compensates or not (is_complete and needs_hash):
        return found
    for version in uow.content_versions(proposal.type):
        named = (proposal.after or {}).items()
        keys = {name: known.key_of(each) for name, each in named if name in version.spec.after}
        with suppress(Invalid):
            found[version.content_version] = identity.twin_hash(
                *(principal, proposal.tenant, proposal.task, proposal.type),
                *(submission.params_under(version), proposal.subject, proposal.repeat_of, keys),
            )
    return found


def _identified(
    uow: UnitOfWork, submission: Submission, hashes: HashByVersion, twins: Twins
) -> Submission:
    proposal = submission.proposal
    if not (hashes or submission.may_lack_key):
        return submission
    current = uow.catalog.types.get(proposal.type)
    own = hashes.get(current.content_version) if current else None
    older_twins = {
        twin.id: hash
        for version, hash in hashes.items()
        for twin in twins.with_hash(hash)
        if hash != own and _was_read_by(uow, twin, version)
    }
    derived_key = None
    if not proposal.key and own and _window(uow, submission):
        derived_key = rules.derived_key(own, twins.number_stored(own))
    elif not proposal.key:  # With the check off, every proposal is a new effect.
        derived_key = uow.new_id("auto")
    twin_hashes = (own,) if own else ()
    return replace(
        submission, twin_hashes=twin_hashes, older_twins=older_twins, derived_key=derived_key
    )


def _was_read_by(uow: UnitOfWork, effect: Effect, content_version: str) -> bool:
    versions = (effect.proposed_version, effect.type_version)
    return any(uow.type_version(each).content_version == content_version for each in versions)
