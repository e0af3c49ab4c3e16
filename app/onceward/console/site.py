"""The console's URLs and cookies. Cookies are signed, so any node can read those of another."""

import re
from datetime import datetime
from hashlib import sha256
from typing import ClassVar, TypeVar
from urllib.parse import urlencode, urlsplit

from jose import jwt
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from onceward.auth.signing_key import signing_keys
from onceward.auth.tokens import ALGORITHM
from onceward.console.static_files import STATIC_FILES
from onceward.domain.authority.principals import Credential
from onceward.process.service import Service

_CONSOLE_PAGE = re.compile(r"(/|(/[\w-]{1,64}){1,4})(\?[!-~]{1,1500})?", re.ASCII)


def page_or_inbox(address: str | None) -> str:
    """Accepts only a path within the console, so that a redirect cannot lead to another site."""
    return address if address and _CONSOLE_PAGE.fullmatch(address) else "/"


class Cookie(BaseModel, frozen=True):
    name: ClassVar[str]
    until: datetime


class Session(Cookie, frozen=True):
    """Names a session and its token, and holds no token. Each request looks up both.

    The cookie outlives the session and then grants nothing. It only shows that a form which this
    person opened earlier, and sends late, came from the console.
    """

    name = "onceward_session"
    secret: str | None = None
    """None once the person has signed out."""
    credential: Credential
    csrf: str

    @property
    def id(self) -> str | None:
        return self.secret and session_id(self.secret)


def session_id(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


class SignInForm(Cookie, frozen=True):
    """This cookie ties the sign-in form to the browser that fetched it."""

    name = "onceward_arriving"
    csrf: str


class CodeFlow(Cookie, frozen=True):
    """An authorization code flow that has begun. Each tab's has a cookie, keyed by its state."""

    name = "onceward_flow"
    state: str
    nonce: str
    verifier: str
    next: str


class Notice(Cookie, frozen=True):
    """A message for the page after a form. It is a cookie so that a link cannot forge one."""

    name = "onceward_notice"
    path: str
    text: str
    tone: str = "good"


AnyCookie = TypeVar("AnyCookie", bound=Cookie)


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        public = urlsplit(service.settings.public_url.strip())
        self.origin = f"{public.scheme}://{public.netloc}"
        self.root = f"{public.path.rstrip('/')}/console"
        self._keys = signing_keys(service.settings, service.database)

    def url(self, path: str, **query: object) -> str:
        """Returns a URL with no host, so that it works under any name of the server."""
        address = self.root if path == "/" else self.root + path
        if file := STATIC_FILES.get(path):
            query["v"] = file.version
        given = urlencode({name: each for name, each in query.items() if each is not None}, True)
        return f"{address}?{given}" if given else address

    def read(
        self, request: Request, cookie_class: type[AnyCookie], key: str = ""
    ) -> AnyCookie | None:
        try:
            claims = jwt.decode(
                request.cookies[cookie_class.name + key],
                self._keys,
                algorithms=[ALGORITHM],
                options={"require_aud": True},
                audience=self._audience(cookie_class),
            )
            cookie = cookie_class.model_validate(claims)
        except Exception:  # python-jose raises more than its own errors.
            return None
        return cookie if cookie.until > self.service.clock() else None

    def write(self, request: Request, response: Response, cookie: Cookie, key: str = "") -> None:
        claims = cookie.model_dump(mode="json") | {"aud": self._audience(type(cookie))}
        seconds = int((cookie.until - self.service.clock()).total_seconds())
        value = jwt.encode(claims, self._keys[0], ALGORITHM)
        self._set(request, response, cookie.name + key, value, seconds)

    def forget(
        self, request: Request, response: Response, cookie_class: type[Cookie], key: str = ""
    ) -> None:
        self._set(request, response, cookie_class.name + key, "", 0)

    def _set(self, request: Request, response: Response, name: str, value: str, age: int) -> None:
        secure = self.origin.startswith("https:") or request.scope["scheme"] == "https"
        # With SameSite=strict, a person who follows a notification's link would be signed out.
        response.set_cookie(
            name, value, age, path=self.root, secure=secure, httponly=True, samesite="lax"
        )

    def _audience(self, cookie_class: type[Cookie]) -> str:
        """The audience keeps a cookie from being used as another, or as a bearer token.

        It includes the namespace, so a service on another database refuses the cookie too.
        """
        return f"{cookie_class.name}:{self.service.namespace}"
