"""What an approver sees, and what their forms do."""

import pytest

from tests.console.support import MISLEADING, SPELT_OUT, Visitor, billing
from tests.support.configs import LARGE, PRECONDITION, credit
from tests.support.world import ok


@pytest.fixture(autouse=True)
def _billing(world):
    world.configure(**billing())


def with_memo(memo, amount=15000):
    return {"customer": "ada", "amount": amount, "memo": memo}


def test_the_page_has_all_that_a_decision_needs(world, lead):
    world.configure(**billing(precondition=PRECONDITION))
    ok(world.step("boss", world.admit("ada", 90000, key="first"), "reject", reason="Too much."))
    effect = world.admit("ada", 45000, reason="Billed twice.", subject="ada@example.com")
    world.work()
    page = lead.look_at(effect)
    for expected in (
        "Credit 450.00 USD to ada",
        "amount 450.00 USD",
        "The provider says currency USD",
        "The agent says unchecked Billed twice. Proposed by agent, on behalf of ada@example.com",
        "Reason given: Billed twice.",
        "The rule “large” asks for 1 approval from any approver.",
        "4,550.00 USD left",
        "Rejected by boss: Too much.",
    ):
        assert expected in page.text
    assert page.steps == {"approve", "amend", "reject"}


def test_a_repeat_is_named_beside_the_decision_and_its_task_is_a_link(world, lead):
    task = "ticket 7 & <b>8</b>"
    first = world.admit(task=task)
    other = world.admit("bob")
    second = world.admit(key="again", task=task, repeat_of=first["id"])
    page = lead.look_at(second)
    assert f"This is a deliberate repeat of {first['id']}" in page.text
    [address] = [each for each in page.addresses if "?task=" in each]
    listed = lead.follow(address).ids
    assert (first["id"] in listed, second["id"] in listed, other["id"] in listed) == (
        True,
        True,
        False,
    )


def test_yen_have_no_cents(world, lead):
    types = {"credit": credit(charge={"amount": "${params.amount}", "unit": "JPY"})}
    world.configure(types=types, policy=[LARGE])
    assert "Approve 15,000 JPY" in lead.look_at(world.admit("ada", 15000)).text


def test_an_approval_sends_it_once_however_often_it_is_clicked(world, provider, lead):
    effect = world.admit("ada", 15000)
    page = lead.look_at(effect)
    for _ in range(2):
        assert "Your approval is recorded" in lead.submit(page, "approve", reason="Fair.").text
        world.work()
    votes = world.get(effect)["approval"]["votes"]
    assert [(vote["by"], vote["reason"]) for vote in votes] == [("lead", "Fair.")]
    assert len(provider.received("ada")) == 1
    assert "Your approval is recorded" not in lead.look_at(effect).text


def test_an_old_tab_cannot_approve_an_amended_effect(world, provider, lead):
    effect = world.admit("ada", 15000)
    old_tab = lead.look_at(effect)
    ok(world.step("boss", effect, "amend", params={"customer": "ada", "amount": 99000}))
    answer = lead.submit(old_tab, "approve")
    world.work()
    assert answer.status == 409
    assert "It changed after you opened it" in answer.text and "Approve 990.00 USD" in answer.text
    assert (world.get(effect)["approval"]["votes"], provider.received("ada")) == ([], [])


def test_an_old_tab_cannot_undo_an_amendment_even_at_the_second_try(world, lead):
    effect = world.admit(params=with_memo("old"))
    old_tab = lead.amending(effect)
    ok(world.step("boss", effect, "amend", params=with_memo("new")))
    answer = lead.submit(old_tab, "amend", {"params.amount": "120"})
    assert (answer.status, answer.form("amend")[1]["params.memo"]) == (409, "new")
    assert world.get(effect)["params"] == with_memo("new")
    lead.submit(answer, "amend")
    assert world.get(effect)["params"] == with_memo("new", 12000)


def test_whoever_loses_a_race_is_told_whose_decision_stands(world, lead):
    effect = world.admit("ada", 15000)
    page = lead.look_at(effect)
    Visitor(world).sign_in("boss").take(effect, "reject", reason="Not owed.")
    answer = lead.submit(page, "approve")
    assert answer.status == 409 and "Rejected by boss: Not owed." in answer.text
    assert world.get(effect)["state"] == "rejected"


def test_a_late_approval_is_not_reported_as_given(world, lead):
    effect = world.admit("ada", 15000, expires_in="10m")
    page = lead.look_at(effect)
    world.clock.advance("11m")
    answer = lead.submit(page, "approve")
    assert answer.status == 409 and "Your approval is recorded" not in answer.text
    assert world.get(effect)["state"] == "expired"


