"""The backlog's page."""

from urllib.parse import parse_qsl, urlsplit

from onceward.demo.provider import Reply
from tests.console.support import MISLEADING
from tests.outage.terminal import in_doubt
from tests.outage.test_backlog import outage
from tests.recovery.support import SLOWLY, declined, pause, recovering
from tests.support.configs import KEY, credit
from tests.support.world import ok


def links(page, path):
    """The query of each link to this path that names a situation, in the page's order."""
    addresses = (urlsplit(tag["href"]) for tag in page.tags if "situation=" in tag.get("href", ""))
    return [dict(parse_qsl(each.query)) for each in addresses if each.path == f"/console{path}"]


def test_it_shows_each_row_with_its_money_its_list_and_its_step(world, op):
    assert "Nothing is stuck" in op.open("/backlog").text
    outage(world)
    page = op.open("/backlog")
    assert "32 effects 2.00 EUR 90.30 USD began 5 minutes ago" in page.text
    assert "only a person can tell 7 effects 70.00 USD" in page.text
    assert "paused 20 effects 20.00 USD" in page.text
    listed = [
        len(op.open("/effects?provider={provider}&situation={situation}".format(**each)).ids)
        for each in links(page, "/effects")
    ]
    assert listed == [7, 20, 3, 2]
    steps = [(each["situation"], each["step"]) for each in links(page, "/group-steps/new")]
    assert steps[0] == ("needs_verdict", "resolve") and ("refused", "acknowledge") in steps
    assert ("needs_verdict", "redeliver") not in steps


def test_a_step_keeps_the_filters_that_the_row_was_counted_under(world, op):
    outage(world)
    page = op.open("/backlog?owner=post")
    assert "billing" not in {each["provider"] for each in links(page, "/effects")}
    assert {each["owner"] for each in links(page, "/group-steps/new")} == {"post"}


def test_only_an_operator_is_offered_steps(world, lead):
    outage(world)
    page = lead.open("/backlog")
    assert (len(links(page, "/effects")), links(page, "/group-steps/new")) == (4, [])


def test_it_warns_of_keys_that_lapse_and_effects_that_expire(world, op):
    world.configure(types={"credit": recovering(idempotency=KEY, backoff=SLOWLY)})
    in_doubt(world, ["ada"])
    pause(world)
    world.admit("bo", expires_in="20m"), world.admit("cy", expires_in="40m"), world.admit("di")
    text = op.open("/backlog").text
    assert "First key lapses in 58 minutes" in text
    assert "First expires in 20 minutes 2 expire within an hour" in text


def test_a_misspelt_name_is_corrected_and_the_right_ones_are_offered(world, op):
    [effect] = in_doubt(world, ["ada"])
    ok(world.step("op", effect, "assign", owner="night shift"))
    page = op.open("/backlog?owner=nigth shift")
    assert page.status == 422 and "did you mean night shift?" in page.text
    assert "Nothing is stuck" not in page.text
    offered = {tag["value"] for tag in page.tags if tag["tag"] == "option"}
    assert offered >= {"billing", "billing-oncall", "night shift"}


def test_an_owners_name_stays_text(world, op):
    [effect] = in_doubt(world, ["ada"])
    ok(world.step("op", effect, "assign", owner=MISLEADING.partition(" \u202e")[0]))
    assert "planted" not in {tag.get("id") for tag in op.open("/backlog").tags}


def test_the_navigation_counts_the_whole_backlog(world, op):
    assert "Backlog Effects" in op.open("/types").text
    outage(world)
    assert "Backlog 32" in op.open("/types").text


def test_waiting_for_evidence_is_counted_but_raises_no_alarm(world, op):
    world.configure(types={"credit": credit(evidence={"kind": "human"})})
    in_doubt(world, ["ada"], Reply())
    assert 'Backlog <span class="count plain">1' in op.open("/types").response.text
    in_doubt(world, ["bo"])
    assert 'Backlog <span class="count bad">2' in op.open("/types").response.text


def test_a_group_step_shows_while_it_runs(world, op):
    outage(world)
    form = op.open("/group-steps/new?step=acknowledge&provider=billing&situation=refused")
    op.submit(op.submit(form, "reason", reason="Seen."), "start")
    assert "Running now Acknowledge 3 effects" in op.open("/backlog").text


def test_the_timeline_tells_a_note_and_an_acknowledgement_from_an_assignment(world, op):
    [effect] = in_doubt(world, ["ada"], declined(400))
    ok(world.step("op", effect, "note", reason="Asked the bank."))
    ok(world.step("op", effect, "acknowledge", reason="Paid by hand."))
    text = op.look_at(effect).text
    assert "Acknowledged" in text and "They wrote: Asked the bank." in text
    assert "Assigned" not in text


def test_a_provider_is_shown_with_its_health_and_its_pause(world, op):
    outage(world)
    billing = op.open("/backlog").text.partition("billing 30 effects")[2].partition("Unknown")[0]
    assert "Paused Provider billing Incident." in billing
