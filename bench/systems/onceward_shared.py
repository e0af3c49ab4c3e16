"""Onceward as several agents share it. They have one provider, and types of their own."""

from typing import Any

from bench.systems.onceward import BUDGET, RULE, TYPE
from bench.systems.onceward_nodes import OncewardWithNodes

BYSTANDERS_TYPE = "billing.aside"
"""It has the same rule and budget as the job's type, under other names."""
MAIL_TYPE = "billing.mail"
"""It takes at most ten addresses."""
CIRCULAR_TYPE = "billing.circular"
"""It takes any number of addresses, and a rule compares each with all the others."""
NO_ADDRESS_TWICE = {
    "name": "twice",
    "types": [CIRCULAR_TYPE],
    "when": "params.to.exists(x, params.to.filter(y, y == x).size() > 1)",
    "deny": "An address is given twice.",
}


class SharedOnceward(OncewardWithNodes):
    name = "shared onceward"
    _more_rights = ("--role=admin", "--role=operator")

    def _configuration(self) -> dict[str, Any]:
        configuration = super()._configuration()
        credit = configuration["types"][TYPE]
        addresses = {"type": "array", "items": {"type": "string"}}
        configuration["types"] |= {
            BYSTANDERS_TYPE: credit,
            MAIL_TYPE: _with_addresses(credit, addresses | {"maxItems": 10}),
            CIRCULAR_TYPE: _with_addresses(credit, addresses),
        }
        aside = {"name": "aside", "types": [BYSTANDERS_TYPE]}
        configuration["policy"] += [RULE | aside, NO_ADDRESS_TWICE]
        configuration["budgets"] += [BUDGET | aside]
        return configuration


def _with_addresses(effect_type: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    params = effect_type["params"]
    return effect_type | {"params": params | {"properties": params["properties"] | {"to": schema}}}
