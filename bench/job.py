"""The job that every system does: credit a customer by one call to the sink."""

from dataclasses import dataclass

CLIENTS = 32
CUSTOMERS = 1000


@dataclass(frozen=True)
class Scenario:
    """The conditions of one run. The defaults are those of the headline figure."""

    concurrency: int = 64
    sink_delay_seconds: float = 0
    # How long a dead process keeps its claim on work.
    lease_seconds: int = 30
    # The rest apply to Onceward alone.
    batch_size: int = 1
    rule_and_budget: bool = True
    # If it is set, the budget is split by this.
    budget_per: str | None = None
    idempotency_key: bool = True
    # If it is set, proposals have this task and no key. It may hold the effect's `{number}`.
    task: str | None = None
    # Only the variant with tenants reads these. The active ones propose in turn.
    tenants: int = 0
    active_tenants: int = 0


@dataclass(frozen=True)
class Tally:
    """What a system's own database says of the effects that it took."""

    done: int
    unfinished: int
    held: int = 0


def credit(number: int) -> dict[str, object]:
    return {"number": number, "customer": f"cus_{number % CUSTOMERS}", "amount": 100}
