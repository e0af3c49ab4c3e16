"""Runs a file of cases, and reports on it."""

from pathlib import Path

from onceward.catalog.catalog import Catalog
from onceward.catalog.faults import Mistake
from onceward.catalog.loading.load import load_model
from onceward.contract.primitives import View
from onceward.rehearsal.cases.mistakes import mistakes_in
from onceward.rehearsal.cases.spec import Cases
from onceward.rehearsal.cases.stage import Impossible, stage_for
from onceward.rehearsal.decision import Decision


class CaseResult(View):
    name: str
    line: int
    passed: bool
    expected: str
    got: Decision


class Results(View):
    file: str
    passed: int
    failed: int
    cases: tuple[CaseResult, ...]
    unexercised_rules: tuple[str, ...]
    """The rules that neither denied a case nor asked for its approval."""
    unexercised_budgets: tuple[str, ...]
    """The budgets that refused no case."""


def run_cases(path: Path, catalog: Catalog) -> Results:
    """Raises `ConfigError` if the file is at fault."""
    file, source = load_model(path, Cases)
    if mistakes := list(mistakes_in(file, catalog)):
        raise source.error(mistakes)
    results, impossible = [], list[Mistake]()
    with stage_for(catalog) as stage:
        for at, case in enumerate(file.each()):
            try:
                got = stage.decide(case)
            except Impossible as fault:
                impossible.append((("cases", at, *fault.key), str(fault)))
                continue
            results.append(
                CaseResult(
                    name=case.name,
                    line=source.line_of(("cases", at)),
                    passed=case.expect.is_met_by(got),
                    expected=str(case.expect),
                    got=got,
                )
            )
    if impossible:
        raise source.error(impossible)
    passed = sum(each.passed for each in results)
    rules = {name for each in results for name in each.got.rules}
    budgets = {each.got.budget for each in results}
    return Results(
        file=str(path),
        passed=passed,
        failed=len(results) - passed,
        cases=tuple(results),
        unexercised_rules=tuple(r.name for r in catalog.config.policy if r.name not in rules),
        unexercised_budgets=tuple(b.name for b in catalog.budgets if b.name not in budgets),
    )
