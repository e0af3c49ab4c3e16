"""The one provider of an import: its address and credentials, and which operations they serve."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from onceward.catalog.faults import Key
from onceward.catalog.spec.addresses import base_address
from onceward.contract.primitives import Json, JsonObject
from onceward.importing.model import ImportedProvider, Unsupported
from onceward.importing.names import snake_case
from onceward.importing.openapi.document import ApiDocument, mapping, text
from onceward.importing.openapi.operations import Operation
from onceward.importing.openapi.security import Requirement, Security, secret

T = TypeVar("T", bound=Hashable)

_SAYING_NOTHING = frozenset({"api", "apis", "rest", "openapi", "swagger", "the"})
URL_VARIABLE = re.compile(r"\{([^{}]*)\}")
_LOGIN = re.compile("(?<=://)[^/]*@")


def name_for(document: ApiDocument) -> str:
    words = snake_case(text(mapping(document.root.get("info")).get("title"))).split("_")
    telling = [word for word in words if word[:1].isalpha() and word not in _SAYING_NOTHING]
    return "_".join(telling[:2])[:40] or "api"


class ApiProvider:
    """It takes the server and the credentials that most of the `leading` operations accept."""

    def __init__(
        self, document: ApiDocument, name: str, base_url: str | None, leading: Sequence[Operation]
    ) -> None:
        self.name, self._is_chosen = name, base_url is not None
        self._server = _most_common(map(_servers_of, leading), "")
        self._others = {url: None for each in leading for url in _servers_of(each)}
        self._base_url = base_url or _usable(self._server)
        self._security = Security(document, name, self._base_url)
        self._requirement = _most_common(map(self._credentials_of, leading), Requirement())
        self._credentials = self._security.credentials(self._requirement, [])

    def check_serves(self, operation: Operation) -> None:
        advice = "import it apart, with another --provider"
        if self._server not in (servers := _servers_of(operation)):
            raise Unsupported(f"it has another server, {servers[0] or '/'}; {advice}")
        choices = self._security.choices_of(operation)
        if not any(each <= self._requirement for each in choices):
            raise Unsupported(
                f"it needs other credentials, {', '.join(sorted(choices[0]))}; {advice}"
            )

    def sends(self, place: str, name: str) -> bool:
        """Whether the credentials fill this parameter, which is then not an agent's to give."""
        if place == "query":
            return name in self._credentials.in_query
        own = mapping(mapping(self._credentials.auth).get("header")).get("name", "")
        return place == "header" and name.lower() in map(
            str.lower, (own, *self._credentials.headers)
        )

    def imported(self, operations: Sequence[Operation], headers: Iterable[str]) -> ImportedProvider:
        """`headers` hold credentials, and are declared as parameters and not as a scheme."""
        found = self._security.credentials(self._requirement, operations)
        for name in headers:
            if not (found.auth and name.lower() == "authorization"):
                found.headers[name] = secret(self.name, snake_case(name).removeprefix("x_"))
        address, why = self._address()
        settings = {"base_url": address, "auth": found.auth, "headers": found.headers}
        comments: dict[Key, str] = {("base_url",): why}
        if found.auth or found.headers:
            comments["auth" if found.auth else "headers",] = found.comment
        elif not found.in_query:
            comments[()] = "No secret is declared for these operations. If they need one, add auth."
        given = {name: value for name, value in settings.items() if value}
        return ImportedProvider(self.name, given, comments)

    def _address(self) -> tuple[str | JsonObject, str]:
        variable = secret(self.name, "url")
        if keys := self._credentials.in_query:
            whole = f"{self._base_url or 'https://HOST'}?{'&'.join(f'{key}=KEY' for key in keys)}"
            return variable, f"The key goes in the query, so set this variable to {whole}"
        if self._base_url is None:
            given = f"only {self._server}" if self._server else "no server"
            return variable, f"The file names {given}. Set this variable, or write the address."
        if self._is_chosen:
            return self._base_url, ""
        notes = []
        if self._base_url.startswith("http:"):
            notes.append("This address has no TLS, so a secret would be sent in the clear.")
        if others := [url for url in self._others if url != self._server]:
            notes.append(
                f"To use another, import with --base-url. The file has {', '.join(others)}"
            )
        return self._base_url, "\n".join(notes)

    def _credentials_of(self, operation: Operation) -> list[Requirement]:
        with suppress(Unsupported):
            return [each for each in self._security.choices_of(operation) if each]
        return []


def _most_common(choices: Iterable[Sequence[T]], otherwise: T) -> T:
    """Of those that are equally common, the first that the file lists."""
    counts = Counter(each for some in choices for each in dict.fromkeys(some))
    return max(counts, key=counts.__getitem__, default=otherwise)


def _servers_of(operation: Operation) -> list[str]:
    """A server that is listed with and without TLS counts only with it."""
    listed = [_address_of(each) for each in operation.servers] or [""]
    secure = {each.removeprefix("https:") for each in listed if each.startswith("https:")}
    return [each for each in listed if each.removeprefix("http:") not in secure]


def _address_of(server: Json) -> str:
    variables = mapping(mapping(server).get("variables"))

    def default(found: re.Match[str]) -> str:
        return text(mapping(variables.get(found[1])).get("default")) or found[0]

    address = URL_VARIABLE.sub(default, text(mapping(server).get("url")))
    return _LOGIN.sub("", address).rstrip("/")


def _usable(address: str) -> str | None:
    try:
        return None if re.search("[{}<>*$]", address) else base_address(address)
    except ValueError:
        return None
