"""Steps from a page that is no longer current: sent twice, overtaken, or too late."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from onceward.demo.provider import Reply
from tests.console.support import Visitor, billing
from tests.support.configs import KEY, LARGE, LOOKUP, PRECONDITION, credit
from tests.support.world import ok

UNDO = {"type": "undo", "params": {"customer": "${result.id}", "amount": 1}}
HAPPENED = {"outcome": "happened", "reason": "On the statement."}


def undoable(world):
    kind = credit(reversibility="compensable", compensation=UNDO)
    world.configure(types={"credit": kind, "undo": credit()})


def pending(world, **keys):
    world.configure(**billing(**keys))
    return world.admit("ada", 15000)


def voted(world):
    effect = pending(world, policy=LARGE | {"approvals": 2})
    return ok(world.step("lead", effect, "approve"))


def sent(world, *replies):
    world.provider.script("ada", *replies)
    effect = world.admit()
    world.work()
    return effect


def lost(world):
    return sent(world, Reply(drop=True))


def findable(world):
    world.configure(**billing(recovery={"lookup": LOOKUP}))
    return lost(world)


def refused(world):
    return sent(world, Reply(status=400))


def to_confirm(world):
    world.configure(**billing(evidence={"kind": "human"}))
    return sent(world)


def verified(world):
    undoable(world)
    return sent(world)


WHY = {"reason": "Checked."}
STEPS = [
    ("lead", pending, "approve", {}),
    ("lead", pending, "amend", {"params.amount": "120"}),
    ("lead", pending, "reject", WHY),
    ("lead", voted, "revoke", WHY),
    ("lead", to_confirm, "confirm", {"outcome": "happened"}),
    ("lead", to_confirm, "confirm", {"outcome": "not_happened"}),
    ("op", pending, "cancel", {}),
    ("op", lost, "cancel", {}),
    ("op", lost, "resolve", HAPPENED | {"result.id": "ob_45"}),
    ("op", lost, "redeliver", WHY | {"accept_duplicate": "yes"}),
    ("op", lost, "assign", {"owner": "payments"}),
    ("op", lost, "note", WHY),
    ("op", refused, "acknowledge", WHY),
    ("op", verified, "compensate", WHY),
]


def banners(page):
    return [tag["class"] for tag in page.tags if tag.get("role") == "alert"]


@pytest.mark.parametrize(("who", "prepare", "step", "typed"), STEPS)
def test_a_double_tap_is_one_action_shown_as_done_even_on_two_nodes(
    world, who, prepare, step, typed
):
    effect, person = prepare(world), Visitor(world).sign_in(who)
    page = person.amending(effect) if step == "amend" else person.look_at(effect)
    before = len(world.events(effect))

    with world.another_node() as other, ThreadPoolExecutor() as threads:
        elsewhere = Visitor(other)
        elsewhere.http.cookies = person.http.cookies
        racing = threads.map(lambda each: each.submit(page, step, typed), (person, elsewhere))
        answers = [*racing, person.submit(page, step, typed)]
    assert [(each.status, banners(each)) for each in answers] == [(200, [])] * 3
    kinds = [each["kind"] for each in world.events(effect)[before:] if each["actor"] == who]
    assert kinds and len(kinds) == len(set(kinds))


def test_a_second_tap_does_not_ask_the_provider_again(world, op):
    effect = findable(world)
    page = op.look_at(effect)
    op.submit(page, "reconcile")
    calls = len(world.provider.requests)
    assert "The provider answered" in op.submit(page, "reconcile").text
    assert len(world.provider.requests) == calls


def test_a_second_tap_after_the_redelivery_has_failed_sends_nothing(world, provider, op):
    effect = sent(world, Reply(status=400), Reply(status=400))
    page = op.look_at(effect)
    for _ in range(2):
        assert op.submit(page, "redeliver", WHY).status == 200
        world.work()
    assert len(provider.received("ada")) == 2


def test_another_persons_step_is_not_passed_off_as_hers(world, lead):
    effect = pending(world)
    page = lead.look_at(effect)
    ok(world.step("boss", effect, "reject", **WHY))
    answer = lead.submit(page, "reject", WHY)
    assert answer.status == 409 and "What you typed not recorded Checked." in answer.text


def test_her_other_verdict_is_not_passed_off_as_this_one(world, op):
    page = op.look_at(effect := lost(world))
    op.submit(page, "resolve", HAPPENED)
    answer = op.submit(page, "resolve", HAPPENED, outcome="unknown")
    assert (answer.status, world.get(effect)["state"]) == (409, "verified")


def test_an_assignment_that_was_replaced_is_not_shown_as_done(world, op):
    page = op.look_at(effect := lost(world))
    op.submit(page, "assign", owner="payments")
    ok(world.step("op", effect, "assign", owner="risk"))
    assert op.submit(page, "assign", owner="payments").status == 409


def test_retries_do_not_refuse_an_assignment_but_the_api_keeps_its_version(world, op):
    world.configure(**billing(recovery={"idempotency": KEY}))
    effect = sent(world, *[Reply(status=503)] * 8)
    page, version = op.look_at(effect), world.get(effect)["version"]
    assert "billing-oncall" not in [tag["value"] for tag in page.tags if tag["tag"] == "option"]
    assert "op" in [tag["value"] for tag in page.tags if tag["tag"] == "option"]
    world.work(over="5s")
    assert world.step("op", effect, "assign", owner="risk", version=version).status_code == 409
    assert "It is assigned" in op.submit(page, "assign", owner="payments").text


def test_a_new_attempt_refuses_a_verdict(world, op):
    world.configure(**billing(recovery={"idempotency": KEY}))
    effect = sent(world, *[Reply(drop=True)] * 5)
    page = op.look_at(effect)
    world.work(over="5s")
    answer = op.submit(page, "resolve", HAPPENED)
    assert (answer.status, answer.form("resolve")[1]["reason"]) == (409, HAPPENED["reason"])


def test_facts_refuse_a_step_only_if_she_was_shown_others(world, provider, lead):
    effect = pending(world, precondition=PRECONDITION | {"facts": {"read": "${string(now)}"}})
    before_the_read = lead.look_at(effect)
    world.work()
    boss = Visitor(world).sign_in("boss")
    with_facts = boss.look_at(effect)
    assert lead.submit(before_the_read, "approve").status == 200
    world.clock.advance("1m")
    provider.script("ada", Reply(status=429))
    world.work()
    answer = boss.submit(with_facts, "approve")
    assert answer.status == 409 and "What the provider says about it has changed" in answer.text


def test_a_rejection_does_not_overrule_an_approval_that_she_has_not_seen(world, lead):
    page = lead.look_at(effect := pending(world))
    ok(world.step("boss", effect, "approve"))
    answer = lead.submit(page, "reject", WHY)
    assert answer.status == 409 and "Someone else has approved it" in answer.text
    lead.submit(answer, "reject")
    assert world.get(effect)["state"] == "rejected"


def test_a_vote_can_be_taken_back_after_anothers(world, lead):
    page = lead.look_at(effect := voted(world))
    ok(world.step("boss", effect, "approve"))
    assert "Your approval is taken back." in lead.submit(page, "revoke", WHY).text
    assert world.get(effect)["state"] == "pending"


@pytest.mark.parametrize("is_answered", [False, True])
def test_taking_back_a_vote_too_late_says_that_the_call_had_left(world, lead, is_answered):
    page = lead.take(pending(world), "approve")
    [job] = world.claim()
    if is_answered:
        world.record(world.perform(job))
    answer = lead.submit(page, "revoke", WHY)
    assert "the call had already left" in answer.text
    assert "banner wait" in [tag.get("class") for tag in answer.tags if tag.get("role") == "status"]


def test_cancelling_in_doubt_is_no_error(world, op):
    answer = op.take(lost(world), "cancel")
    assert "Further sends are stopped; it may already have happened." in answer.text
    assert (answer.status, banners(answer)) == (200, [])


def test_a_result_that_is_left_out_can_be_added_for_the_compensation(world, op):
    undoable(world)
    effect = lost(world)
    assert "Needed by its compensation." in op.look_at(effect).text
    page = op.take(effect, "resolve", HAPPENED)
    assert "Id is left out, and its compensation will need it." in page.text
    page = op.submit(page, "compensate", WHY)
    assert "its result has no id. Resolve it again as happened" in page.text
    op.submit(op.submit(page, "resolve", HAPPENED | {"result.id": " ob_45 "}), "compensate", WHY)
    compensation = world.get({"id": world.get(effect)["compensated_by"]})
    assert compensation["params"]["customer"] == "ob_45"


def test_a_corrected_verdict_replaces_the_result_and_offers_redelivery(world, op):
    effect = lost(world)
    for reference, result in (("ob_45", {"id": "ob_45"}), ("", None), ("46", {"id": "46"})):
        op.take(effect, "resolve", HAPPENED | {"result.id": reference})
        assert world.get(effect)["result"] == result
    world.clock.advance("10m")
    page = op.take(effect, "resolve", HAPPENED, outcome="not_happened")
    assert world.get(effect)["result"] is None
    assert "The provider did not refuse it" in page.text and "redeliver" in page.steps


def test_a_decision_in_the_queue_leads_to_the_next_effect_also_after_an_amendment(world, lead):
    first, second = pending(world), world.admit("bo", 16000)
    page = lead.open(f"/effects/{first['id']}?via=inbox")
    form = lead.follow(next(each for each in page.addresses if "/amend" in each))
    page = lead.submit(lead.submit(form, "amend", {"params.amount": "120"}), "approve")
    assert page.url.path.endswith(second["id"])
    assert lead.submit(page, "reject", WHY).url.path == "/console"
