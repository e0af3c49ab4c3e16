"""The commands for principals, tokens and budgets, against the real service."""

import re

from tests.cli.shell import shell
from tests.client.support import service, shared_service

__all__ = ["service", "shared_service", "shell"]


def test_whoami_names_the_principal_and_its_rights(shell):
    assert re.search(r"Name +agent\nRoles +agent\nScopes +\*:\*", shell("agent", "whoami").out)


def test_a_change_replaces_only_the_lists_that_it_names(service, shell):
    name = service.customer
    service.token(name, "auditor")
    shell("admin", f"principals change {name} --group leads --group eu")
    changed = shell("admin", f"principals change {name} --role approver --json").json
    assert (changed["roles"], sorted(changed["groups"])) == (["approver"], ["eu", "leads"])
    assert shell("admin", f"principals change {name} --no-groups --json").json["groups"] == []
    assert "at least one" in shell("admin", f"principals change {name}").err


def test_a_quota_is_set_listed_and_lifted(service, shell):
    name = service.customer
    service.token(name, "agent")
    changed = shell("admin", f"principals change {name} --rate 5/s --max-open 2000")
    assert re.search("Quota +5/s, 2,000 open", changed.out)
    assert "2,000 open" in shell("admin", "principals list").out
    assert "--max-open" in shell("admin", f"principals change {name} --max-open many").err
    lifted = shell("admin", f"principals change {name} --rate none --max-open none")
    assert name in lifted.out and "Quota" not in lifted.out


def test_a_link_shows_on_both_principals_until_it_is_removed(service, shell):
    name, other = service.customer, f"{service.customer}-phone"
    for each in (name, other):
        service.token(each, "approver")
    linked = shell("admin", f"principals change {name} --link {other}").out
    assert re.search(f"Links +{other}\nSame person as +{other}", linked)
    assert service.admin.get_principal(other).same_person_as == (name,)
    unlinked = shell("admin", f"principals change {name} --no-links --json").json
    assert unlinked["links"] == unlinked["same_person_as"] == []


def test_linking_a_slack_account_keeps_the_other_links(service, shell):
    name, address = service.customer, f"{service.customer}@example.com"
    service.token(name, "approver")
    shell("admin", f"principals link {name} {address}")
    linked = shell("admin", f"principals link {name} slack:T1/U1 --json").json
    assert set(linked["links"]) == {address, "slack:T1/U1"}
    assert shell("admin", f"principals unlink {name} slack:T1/U1 --json").json["links"] == [address]
    assert address in shell("admin", f"principals unlink {name} slack:T1/U1").err


def test_a_disabled_principal_is_listed_as_such(service, shell):
    name = service.customer
    service.token(name, "auditor")
    shell("admin", f"principals disable {name}")
    assert re.search(f"{name} +auditor .* disabled", shell("admin", "principals list").out)
    assert "enabled" in shell("admin", f"principals enable {name}").out


def test_a_token_is_revoked_by_its_listed_id(service, shell):
    service.token(service.customer, "auditor")
    [token] = shell("admin", f"token list --principal {service.customer} --json").json
    assert re.search(f"{token['id']} .* yes", shell("admin", f"token revoke {token['id']}").out)


def test_budgets_show_money_as_money(service, shell):
    service.propose(20_000)
    output = shell("operator", f"budgets --name per-customer --per {service.customer}").out
    assert re.search(r"day +1,000\.00 USD +200\.00 USD +0\.00 USD +800\.00 USD +\d{4}-", output)
