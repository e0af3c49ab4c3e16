"""What each place in a request holds. A route, tool or page with any other place fails the test."""

from itertools import count

from onceward.api.routes.effects import NAMED_STATES
from onceward.contract.operating.pacing import Pace

PATHS = {
    "effects": "effect",
    "group-steps": "group_step",
    "budget-raises": "raise",
    "runs": "run",
    "pauses": "pause",
    "resume": "pause",
    "pacings": "pacing",
    "work": "ticket",
    "principals": "principal",
    "tokens": "token",
    "tenants": "tenant",
    "configs": "digest",
}
"""The kind of identifier in a path, by the segment before it."""

FIELDS = {
    **{name: [name] for name in ("tenant", "task", "subject", "run", "key", "resource")},
    **{
        name: ["effect"]
        for name in ("id", "effect_id", "after", "first", "repeat_of", "decided", "done")
    },
    **{name: ["tenant"] for name in ("tenants", "name")},
    **{name: ["person"] for name in ("approver", "links")},
    **{name: ["owner"] for name in ("owner", "groups")},
    "principal": ["principal"],
    "q": ["key", "effect"],
    "per": ["subject", "tenant"],
    "digest": ["digest"],
    "claim_id": ["claim"],
    "cursor": ["cursor"],
}
"""The kinds of identifier that a parameter, or a member of a body, may take."""

NO_TENANTS = {
    *("type", "provider", "budget", "unit", "config", "scopes", "reason", "instance", "message"),
    *("since", "until", "not_before", "expires_in", "expires_at", "rate", "start", "step"),
    *("params", "result", "vars", "customer", "memo", "start_rate", "max_rate", "double_every"),
}
"""Texts that are the same for every tenant, or that name nothing."""

_numbers = count()
SAMPLES = {
    "type": lambda: "credit",
    "key": lambda: f"probe-{next(_numbers)}",
    "params": lambda: {"customer": f"probe-{next(_numbers)}", "amount": 1},
    "customer": lambda: f"probe-{next(_numbers)}",
    "claim_id": lambda: f"probe-{next(_numbers):016}",
    "name": lambda: f"probe-{next(_numbers)}",
    "provider": lambda: "ops",
    "budget": lambda: "each",
    "until": lambda: "2031-03-05T00:00:00Z",
    "data": lambda: None,
}
"""Values for required members, where "Probed." or 1 would not do."""

FIXED = {
    "POST /v1/group-steps": {"step": "cancel", "reason": "Probed."},
    "POST /v1/tokens": {"roles": ["agent"], "scopes": ["*:*"]},
    "POST /v1/erasures": {"preview": False},
}
"""Members that a request needs in order to get as far as the data."""

_REASON = {"reason": "Probed."}
_PACE = {"recalculate": "1", **Pace().model_dump(mode="json")}
PAGES = {
    **dict.fromkeys(["GET /", "GET /backlog", "GET /effects", "GET /overview", "GET /types"], ()),
    **dict.fromkeys(["GET /tenants", "GET /configs", "GET /configs/{digest}"], ()),
    **dict.fromkeys(["GET /effects/{effect_id}", "GET /effects/{effect_id}/amend"], ()),
    **dict.fromkeys(["GET /group-steps", "GET /group-steps/{id}", "GET /resume/{pause_id}"], ()),
    **dict.fromkeys(["GET /pauses/new", "GET /pauses/everything"], ()),
    "GET /group-steps/new": ({"step": "cancel", "state": "pending"},),
    "GET /selection": ({"id": None},),
    "GET /selection/result": ({"step": "approve", "done": None},),
    "GET /pace": ({"provider": "billing"},),
    "POST /effects/{effect_id}": ({}, {"step": "assign", "version": "1", "owner": None, **_REASON}),
    "POST /selection": ({"id": None}, {"step": "reject", **_REASON}),
    "POST /group-steps/new": ({"step": "cancel", "state": "pending"}, _REASON),
    "POST /group-steps/{id}/start": (),
    "POST /group-steps/{id}/stop": (),
    "POST /pauses/new": ({}, {"type": "message", "principal": None, "tenant": None, **_REASON}),
    "POST /pauses/everything": ({}, _REASON),
    "POST /resume/{pause_id}": ({}, {"step": "at_once"}),
    "POST /resume/{pause_id}/stop": (),
    "POST /pace": ({"provider": "billing"}, _PACE),
}
"""Each page's query and form. None stands for an identifier. Filters are learnt from the page."""

WITHOUT_A_CALLER = {
    *("GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.json"),
    *(
        "POST /v1/webhooks/{provider}",
        "POST /v1/webhooks/{provider}/{tenant}",
        "POST /v1/slack/{provider}",
    ),
    *("GET /sign-in", "POST /sign-in", "GET /sign-in/sso", "GET /sign-in/callback"),
    *("POST /sign-out", "GET /kept/{form_id}", "GET /static/{name}"),
    *("GET /terminal", "POST /terminal", "GET /terminal/offer", "POST /terminal/sign-out"),
}
"""These take no principal's token, or deal only with the session itself."""

LIKE_ANOTHER = {f"GET /v1/effects/{each}" for each in (*NAMED_STATES, "unresolved")}
"""These only narrow `GET /v1/effects`, so each of their filters is tried just once."""

TELL_THAT_A_NAME_IS_TAKEN = {("POST /v1/tokens", "principal")}
"""Principals' names are unique across tenants."""
