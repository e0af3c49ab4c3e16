"""The names in a file of cases that its configuration does not have. None may make a case pass."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from onceward.catalog.catalog import Catalog
from onceward.catalog.faults import Key, Mistake, suggest
from onceward.domain.authority.policy import BuiltIn
from onceward.rehearsal.cases.expectation import Expectation
from onceward.rehearsal.cases.spec import MOST_EARLIER, Case, Cases, Example

_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)


def mistakes_in(file: Cases, catalog: Catalog) -> Iterator[Mistake]:
    names = set[str]()
    for at, case in enumerate(file.each()):
        key: Key = ("cases", at)
        if case.name in names:
            yield (*key, "name"), "another case has this name; give each its own"
        names.add(case.name)
        yield from _in_example(case, key, catalog)
        yield from _in_tenants(case, key)
        yield from _in_expectation(case.expect, (*key, "expect"), catalog)
        yield from _in_earlier(case, (*key, "earlier"), catalog)
        for position, each in enumerate(case.raised):
            where = (*key, "raised", position, "budget")
            yield from _unless_known(
                "budget", each.budget, [b.name for b in catalog.budgets], where
            )


def _in_example(example: Example, key: Key, catalog: Catalog) -> Iterator[Mistake]:
    if not example.type:
        yield (*key, "type"), "add this key, here or at the top of the file"
    elif not (effect_type := catalog.types.get(example.type)):
        yield from _unless_known("type", example.type, catalog.types, (*key, "type"))
    elif precondition := effect_type.spec.precondition:
        for name in example.facts or ():
            yield from _unless_known("fact", name, precondition.facts, (*key, "facts", name))
    elif example.facts is not None or example.answer is not None:
        given = "answer" if example.facts is None else "facts"
        yield (*key, given), f"remove it: {example.type} has no precondition"


def _in_tenants(case: Case, key: Key) -> Iterator[Mistake]:
    named = [
        *(((*key, "earlier", at), each.tenant) for at, each in enumerate(case.earlier)),
        *(((*key, "raised", at), each.tenant) for at, each in enumerate(case.raised)),
    ]
    others = [(where, name) for where, name in named if name != case.tenant]
    for where, name in [(key, case.tenant), *others]:
        if name and name not in case.tenants:
            fix = suggest(name, case.tenants, "declare it under tenants")
            yield (*where, "tenant"), f"there is no tenant {name}; {fix}"


def _in_earlier(case: Case, key: Key, catalog: Catalog) -> Iterator[Mistake]:
    if sum(each.times for each in case.earlier) > MOST_EARLIER:
        yield key, f"keep to {MOST_EARLIER:,} earlier effects in a case"
    for at, each in enumerate(case.earlier):
        if each.type != case.type or (each.facts, each.answer) != (case.facts, case.answer):
            yield from _in_example(each, (*key, at), catalog)
        if case.at and case.at - each.ago < _EARLIEST:
            yield (*key, at, "ago"), f"keep it after {_EARLIEST.year}"


def _in_expectation(expect: Expectation, key: Key, catalog: Catalog) -> Iterator[Mistake]:
    rules = [rule.name for rule in catalog.config.policy]
    budgets = [budget.name for budget in catalog.budgets]
    yield from _unless_known("rule", expect.denied_by, rules, (*key, "denied_by"))
    yield from _unless_known("budget", expect.over_budget, budgets, (*key, "over_budget"))
    for at, each in enumerate(expect.needs_approval):
        yield from _unless_known(
            "rule", each.rule, [*rules, *BuiltIn], (*key, "needs_approval", at)
        )


def _unless_known(
    what: str, name: str | None, known: Collection[str], key: Key
) -> Iterator[Mistake]:
    if name is not None and name not in known:
        yield key, f"there is no {what} {name}; {suggest(name, known, 'check the configuration')}"
