"""`onceward login` and `onceward logout`. `auth/terminal.py` explains the exchange."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from onceward.cli import rendering

if TYPE_CHECKING:
    import httpx

    from onceward.auth.terminal import Offer

_TIMEOUT_SECONDS = 15
_TRIES = 3


def login(
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address, as over SSH.")
    ] = False,
) -> None:
    """Sign in to ONCEWARD_URL by single sign-on."""
    import webbrowser

    from onceward import Client, Invalid, Unauthenticated, Unavailable
    from onceward.auth import terminal
    from onceward.cli import logins
    from onceward.client.connection import service_url
    from onceward.contract import display

    url, verifier = service_url(), terminal.new_verifier()
    offer = _offer(url, terminal.challenge_of(verifier))
    typer.echo(f"To sign in to {url}, open this in any browser:\n\n{offer.address}\n", err=True)
    if not no_browser:
        webbrowser.open(offer.address)
    token = terminal.token_for(offer.url, verifier, _ask_for_code())
    try:
        with Client(url, token, retries=2) as client:
            identity = client.whoami()
    except Unauthenticated:
        raise Unauthenticated(
            "That is not the code for this sign-in. Run `onceward login` again, and open the "
            "address that it prints then."
        ) from None
    earlier = logins.read(url)
    try:
        logins.write(logins.Login(url=url, token=token))
    except OSError as error:
        _end(url, token)
        raise Invalid(f"{logins.path_for(url)} cannot be written: {error.strerror}.") from None
    if earlier:
        # The earlier token is no longer stored, and expires by itself if it cannot be ended now.
        with suppress(Unavailable):
            _end(url, earlier.token)
    who = rendering.one_line(display.person(identity.name, identity.display_name, identity.email))
    typer.echo(f"Signed in as {who} until {rendering.moment(identity.expires_at)}.")
    if identity.note:
        rendering.print_note(identity.note)
    if "ONCEWARD_TOKEN" in os.environ:
        rendering.print_note("ONCEWARD_TOKEN is set, and commands use it until you unset it.")


def logout() -> None:
    """End the sign-in to ONCEWARD_URL."""
    from onceward import Unavailable
    from onceward.cli import logins
    from onceward.client.connection import service_url

    url = service_url()
    stored = logins.read(url)
    if not stored:
        typer.echo(f"You are not signed in to {url}.")
        return
    logins.path_for(url).unlink(missing_ok=True)
    try:
        _end(url, stored.token)
    except Unavailable as outage:
        raise Unavailable(
            f"{outage.problem.detail} The sign-in is gone from this machine, but a copy of it "
            "would work until it expires."
        ) from None
    typer.echo(f"Signed out of {url}.")


def _offer(url: str, challenge: str) -> "Offer":
    from pydantic import ValidationError

    from onceward import Invalid, NotFound
    from onceward.auth.terminal import Offer
    from onceward.client.connection import service_url

    try:
        offer = Offer.model_validate_json(_call("GET", url, f"offer?challenge={challenge}").content)
    except ValidationError:
        raise NotFound(
            f"{url} offers no single sign-on, which needs `oidc.client_id` in its configuration. "
            "Check ONCEWARD_URL, or set ONCEWARD_TOKEN."
        ) from None
    is_own_page = offer.address.startswith(f"{offer.url}/console/") and offer.address.isprintable()
    if service_url(offer.url) != url or not is_own_page:
        raise Invalid(
            f"The service at {url} signs people in at {offer.url}. If you trust that address, "
            "set ONCEWARD_URL to it. If it is wrong, an admin must set ONCEWARD_PUBLIC_URL."
        )
    return offer


def _ask_for_code() -> str:
    from onceward import Invalid
    from onceward.auth.terminal import is_code

    for _ in range(_TRIES):
        typer.echo("Paste the code that the page shows: ", nl=False, err=True)
        if is_code(typed := sys.stdin.readline()):
            return typed
        if not typed:
            break
        rendering.print_note("A code has four groups of four letters or digits.")
    raise Invalid("No code was given, so you are not signed in.")


def _end(url: str, token: str) -> None:
    from onceward import Unavailable

    answer = _call("POST", url, "sign-out", {"Authorization": f"Bearer {token}"})
    if answer.status_code != 204:
        raise Unavailable(f"{url} answered with status {answer.status_code}.")


def _call(
    method: str, url: str, path: str, headers: dict[str, str] | None = None
) -> "httpx.Response":
    import httpx

    from onceward import Unavailable

    address = f"{url}/console/terminal/{path}"
    try:
        answer = httpx.request(method, address, headers=headers, timeout=_TIMEOUT_SECONDS)
    except httpx.HTTPError as error:
        raise Unavailable(f"{url} cannot be reached ({type(error).__name__}).") from None
    if answer.is_server_error:
        raise Unavailable(f"{url} answered with status {answer.status_code}.")
    return answer
