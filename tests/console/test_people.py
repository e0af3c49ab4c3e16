"""People are shown by name and email, and an effect says whose approval it still needs."""

import pytest

from tests.console.support import Visitor, billing
from tests.support.configs import LARGE
from tests.support.oidc import issuer, oidc  # noqa: F401

DANA = {"name": "Dana Lee", "email": "dana@example.com"}


@pytest.fixture
def token_of(world, issuer):  # noqa: F811
    world.configure(**billing(), oidc=oidc(issuer))
    return issuer.token


def signed_on(world, token):
    visitor = Visitor(world)
    visitor.submit(visitor.open("/sign-in"), "token", token=token)
    return visitor


def test_a_vote_carries_the_voters_name_and_email(world, token_of):
    effect = world.admit("ada", 15000)
    signed_on(world, token_of(**DANA)).take(effect, "approve")
    [vote] = world.get(effect)["approval"]["votes"]
    assert (vote["display_name"], vote["email"]) == ("Dana Lee", "dana@example.com")
    assert vote["by"].endswith("#u-1")


def test_an_effects_page_never_names_her_by_her_subject(world, token_of):
    effect = world.admit("ada", 15000)
    page = signed_on(world, token_of(**DANA)).take(effect, "approve")
    assert "Dana Lee <dana@example.com> approved it" in page.text
    assert "Approved by Dana Lee <dana@example.com>." in page.text
    assert "#u-1" not in page.text


@pytest.mark.parametrize(
    ("claims", "shown"),
    [
        ({"name": "Boss <boss@example.com>"}, "dana@example.com"),
        ({"name": "Boss\u202e"}, "dana@example.com"),
        ({"email_verified": False}, "Dana Lee <{issuer}#u-1>"),
        ({"email": ...}, "Dana Lee <{issuer}#u-1>"),
    ],
)
def test_a_chosen_name_cannot_pass_for_someone_else(world, issuer, token_of, claims, shown):  # noqa: F811
    page = signed_on(world, token_of(**DANA | claims)).take(world.admit("ada", 15000), "approve")
    assert f"Approved by {shown.format(issuer=issuer.url)}." in page.text


def test_a_name_follows_the_newest_token_that_has_one(world, token_of):
    older = token_of(**DANA)
    world.clock.advance("1m")
    renamed = token_of(**DANA | {"name": "Dana Ray"})
    world.clock.advance("1m")
    for token in (older, renamed, token_of(), older):
        visitor = signed_on(world, token)
    assert (
        "Dana Ray <dana@example.com> approved"
        in visitor.take(world.admit("ada", 15000), "approve").text
    )


def test_it_says_who_is_still_needed_rule_by_rule(world, issuer):  # noqa: F811
    rules = [LARGE | {"name": group, "from": group} for group in ("leads", "finance")]
    world.configure(**billing() | {"policy": rules}, oidc=oidc(issuer))
    effect = world.admit("ada", 15000)
    page = signed_on(world, issuer.token(**DANA)).take(effect, "approve")
    assert page.text.count("Still needed") == 1
    assert "Still needed 1 approval from finance, for the rule “finance”." in page.text
    [needed] = world.get(effect)["approval"]["needed"]
    assert (needed["group"], needed["approvals"]) == ("finance", 1)
