import pytest

from onceward.demo.provider import Reply
from tests.audit.support import erase, faults, tables_with
from tests.support.configs import LARGE, PRECONDITION, READ_BACK, credit
from tests.support.world import ok, refusal

SUBJECT, CUSTOMER, WORDS = "lovelace@example.com", "cus-lovelace", "14 Lovelace Lane"
PER_CUSTOMER = {"name": "each", "unit": "USD", "limit": 50000, "per": "${params.customer}"}


def hers(amount=100, key="ticket-1", **keys):
    params = {"customer": CUSTOMER, "amount": amount, "memo": WORDS}
    return {"key": key, "subject": SUBJECT, "reason": WORDS, "params": params, **keys}


def traces(world):
    return tables_with(world, "ovelace")


def test_the_text_is_gone_from_every_table_and_the_history_still_verifies(
    world, provider, audit, tmp_path
):
    kind = credit(
        summary="Credit ${params.customer}",
        unique_by="${params.customer}/${params.amount}",
        precondition=PRECONDITION | {"facts": {"name": "${params.customer}"}},
        result={"id": "${object.id}", "for": "${params.customer}"},
        evidence=READ_BACK,
    )
    notice = {"customer": "leads", "amount": 1, "memo": "${effect.summary}"}
    world.configure(
        types={"credit": kind, "notice": credit()},
        policy=[LARGE],
        notify=[{"when": 'effect.state == "pending"', "type": "notice", "params": notice}],
    )
    other = world.admit("bob", subject="bob@example.com")
    amended, rejected = world.admit(**hers(20000)), world.admit(**hers(30000, "ticket-2"))
    world.work()
    ok(world.step("lead", amended, "amend", params=hers(15000)["params"]))
    ok(world.step("boss", amended, "approve", reason=WORDS))
    ok(world.step("boss", rejected, "reject", reason=WORDS))
    world.work()
    provider.script(CUSTOMER, Reply(apply=False, status=400, body={"error": WORDS}))
    world.admit(**hers(7, "ticket-3"))
    world.enrol("narrow", "agent", scopes=["credit:customer/b*"])
    assert world.propose(**hers(8), who="narrow").status_code == 403
    for each in world.items("/v1/effects/pending"):
        ok(world.step("boss", each, "approve"))
    world.work(over="1m")
    audit("checkpoint -o before.json")
    kept = world.get(other), world.events(other)
    assert traces(world) == {"onceward_effects", "onceward_events", "onceward_search_texts"}

    done = erase(world, SUBJECT)

    assert (done["left"], done["refusals"], traces(world)) == ([], 1, set())
    assert not [each for each in tmp_path.glob("*.db*") if b"ovelace" in each.read_bytes()]
    assert audit("verify --checkpoint before.json").status == 0
    assert (world.get(other), world.events(other)) == kept
    after = world.get(amended)
    assert (after["erased"], after["state"], after["params"]) == (True, "verified", {})
    assert (after["charge"]["amount"], after["next_actions"]) == (15000, [])
    *earlier, last = world.events(amended)
    assert {"agent", "lead", "boss"} <= {each["actor"] for each in earlier}
    assert (last["kind"], last["actor"], last["data"]["reason"]) == (
        "erased",
        "admin",
        "Request 17.",
    )
    audit("export -o all.jsonl")
    assert audit(f"verify --export all.jsonl --public-key {audit('key').out}").status == 0


def test_keys_business_identities_and_recent_totals_outlive_an_erasure(world, provider):
    rule = {"name": "sum", "when": "recent.amount > 150", "approvals": 1}
    unique = credit(unique_by="${params.customer}/${params.amount}")
    world.configure(types={"credit": unique}, policy=[rule])
    effect = world.admit(**hers())
    world.work()
    erase(world, SUBJECT)
    replay = ok(world.propose(**hers()))
    assert (replay["id"], replay["state"], traces(world)) == (effect["id"], "verified", set())
    assert refusal(world.propose(**hers(101))) == (422, "key_reused")
    assert refusal(world.propose(**hers(key="fresh"))) == (409, "duplicate_intent")
    assert world.admit(**hers(99, "more"))["state"] == "pending"
    world.work(over="1m")
    assert len(provider.received(CUSTOMER)) == 1


def test_what_is_still_needed_is_left_and_named(world, provider):
    watched = credit(evidence=READ_BACK | {"watch": "1h"})
    world.configure(types={"credit": credit(), "watched": watched}, policy=[LARGE])
    provider.script(CUSTOMER, Reply(drop=True))
    doubted = world.admit(**hers(key="doubted"))
    world.work()
    first, read = world.admit(**hers(key="first")), world.admit(**hers(key="w", type="watched"))
    second = world.admit("bob", 20000, after={"first": first["id"]})
    world.work(over="1m")
    done = erase(world, SUBJECT)
    assert (done["effects"], {each["id"]: each["why"] for each in done["left"]}) == (
        0,
        {doubted["id"]: "open", first["id"]: "dependant", read["id"]: "watched"},
    )
    assert world.get(doubted)["params"]["memo"] == WORDS
    ok(world.step("op", doubted, "resolve", outcome="happened", reason=WORDS))
    ok(world.step("lead", second, "reject"))
    world.work(over="1h")
    assert (erase(world, SUBJECT)["effects"], traces(world), faults(world)) == (3, set(), [])
    assert erase(world, SUBJECT)["effects"] == 0


@pytest.mark.parametrize("window", ["day", "total"])
def test_an_erasure_gives_no_budget_back(world, window):
    world.configure(budgets=[PER_CUSTOMER | {"window": window}], policy=[LARGE])
    world.admit("bob", 20000)
    world.admit(**hers(10000))
    world.work()
    assert erase(world, SUBJECT)["budgets"] == ["each"]
    assert (traces(world), faults(world)) == ({"onceward_budget_lines"}, [])
    assert refusal(world.propose(**hers(45000, "more"))) == (409, "over_budget")
    assert refusal(world.propose("bob", 45000, key="more")) == (409, "over_budget")


def test_an_erased_effect_cannot_be_sent_again(world, provider):
    provider.script(CUSTOMER, Reply(apply=False, status=400))
    effect = world.admit(**hers())
    world.work()
    erase(world, SUBJECT)
    assert refusal(world.step("op", effect, "redeliver")) == (409, "wrong_state")


def test_the_command_previews_and_erases_only_when_told_to(world, audit):
    world.admit(**hers())
    world.work()
    assert "Subjects match exactly" in audit(f"erase --subject {SUBJECT.upper()} --yes").out
    assert (
        "Would erase the payloads of 1 effect" in audit(f"erase --subject {SUBJECT} --preview").out
    )
    unconfirmed = audit(f"erase --subject {SUBJECT}")
    assert (unconfirmed.status, "Pass --yes" in unconfirmed.err) == (1, True)
    assert traces(world)
    assert "Erased the payloads of 1 effect" in audit(f"erase --subject {SUBJECT} --yes").out
    assert traces(world) == set()
