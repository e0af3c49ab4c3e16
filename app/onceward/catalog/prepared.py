"""Keeps what a type has made of a proposal, so that the work is done once for each version."""

from contextlib import suppress

from onceward.catalog.effect_type import EffectType
from onceward.catalog.params.sizes import Allowance
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, OncewardError, Problem
from onceward.domain.effect.context import Description, Unevaluable


class Prepared:
    """One proposal's parameters, and what each version of its type has made of them."""

    def __init__(self, given: JsonObject | str, allowance: Allowance | None = None) -> None:
        self._given, self._allowance = given, allowance
        self._normalized: dict[str, JsonObject | Problem] = {}
        self._descriptions: dict[str, Description | None] = {}

    def params(self, effect_type: EffectType) -> JsonObject:
        """The normalized parameters. Raises `Invalid`."""
        if (version := effect_type.version) not in self._normalized:
            try:
                self._normalized[version] = effect_type.normalize(self._given, self._allowance)
            except Invalid as invalid:
                self._normalized[version] = invalid.problem
        if isinstance(found := self._normalized[version], Problem):
            raise OncewardError.from_problem(found)
        return found

    def description(self, effect_type: EffectType) -> Description | None:
        """None unless it was worked out beforehand."""
        return self._descriptions.get(effect_type.version)

    def work_out(self, effect_type: EffectType) -> None:
        """Keeps faults for the transaction to report, as a replay or a refusal may come first."""
        with suppress(Invalid, Unevaluable):
            params = self.params(effect_type)
            self._descriptions[effect_type.version] = effect_type.describe_ahead(params)
