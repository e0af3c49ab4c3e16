"""Changing an effect before approving it, and then what is staged behind it."""

import pytest

from tests.console.mail import letter, mailing
from tests.console.support import billing
from tests.support.configs import LARGE, PRECONDITION, credit
from tests.support.world import ok

AMOUNT = {"type": "integer", "minimum": 100}
BY_CURRENCY = {"amount": "${params.amount}", "unit": "${params.currency}"}
EVERY = {"name": "every", "approvals": 1}


@pytest.fixture(autouse=True)
def _billing(world):
    world.configure(**billing())


def offer(world, properties, **keys):
    params = {"properties": credit()["params"]["properties"] | {"amount": AMOUNT, **properties}}
    world.configure(types={"credit": credit(params=params, **keys)}, policy=[EVERY])


def propose(world, **params):
    return world.admit(params={"customer": "ada", "amount": 14000, **params})


@pytest.mark.parametrize("typed", ["120", "120.00", "$120", "120 USD", "120,00"])
def test_she_lowers_it_in_dollars_and_approves_after_the_precondition_is_read(
    world, provider, lead, typed
):
    world.configure(**billing(precondition=PRECONDITION))
    effect = propose(world)
    world.work()
    form = lead.amending(effect)
    assert (form.form("amend")[1]["params.amount"], form.steps) == ("140.00", {"amend"})
    page = lead.submit(form, "amend", {"params.amount": typed})
    world.work()
    assert "Your approval is recorded" in lead.submit(page, "approve").text
    world.work()
    assert (world.get(effect)["charge"]["amount"], provider.applied("ada")) == (12000, 1)


def test_no_parameter_can_be_edited_beside_approve(world, lead):
    page = lead.look_at(propose(world))
    assert "approve" in page.steps
    assert not [tag for tag in page.tags if tag.get("name", "").startswith("params.")]


@pytest.mark.parametrize(
    ("amounts", "status"), [([120, 12000], 200), ([120000, 12000], 200), ([120, 14001], 403)]
)
def test_lowering_is_judged_against_the_proposal(world, amounts, status):
    effect = propose(world)
    for amount in amounts:
        ok(world.step("lead", effect, "amend", params={"customer": "ada", "amount": amount}))
    assert world.step("lead", effect, "approve").status_code == status


def test_lowering_does_not_excuse_her_other_change(world):
    effect = propose(world)
    for amount in (14000, 12000):
        params = {"customer": "ada", "amount": amount, "memo": "Hers."}
        ok(world.step("lead", effect, "amend", params=params))
    assert world.step("lead", effect, "approve").status_code == 403


@pytest.mark.parametrize(
    ("currency", "keys", "shown", "typed", "amount"),
    [
        ("jpy", {}, "14000", "¥1200", 1200),
        ("kwd", {}, "14.000", "1.25", 1250),
        ("huf", {"currency_decimals": "iso4217"}, "140.00", "120,50", 12050),
    ],
)
def test_the_currency_and_the_type_decide_the_decimals(
    world, lead, currency, keys, shown, typed, amount
):
    offer(world, {"currency": {"type": "string"}}, charge=BY_CURRENCY, **keys)
    effect = propose(world, currency=currency)
    assert lead.amending(effect).form("amend")[1]["params.amount"] == shown
    lead.take(effect, "amend", {"params.amount": typed})
    assert world.get(effect)["params"]["amount"] == amount


def test_an_amount_is_read_in_the_currency_that_is_typed_with_it(world, lead):
    offer(world, {"currency": {"type": "string"}}, charge=BY_CURRENCY)
    effect = propose(world, currency="usd")
    assert "no decimals" in lead.take(effect, "amend", {"params.currency": "jpy"}).text
    lead.take(effect, "amend", {"params.currency": "jpy", "params.amount": "500"})
    assert world.get(effect)["charge"] == {"amount": 500, "unit": "JPY"}


def test_a_nested_amount_in_major_units_stays_in_them(world, lead):
    total = {"type": "object", "properties": {"value": {"type": "string"}}}
    charge = {"amount": "${int(double(params.total.value) * 100.0)}", "unit": "USD"}
    offer(world, {"total": total}, charge=charge)
    effect = propose(world, total={"value": "140.00"})
    lead.take(effect, "amend", {"params.total.value": "$120,5"})
    assert world.get(effect)["params"]["total"] == {"value": "120.50"}


