"""Sessions that really end, and forms that outlive them."""

import pytest
from sqlalchemy import text

from onceward.contract.problems import Unauthenticated, Unavailable
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import principals, sessions
from onceward.ledger.queries import viewer
from onceward.store.engine.dialect import Access
from tests.console.support import MISLEADING, Visitor, billing
from tests.support.world import ok

REASON = f"Refunded by hand.\n{MISLEADING}"


@pytest.fixture
def effect(world):
    world.configure(**billing())
    return world.admit("ada", 15000)


def copy_of(visitor, node):
    copy = Visitor(node)
    copy.http.cookies = dict(visitor.http.cookies)
    return copy


def is_signed_in(visitor):
    return visitor.open().url.path == "/console"


def stored(world, column, table):
    query = text(f"SELECT {column} FROM onceward_{table}")
    return world.service.database.transact(Access.READ, lambda tx: tx.execute(query).all())


def send_late(world, visitor, effect):
    page = visitor.look_at(effect)
    world.clock.advance("12h")
    return visitor.submit(page, "reject", reason=REASON)


@pytest.mark.parametrize("end", ["sign out", "sign in again", "disable and enable"])
def test_a_copied_cookie_dies_with_its_session_on_every_node(world, effect, lead, end):
    with world.another_node() as node:
        copy = copy_of(lead, node)
        page = copy.look_at(effect)
        if end == "sign out":
            lead.submit(lead.open(), "sign-out")
        elif end == "sign in again":
            lead.sign_in("lead")
        else:
            for step in ("disable", "enable"):
                ok(world.call("admin", "POST", f"/v1/principals/lead/{step}"))
        assert copy.submit(page, "approve").url.path == "/console/sign-in"
    assert world.get(effect)["state"] == "pending"


def test_every_use_case_checks_the_session(world):
    credential = world.service.authenticator.signer.verify(world.token("lead"))
    gone = Credential("lead", credential.token_id, credential.expires_at, session="gone")
    with pytest.raises(Unauthenticated, match="session has ended"):
        world.ledger.run(principals.whoami, gone)


def test_signing_in_and_out_disturbs_no_cache_and_no_other_browser(world, lead):
    before = stored(world, "authority_revision", "service")
    phone = Visitor(world).sign_in("lead")
    phone.submit(phone.open(), "sign-out")
    assert stored(world, "authority_revision", "service") == before
    assert is_signed_in(lead) and not is_signed_in(phone)
    assert "has ended" not in phone.open().text


def test_what_is_stored_is_bounded_and_purged(world, effect, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_SESSIONS", 2)
    monkeypatch.setattr(sessions, "MOST_KEPT_FORMS", 2)
    browsers = []
    for _ in range(3):
        browsers.append(Visitor(world).sign_in("lead"))
        world.clock.advance("1s")
    assert list(map(is_signed_in, browsers)) == [False, True, True]
    page = browsers[2].look_at(effect)
    world.clock.advance("12h")
    for _ in range(3):
        browsers[2].submit(page, "reject", reason=REASON)
    assert len(kept := stored(world, "sealed", "kept_forms")) == 2 and "Refunded" not in str(kept)
    world.clock.advance("1d")
    Visitor(world).sign_in("op")
    assert stored(world, "principal", "sessions") == [("op",)]
    assert stored(world, "id", "kept_forms") == []


def test_a_form_that_is_sent_late_comes_back_and_waits_for_its_button(world, effect, lead):
    told = send_late(world, lead, effect)
    assert "your form was not sent" in told.text and "What you typed is kept" in told.text
    mistyped = lead.submit(told, "token", token="hunter2")
    back = lead.submit(mistyped, "token", token=world.token("lead"))
    assert "Refunded by hand." in back.text and "Credit 150.00 USD to ada" in back.text
    assert back.ids == [effect["id"]]
    assert not any(tag.get("id") == "planted" for tag in back.tags)
    assert world.get(effect)["state"] == "pending"

    lead.submit(back, "reject")
    assert world.events(effect)[-1]["data"]["reason"] == REASON
    assert world.get(effect)["state"] == "rejected"
    assert lead.follow(str(back.url)).status == 404


def test_a_kept_selection_names_its_effects_and_hides_what_nobody_typed(world, effect, lead):
    page = lead.open(f"/selection?id={effect['id']}")
    world.clock.advance("12h")
    told = lead.submit(page, "step", step="approve")
    back = lead.submit(told, "token", token=world.token("lead"))
    assert "Credit 150.00 USD to ada" in back.text and effect["digest"] not in back.text
    lead.submit(back, "approve")
    assert world.get(effect)["state"] == "authorized"


def test_a_kept_form_is_only_for_the_same_person_in_the_same_browser(world, effect, lead):
    told = send_late(world, lead, effect)
    assert Visitor(world).sign_in("lead").open(told.form("token")[1]["next"]).status == 404
    other = lead.submit(told, "token", token=world.token("op"))
    assert other.status == 404 and "Refunded" not in other.response.text


def test_another_site_cannot_plant_a_form(world, effect, lead):
    page = lead.look_at(effect)
    world.clock.advance("12h")
    assert lead.submit(page, "approve", csrf="guess").status == 403
    assert lead.submit(page, "approve", headers={"Sec-Fetch-Site": "same-site"}).status == 403
    assert "your form was not sent" in Visitor(world).submit(page, "approve").text
    assert stored(world, "id", "kept_forms") == []


@pytest.mark.parametrize("signs_out", [False, True])
def test_a_form_outlasts_a_new_sign_in_by_the_same_person(world, effect, lead, signs_out):
    page = lead.look_at(effect)
    if signs_out:
        lead.submit(page, "sign-out")
    lead.sign_in("lead").submit(page, "reject", reason=REASON)
    assert world.get(effect)["state"] == "rejected"


def test_a_form_does_not_act_as_the_next_person_to_sign_in(world, effect, lead):
    world.enrol("colleague", "approver")
    page = lead.look_at(effect)
    assert "someone else's sign-in" in lead.sign_in("colleague").submit(page, "approve").text
    assert world.get(effect)["state"] == "pending"


def test_tabs_that_opened_together_both_sign_in(world):
    visitor = Visitor(world)
    first = visitor.open()
    visitor.http.cookies.clear()
    for tab in (visitor.open(), first):
        own = {"Sec-Fetch-Site": "same-origin"}
        page = visitor.submit(tab, "token", token=world.token("lead"), headers=own)
        assert page.url.path == "/console"


def test_a_form_that_meets_an_outage_can_be_sent_again(world, effect, lead, monkeypatch):
    def fail(*_):
        raise Unavailable("The database is unavailable. Repeat the same request.")

    page = lead.look_at(effect)
    with monkeypatch.context() as patch:
        patch.setattr(viewer, "Directory", fail)
        outage = lead.submit(page, "reject", reason=REASON)
    assert outage.status == 503 and "Try again in a moment" in outage.text
    lead.submit(outage, "reject")
    assert world.get(effect)["state"] == "rejected"
