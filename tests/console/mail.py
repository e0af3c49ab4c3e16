"""A configuration in which a credit is followed by an email."""

from tests.console.support import billing
from tests.support.configs import LARGE

SENDER = {"from": "Support <help@shop.example>"}
NOTICE = {
    "provider": "mail",
    "params": {"properties": {"person": {"type": "string"}, "code": {"type": "string"}}},
    "sensitive": ["code"],
    "after": {"refund": "credit"},
    "request": {
        "from": "help@shop.example",
        "to": "${params.person}@example.com",
        "subject": "Your refund",
        "text": "We sent ${money(after.refund.params.amount, 'USD')} as ${after.refund.result.id}. "
        "Your code is ${params.code}.",
    },
    "evidence": {"kind": "acceptance"},
}


def mailing():
    """No mail provider is ever called, since every email waits for an approval."""
    config = billing(LARGE | {"types": ["credit"]})
    config["types"] |= {
        "smtp": {"use": "smtp.send", "provider": "mail", "vars": SENDER, "checkpoint": True},
        "resend": {"use": "resend.send", "provider": "billing", "vars": SENDER, "checkpoint": True},
        "notice": NOTICE | {"checkpoint": True},
    }
    config["budgets"] = [each | {"types": ["credit"]} for each in config["budgets"]]
    mail = {"kind": "smtp", "base_url": "smtp://127.0.0.1:2525", "tls": "none"}
    return config | {"providers": {"mail": mail}}


def letter(**params):
    return {"to": ["ada@example.com"], "subject": "Your refund", **params}
