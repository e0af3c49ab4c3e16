"""Each call uses its own tenant's key and account, and a disabled tenant has nothing sent."""

from tests.simulation.checks.promises import require

PROMISE = "each tenant has its own account"


def check_admission(run, intent):
    if not intent.tenant:
        return
    _check_enabled(run, intent, "admitted")
    if not intent.accounts:
        bind(run, intent)
    twins = [
        each for each in run.admitted() if (each.agent, each.key) == (intent.agent, intent.key)
    ]
    run.tally["one key for several tenants"] += len(twins) > 1


def bind(run, intent):
    """Notes the account at which the intent must now be carried out."""
    account = run.authority.accounts[intent.tenant]
    is_its_own = not intent.undoes or intent.undoes.accounts[-1] == account
    require(is_its_own, PROMISE, intent, "would undo its original at another account")
    run.tally["started over at a new account"] += intent.accounts[-1:] not in ([], [account])
    intent.accounts.append(account)


def check_attempt(run, intent):
    if intent.tenant:
        _check_enabled(run, intent, "attempted")
        has_stayed = run.authority.accounts[intent.tenant] == intent.accounts[-1]
        require(has_stayed, PROMISE, intent, "was attempted after its tenant had moved")


def check_call(intent, headers, *, is_send):
    """A read has no lease, so one that stalled may be from before its effect started over."""
    key, account = headers["Authorization"], headers["Account"]
    require(key == f"Bearer key-of-{intent.tenant}", PROMISE, intent, f"was called with {key}")
    allowed = intent.accounts[-1:] if is_send else intent.accounts
    require(account in allowed, PROMISE, intent, f"was called at {account}")


def _check_enabled(run, intent, what):
    is_enabled = intent.tenant not in run.authority.disabled_tenants
    require(is_enabled, "authority is current", intent, f"was {what} for a disabled tenant")
