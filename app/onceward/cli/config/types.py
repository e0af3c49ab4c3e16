"""The commands for whoever writes a type. They call nothing, and read no secret."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from onceward.cli import rendering
from onceward.cli.config.config_files import DEFAULT_FILE
from onceward.cli.effects.flags import Pairs, Params, json_object, parameters, typed_values
from onceward.cli.local import fail, read_catalog, say
from onceward.cli.rendering import Column

if TYPE_CHECKING:
    from onceward.catalog.catalog import Catalog
    from onceward.catalog.effect_type import EffectType
    from onceward.catalog.samples.samples import Verdict
    from onceward.catalog.spec.providers import Provider

app = typer.Typer(help="Look at types and try them, offline.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="A type of the configuration, or a bundled one.")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", help=f"The configuration. By default, {DEFAULT_FILE}.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Result = Annotated[str | None, typer.Option(help="The effect's result so far, as a JSON object.")]
TenantOption = Annotated[str | None, typer.Option("--tenant", help="The effect's tenant.")]
After = Annotated[
    str | None, typer.Option(help='Dependencies, as {"NAME": {"params": …, "result": …}}.')
]


@app.command("list")
def list_types(
    config: ConfigFile = None,
    bundled: Annotated[bool, typer.Option("--bundled", help="List the bundled types.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the configuration's types. With no configuration, list the bundled ones."""
    if bundled and config:
        fail("Give --config or --bundled, not both.")
    catalog = (None if bundled else _configured(config)) or _bundled()
    rows = [
        {
            "name": name,
            "provider": effect_type.spec.provider,
            "guarantee": effect_type.settings.guarantee.value,
            "evidence": effect_type.spec.evidence.kind,
            "description": effect_type.spec.description,
        }
        for name, effect_type in catalog.types.items()
    ]
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
        return
    titles = ("name", "provider", "guarantee", "evidence", "description")
    columns = [Column(title, wraps=title == "description") for title in titles]
    rendering.print_table(columns, [list(row.values()) for row in rows], if_empty="No types.")


