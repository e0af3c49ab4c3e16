"""People are shown by name and email, and an effect says whose approval it still needs."""

import pytest

from tests.console.support import Visitor, billing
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
