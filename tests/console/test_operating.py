"""Pauses, an operator's single steps, and the timeline that they leave."""

from onceward.demo.provider import Reply
from tests.console.support import billing
from tests.support.configs import LOOKUP, READ_BACK, credit
from tests.support.world import ok


def lost(world, customer="ada", amount=100, **keys):
    world.provider.script(customer, Reply(drop=True))
    effect = world.admit(customer, amount, **keys)
    world.work()
    return effect


def test_the_timeline_keeps_sent_accepted_and_verified_apart(world, op):
    world.configure(**billing(evidence=READ_BACK))
    effect = world.admit()
    [job] = world.claim()
    assert "1 attempt" in (text := op.look_at(effect).text) and "No acceptance seen" in text
    world.record(world.perform(job))
    text = op.look_at(effect).text
    assert "Observed: the provider accepted it" in text and "Verified Needs the provider's" in text
    world.work(over="5m")
    text = op.look_at(effect).text
    assert "Verified by evidence" in text and "Asserted" not in text


def test_a_verdict_is_marked_as_a_persons_word(world, op):
    effect = lost(world)
    verdict = {"outcome": "happened", "reason": "On the statement."}
    broken = op.take(effect, "resolve", verdict | {"result.id": "cr_7"}, reason=" ")
    assert (broken.status, broken.form("resolve")[1]["outcome"]) == (422, "happened")
    page = op.submit(broken, "resolve", verdict)
    assert "By a person: op" in page.text and "by evidence" not in page.text.lower()
    assert "Asserted by a person" in op.open("/effects").text
    assert world.get(effect)["result"] == {"id": "cr_7"}


def test_a_resend_that_could_repeat_it_needs_the_box_ticked(world, provider, op):
    effect = lost(world)
    refused = op.take(effect, "redeliver", reason="They say it never came.")
    world.work()
    assert (refused.status, len(provider.received("ada"))) == (409, 1)
    page = op.submit(refused, "redeliver", accept_duplicate="yes")
    world.work()
    assert "The risk of a duplicate was accepted" in page.text
    assert len(provider.received("ada")) == 2


def test_reconciling_asks_the_provider_and_sends_nothing(world, provider, op):
    world.configure(**billing(recovery={"lookup": LOOKUP}))
    effect = lost(world)
    assert "Evidence from a lookup" in op.take(effect, "reconcile").text
    assert (world.get(effect)["state"], len(provider.received("ada"))) == ("verified", 1)


def test_assigning_and_cancelling(world, op):
    effect = world.admit()
    assert "Owner payments" in op.take(effect, "assign", owner=" payments ").text
    op.take(effect, "cancel")
    assert world.get(effect)["state"] == "cancelled"


def test_compensating_leads_to_the_new_effect(world, op):
    undo = {"type": "undo", "params": {"customer": "${params.customer}", "amount": 1}}
    undoable = credit(reversibility="compensable", compensation=undo)
    world.configure(types={"credit": undoable, "undo": credit()})
    effect = world.admit()
    world.work()
    page = op.take(effect, "compensate", reason="A mistake.")
    assert page.url.path == f"/console/effects/{world.get(effect)['compensated_by']}"
    assert f"Compensates {effect['id']}" in page.text


def test_stages_link_to_each_other(world, op):
    first = world.admit("ada")
    second = world.admit("bo", after={"refund": first["id"]})
    assert (op.look_at(first).ids, op.look_at(second).ids) == ([second["id"]], [first["id"]])


def test_an_effect_outlives_its_payloads_and_its_type(world, op):
    world.configure(**billing(evidence=READ_BACK))
    effect = world.admit("zelda", key="t/1", subject="u-7", reason="For zelda.")
    world.work(over="5m")
    ok(world.call("admin", "POST", "/v1/erasures", {"subject": "u-7", "reason": "They asked."}))
    world.configure(types={"other": credit()})
    page = op.look_at(effect)
    assert "have been erased" in page.text and "Verified by evidence" in page.text
    assert "zelda" not in page.text and "It gave no reason" not in page.text and not page.steps
    assert op.open("/effects").ids == [effect["id"]]


def test_an_erased_effect_is_not_named_by_its_neighbours(world, op):
    effect = world.admit("zelda", key="t/1", subject="u-7")
    world.admit("zelda", key="t/2")
    world.work()
    ok(world.call("admin", "POST", "/v1/erasures", {"subject": "u-7", "reason": "They asked."}))
    assert "zelda" not in op.look_at(effect).response.text