@app.command()
def show(name: Name, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Print a type in full, as it would be stored: `use` and the defaults are written out."""
    from ruamel.yaml import YAML

    effect_type, _ = _find(name, config)
    body = effect_type.spec.model_dump(mode="json", exclude_none=True)
    if as_json:
        typer.echo(json.dumps(body, indent=2))
        return
    writer, text = YAML(), io.StringIO()
    writer.width = 10_000
    writer.dump(body, text)
    guarantee = effect_type.settings.guarantee_text
    say(f"# {name}, version {effect_type.version}\n# Guarantee: {guarantee}")
    say(text.getvalue().rstrip())


@app.command()
def render(
    name: Name,
    config: ConfigFile = None,
    pairs: Pairs = None,
    params: Params = None,
    part: Annotated[
        Literal["request", "lookup", "evidence", "precondition"], typer.Option(help="Which call.")
    ] = "request",
    result: Result = None,
    after: After = None,
    tenant: TenantOption = None,
    variables: Annotated[
        list[str] | None, typer.Option("--var", help="One of the tenant's variables: NAME=TEXT.")
    ] = None,
) -> None:
    """Print the exact call that these parameters give, without making it."""
    from onceward.catalog.samples.samples import Part, Sample
    from onceward.catalog.samples.trials import masked_call

    effect_type, catalog = _find(name, config)
    sample = Sample.model_validate(_effect(pairs, params, result, after, tenant))
    provider = _provider(catalog, effect_type.spec.provider, sample.tenant, variables or [])
    with _failing_if_unevaluable():
        context = sample.context(effect_type)
        call = masked_call(effect_type, context, Part(part))
    effect = context.effect
    rendering.print_note(f"Summary: {effect.summary}")
    rendering.print_note(f"Resource: {effect.resource}")
    if effect.charge and effect_type.charge_params.isdisjoint(effect_type.spec.sensitive):
        rendering.print_note(f"Charge: {effect.charge}")
    say(effect_type.executor.preview(provider, call))


@app.command()
def test(
    name: Name,
    config: ConfigFile = None,
    cases: Annotated[Path | None, typer.Option(help="A YAML file of cases.")] = None,
    pairs: Pairs = None,
    params: Params = None,
    part: Annotated[
        Literal["request", "lookup", "evidence", "precondition", "event"] | None,
        typer.Option(help="What the answer is to. By default, the request."),
    ] = None,
    status: Annotated[
        int | None, typer.Option(help="The answer's status. By default, 200.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(help="One of its headers: NAME: VALUE.")
    ] = None,
    body: Annotated[str | None, typer.Option(help="Its body.")] = None,
    expect: Annotated[str | None, typer.Option(help="What it should mean, as: unknown.")] = None,
    result: Result = None,
    after: After = None,
    tenant: TenantOption = None,
) -> None:
    """Show what a type makes of sample answers. Exits 1 if that is not what was expected."""
    from onceward.catalog.samples.samples import Answer, Verdict
    from onceward.catalog.samples.trials import judge

    effect_type, _ = _find(name, config)
    flags = {"part": part, "status": status, "headers": header and _headers(header), "text": body}
    given = _effect(pairs, params, result, after, tenant)
    given |= {key: value for key, value in flags.items() if value is not None}
    if cases:
        if given or expect:
            fail("With --cases, the file gives the effect, the answers and what to expect.")
        _run_cases(effect_type, cases)
        return
    with _failing_if_unevaluable():
        verdict = judge(effect_type, Answer.model_validate(given))
    _print_verdict(verdict)
    if expect and (wrong := verdict.differences(Verdict.model_validate({"is": expect}))):
        fail(f"FAILED {wrong[0]}")


def _run_cases(effect_type: "EffectType", file: Path) -> None:
    from onceward.catalog.loading.load import ConfigError, load_cases
    from onceward.catalog.samples.trials import judge
    from onceward.contract.problems import Invalid
    from onceward.domain.effect.context import Unevaluable

    try:
        cases = load_cases(file)
    except ConfigError as error:
        fail(str(error))
    failures = 0
    for case in cases:
        try:
            verdict = judge(effect_type, case)
            wrong = verdict.differences(case.expect)
            wrong += [verdict.message] if wrong and verdict.message else []
        except (Invalid, Unevaluable) as fault:
            wrong = [str(fault)]
        failures += bool(wrong)
        say("\n       ".join([f"{'FAILED' if wrong else 'ok':6} {case.name}", *wrong]))
    say(f"\n{len(cases) - failures} of {len(cases)} passed.")
    if failures:
        raise typer.Exit(1)


def _print_verdict(verdict: "Verdict") -> None:
    details = verdict.model_dump(mode="json", exclude_none=True)
    say(f"{details.pop('is')}: {details.pop('message')}")
    for name, value in details.items():
        say(f"  {name}: {json.dumps(value, ensure_ascii=False)}")


def _configured(file: Path | None) -> "Catalog | None":
    return read_catalog(file or DEFAULT_FILE) if file or DEFAULT_FILE.exists() else None


def _bundled() -> "Catalog":
    from onceward.catalog.loading.bundle import sample_config
    from onceward.catalog.loading.load import parse_catalog

    return parse_catalog(json.dumps(sample_config()))


def _find(name: str, file: Path | None) -> tuple["EffectType", "Catalog"]:
    """Finds a type in the configuration. Bundled types are searched only if no file is named."""
    from onceward.catalog.faults import suggest

    catalog = _configured(file)
    known = list(catalog.types) if catalog else []
    if name not in known and not file:
        catalog = _bundled()
        known += catalog.types
        if name in known:
            rendering.print_note(f"This is the bundled {name}, with a sample provider.")
    if not catalog or name not in known:
        fail(f"There is no type {name}; {suggest(name, known, 'see `onceward types list`')}")
    return catalog.types[name], catalog


def _provider(catalog: "Catalog", name: str, tenant: str | None, pairs: list[str]) -> "Provider":
    """With no tenant, a provider that reads one is shown as it is written."""
    from onceward.catalog.samples.samples import NOW
    from onceward.contract.tenants import Tenant

    if tenant:
        variables = typed_values(pairs, "--var")
        return catalog.provider_for(name, Tenant(name=tenant, vars=variables, created_at=NOW))
    if pairs:
        fail("Give --tenant with --var.")
    if catalog.providers[name].reads_tenant:
        rendering.print_note("Give --tenant and --var to fill in the tenant's values.")
    return catalog.providers[name]


def _effect(
    pairs: list[str] | None,
    params: str | None,
    result: str | None,
    after: str | None,
    tenant: str | None,
) -> dict[str, Any]:
    written = {"result": result, "after": after}
    given: dict[str, Any] = {
        name: json_object(text, f"--{name}") for name, text in written.items() if text
    }
    given |= {"tenant": tenant} if tenant else {}
    return given | ({"params": parameters(pairs, params)} if pairs or params else {})


def _headers(lines: list[str]) -> dict[str, str]:
    if not all(":" in line for line in lines):
        fail("Write a header as --header 'NAME: VALUE'.")
    return {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}


@contextmanager
def _failing_if_unevaluable() -> Iterator[None]:
    from onceward.domain.effect.context import Unevaluable

    try:
        yield
    except Unevaluable as fault:
        fail(str(fault))
