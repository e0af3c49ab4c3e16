"""Examples for the OpenAPI document, by the name of their schema. A test validates each."""

from onceward.contract.primitives import JsonObject

_ID = "eff_06b1f0c2a41d8e3f9a07c51b62d4"
_DIGEST = "9f2c41d07be85a63c1f40e97d2b8a5c630e1f7d94b28c5a0e6f3d17b84c29a05"
_CONTENT = {
    "type": "billing.credit",
    "key": "ticket-4182/credit",
    "task": "ticket-4182",
    "params": {"customer": "cus_81", "amount": 15000},
    "reason": "The parcel came a week late.",
}
_RULE = {"rule": "large-credit", "approvals": 1, "group": None, "not_subject": False}

EXAMPLES: dict[str, JsonObject] = {
    "Proposal": _CONTENT,
    "Batch": {"effects": [_CONTENT]},
    "Approve": {"digest": _DIGEST},
    "Reasoned": {"reason": "The order was refunded in the shop."},
    "Amend": {"digest": _DIGEST, "params": {"customer": "cus_81", "amount": 5000}},
    "Confirm": {"outcome": "happened"},
    "Resolve": {"version": 4, "outcome": "happened", "reason": "It is on the statement."},
    "Redeliver": {"version": 4, "reason": "The provider is back."},
    "Assign": {"owner": "payments-oncall"},
    "Acquire": {"instance": "worker-7f3a"},
    "Commit": {"epoch": 1, "version": 0, "data": {"step": "credited"}, "effects": [_CONTENT]},
    "Pace": {"first": 10, "per_second": 5},
    "NewPacing": {"provider": "billing", "reason": "It is coming back.", "per_second": 5},
    "NewPause": {"provider": "billing", "reason": "Planned maintenance."},
    "PrincipalChange": {"scopes": ["billing.*:customer/*"]},
    "Effect": {
        "id": _ID,
        **_CONTENT,
        "ref": "ow_5d0c9be1a7f34c26b8e01f49d37a62c5",
        "state": "pending",
        "outcome": "not_happened",
        "advice": "Not done yet: it waits for a person's approval.",
        "cause": {"code": "approval_required", "message": "It needs 1 approval."},
        "summary": "Credit 150.00 USD to cus_81",
        "principal": "support-agent",
        "provider": "billing",
        "resource": "customer/cus_81",
        "charge": {"amount": 15000, "unit": "USD"},
        "digest": _DIGEST,
        "approval": {"required": 1, "votes": [], "rules": [_RULE], "needed": [_RULE]},
        "created_at": "2030-01-31T09:00:00Z",
        "updated_at": "2030-01-31T09:00:00Z",
        "expires_at": "2030-02-01T09:00:00Z",
        "attempts": 0,
        "evidence": {"required": "read_back", "last": None, "no_news": None},
        "owner": "billing-oncall",
        "needs_operator": False,
        "next_actions": ["approve", "reject", "amend", "cancel", "assign"],
        "more_actions": [],
        "after": {},
        "erased": False,
        "version": 1,
        **dict.fromkeys(("subject", "facts", "not_before", "key_lapses_at", "result", "next_step")),
        **dict.fromkeys(("run", "repeat_of", "compensates", "compensated_by")),
        **dict.fromkeys(("waiting", "compensation", "acknowledged")),
    },
    "Problem": {
        "type": "urn:onceward:problem:invalid",
        "title": "Invalid",
        "status": 422,
        "code": "invalid",
        "detail": "params.amount: it must be at least 1",
        "errors": [{"field": "params.amount", "message": "it must be at least 1"}],
        **dict.fromkeys(("effect_id", "state", "rule", "budget", "room", "position")),
    },
}