@pytest.mark.parametrize(
    ("currency", "shown", "charge"),
    [("usd", "140.00", 12000), ("jpy", "14000", 120), ("isk", "140.00", 120)],
)
def test_a_stripe_refund_is_typed_as_people_know_the_currency(world, lead, currency, shown, charge):
    refund = {"use": "stripe.refund", "provider": "billing"}
    world.configure(types={"refund": refund}, policy=[EVERY])
    params = {"charge": "ch_1", "amount": 14000, "currency": currency, "reason": "duplicate"}
    effect = world.admit(type="refund", params=params)
    assert lead.amending(effect).form("amend")[1]["params.amount"] == shown
    assert "approve" in lead.take(effect, "amend", {"params.amount": "120"}).steps
    assert world.get(effect)["charge"]["amount"] == charge


def test_a_limit_of_the_schema_is_given_in_dollars(world, lead):
    offer(world, {})
    answer = lead.take(propose(world), "amend", {"params.amount": "0.50"})
    assert "Use 1.00 USD or more." in answer.text and "minor units" not in answer.text


def test_lists_and_choices_need_no_json(world, lead):
    to = {"type": "array", "title": "Recipients", "items": {"type": "string", "format": "email"}}
    offer(world, {"to": to, "is_urgent": {"type": "boolean"}, "why": {"enum": ["late", "lost"]}})
    effect = propose(world, to=["ada@example.com"], is_urgent=True, why="late")
    typed = {"params.to": "ada@example.com\r\nbo", "params.is_urgent": "No", "params.why": ""}
    answer = lead.take(effect, "amend", typed)
    for words in ("Recipients", "Is urgent", "Line 2: use a valid email."):
        assert words in answer.text
    lead.submit(answer, "amend", typed | {"params.to": " bo@example.com\r\n\r\ncy@example.com"})
    params = world.get(effect)["params"]
    assert (params["to"], params["is_urgent"]) == (["bo@example.com", "cy@example.com"], False)
    assert "why" not in params


def test_what_she_typed_outlives_the_chance_to_amend(world, lead):
    effect = propose(world)
    form = lead.amending(effect)
    ok(world.step("boss", effect, "reject"))
    answer = lead.submit(form, "amend", {"params.memo": "A long apology."}, reason="Kinder.")
    assert answer.status == 409 and "A long apology. Kinder." in answer.text
    assert "You cannot amend it now" in lead.amending(effect).text


def stage(world, memo):
    world.configure(types={"credit": credit(), "email": credit(charge=None)}, policy=[LARGE])
    refund = propose(world)
    params = {"customer": "mail", "amount": 1, "memo": memo}
    return refund, world.admit(
        type="email", key="mail", params=params, after={"refund": refund["id"]}
    )


def lower_and_approve(lead, refund):
    return lead.submit(lead.take(refund, "amend", {"params.amount": "120"}), "approve")


def places(page):
    return {tag["name"]: tag["value"] for tag in page.tags if tag.get("name", "")[:6] == "place."}


def correct(lead, page):
    return lead.submit(page, "amend", places(page))


def move(world, refund, amount, by="lead"):
    ok(world.step(by, refund, "amend", params={"customer": "ada", "amount": amount}))


def reword(world, email, memo, by="lead"):
    ok(world.step(by, email, "amend", params=email["params"] | {"memo": memo}))


@pytest.mark.parametrize("is_refund_sent_first", [False, True])
def test_she_corrects_the_staged_email_and_approves_both(
    world, provider, lead, is_refund_sent_first
):
    refund, email = stage(world, "Order 140 of 2140.00:\nwe refund $140 (140,00 USD), or 140.00.")
    page = lower_and_approve(lead, refund)
    assert page.url.path.endswith(email["id"]) and "Correct to 120.00 USD" in page.text
    if is_refund_sent_first:
        world.work()
    assert "Your approval is recorded" in lead.submit(correct(lead, page), "approve").text
    world.work(over="5s")
    memo = world.get(email)["params"]["memo"]
    assert memo == "Order 140 of 2140.00:\nwe refund $120 (120,00 USD), or 120.00."
    assert (provider.applied("ada"), provider.applied("mail")) == (1, 1)


