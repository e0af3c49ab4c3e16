"""`onceward login` and `logout`: the real commands, server and issuer, on loopback."""

import re
import shlex
import stat
import sys
import webbrowser
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest

from onceward.auth import terminal
from onceward.cli import logins
from onceward.cli.main import main
from tests.cli.shell import Result
from tests.console.support import Page, Visitor, billing
from tests.support.oidc import AUDIENCE, oidc
from tests.support.world import ok

CODE = re.compile(r"(?:[A-Z2-7]{4}-){3}[A-Z2-7]{4}")
CLIENT = {"client_id": AUDIENCE, "client_secret": {"env": "CLIENT_SECRET"}}


@pytest.fixture
def sign_on(oidc_server, monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", "s3cret")
    oidc_server.set_person("grace", groups=["support-leads"], email="grace@example.com")
    return oidc(oidc_server, **CLIENT)


@pytest.fixture
def live(start_live, database_url, sign_on, monkeypatch):
    live = start_live(database_url, dispatch=False, **billing(), oidc=sign_on)
    live.service.settings.public_url = live.url
    monkeypatch.setenv("ONCEWARD_URL", live.url)
    return live


@pytest.fixture
def browse(oidc_server):
    def code_from(address):
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            leaving = browser.get(address, follow_redirects=False).headers["location"]
            page = Page(browser.get(oidc_server.authorize(leaving, "grace")))
            assert "If someone sent you this link" in page.text and not CODE.search(page.text)
            action, fields = page.forms[-1]
            return CODE.search(browser.post(page.url.join(action), data=fields).text)[0]

    return code_from


@pytest.fixture
def run(browse, monkeypatch, capsys, tmp_path):
    """Runs a command. `answer` gives what the person pastes, from the address that is printed."""
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))

    def run(line, answer=browse):
        printed = []

        def readline():
            printed.append(capsys.readouterr().err)
            return answer(re.search(r"^http\S+", printed[0], re.M)[0])

        monkeypatch.setattr(sys, "argv", ["onceward", *shlex.split(line)])
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(readline=readline, isatty=lambda: False))
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        return Result(exit_.value.code or 0, *capsys.readouterr())

    run.opened = []
    monkeypatch.setattr(webbrowser, "open", run.opened.append)
    return run


