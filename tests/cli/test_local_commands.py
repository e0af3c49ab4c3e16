import os
import shlex
import socket
import subprocess
import sys

import pytest

from onceward.ledger.admin.configure import current_catalog
from onceward.ledger.core.use_case import reads
from onceward.process.service import Service
from onceward.process.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture
def onceward(tmp_path):
    def run(*arguments, **settings):
        environment = {f"ONCEWARD_{name.upper()}": value for name, value in settings.items()}
        command = [sys.executable, "-m", "onceward", *arguments]
        options = {"cwd": tmp_path, "capture_output": True, "text": True}
        return subprocess.run(command, env=os.environ | environment, **options)

    return run


def test_a_newcomer_needs_no_settings_and_a_bad_file_changes_nothing(onceward, tmp_path):
    onceward("init")
    token = onceward("token", "create", "bot", "--role", "Agent", "--scope", "billing.*:*").stdout
    assert "now in force" in onceward("config", "apply", "onceward.yaml").stdout
    file = tmp_path / "onceward.yaml"
    file.write_text(file.read_text().replace("recent.amount", "params.amonut"))
    refused = onceward("config", "apply", "onceward.yaml")
    assert refused.returncode == 1 and refused.stderr.startswith("onceward.yaml:")
    with Service.open(
        Settings(database_url=f"sqlite:///{tmp_path}/.onceward/onceward.db")
    ) as service:
        assert service.authenticator.signer.verify(token.removesuffix("\n")).name == "bot"
        assert "recent.amount" in service.ledger.run(current_catalog).document


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["--role", "agent"], {}, "an agent needs one"),
        ([], {}, "at least one role"),
        (["--role", "agent", "--scope", "billing"], {}, "TYPE_GLOB:RESOURCE_GLOB"),
        (["--role", "admin"], {"signing_key": "short"}, "at least 32 characters"),
        (["--role", "admin"], {"lease_grace": "5"}, "ONCEWARD_LEASE_GRACE: write a duration"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_fix(onceward, arguments, settings, message):
    done = onceward("token", "create", "bot", *arguments, **settings)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("command", [["serve", "--config", "onceward.yaml"], ["dispatch"]])
def test_a_port_in_use_stops_the_start_before_anything_changes(onceward, tmp_path, command):
    onceward("init")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = onceward(*command, "--port", str(port))
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert f"127.0.0.1:{port}" in line and "in use" in line and "--port" in line
    assert not (tmp_path / ".onceward").exists()


def test_the_agent_that_init_suggests_has_a_quota(onceward, tmp_path):
    command = onceward("init").stdout.partition("$(onceward ")[2].partition(")")[0]
    assert onceward(*shlex.split(command.replace("\\\n", ""))).returncode == 0
    with Service.open(
        Settings(database_url=f"sqlite:///{tmp_path}/.onceward/onceward.db")
    ) as service:
        agent = service.ledger.run(reads(lambda uow: uow.principals["my-agent"]))
    assert (agent.rate, agent.max_open) == ("100/s", 10_000)


def test_a_token_with_other_rights_says_that_they_replace_the_old(onceward):
    onceward("token", "create", "lead", "--role", "approver")
    assert "replaces what it had" in onceward("token", "create", "lead", "--role", "admin").stderr