def test_one_of_two_votes_can_be_taken_back(world, lead):
    world.configure(**billing(LARGE | {"approvals": 2}))
    effect = world.admit("ada", 15000)
    page = lead.take(effect, "approve")
    assert "Still needed 1 approval" in page.text and "approve" not in page.steps
    assert "You have approved it." in lead.open("?tab=others").text
    assert "Still needed 2 approvals" in lead.submit(page, "revoke", reason="Too hasty.").text


def test_a_rejection_needs_a_reason(world, lead):
    effect = world.admit("ada", 15000)
    answer = lead.take(effect, "reject", reason="  ")
    assert answer.status == 422 and "Fill this in." in answer.text
    assert world.get(effect)["state"] == "pending"


def test_misleading_text_is_shown_whole_and_inert(world, lead):
    memo = "start " + "x" * 20_000 + MISLEADING
    params = {"customer": "ada\u202e<i>", "amount": 15000, "memo": memo}
    effect = world.admit(params=params, reason=MISLEADING)
    page = lead.look_at(effect)
    assert f"memo start {'x' * 20_000}{SPELT_OUT}" in page.text
    assert f"The agent says unchecked {SPELT_OUT}" in page.text
    assert "has invisible or control characters" in page.text
    for each in (page, lead.open(), lead.open("/effects")):
        assert "to ada<U+202E><i>" in each.text
        assert not {"b", "i"} & {tag["tag"] for tag in each.tags}
        assert not set("\u202e\x1b\u200b") & set(each.response.text)


@pytest.mark.parametrize("memo", [MISLEADING, "\nfirst\n\nlast\n", "a\r\nb\tc", " Zoë & 😀 ", ""])
def test_lowering_the_amount_leaves_other_parameters_exactly_alone(world, lead, memo):
    effect = world.admit(params=with_memo(memo))
    page = lead.take(effect, "amend", {"params.amount": " 120 "})
    assert world.get(effect)["params"] == with_memo(memo, 12000)
    assert "approve" in page.steps


def test_whoever_changes_more_than_the_amount_is_told_that_another_must_approve(world, lead):
    effect = world.admit("ada", 15000)
    assert "Nothing was changed" in lead.take(effect, "amend").text
    page = lead.take(effect, "amend", {"params.memo": "Sorry.\r\nTruly."})
    assert world.get(effect)["params"] == with_memo("Sorry.\nTruly.")
    assert "approve" not in page.steps and "someone else must approve it" in page.text
    lead.take(effect, "amend", {"params.memo": ""})
    assert "memo" not in world.get(effect)["params"]


@pytest.mark.parametrize("typed", ["1,200", "1.200", "€120", "120.005"])
def test_an_amount_that_could_mean_two_things_is_refused_and_the_form_is_kept(world, lead, typed):
    effect = world.admit("ada", 15000)
    answer = lead.take(effect, "amend", {"params.amount": typed}, reason="Half\tof it.")
    assert answer.status == 422
    assert [tag["name"] for tag in answer.tags if "aria-invalid" in tag] == ["params.amount"]
    kept = answer.form("amend")[1]
    assert (kept["params.amount"], kept["reason"]) == (typed, "Half\tof it.")
    assert world.get(effect)["params"]["amount"] == 15000


def test_only_an_approver_sees_a_sensitive_parameter(world, lead, op):
    world.configure(**billing(sensitive=["memo"]))
    effect = world.admit(params=with_memo("IBAN 123"))
    assert "IBAN 123" in lead.look_at(effect).text
    lead.take(effect, "approve")
    world.work()
    assert "IBAN 123" not in op.look_at(effect).response.text


def test_a_form_gives_no_right_that_its_sender_lacks(world, op):
    effect = world.admit("ada", 15000)
    page = op.look_at(effect)
    assert page.steps == {"assign", "note", "cancel"}
    assert op.submit(page, "cancel", step="approve").status == 403
    assert op.submit(page, "cancel", step="explode").status == 422
    assert op.submit(page, "cancel", version="").status == 422
    assert op.submit(page, "cancel", reason="a\0b").status == 422
    assert world.get(effect)["version"] == effect["version"]


@pytest.mark.parametrize(("said", "state"), [("happened", "verified"), ("not_happened", "failed")])
def test_a_person_confirms_what_no_provider_can(world, lead, said, state):
    world.configure(**billing(evidence={"kind": "human"}))
    effect = world.admit()
    world.work()
    assert lead.open().ids == [effect["id"]]
    page = lead.take(effect, "confirm", outcome=said)
    assert (world.get(effect)["state"], lead.open().ids) == (state, [])
    assert "Asserted by a person" in page.text and "evidence" not in page.text.lower()
