"""An operation's parameters, as the path, query and headers of a request."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

from onceward.catalog.spec.web import FRAMING_HEADERS
from onceward.contract.primitives import JsonObject
from onceward.importing.model import Unsupported
from onceward.importing.names import literal
from onceward.importing.openapi.document import items, mapping, text
from onceward.importing.openapi.draft import TypeDraft, Value
from onceward.importing.openapi.operations import Operation
from onceward.importing.openapi.provider import URL_VARIABLE, ApiProvider

_KEY_HEADER = re.compile("idempoten|^(paypal|repeatability)-request-id$", re.IGNORECASE)
_MAY_BE_A_KEY = re.compile("(key|token|request-?id)$", re.IGNORECASE)
_CREDENTIAL = re.compile(
    r"(proxy-)?authorization|cookie"
    r"|([\w-]*[-_])?(api[-_]?key|(access|api)[-_]?token|secret|auth([-_][\w-]*|token)?)",
    re.IGNORECASE | re.ASCII,
)
_CHANGES_THE_METHOD = re.compile("x-http-method(-override)?|x-method-override", re.IGNORECASE)
_SET_ELSEWHERE = FRAMING_HEADERS | {"accept", "content-type"}
_LENGTH_OF_A_REF = 35


class Parameters:
    """Keeps keys and credentials apart from the values that an agent gives."""

    def __init__(self, draft: TypeDraft, operation: Operation, provider: ApiProvider) -> None:
        self._draft = draft
        # Some files tell operations on one path apart by a fixed query, or by a fragment.
        self._path, _, self._fixed_query = operation.path.partition("#")[0].partition("?")
        self._values: list[Value] = []
        self.key: Value | None = None
        """The header that takes an idempotency key."""
        self.credential_headers: list[str] = []
        declared = map(self._value_of, map(draft.document.followed, operation.parameters))
        for value in {_identity(each): each for each in declared if each.name}.values():
            if not provider.sends(value.place, value.name):
                self._sort(value)

    @property
    def takes_a_ref(self) -> bool:
        """Whether an effect's ref is a valid value for the key's header."""
        shape = self._draft.shape_of(self.key.schema) if self.key else {}
        longest = shape.get("maxLength")
        is_short = isinstance(longest, int) and longest < _LENGTH_OF_A_REF
        return not (is_short or text(shape.get("format")).startswith("uuid"))

    def add_to_request(self) -> None:
        request = self._draft.request
        request["path"] = self._path_template()
        for value in self._values:
            part = {"query": "query", "header": "headers"}.get(value.place)
            if part and (members := self._members(part, value)):
                request[part] = request.get(part, {}) | members
            elif not part and value.place != "path":
                self._draft.without(value, f"a {value.place or 'parameter with no place'}")
        for name, fixed in parse_qsl(self._fixed_query, keep_blank_values=True):
            if not URL_VARIABLE.search(fixed):
                request.setdefault("query", {})[name] = literal(fixed)
            elif name not in request.get("query", {}):
                raise Unsupported(f"its path has a query, and {name} is not declared as part of it")

    def _value_of(self, declared: JsonObject) -> Value:
        media = next(iter(mapping(declared.get("content")).values()), None)
        schema = mapping(declared.get("schema") or mapping(media).get("schema")) or {
            "type": "string"
        }
        if description := text(declared.get("description")):
            schema = schema | {"description": description}
        place = text(declared.get("in")).lower()
        is_required = place == "path" or declared.get("required") is True
        return Value(place, text(declared.get("name")), schema, is_required, declared)

    def _sort(self, value: Value) -> None:
        if value.place != "header":
            self._values.append(value)
        elif _is_key(value):
            self.key = value if value.is_required else self.key or value
        elif _CHANGES_THE_METHOD.fullmatch(value.name):
            self._draft.without(value, "a way to call another operation")
        elif _CREDENTIAL.fullmatch(value.name):
            if value.is_required:
                self.credential_headers.append(value.name)
            else:
                self._draft.left_out.append(value.name)
        elif value.name.lower() not in _SET_ELSEWHERE:
            self._values.append(value)

    def _members(self, part: str, value: Value) -> JsonObject:
        shape = self._draft.shape_of(value.schema)
        choices = [shape["const"]] if "const" in shape else items(shape.get("enum"))
        if value.is_required and len(choices) == 1 and isinstance(choices[0], str):
            return {value.name: literal(choices[0])}  # Such as the version of the API.
        if "content" in value.encoding and self._draft.kind_of(value.schema) in ("array", "object"):
            return self._draft.as_json_text(value)
        return self._draft.spelt(part, value)

    def _path_template(self) -> str:
        declared = {each.name: each for each in self._values if each.place == "path"}
        pieces = URL_VARIABLE.split(self._path)
        templates = {
            name: self._segment(name, declared.get(name)) for name in dict.fromkeys(pieces[1::2])
        }
        return "".join(
            templates[each] if at % 2 else literal(each) for at, each in enumerate(pieces)
        )

    def _segment(self, name: str, declared: Value | None) -> str:
        value = declared or Value("path", name, {}, True, {})
        kind = self._draft.kind_of(value.schema)
        if kind in ("array", "object"):
            raise Unsupported(f"{name} in its path is an {kind}, which cannot be sent")
        if not kind:
            value = replace(value, schema={"type": "string", **value.schema})
        prefix = {"label": ".", "matrix": f";{name}="}.get(text(value.encoding.get("style")), "")
        return literal(prefix) + self._draft.argument(value).template


def _identity(value: Value) -> tuple[str, str]:
    """An operation's own parameter replaces its path's with the same identity."""
    return value.place, value.name.lower() if value.place == "header" else value.name


def _is_key(header: Value) -> bool:
    is_described_so = "idempoten" in text(header.encoding.get("description")).lower()
    return bool(
        _KEY_HEADER.search(header.name) or (is_described_so and _MAY_BE_A_KEY.search(header.name))
    )
