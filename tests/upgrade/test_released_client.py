"""The released SDK, taken from the repository's history, against the present service."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "1aa8e23"
PAST_A_QUOTA = """
import os, onceward
from onceward import Client, Proposal, Unavailable

assert onceward.__file__.startswith(os.environ["PYTHONPATH"])

def credit(name):
    return {"type": "credit", "params": {"customer": name, "amount": 1}, "key": name}

first, second = Client().propose_batch([Proposal(**credit(name)) for name in "ab"])
print(Client().whoami().name, first.state, second.code)
print(Client(retries=1).propose(**credit("b")).state)
try:
    Client(retries=0).propose(**credit("c"))
except Unavailable as refusal:
    print(refusal.problem.status)
"""


@pytest.fixture
def released(tmp_path):
    archive = ["git", "archive", RELEASE, "app/onceward"]
    found = subprocess.run(archive, cwd=Path(__file__).parents[2], capture_output=True)
    if found.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASE}")
    subprocess.run(["tar", "-x"], cwd=tmp_path, input=found.stdout, check=True)
    return tmp_path / "app"


@pytest.mark.slow  # It starts a process, which waits for the rate in real time.
def test_it_waits_as_long_as_a_quota_asks(released, start_live):
    """Its own backoff is a quarter of a second, so one retry is enough only with Retry-After."""
    live = start_live(dispatch=False)
    settings = {"ONCEWARD_URL": live.url, "ONCEWARD_TOKEN": live.token("agent")}
    live.client("admin").change_principal("agent", rate="1/s", max_open=2)
    printed = subprocess.check_output(
        [sys.executable, "-c", PAST_A_QUOTA],
        env=os.environ | settings | {"PYTHONPATH": str(released)},
        text=True,
    )
    assert printed.split() == ["agent", "authorized", "unavailable", "authorized", "429"]
