"""An effect is sent only once everything that it comes `after` is verified."""

from collections.abc import Mapping

from onceward.contract.problems import Invalid
from onceward.contract.vocabulary import CauseCode, EventKind, State
from onceward.domain.admission import proposals
from onceward.domain.delivery import doubt
from onceward.domain.effect import steps
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.effect.states import UNSENT

After = Mapping[str, Effect]
"""An effect's dependencies, by the names that its proposal gave them."""


def require_declared(declared: Mapping[str, str], after: After) -> None:
    """`declared` has the type of each dependency that the effect's own type asks for."""
    for name, type in declared.items():
        if name not in after or after[name].type != type:
            raise Invalid.at(f"after.{name}", f"name the effect of type {type} that comes first")


def outstanding(after: After) -> bool:
    return any(dependency.state is not State.VERIFIED for dependency in after.values())


def any_amended(after: After) -> bool:
    return any(each.amended or each.dependency_amended for each in after.values())


def follow(draft: Draft, after: After) -> None:
    """Cancels, holds or releases the effect, by what has become of its dependencies."""
    effect = draft.effect
    resending = effect.state is State.AMBIGUOUS and not effect.halt
    if not after or not (effect.state in UNSENT or resending):
        return
    for name, dependency in after.items():
        if dependency.state is not State.VERIFIED and (dependency.state.closed or resending):
            message = f"Its dependency {name} ({dependency.id}) is {dependency.state}."
            effect.dependency_declined = any(map(steps.was_declined, after.values()))
            doubt.stop(draft, State.CANCELLED, CauseCode.DEPENDENCY_FAILED, message)
            draft.record(EventKind.STOPPED, effect=dependency.id)
            return
    if outstanding(after) == effect.awaits_dependencies:
        return
    effect.awaits_dependencies = not effect.awaits_dependencies
    proposals.start_expiry(draft)
    if effect.awaits_dependencies:
        if effect.state is State.AUTHORIZED:
            message = "A dependency is no longer verified."
            draft.move(State.AUTHORIZED, CauseCode.AWAITING_DEPENDENCY, message)
        draft.record(EventKind.DEFERRED)
        return
    if any_amended(after):
        effect.dependency_amended = True
        if any(_is_news_to(effect, each) for each in after.values()):
            # Whoever approved this did so before they could know what the dependency came to be.
            effect.votes, effect.barred_voters = (), effect.barred_given(after.values())
    if effect.cause.code is CauseCode.AWAITING_DEPENDENCY:
        draft.move(State.AUTHORIZED, CauseCode.PERMITTED, "Its dependencies are verified.")
    draft.record(EventKind.RELEASED)


def _is_news_to(effect: Effect, dependency: Effect) -> bool:
    """An effect that was amended to follow its dependency keeps the votes given since."""
    is_unheeded = dependency.amended and not effect.was_amended_after(dependency)
    return is_unheeded or dependency.dependency_amended
