"""Pausing and resuming in the console, and what it says of each provider."""

import asyncio

from onceward.demo.provider import Reply
from tests.console.support import Visitor
from tests.recovery.support import ANSWER_LOST, declined, pause
from tests.recovery.test_pacing import queue, sends
from tests.recovery.test_waiting import answer_preconditions
from tests.support.configs import PRECONDITION, credit
from tests.support.world import ok


def with_mail(world):
    types = {"credit": credit(), "email": credit(provider="mail")}
    world.configure(types=types, providers={"mail": {"base_url": world.provider.url}})


def without_other_buttons(page, form):
    action, fields = page.form(form)
    return action, {name: value for name, value in fields.items() if name != "recalculate"}


def twice_at_once(visitor, page, form, **typed):
    action, fields = without_other_buttons(page, form)

    async def both():
        return await asyncio.gather(*(visitor.http.post(action, data=fields | typed) for _ in "12"))

    return [answer.status_code for answer in visitor.world.run(both())]


def start(visitor, page, **typed):
    action, fields = without_other_buttons(page, "first")
    return visitor.request("POST", action, data=fields | typed)


def history(world):
    return [e["kind"] for e in world.items("/v1/events", "admin") if e["stream"] == "pauses"]


def test_a_form_with_nothing_chosen_pauses_nothing_and_keeps_the_reason(world, op):
    with_mail(world)
    page = op.open("/pauses/new")
    assert not any("selected" in tag for tag in page.tags)
    for chosen in ({}, {"provider": "biling"}, {"provider": "mail", "type": "credit"}):
        refused = op.submit(page, "reason", chosen, reason="Outage.")
        assert (refused.status, refused.form("reason")[1]["reason"]) == (422, "Outage.")
    assert world.items("/v1/pauses") == []


def test_a_pause_holds_sends_until_it_is_lifted(world, provider, op, lead):
    page = op.submit(op.open("/pauses/new"), "reason", provider="billing", reason="Outage.")
    world.admit()
    world.work()
    assert "Provider billing Outage." in page.text and not provider.received("ada")
    assert "Paused Provider billing Outage." in lead.open("/overview").text
    [address] = (each for each in page.addresses if "/resume/" in each)
    op.submit(op.follow(address), "at_once")
    world.work()
    assert provider.applied("ada") == 1


def test_pausing_everything_says_what_it_will_hold(world, op):
    with_mail(world)
    queue(world, 3)
    page = op.open("/pauses/everything")
    assert "3 queued effects and every later send, of 2 types, to billing, mail" in page.text
    op.submit(page, "reason", reason="A leak.")
    world.work()
    assert sends(world) == 0


def test_a_double_tap_makes_one_pause_and_one_resume(world, op):
    form = op.open("/pauses/new")
    assert twice_at_once(op, form, "reason", provider="billing", reason="Down.") == [200, 200]
    [held] = world.items("/v1/pauses")
    page = op.open(f"/resume/{held['id']}")
    assert twice_at_once(op, page, "at_once") == [200, 200]
    assert "The pause is lifted." in op.submit(page, "at_once").text
    assert history(world) == ["paused", "resumed"]
    assert world.call("op", "DELETE", f"/v1/pauses/{held['id']}").status_code == 404


def test_a_late_tap_does_not_lift_a_pause_that_errors_brought_back(world, provider, op):
    held = pause(world)
    queue(world, 30)
    provider.script("c0", ANSWER_LOST)
    page = op.open(f"/resume/{held['id']}")
    assert "30 effects queued" in page.text and "at least 4 seconds" in page.text
    assert twice_at_once(op, page, "first", first="1") == [200, 200]
    assert "0 sent, 0 accepted, 30 queued" in op.open("/backlog").text
    world.work()
    for late in (start(op, page, first="1"), op.submit(page, "at_once")):
        assert late.status == 409 and "came back after you looked" in late.text
    world.work(over="1m")
    assert sends(world) == 1 and "after 1 sent and 0 accepted" in op.open("/backlog").text


