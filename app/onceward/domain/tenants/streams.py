"""The streams of the history that belong to a tenant and to none of its effects."""

RECORD = "tenant:"
REFUSALS = "/refusals"


def of_record(tenant: str) -> str:
    return RECORD + tenant


def of_refusals(tenant: str) -> str:
    """A proposer's own stream would tell one tenant, by its numbers, of refusals for others."""
    return RECORD + tenant + REFUSALS


def tenant_of(stream: str) -> str | None:
    return stream.removeprefix(RECORD).removesuffix(REFUSALS) if stream.startswith(RECORD) else None
