"""Effects that a release stored answer an auditor's questions, and its exports still verify."""

import json
from pathlib import Path

import pytest

from onceward.audit.export_file import verify_export
from onceward.audit.report import Report
from tests.audit.support import read_feed
from tests.upgrade.test_upgrade import world  # noqa: F401

pytestmark = pytest.mark.empty_database


def test_stored_effects_are_found_by_configuration_approver_and_lack_of_one(world):  # noqa: F811
    def ids(**filters):
        return {each["id"] for each in world.items("/v1/effects", limit=500, **filters)}

    effects, admitted_under, in_force = world.items("/v1/effects", limit=500), {}, None
    for event in read_feed(world)[0]:
        if event["kind"] == "config_applied":
            in_force = event["data"]["digest"]
        admitted_under.setdefault(event["stream"], in_force)
    for effect in effects:
        assert effect["configs_inferred"] and effect["configs"][0] == admitted_under[effect["id"]]
        assert effect["id"] in ids(config=effect["configs"][0])
        for vote in effect["approval"]["votes"]:
            assert effect["id"] in ids(approver=vote["by"])
    unvoted = [each for each in effects if each["attempts"] and not each["approval"]["required"]]
    assert any(each["erased"] for each in unvoted)
    assert ids(automatic=True) == {each["id"] for each in unvoted}
    world.work(over="1h")
    assert world.faults() == []


def test_an_export_of_the_first_release_verifies():
    lines = (Path(__file__).parent / "first_export.jsonl").read_text().splitlines()
    found = []
    report = Report(found.append)
    assert verify_export(lines, report, [json.loads(lines[-1])["key"]])
    assert (found, report.events) == ([], len(lines) - 2)
