"""The commands that raise a budget, against the real service."""

import re

import pytest

from tests.cli.shell import shell
from tests.client.support import service, shared_service

__all__ = ["service", "shared_service", "shell"]


def test_a_raise_is_typed_as_money_shown_with_who_and_why_and_ended(service, shell):
    share = f"--per {service.customer}"
    made = shell(
        "admin", f"budgets raise per-customer {share} --to 1500 --until 2h --reason Recall"
    )
    assert f"for {service.customer} to 1,500.00 USD until" in made.out
    shown = shell("operator", f"budgets {share}")
    text = " ".join((shown.out + shown.err).split())
    said = re.search(
        r"admin raised .* from 1,000\.00 USD to 1,500\.00 USD .*\((\w+)\): Recall", text
    )
    shell("admin", f"budgets end-raise {said[1]}")
    [after] = shell("operator", f"budgets {share} --json").json
    assert (after["limit"], after["raises"]) == (100_000, [])


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ("--to 1,500 --until 2h", "--to: 1,500 could be read two ways"),
        ("--to 1500EUR --until 2h", "--to: this amount is in USD"),
        ("--to 500 --until 2h", "--to: give the whole new limit, which must be above 1,000.00 USD"),
        ("--to 1500 --until friday", "--until: write a time"),
    ],
)
def test_a_mistake_names_its_flag(shell, flags, fix):
    said = shell("admin", f"budgets raise per-customer {flags} --reason Recall").err
    assert fix in " ".join(said.split())


def test_a_share_named_before_the_command_is_not_dropped(service, shell):
    command = f"budgets --per {service.customer} raise per-customer --to 1500 --until 2h --reason R"
    assert "put the options after raise" in shell("admin", command).err


def test_shares_are_shown_and_raised_for_one_tenant(service, shell):
    tenant = f"t-{service.customer}"
    shell("admin", f"tenants put {tenant}")
    flags = f"--tenant {tenant} --per 42"
    made = shell("admin", f"budgets raise per-customer {flags} --to 1500 --until 2h --reason Busy")
    assert f"for 42 of {tenant} to 1,500.00 USD" in made.out
    [share] = shell("operator", f"budgets --tenant {tenant} --json").json
    assert (share["tenant"], share["per"], share["limit"]) == (tenant, "42", 150_000)
    assert "TENANT" in shell("operator", f"budgets {flags}").out
    assert "TENANT" not in shell("operator", f"budgets --per {service.customer}").out
