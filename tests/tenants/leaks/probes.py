"""Generates calls from the API's schema, the MCP tools' schemas and the console's routes."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

from fastapi.routing import iter_route_contexts

from onceward.console.app import create_console
from onceward.console.context import PageContext
from tests.console.support import Visitor
from tests.mcp_surface.support import ACCEPT
from tests.support.world import ok
from tests.tenants.leaks import places
from tests.tenants.leaks.seed import OURS, PERSON, PROGRAM, ROLES

_IN_PATH = re.compile(r"([\w-]+)/(\{\w+\})")
_MCP = {"POST /mcp": "/mcp", "POST /mcp/{provider}": "/mcp/crm"}
_ELSEWHERE = re.compile(r" /(\.well-known/|console)")
"""The metadata of sign-on takes no token, and the console has probes of its own."""
_EVERYONE = (PERSON, PROGRAM, *(f"{OURS}-{role}" for role in ROLES))


class Probe(NamedTuple):
    route: str
    who: str
    place: str | None
    """Where the identifier goes. None is a call with the caller's own identifiers only."""
    kind: str | None
    send: Callable
    """Takes the identifier, and gives the response."""

    @property
    def writes(self):
        return not self.route.startswith("GET")


def routes_of(app):
    return {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(app.routes)
        for method in (route.methods or set()) - {"HEAD"}
    }


def of_api(world, ours):
    document = world.app.openapi()
    schemas = _Schemas(document["components"]["schemas"])
    routes = {each for each in routes_of(world.app) if not _ELSEWHERE.search(each)}
    for route in sorted(routes - places.WITHOUT_A_CALLER - set(_MCP)):
        method, path = route.split()
        assert path in document["paths"], f"The leak test does not know how to call {route}."
        yield from _of_operation(
            world, ours, schemas, route, document["paths"][path][method.lower()]
        )


def _of_operation(world, ours, schemas, route, operation):
    method, path = route.split()
    query = {p["name"]: p["schema"] for p in operation.get("parameters", ()) if p["in"] == "query"}
    shape = (
        operation.get("requestBody", {})
        .get("content", {})
        .get("application/json", {})
        .get("schema")
    )

    def send(who, value=None, *, in_path=None, in_query=None, in_body=None, header=None, **more):
        body = shape and schemas.sample(shape, ours, in_body or (), value)
        body = body | places.FIXED[route] if route in places.FIXED else body
        address = _address(path, ours | ({in_path: value} if in_path else {}))
        params = more | ({in_query: value} if in_query else {})
        headers = {header: value} if header else {}
        return world.call(who, method, address, body, params=params, headers=headers)

    for who in _EVERYONE:
        kinds = _kinds_in(path)
        for kind in kinds:
            yield Probe(route, who, "path", kind, partial(send, who, in_path=kind))
        if not kinds or method == "GET":
            yield Probe(route, who, None, None, partial(send, who))
    for who in PERSON, PROGRAM:
        yield Probe(route, who, "header", "tenant", partial(send, who, header="Onceward-Tenant"))
        for (name,), kind in schemas.places({"properties": query}, route):
            variants = [{"strict": True}, {}] if "strict" in query else [{}]
            for more in variants[: who == PERSON] if route in places.LIKE_ANOTHER else variants:
                yield Probe(route, who, name, kind, partial(send, who, in_query=name, **more))
        for at, kind in schemas.places(shape or {}, route):
            yield Probe(route, who, ".".join(at), kind, partial(send, who, in_body=at))