def status_with(url, token):
    return httpx.get(f"{url}/v1/whoami", headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_person_signs_in_votes_as_in_the_console_and_signs_out(live, run, oidc_server):
    effect = live.client("agent").propose("credit", {"customer": "ada", "amount": 15000}, key="k")
    assert "Run `onceward login`" in run("whoami").err
    assert "grace@example.com" in run("login").out and len(run.opened) == 1
    approved = run(f"effects approve {effect.id} --yes --json").json
    assert approved["approval"]["votes"][0]["by"] == f"{oidc_server.url}#grace"
    path, token = logins.path_for(live.url), logins.token_for(live.url)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    assert "Signed out" in run("logout").out
    assert (path.exists(), status_with(live.url, token)) == (False, 401)
    assert "not signed in" in run("logout").out


def test_a_mistyped_code_is_asked_for_again_and_a_new_sign_in_ends_the_old(live, run, browse):
    assert run("login --no-browser").status == 0 and not run.opened
    earlier, tries = logins.token_for(live.url), iter([lambda _: "oops\n", browse])
    assert run("login", lambda address: f" {next(tries)(address).lower()}\n").status == 0
    assert (status_with(live.url, earlier), run("whoami").status) == (401, 0)


def test_a_link_that_someone_else_opens_does_not_sign_its_sender_in(live, run, browse):
    seen = []

    def without_the_code(address):
        seen.append(browse(address))
        return terminal.new_code()

    assert "not the code" in run("login", without_the_code).err
    assert "not the code" in run("login", lambda _: seen[0]).err  # It is another terminal's.
    assert "No code" in run("login", lambda _: "").err
    assert not logins.read(live.url)


def test_rights_follow_the_issuer_and_disabling_ends_it(live, run, browse, oidc_server):
    run("login")
    assert run("whoami --json").json["roles"] == ["approver"]
    oidc_server.set_person("grace", groups=[])
    browse(run.opened[0])
    assert run("whoami --json").json["roles"] == []
    live.client("admin").disable_principal(f"{oidc_server.url}#grace")
    live.client("admin").enable_principal(f"{oidc_server.url}#grace")
    assert "Run `onceward login`" in run("whoami").err


def test_it_is_used_only_for_its_service_and_in_place_of_no_token(
    live, run, provider, monkeypatch, tmp_path
):
    run("login")
    (application := tmp_path / "app.db").touch()
    assert "There is no token" in run(f"relay --database sqlite:///{application} --once").err
    with monkeypatch.context() as changed:
        changed.setenv("ONCEWARD_URL", provider.url)
        assert f"There is no token for {provider.url}" in run("whoami").err
    with monkeypatch.context() as changed:
        changed.setenv("ONCEWARD_TOKEN", live.token("op"))
        assert run("whoami --json").json["name"] == "op"
        changed.setenv("ONCEWARD_TOKEN", "")
        assert "There is no token" in run("whoami").err
    logins.path_for(live.url).chmod(0o644)
    assert "Others have access" in run("whoami").err
    logins.path_for(live.url).write_text("{")
    assert "Run `onceward login`" in run("whoami").err


def test_it_says_when_the_service_is_elsewhere_or_has_no_sign_on(
    start_live, sign_on, run, monkeypatch
):
    live = start_live(dispatch=False, oidc=sign_on, **billing())
    live.service.settings.public_url = "https://onceward.example"
    monkeypatch.setenv("ONCEWARD_URL", live.url)
    assert "signs people in at https://onceward.example" in run("login").err
    live.configure(**billing())
    assert "offers no single sign-on" in run("login").err and not run.opened


@pytest.fixture
def signed_in(world, oidc_server, sign_on):
    """The service's URL, a verifier and its code, on a clock that the test moves."""
    world.clock.now = datetime.now(UTC)
    world.configure(**billing(), oidc=sign_on)
    visitor, verifier = Visitor(world), terminal.new_verifier()
    asked = visitor.open(f"/terminal/offer?challenge={terminal.challenge_of(verifier)}")
    offer = asked.response.json()
    start = httpx.URL(offer["address"]).raw_path.decode()
    leaving = visitor.request("GET", start, follow_redirects=False).response.headers["location"]
    page = visitor.follow(oidc_server.authorize(leaving, "grace").raw_path.decode())
    action, fields = page.forms[-1]
    assert visitor.request("POST", action, data={"csrf": "forged"}).status == 403
    assert visitor.open("/terminal?challenge=cut-sho").status == 404
    return offer["url"], verifier, CODE.search(visitor.request("POST", action, data=fields).text)[0]


def test_it_works_on_every_node_until_it_expires(world, signed_in):
    world.tokens["grace"] = terminal.token_for(*signed_in)
    with world.another_node() as other:
        until = ok(other.call("grace", "GET", "/v1/whoami"))["expires_at"]
    world.clock.now = datetime.fromisoformat(until)
    assert "Run `onceward login`" in ok(world.call("grace", "GET", "/v1/whoami"), 401)["detail"]


def test_a_token_made_for_another_url_is_worthless(world, signed_in):
    world.tokens["relayed"] = terminal.token_for("https://elsewhere.example", *signed_in[1:])
    assert world.call("relayed", "GET", "/v1/whoami").status_code == 401


def test_no_session_is_made_that_would_outlive_what_it_came_from(world, signed_in):
    visitor = Visitor(world)
    page = visitor.submit(visitor.open("/sign-in"), "token", token=terminal.token_for(*signed_in))
    assert "is a terminal's" in page.text
    address, csrf = f"/console/terminal?challenge={'0' * 64}", visitor.sign_in("lead").open()
    page = visitor.request("POST", address, data=csrf.form("sign-out")[1])
    assert page.status == 403 and "You signed in with a token" in page.text
