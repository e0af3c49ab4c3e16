"""What `onceward login` has stored: a file for each service, which only its owner can read."""

import os
import tempfile
from hashlib import sha256
from pathlib import Path

import typer
from pydantic import BaseModel, ValidationError

from onceward.contract.problems import Unauthenticated


class Login(BaseModel):
    url: str
    token: str


def path_for(url: str) -> Path:
    name = sha256(url.encode()).hexdigest()[:32]
    return Path(typer.get_app_dir("onceward")) / "logins" / f"{name}.json"


def read(url: str) -> Login | None:
    try:
        login = Login.model_validate_json(path_for(url).read_bytes())
    except (OSError, ValidationError):
        return None
    return login if login.url == url else None


def token_for(url: str) -> str:
    if not (login := read(url)):
        raise Unauthenticated(
            f"There is no token for {url}. Run `onceward login`, or set ONCEWARD_TOKEN to one "
            "that `onceward token create` printed."
        )
    if os.name == "posix" and path_for(url).stat().st_mode & 0o077:
        raise Unauthenticated(
            f"Others have access to {path_for(url)}. Run `onceward login` to replace it."
        )
    return login.token


def write(login: Login) -> None:
    path = path_for(login.url)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The file is private from its first byte, and takes the old one's place only when whole.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as private:
        private.write(login.model_dump_json())
    Path(private.name).replace(path)