def of_mcp(world, ours):
    def request(who, path, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return world.call(who, "POST", path, message, headers=ACCEPT)

    def call(who, path, tool, value=None, *, at=(), meta=None):
        schema = tool["inputSchema"]
        arguments = _Schemas(schema.get("$defs", {})).sample(schema, ours, at, value)
        meta = {f"onceward/{meta}": value} if meta else {}
        return request(who, path, "tools/call", name=tool["name"], arguments=arguments, _meta=meta)

    for path in _MCP.values():
        for who in PERSON, PROGRAM:
            listed = request(who, path, "tools/list")
            yield Probe(f"GET {path}", who, None, None, lambda _, listed=listed: listed)
            for tool in ok(listed)["result"]["tools"] if listed.is_success else ():
                route, send = f"CALL {path} {tool['name']}", partial(call, who, path, tool)
                schema = tool["inputSchema"]
                yield Probe(route, who, None, None, send)
                for at, kind in _Schemas(schema.get("$defs", {})).places(schema, route):
                    yield Probe(route, who, ".".join(at), kind, partial(send, at=at))
                for kind in "tenant", "task":
                    yield Probe(route, who, "_meta", kind, partial(send, meta=kind))


def of_console(world, ours):
    routes = routes_of(create_console(world.service)) - places.WITHOUT_A_CALLER
    assert routes == set(places.PAGES), "The leak test must know how to call every page."
    for who in PERSON, *(f"{OURS}-{role}" for role in ROLES[2:]):
        visitor = Visitor(world).sign_in(who)
        csrf = visitor.open().form("sign-out")[1]
        for route in sorted(routes):
            yield from _of_page(visitor, who, csrf, ours, route)


def _of_page(visitor, who, csrf, ours, route):
    method, path = route.split()
    query, form, *_ = *places.PAGES[route], {}, {}

    def filled(given, name, value):
        own = {each: text or ours[places.FIELDS[each][0]] for each, text in given.items()}
        return own | ({name: value} if name else {})

    def send(value=None, *, in_path=None, in_query=None, in_form=None):
        address = visitor.root + _address(path, ours | ({in_path: value} if in_path else {}))
        params = filled(query, in_query, value)
        ticks = {params["id"]: "1"} if "id" in params else {}
        data = filled(form, in_form, value) | ticks | csrf if method == "POST" else None
        if "version" in form:
            data["version"] = visitor.world.get({"id": ours["effect"]})["version"]
        return visitor.world.run(visitor.http.request(method, address, params=params, data=data))

    kinds = _kinds_in(path)
    for kind in kinds:
        yield Probe(route, who, "path", kind, partial(send, in_path=kind))
    if method == "GET" or (who == PERSON and not kinds):
        yield Probe(route, who, None, None, send)
    if who != PERSON:
        return
    filters = set(query)
    if method == "GET":
        with patch.object(
            PageContext, "query", autospec=True, side_effect=PageContext.query
        ) as spy:
            send()
        filters.update(name for call in spy.call_args_list for name in call.args[1:])
    for where, names in ("in_query", filters), ("in_form", form):
        for name in sorted(names):
            for kind in places.FIELDS.get(name, ()):
                yield Probe(route, who, name, kind, partial(send, **{where: name}))


def _kinds_in(path):
    segments = [segment for segment, _ in _IN_PATH.findall(path)]
    is_known = len(segments) == path.count("{") and set(segments) <= set(places.PATHS)
    assert is_known, f"The leak test does not know what {path} takes."
    return [places.PATHS[segment] for segment in segments]


def _address(path, identifiers):
    return _IN_PATH.sub(lambda match: f"{match[1]}/{identifiers[places.PATHS[match[1]]]}", path)


class _Schemas:
    def __init__(self, definitions):
        self._definitions = definitions

    def places(self, schema, route, at=()):
        """Each place that takes an identifier, with its kind."""
        schema = self._plain(schema)
        name = at[-1] if at else None
        if name in places.NO_TENANTS or "enum" in schema or "const" in schema:
            return
        if "items" in schema:
            yield from self.places(schema["items"], route, at)
        elif "properties" in schema:
            for member, each in schema["properties"].items():
                yield from self.places(each, route, (*at, member))
        elif schema.get("type") in ("string", "object"):
            assert name in places.FIELDS, (
                f"The leak test does not know what {route} takes in {name}."
            )
            yield from ((at, kind) for kind in places.FIELDS[name])

    def sample(self, schema, ours, at, value, name=None):
        """The least that the schema takes, with `value` at the place `at`."""
        schema = self._plain(schema)
        if not at and value is None and name in places.SAMPLES:
            return places.SAMPLES[name]()
        if "items" in schema:
            return [self.sample(schema["items"], ours, at, value, name)]
        if members := schema.get("properties"):
            needed = {*schema.get("required", ()), *at[:1]}
            if {"type", "key", "params"} <= set(members):
                needed |= {"key", "params"}
            return {
                each: self.sample(
                    members[each],
                    ours,
                    *((at[1:], value) if at[:1] == (each,) else ((), None)),
                    name=each,
                )
                for each in needed
            }
        if schema.get("type") == "object":
            return {"first": value} if value and name else {}
        if value is not None:
            return value
        if name in places.FIELDS:
            return ours[places.FIELDS[name][0]]
        return schema.get("enum", [1 if schema.get("type") == "integer" else "Probed."])[0]

    def _plain(self, schema):
        if "$ref" in schema:
            return self._plain(self._definitions[schema["$ref"].rpartition("/")[2]])
        choices = schema.get("anyOf") or schema.get("oneOf")
        return self._plain(choices[0]) if choices else schema