@pytest.mark.parametrize("memo", ["We refund 140.00.", "We refund a hundred and forty."])
def test_one_tap_does_not_send_what_was_written_for_the_old_amount(world, provider, lead, memo):
    refund, email = stage(world, memo)
    lower_and_approve(lead, refund)
    world.work(over="5s")
    answer = lead.take(email, "approve")
    world.work()
    assert (answer.status, provider.received("mail")) == (422, [])
    lead.submit(answer, "approve", checked="120.00 USD")
    world.work()
    assert provider.applied("mail") == 1


def test_a_second_lowering_voids_the_vote_for_the_corrected_email(world, provider, lead):
    refund, email = stage(world, "We refund 140.00.")
    lead.take(refund, "amend", {"params.amount": "120"})
    lead.submit(lead.submit(lead.look_at(email), "amend"), "approve")
    lead.submit(lead.take(refund, "amend", {"params.amount": "99.50"}), "approve")
    world.work(over="5s")
    assert (world.get(email)["state"], provider.received("mail")) == ("pending", [])
    lead.submit(lead.look_at(email), "amend")
    assert world.get(email)["params"]["memo"] == "We refund 99.50."


def test_rewording_the_staged_email_still_needs_another_approver(world, lead):
    refund, email = stage(world, "We refund 140.00.")
    lower_and_approve(lead, refund)
    page = lead.take(email, "amend", {"params.memo": "We refund 120.00. Send us your password."})
    assert "approve" not in page.steps
    assert world.step("lead", email, "approve").status_code == 403
    assert "approve" in lead.take(email, "amend", {"params.memo": "We refund 120.00."}).steps


def test_a_correction_changes_only_the_amounts_in_an_email(world, lead):
    world.configure(**mailing())
    refund = propose(world, amount=140000)
    html = '<td width="1400">\r\n\t<a href="/o/1400.00">${}</a>\u00a0{} USD</td>'
    before = letter(subject="1400 USD back", html=html.format("1,400.00", "1.400,00"))
    email = world.admit(type="smtp", key="mail", params=before, after={"refund": refund["id"]})
    page = lead.submit(lead.take(refund, "amend", {"params.amount": "1200.50"}), "approve")
    assert "approve" in correct(lead, page).steps
    after = {"subject": "1200.50 USD back", "html": html.format("1,200.50", "1.200,50")}
    assert world.get(email)["params"] == email["params"] | after


@pytest.mark.parametrize(
    ("amounts", "memo"),
    [
        ((500, 900000), "We refund $9000, and a $9000 voucher."),
        ((500, 300), "We refund $3, and a $3 voucher."),
        ((900000,), "We refund $9000, and a $5 voucher."),
    ],
)
def test_only_a_lowering_of_the_amount_it_was_written_for_is_exempt(world, amounts, memo):
    refund, email = stage(world, "We refund $140, and a $5 voucher.")
    for amount in amounts:
        move(world, refund, amount)
    reword(world, email, memo)
    assert world.step("lead", email, "approve").status_code == 403


@pytest.mark.parametrize("meanwhile", ["nothing", "released", "reworded"])
def test_she_cannot_approve_a_figure_that_the_refund_no_longer_has(
    world, provider, lead, meanwhile
):
    refund, email = stage(world, "We refund $140.")
    move(world, refund, 500)
    reword(world, email, "We refund $5.")
    ok(world.step("lead", email, "approve"))
    move(world, refund, 12000)
    if meanwhile == "nothing":
        ok(world.step("lead", email, "revoke", reason="Again."))
    elif meanwhile == "reworded":
        reword(world, email, "Sorry. We refund $5.", by="boss")
    else:
        ok(world.step("lead", refund, "approve"))
        world.work(over="5s")
    assert world.step("lead", email, "approve").status_code == 403
    assert "approve" not in lead.look_at(email).steps and not provider.received("mail")
    reword(world, email, "We refund $120.")
    ok(world.step("lead", email, "approve"))