def test_a_pace_at_which_some_would_expire_is_warned_of_first(world, op):
    held = pause(world)
    queue(world, 12, expires_in="1m")
    page = op.open(f"/resume/{held['id']}")
    bad = start(op, page, per_second="fast")
    assert (bad.status, bad.form("first")[1]["per_second"]) == (422, "fast")
    warned = start(op, page, first="1", per_second="0.1")
    assert "About 6 effects would expire first" in warned.text and not world.items("/v1/pacings")
    assert "Being paced" in start(op, warned).text


def test_an_open_breaker_offers_to_pace_its_queue(world, provider, op):
    world.configure(billing={"rate": "20/s", "breaker": {"failures": 2, "cooldown": "10m"}})
    for customer in ("ada", "bo"):
        provider.script(customer, ANSWER_LOST)
        world.admit(customer)
        world.work(over="1s")
    queue(world, 3)
    page = op.open("/overview")
    assert "Breaker open 2 sends in a row have failed" in page.text
    assert "Next try in 9 minutes At most 20/s" in page.text
    assert "/console/pace?provider=billing" in page.addresses
    assert twice_at_once(op, op.open("/pace?provider=billing"), "first") == [200, 200]
    assert len(world.items("/v1/pacings")) == 1
    assert "in force again" in op.submit(op.open("/backlog"), "stop").text


def test_a_provider_is_healthy_only_once_it_has_accepted_and_not_while_it_refuses(world, op):
    assert "billing No answer yet" in op.open("/overview").text
    world.admit()
    world.work()
    assert "billing Sending" in op.open("/overview").text
    for name in "cd":
        for number in range(15):
            world.provider.script(f"{name}{number}", declined(400))
        queue(world, 15, name)
        world.work()
    text = op.open("/overview").text
    assert "Refusing 30 sends in a row have been refused" in text and "Last error" in text
    world.admit("bo")
    world.work()
    assert "billing Sending" in op.open("/overview").text


def test_failing_preconditions_are_not_shown_as_sending(world, op):
    world.configure(types={"credit": credit(precondition=PRECONDITION)})
    world.admit("bo")
    world.work()
    answer_preconditions(world, lambda request: Reply(status=401))
    world.admit()
    world.work()
    text = op.open("/overview").text
    assert "billing Reads failing" in text and "401" in text and "Sending" not in text


def test_the_last_error_follows_scopes_and_erasure(world, provider, op):
    rule = {
        "when": "response.status == 400",
        "is": "refused",
        "message": "No account for ${params.customer}",
    }
    world.configure(types={"credit": credit(responses=[rule])})
    provider.script("zelda", declined(400))
    effect = world.admit("zelda", key="t/1", subject="u-7")
    world.work()
    assert "No account for zelda" in op.open("/overview").text
    world.enrol("narrow", "operator", scopes=["credit:customer/ada"])
    page = Visitor(world).sign_in("narrow").open("/overview")
    assert "A send was refused (status 400)." in page.text
    assert "zelda" not in page.text and effect["id"] not in page.response.text
    ok(world.call("admin", "POST", "/v1/erasures", {"subject": "u-7", "reason": "They asked."}))
    assert "zelda" not in op.open("/overview").text


def test_a_pause_marks_only_what_it_stops_and_an_approver_sees_who_and_why(world, lead):
    with_mail(world)
    effect = world.admit()
    pause(world, principal="agent")
    text = lead.open("/overview").text
    assert text.count("Some sends held Agent agent Incident. Paused by op") == 2
    assert "An operator has paused" in lead.look_at(effect).text
    pause(world, type="email")
    billing, mail = lead.open("/overview").text.split("Providers billing")[1].split(" mail ")
    assert "Paused Type email" in mail and "email" not in billing and "Some sends held" in billing
    assert "Pause sends" not in mail and lead.open("/pauses/new").status == 403
