"""No route, MCP tool or page shows or changes anything of another tenant's."""

import re
from collections import defaultdict
from itertools import chain
from urllib.parse import quote

import pytest

from onceward.domain.authority.principals import Principal
from onceward.store.queries.access import tenants
from onceward.store.queries.lists import totals
from tests.gateway.support import Crm
from tests.support.world import World
from tests.tenants.leaks import places, probes
from tests.tenants.leaks.seed import MARK, PERSON, PROGRAM, SECRET, absent, keep_busy, seed, state

_NEW_EACH_TIME = re.compile(r"eyJ[\w.-]+|\b[a-z]+_[0-9a-z]{16,}|\b[0-9a-f]{8,}\b|[0-9]+")
_BANNER = re.compile(r'class="banner.*')


@pytest.fixture
def crm():
    with Crm() as running:
        yield running


def findings(world, theirs, generated):
    """Reads come first and assigning last, since a write may store a name that it was sent."""
    statuses = defaultdict(set)
    for probe in sorted(generated, key=lambda each: (each.writes, each.place == "owner")):
        where = f"{probe.route} as {probe.who}, with {probe.kind} in {probe.place}"
        value = theirs.get(probe.kind)
        answer = probe.send(value)
        statuses[probe.route].add(answer.status_code)
        if answer.status_code >= 500:
            yield f"{where} fails"
        if answer.status_code == 403 and not probe.kind:
            continue
        shown = _shown(answer, value)
        marks = (SECRET,) if probe.writes else (SECRET, MARK, *theirs.values())
        if found := [mark for mark in marks if mark in shown]:
            yield f"{where} shows {found[0]}"
        elif value and (probe.route, probe.place) not in places.TELL_THAT_A_NAME_IS_TAKEN:
            both = [shown, _shown(probe.send(absent(value)), absent(value))]
            if probe.writes:
                both = list(map(_outcome, both))
            if both[0] != both[1]:
                yield f"{where} tells that it exists: {_difference(*both)}"
    for route, seen in statuses.items():
        if not seen - {401, 422}:
            yield f"{route} refused every probe as malformed, so none reached the data"


def influences(world, generated):
    """The reads whose answers change when the other tenant acts."""
    reads = [
        each
        for each in generated
        if not (each.writes or each.kind) and each.who in (PERSON, PROGRAM)
    ]
    before = [probe.send(None).text for probe in reads]
    keep_busy(world)
    for probe, text in zip(reads, before, strict=True):
        if (now := probe.send(None).text) != text:
            yield f"{probe.route} as {probe.who} moves: {_difference(text, now)}"


def _shown(response, sent):
    text = f"{response.status_code} {response.text}"
    for form in (sent, quote(sent, safe=""), sent[:12], sent[-8:]) if sent else ():
        text = text.replace(form, "SENT")
    return text


def _outcome(shown):
    """A second write gets new ids, and a page that also shows the first."""
    return shown[:4] + _NEW_EACH_TIME.sub("", "".join(_BANNER.findall(shown)) or shown)


def _difference(one, other):
    at = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
    return [each[max(at - 60, 0) : at + 160] for each in (one, other)]


def require_no_leak(world, crm, surface):
    theirs, ours = seed(world, crm)
    generated = list(surface(world, ours))
    found = list(influences(world, generated))
    before = state(world, theirs)
    found += findings(world, theirs, generated)
    assert not found, "\n".join(found)
    assert state(world, theirs) == before


def test_no_route_leaks(world, crm):
    require_no_leak(world, crm, probes.of_api)


@pytest.mark.parametrize("surface", [probes.of_mcp, probes.of_console])
def test_no_tool_or_page_leaks(sqlite_url, provider, crm, surface):
    with World(sqlite_url, provider) as world:
        require_no_leak(world, crm, surface)


def test_a_removed_guard_or_an_unknown_route_is_caught(sqlite_url, provider, crm, monkeypatch):
    with World(sqlite_url, provider) as world:
        theirs, ours = seed(world, crm)
        api, console = (list(each(world, ours)) for each in (probes.of_api, probes.of_console))
        for owner, guard, answer, route in (
            (tenants, "overseen_by", [], "GET /v1/effects"),
            (Principal, "may_see", True, "GET /v1/effects/{id}/events"),
            (Principal, "knows_of", True, "GET /v1/effects/summary"),
            (totals, "_sees_whole_types", True, "GET /overview"),
        ):
            with monkeypatch.context() as patched:
                patched.setattr(owner, guard, lambda *_, answer=answer: answer)
                chosen = [each for each in (*api, *console) if each.route == route]
                assert any(chain(influences(world, chosen), findings(world, theirs, chosen))), guard

        world.app.get("/v1/widgets/{id}")(lambda id: id)
        world.app.openapi_schema = None
        with pytest.raises(AssertionError, match="does not know"):
            list(probes.of_api(world, ours))
