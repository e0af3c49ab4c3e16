"""How an amended effect differs from what the agent proposed, for the people who decide on it."""

from dataclasses import dataclass

from onceward.contract.primitives import Json
from onceward.contract.values import Charge
from onceward.domain.admission.proposals import differing
from onceward.domain.effect.model import Effect


@dataclass(frozen=True, slots=True)
class ParamChange:
    name: str
    before: Json
    after: Json
    is_masked: bool = False


@dataclass(frozen=True, slots=True)
class Changes:
    effect_id: str
    summary: str
    charge: tuple[Charge, Charge] | None
    """As it was proposed, and as it is now."""
    params: tuple[ParamChange, ...]
    """Those that the change of the charge does not already tell of."""


def changes_of(
    effect: Effect,
    proposed_charge: Charge | None,
    charge_params: frozenset[str],
    masked: frozenset[str],
) -> Changes | None:
    """None if the effect is as it was proposed, or if that has been erased."""
    before = effect.proposed_params or {}
    names = differing(before, effect.params) if effect.amended and not effect.erased else []
    if not names:
        return None
    charge = None
    if proposed_charge and effect.charge and proposed_charge != effect.charge:
        charge = None if masked & charge_params else (proposed_charge, effect.charge)
    params = tuple(
        ParamChange(name, None, None, is_masked=True)
        if name in masked
        else ParamChange(name, before.get(name), effect.params.get(name))
        for name in names
        if not (charge and name in charge_params)
    )
    return Changes(effect.id, effect.summary, charge, params)
