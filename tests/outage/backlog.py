"""Reads the backlog, and holds it to its sums and its lists each time."""

from collections import Counter

from tests.support.world import ok


def picture(world, who="op", **filters):
    whole = ok(world.call(who, "GET", "/v1/backlog", params=filters))
    assert_adds_up(whole, whole["providers"])
    seen = []
    for provider in whole["providers"]:
        assert_adds_up(provider, provider["rows"])
        for row in provider["rows"]:
            chosen = filters | {"provider": row["provider"], "situation": row["situation"]}
            listed = world.items("/v1/effects", who, limit=500, **chosen)
            assert_adds_up(row, [{"count": 1, "totals": [each["charge"]]} for each in listed])
            assert {each["next_step"] for each in listed} == {row["next_step"]}
            for each in listed:
                assert row["step"] in (None, *each["next_actions"], *each["more_actions"])
            seen += [each["id"] for each in listed]
    assert len(seen) == len(set(seen))
    return whole


def rows(world, who="op", **filters):
    providers = picture(world, who, **filters)["providers"]
    return [row for provider in providers for row in provider["rows"]]


def counts(world, who="op", **filters):
    return sum(
        (Counter({row["situation"]: row["count"]}) for row in rows(world, who, **filters)),
        Counter(),
    )


def assert_adds_up(whole, parts):
    assert whole["count"] == sum(part["count"] for part in parts)
    assert money([whole]) == money(parts)


def money(parts):
    sums = Counter()
    for part in parts:
        for charge in filter(None, part["totals"]):
            sums[charge["unit"]] += charge["amount"]
    return sums
