"""The form that puts a dependency's new amount in place of the old, where the person chooses."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from onceward.console.forms import label_of
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import Invalid, StaleDigest
from onceward.domain.admission.figures import rewritten
from onceward.domain.admission.staged import Place
from onceward.ledger.queries.step_inputs import StepInputs


@dataclass(frozen=True, slots=True)
class Choice:
    name: str
    label: str
    place: Place
    is_ticked: bool


def choices(inputs: StepInputs) -> list[Choice]:
    """Of several matches in one text, none is ticked until the person has said which they mean."""
    matches = Counter(place.figure.path for place in inputs.places)
    return [
        Choice(
            f"place.{place.number}",
            label_of(place.figure.name),
            place,
            is_ticked=place.is_rewritten or matches[place.figure.path] == 1,
        )
        for place in inputs.to_correct
    ]


def params_from(inputs: StepInputs, params: JsonObject, form: Mapping[str, str]) -> JsonObject:
    """A tick holds the figure that the page showed for its place."""
    ticked = {name: text for name, text in form.items() if name.startswith("place.")}
    if not ticked:
        raise Invalid("Tick each place that states this amount.")
    chosen = {
        each.figure: each.right
        for each in inputs.places
        if ticked.get(f"place.{each.number}") == each.right
    }
    if len(chosen) < len(ticked):
        raise StaleDigest("The amount has changed again.")
    return rewritten(params, chosen)
