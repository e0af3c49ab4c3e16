"""Approving or rejecting several effects that were reviewed together."""

import pytest

from onceward.demo.provider import Reply
from onceward.domain.views.cautions import Caution
from onceward.ledger.queries.selection import MOST_SELECTED
from tests.console.mail import letter, mailing
from tests.console.support import MISLEADING, SPELT_OUT, billing
from tests.support.configs import LARGE
from tests.support.world import ok


@pytest.fixture
def three(world):
    world.configure(**billing())
    return [world.admit(name, 15000) for name in ("ada", "bo", "cy")]


def review_all(visitor):
    [address] = [each for each in visitor.open().addresses if "/selection?" in each]
    return visitor.follow(address)


def decide(visitor, page, step="approve", **typed):
    return visitor.submit(page, "reason", step=step, **typed)


def states(world, effects):
    return [world.get(each)["state"] for each in effects]


def test_each_ticked_effect_gets_one_vote_however_often_the_form_is_sent(world, lead, three):
    page = review_all(lead)
    assert "Together: 450.00 USD" in page.text
    assert states(world, three) == ["pending"] * 3
    for _ in range(2):
        result = decide(lead, page, **{three[1]["id"]: ""})
        assert "You approved 2 of 2 300.00 USD" in result.text
        assert states(world, three) == ["authorized", "pending", "authorized"]
        assert [each["kind"] for each in world.events(three[0])].count("approved") == 1


def test_one_that_changed_or_was_decided_meanwhile_is_left_and_named(world, lead, three):
    page = review_all(lead)
    world.enrol("other", "approver")
    ok(world.step("other", three[0], "amend", params={"customer": "ada", "amount": 90000}))
    ok(world.step("other", three[1], "reject", reason="Fraud."))
    result = decide(lead, page)
    assert states(world, three) == ["pending", "rejected", "authorized"]
    assert "You approved 1 of 3" in result.text
    assert "It changed after you reviewed it" in result.text
    assert "Rejected by other: Fraud." in result.text


def test_a_vote_that_is_not_the_last_says_who_is_still_needed(world, lead):
    world.configure(**billing(LARGE | {"approvals": 2}))
    world.admit("ada", 15000)
    assert "Waits for 1 approval from any approver." in decide(lead, review_all(lead)).text


def test_a_rejection_needs_a_reason_and_the_refused_form_keeps_its_ticks(world, lead, three):
    page = review_all(lead)
    world.enrol("other", "approver")
    ok(world.step("other", three[2], "amend", params={"customer": "cy", "amount": 90000}))
    refused = decide(lead, page, "reject", **{three[0]["id"]: ""})
    assert (refused.status, states(world, three)) == (422, ["pending"] * 3)
    assert "Fill this in" in refused.text
    assert "It changed after you ticked it" in refused.text
    assert "You rejected 1 of 1" in decide(lead, refused, "reject", reason="No receipt.").text
    assert states(world, three) == ["pending", "rejected", "pending"]
    assert "No receipt." in world.get(three[1])["cause"]["message"]


def test_a_rejection_does_not_overrule_an_approval_that_she_has_not_seen(world, lead, three):
    page = review_all(lead)
    world.enrol("other", "approver")
    ok(world.step("other", three[0], "approve"))
    assert "Approved by other" in decide(lead, page, "reject", reason="No.").text
    assert states(world, three) == ["authorized", "rejected", "rejected"]


def test_one_with_a_warning_is_shown_in_full_and_starts_unticked(world, lead):
    world.configure(**billing())
    params = {"customer": "ada", "amount": 15000, "memo": MISLEADING}
    effect = world.admit(params=params)
    page = review_all(lead)
    assert SPELT_OUT in page.text
    assert "Tick at least one" in decide(lead, page).text
    assert states(world, [effect]) == ["pending"]


def redelivered(world):
    world.provider.script("ada", Reply(drop=True))
    effect = world.admit("ada", 15000)
    ok(world.step("lead", effect, "approve"))
    world.work()
    return ok(world.step("op", effect, "redeliver", accept_duplicate=True))


def asked_again(world):
    ok(world.step("lead", world.admit("ada", 15000), "reject"))
    return world.admit("ada", 15000, key="again")


@pytest.mark.parametrize(
    ("doubtful", "why"),
    [(redelivered, Caution.ATTEMPTED), (asked_again, Caution.AFTER_REJECTION)],
)
def test_one_whose_past_calls_for_care_starts_unticked(world, lead, doubtful, why):
    world.configure(**billing())
    effects = [doubtful(world), world.admit("bo", 15000)]
    page = review_all(lead)
    assert why in page.text.lower()
    assert effects[0]["id"] in {tag.get("name") for tag in page.tags}
    decide(lead, page)
    assert states(world, effects) == ["pending", "authorized"]


def test_an_email_is_shown_as_it_will_be_read(world, lead):
    world.configure(**mailing())
    honest = world.admit("a", type="smtp", params=letter(text="Your money is on its way."))
    world.admit("b", type="smtp", params=letter(text="Hi", to=["ada@ex\u0430mple.com"]))
    page = review_all(lead)
    assert "Subject Your refund Your money is on its way." in page.text
    assert "mixes Latin and Cyrillic" in page.text
    assert [name for name in page.form("reason")[1] if name.startswith("eff_")] == [honest["id"]]


def test_what_is_staged_behind_an_effect_is_shown(world, lead, three):
    world.admit("staged", 700, after={"first": three[0]["id"]})
    assert "Credit 7.00 USD to staged" in review_all(lead).text


def test_one_that_is_not_hers_to_approve_is_left_out(world, lead, three):
    address = review_all(lead).url
    ok(world.step("lead", three[0], "approve"))
    page = lead.follow(address)
    assert "1 left out" in page.text
    assert three[0]["id"] not in page.form("reason")[1]


def test_a_link_cannot_make_the_result_claim_a_decision(lead, three):
    for step, verb in {"approve": "approved", "reject": "rejected"}.items():
        page = lead.open(f"/selection/result?step={step}&done={three[0]['id']}")
        assert f"You {verb} 0 of 1" in page.text


def test_a_selection_must_be_of_a_size_that_can_be_reviewed(lead, op, three):
    assert "Tick the ones" in lead.open("/selection").text
    page = lead.open("/selection?" + "&".join(f"id=eff_{n}" for n in range(MOST_SELECTED + 1)))
    assert (page.status, f"At most {MOST_SELECTED}" in page.text) == (422, True)
    assert lead.open("/selection?id=eff_0").status == 404
    assert op.open(f"/selection?id={three[0]['id']}").status == 403
