"""The Jinja environment. It escapes all that is printed, and spells out invisible characters."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from onceward.console import wording
from onceward.console.effect import approval
from onceward.console.effect.reading import reading
from onceward.contract import display
from onceward.contract.display import counted
from onceward.contract.primitives import format_duration
from onceward.contract.vocabulary import NextStep, Outcome, State
from onceward.domain.admin.config_history import may_read
from onceward.domain.views import needs


def _spell_out_invisible(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.spelt_out(str(value)) if is_text else value


_ENVIRONMENT = Environment(
    loader=PackageLoader("onceward.console"),
    autoescape=True,
    auto_reload=False,
    finalize=_spell_out_invisible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals |= {"State": State, "Outcome": Outcome, "NextStep": NextStep}
_ENVIRONMENT.tests |= {"asserted": wording.is_asserted, "brief": wording.is_brief}
_ENVIRONMENT.tests["reader_of_configs"] = lambda who: (
    not who.tenants and may_read(who.roles, who.scopes)
)
_ENVIRONMENT.filters |= {
    "clipped": display.clipped,
    "clock": wording.clock,
    "counted": counted,
    "decision": wording.decision,
    "duration": format_duration,
    "for_date_field": wording.for_date_field,
    "from_to": approval.from_to,
    "marked": wording.marked,
    "named": wording.named,
    "number": "{:,}".format,
    "of_budget": wording.of_budget,
    "outstanding": approval.outstanding,
    "percent": "{:.2f}%".format,
    "person": wording.person,
    "proof": wording.PROOFS.__getitem__,
    "reading": reading,
    "relative": wording.relative,
    "sentence": wording.sentence,
    "short_digest": lambda digest: digest[: display.SHORT_DIGEST],
    "titled": wording.title,
    "tone": wording.tone_of,
    "unit_name": wording.unit_name,
    "urgency": wording.urgency,
    "waits_for": approval.waits_for,
    "who_is_needed": needs.who_is_needed,
    "why_asked": approval.why_asked,
    "words": wording.words,
}


def render(template: str, values: Mapping[str, object]) -> str:
    return _ENVIRONMENT.get_template(f"{template}.html").render(values)