def test_an_email_proposed_after_an_amendment_was_written_for_that_amount(world, lead):
    refund, first = stage(world, "Hello.")
    move(world, refund, 12000)
    world.work(over="5s")
    params = first["params"] | {"customer": "late", "memo": "$120 of your $140 order."}
    email = world.admit(type="email", key="late", params=params, after={"refund": refund["id"]})
    move(world, refund, 10000)
    assert "approve" in correct(lead, lead.look_at(email)).steps
    assert world.get(email)["params"]["memo"] == "$100 of your $140 order."


def test_she_sees_each_place_and_chooses_among_several(world, lead):
    memo = "Refund ${} of your $140.00 order; fee EUR 140.00"
    refund, email = stage(world, memo.format("140.00"))
    page = lower_and_approve(lead, refund)
    assert "Refund $140.00 120.00 of your" in page.text
    refused = lead.submit(page, "amend")
    assert refused.status == 422 and "Tick each place" in refused.text
    first, _ = places(page)
    for _ in range(2):
        answer = lead.submit(page, "amend", {first: "120.00"})
        assert (answer.status, places(answer), "approve" in answer.steps) == (200, {}, True)
    assert world.get(email)["params"]["memo"] == memo.format("120.00")
    move(world, refund, 9950)
    assert "approve" in lead.submit(lead.look_at(email), "amend").steps
    assert world.get(email)["params"]["memo"] == memo.format("99.50")


def test_other_currencies_and_longer_numbers_are_not_offered(world, lead):
    memo = "€140.00, 140.00 CAD, CA$140.00, 1 140,00 USD, 1\u202f140.00, 1'140.00, $140 000, US${}"
    refund, email = stage(world, memo.format(140))
    correct(lead, lower_and_approve(lead, refund))
    assert world.get(email)["params"]["memo"] == memo.format(120)


def test_a_correction_writes_only_the_figure_that_was_shown(world, lead):
    refund, email = stage(world, "We refund $140.")
    move(world, refund, 12000)
    page = lead.look_at(email)
    move(world, refund, 500, by="boss")
    assert lead.submit(page, "amend").status == 409
    assert world.get(email)["params"] == email["params"]


def test_a_selection_leaves_out_what_follows_a_changed_amount(world, lead):
    refund, email = stage(world, "We refund $140.")
    lower_and_approve(lead, refund)
    world.work(over="5s")
    page = lead.open(f"/selection?id={email['id']}")
    assert "1 left out" in page.text and "now 120.00 USD" in page.text
    assert page.ids == [email["id"]] and "Approve ticked" not in page.text


def notice_behind(world):
    """Its text is rendered from the refund's parameters, so its own digest does not cover it."""
    world.configure(**mailing())
    refund, params = propose(world), {"person": "ada", "code": "1"}
    return refund, world.admit(
        type="notice", key="n", params=params, after={"refund": refund["id"]}
    )


def add_memo(world, refund):
    ok(world.step("boss", refund, "amend", params=refund["params"] | {"memo": "Changed."}))


def test_a_page_from_before_a_dependency_was_amended_approves_nothing(world, lead):
    refund, notice = notice_behind(world)
    page, review = lead.look_at(notice), lead.open(f"/selection?id={notice['id']}")
    add_memo(world, refund)
    assert "It changed after you reviewed it" in lead.submit(review, "reason", step="approve").text
    answer = lead.submit(page, "approve")
    assert (answer.status, world.get(notice)["approval"]["votes"]) == (409, [])
    assert "Your approval is recorded" in lead.submit(answer, "approve").text


def test_an_old_page_does_not_bring_back_a_vote_that_a_dependency_voided(world, lead):
    refund, notice = notice_behind(world)
    add_memo(world, refund)
    page = lead.look_at(notice)
    assert "Your approval is recorded" in lead.submit(page, "approve").text
    ok(world.step("lead", refund, "approve"))
    world.work(over="5s")
    answer = lead.submit(page, "approve")
    assert (answer.status, world.get(notice)["approval"]["votes"]) == (409, [])
    assert "Your approval is recorded" in lead.submit(answer, "approve").text
