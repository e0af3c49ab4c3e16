"""Whether this node has what a provider's calls need. No provider is called to find that out."""

from onceward.catalog.spec.providers import Provider
from onceward.executors.faults import NotSent
from onceward.executors.registry import EXECUTORS
from onceward.executors.secrets import SecretReader, secrets_for_calls, secrets_in
from onceward.executors.secrets_fetching import check_at_hand
from onceward.executors.tls import check_tls_files


def waits_for_credentials(provider: Provider) -> bool:
    """Whether credentials that are missing or refused hold its effects, and cost no attempt.

    They do where others than the service's own operators can take them away: a tenant, or a server.
    """
    return provider.reads_tenant or any(each.http for each in secrets_for_calls(provider))


def lacking_credentials(provider: Provider) -> str | None:
    """Why the provider's effects must wait, if they must. It makes no request."""
    try:
        if waits_for_credentials(provider) and not provider.lacks_tenant:
            for secret in secrets_for_calls(provider):
                check_at_hand(secret)
            check_tls_files(provider)
    except NotSent as fault:
        return str(fault)
    return None


def setup_faults(provider: Provider, secrets: SecretReader | None = None) -> list[str]:
    """All that this node lacks for the provider. `secrets` has fetched those that servers hold."""
    secrets, faults = secrets or SecretReader(), list[str]()
    for secret in secrets_in(provider):
        try:
            secrets.read(secret)
        except NotSent as fault:
            faults.append(str(fault))
    try:
        EXECUTORS[provider.kind].check_setup(provider, secrets)
    except NotSent as fault:
        faults.append(str(fault))
    return list(dict.fromkeys(faults))
