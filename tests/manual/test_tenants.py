"""Follows the page on tenants as a reader does."""

import pytest

from onceward.catalog.loading.load import parse_catalog
from tests.manual.support import ROOT, blocks, open_terminal, readers_environment

PAGE = (ROOT / "docs/concepts/tenants.md").read_text()


@pytest.mark.slow
def test_a_customer_is_onboarded(start_live, tmp_path):
    [config], [program], [commands] = (blocks(PAGE, each) for each in ("yaml", "python", "sh"))
    live = start_live(dispatch=False, catalog=parse_catalog(config))
    (tmp_path / "onboard.py").write_text(program)
    environment = readers_environment(tmp_path) | {
        "ONCEWARD_URL": live.url,
        "ONCEWARD_TOKEN": live.token("admin"),
        "ONCEWARD_DATABASE_URL": live.database_url,
    }
    with open_terminal(tmp_path, environment, tmp_path / "terminal") as terminal:
        terminal.run(f"python onboard.py\n{commands}")
    admin = live.client("admin")
    assert admin.get_tenant("acme").vars == {"stripe_account": "acct_acme", "daily_limit": 80000}
    assert admin.get_principal("acme-lead").tenants == ("acme",)
