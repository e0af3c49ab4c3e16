"""`onceward policy`: the rules, tried on example proposals."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli.config.config_files import DEFAULT_FILE
from onceward.cli.local import say
from onceward.cli.remote import AsJson
from onceward.contract.display import visible

if TYPE_CHECKING:
    from onceward.rehearsal.cases.run import Results

app = typer.Typer(help="Try the rules and budgets before they are live.", no_args_is_help=True)

DEFAULT_CASES = Path("policy-tests.yaml")
_FAILED, _BAD_FILE = 1, 2


@app.command()
def test(
    cases: Annotated[Path, typer.Argument(help="The cases, in YAML.")] = DEFAULT_CASES,
    config: Annotated[Path, typer.Option(help="The configuration, in YAML.")] = DEFAULT_FILE,
    as_json: AsJson = False,
) -> None:
    """Decide example proposals offline. Exits 1 if a case fails, and 2 if a file is at fault."""
    from onceward.catalog.loading.load import ConfigError, load_catalog
    from onceward.process.logs import configure_logs
    from onceward.rehearsal.cases.run import run_cases

    configure_logs("error")
    try:
        results = run_cases(cases, load_catalog(config))
    except ConfigError as error:
        typer.echo(visible(str(error)), err=True)
        raise typer.Exit(_BAD_FILE) from None
    if as_json:
        typer.echo(results.model_dump_json(indent=2))
    else:
        say("\n".join(_lines_of(results)))
    if results.failed:
        raise typer.Exit(_FAILED)


def _lines_of(results: "Results") -> Iterator[str]:
    for case in results.cases:
        if not case.passed:
            yield f"{results.file}:{case.line}: FAILED {case.name}"
            yield f"  expected  {case.expected}"
            yield f"  got       {case.got}"
            if case.got.message:
                yield f"            {case.got.message}"
            yield ""
    yield f"{results.passed:,} of {len(results.cases):,} passed."
    if results.unexercised_rules:
        yield f"Rules that no case exercised: {', '.join(results.unexercised_rules)}"
    if results.unexercised_budgets:
        yield f"Budgets that refused no case: {', '.join(results.unexercised_budgets)}"
