"""One request to the console: its session, its form and query, and the response to it."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from secrets import compare_digest
from typing import Concatenate
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from onceward.api.routing import limited_body
from onceward.catalog.faults import suggest
from onceward.console.access.sent_form import SentForm
from onceward.console.rendering import render
from onceward.console.site import Notice, Session, SignInForm, Site, page_or_inbox
from onceward.contract.problems import Forbidden, Invalid, Unauthenticated
from onceward.contract.strict_json import storable
from onceward.contract.tasks import TaskContext
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential
from onceward.ledger.admin import sessions
from onceward.ledger.core.use_case import P, T, UseCase
from onceward.ledger.queries.viewer import ViewerSummary, viewer_summary

_NOTICE_LIFETIME = timedelta(minutes=1)
_MOST_FIELDS = 1000
_FORGED = (
    "Nothing was done, because this form was opened under someone else's sign-in or did not come "
    "from the console. Open the page again."
)
_NO_COOKIES = "This browser did not keep the sign-in page's cookie. Allow cookies, and try again."


class PageContext:
    credential: Credential
    viewer: ViewerSummary
    csrf: str

    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.service, self.request = site, site.service, request
        self.path: str = request.scope["path"]
        self.form: dict[str, str] = {}
        self.sent: SentForm | None = None
        """The form of a POST, once it is known to come from this person's own page."""
        self._is_signed_in = False

    @property
    def is_refresh(self) -> bool:
        """True if a region of an open page asks, and not the person."""
        return "hx-request" in self.request.headers

    @property
    def is_operator(self) -> bool:
        """Decides only what a page offers. Each use case checks the role for itself."""
        return Role.OPERATOR in self.viewer.identity.roles

    @property
    def address(self) -> str:
        """The path within the console, with its query."""
        query = self.request.scope["query_string"].decode("latin-1")
        return f"{self.path}?{query}" if query else self.path

    @property
    def came_from(self) -> str:
        """The console's page that led here, or else the inbox."""
        referrer = self.request.headers.get("referer", "")
        address = "/" + referrer.split("/", 3)[-1]
        if not address.startswith(self.site.root):
            return "/"
        return page_or_inbox("/" + address.removeprefix(self.site.root).removeprefix("/"))

    async def require_session(self) -> None:
        """A POST's form is checked and read first, so that it can be kept if the session ended."""
        if not (session := self.site.read(self.request, Session)):
            raise Unauthenticated("Sign in.")
        self.csrf, kept = session.csrf, None
        if self.request.method == "POST":
            fields = [each for each in await self._read_form() if each[0] not in ("csrf", "kept")]
            if not self._has_token_of(session):
                raise Forbidden(_FORGED)
            kept = self.form.pop("kept", None)
            self.sent = SentForm(address=self.address, came_from=self.came_from, fields=fields)
        if not session.id:
            raise Unauthenticated("Sign in.")
        self.credential = replace(session.credential, session=session.id)
        self.viewer = await self.call(viewer_summary)
        self._is_signed_in = True
        if kept:
            await self.call(sessions.forget_form, storable(kept))

    async def require_own_form(self, cookie: Session | SignInForm | None) -> None:
        """Reads a form that signs in or out, and checks that it came from the console."""
        await self._read_form()
        if not cookie:
            raise Forbidden(_NO_COOKIES)
        # Tabs that open together overwrite each other's cookie, so Sec-Fetch-Site is enough.
        if not (self._has_token_of(cookie) or self._sent_from == "same-origin"):
            raise Forbidden(_FORGED)

    async def call(
        self, use_case: UseCase[Concatenate[Credential, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.service.ledger.call(use_case, self.credential, *args, **kwargs)

    def confine_to(self, tenant: str) -> None:
        """From now on, each call sees only this tenant, as under the API's Onceward-Tenant."""
        self.credential = replace(self.credential, context=TaskContext(tenant=tenant))

    @property
    def _sent_from(self) -> str:
        return self.request.headers.get("sec-fetch-site", "none")

    async def _read_form(self) -> list[tuple[str, str]]:
        # A sibling host can plant a cookie, but cannot forge the browser's Sec-Fetch-Site header.
        if self._sent_from not in ("same-origin", "none"):
            raise Forbidden(_FORGED)
        body = await limited_body(self.request)
        try:
            fields = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise Invalid.at("form", "send it as a browser does, in UTF-8") from None
        # Browsers send every line break as CRLF.
        fields = [(name, value.replace("\r\n", "\n")) for name, value in fields]
        self.form = dict(fields)
        return fields

    def _has_token_of(self, cookie: Session | SignInForm) -> bool:
        return compare_digest(self.form.pop("csrf", "").encode(), cookie.csrf.encode())

    def filled_in(self, *names: str) -> dict[str, str]:
        return {name: text for name in names if (text := self.form.get(name, "").strip())}

    def query(self, *names: str, repeatable: Collection[str] = ()) -> dict[str, str | list[str]]:
        """Returns the query parameters, without the blank ones that a form sends.

        A name outside `names` is refused, because a misspelt filter would match everything.
        """
        given: dict[str, str | list[str]] = {}
        for name in self.request.query_params:
            if name not in names:
                raise Invalid.at(storable(name), f"there is no such filter; {suggest(name, names)}")
            values = [
                each for each in map(str.strip, self.request.query_params.getlist(name)) if each
            ]
            if len(values) > 1 and name not in repeatable:
                raise Invalid.at(name, "give it once")
            if values:
                given[name] = values if name in repeatable else values[0]
        return given

    async def page(self, template: str, status: int = 200, **values: object) -> Response:
        notice = None if self.is_refresh else self.site.read(self.request, Notice)
        is_due = notice and notice.path == self.path and self.request.method == "GET"
        common = {
            "url": self.site.url,
            "path": self.path,
            "here": self.site.url(self.address),
            "viewer": self.viewer if self._is_signed_in else None,
            "now": self.viewer.now if self._is_signed_in else self.service.clock(),
            "csrf": self.csrf if self._is_signed_in or self.sent else None,
            "notice": notice if is_due else None,
            "form": self.form,
        }
        # A megabyte of parameters takes a while to render, and the API shares this event loop.
        response = HTMLResponse(await asyncio.to_thread(render, template, common | values), status)
        if is_due:
            self.site.forget(self.request, response, Notice)
        return response

    def redirect(
        self,
        path: str,
        notice: str | None = None,
        tone: str = "good",
        query: Mapping[str, object] | None = None,
    ) -> Response:
        response = RedirectResponse(self.site.url(path, **(query or {})), 303)
        if notice:
            until = self.service.clock() + _NOTICE_LIFETIME
            cookie = Notice(until=until, path=path, text=notice, tone=tone)
            self.site.write(self.request, response, cookie)
        return response
