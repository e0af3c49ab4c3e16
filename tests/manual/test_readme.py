"""The README's configuration and program work together. `test_demo.py` checks its demo output."""

import pytest

from onceward.testing import Sandbox
from tests.manual.support import ROOT, blocks

README = (ROOT / "README.md").read_text()


[CONFIGURATION], (AGENT, WORKER) = blocks(README, "yaml"), blocks(README, "python")


def test_the_program_gets_its_refund_verified(tmp_path, monkeypatch, capsys):
    configuration = tmp_path / "onceward.yaml"
    configuration.write_text(CONFIGURATION)
    refund = {"id": "re_1", "amount": 2500, "currency": "usd", "status": "succeeded"}
    with Sandbox(configuration) as sandbox:
        sandbox.provider.answer("GET", "/v1/charges/ch_1", {"amount": 50_000, "currency": "usd"})
        sandbox.provider.answer("*", "/v1/refunds*", refund)
        monkeypatch.setenv("ONCEWARD_URL", sandbox.url)
        monkeypatch.setenv("ONCEWARD_TOKEN", sandbox.token())

        exec(AGENT, {})

        [effect] = sandbox.agent.list_effects()
    assert effect.state == "verified"
    assert effect.advice in capsys.readouterr().out


def test_the_worker_is_an_excerpt_of_the_example():
    example = iter((ROOT / "examples/aws-worker/cloud.py").read_text().splitlines())

    assert [line for line in WORKER.splitlines() if line not in example] == []


@pytest.mark.parametrize(
    ("source", "guide"),
    [("mcp", "guard-an-mcp-server"), ("python", "run-your-own-code"), ("openapi", "import-an-api")],
)
def test_each_way_in_has_the_commands_of_its_guide(source, guide):
    after_the_import = README[README.index(f"```sh\nonceward import {source}") :]
    commands = "\n".join(blocks(after_the_import.split("\n**")[0].split("\n## ")[0], "sh"))
    tested = (ROOT / f"docs/how-to/{guide}.md").read_text()

    assert set(commands.replace("cloud", "ops").splitlines()) <= set(tested.splitlines())
