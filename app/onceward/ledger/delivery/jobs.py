"""A call that the ledger wants made, and the report of it. No transaction spans the two."""

from dataclasses import dataclass
from datetime import timedelta

from onceward.catalog.effect_type import EffectType
from onceward.catalog.spec.providers import Provider
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.delivery.calls import Finding, Inspection, Observation
from onceward.domain.delivery.schedule import Operation
from onceward.domain.delivery.slots import Pool, Slot
from onceward.domain.effect.context import Context
from onceward.domain.effect.model import SERVICE
from onceward.executors.provider_client import ProviderClient

NOT_STARTED = Observation(
    kind=ObservationKind.RETRY,
    message="Nothing was sent: the dispatcher was held up for most of its lease.",
)


@dataclass(frozen=True, slots=True)
class Job:
    operation: Operation
    provider: Provider
    effect_type: EffectType
    context: Context
    lease: timedelta
    by: str = SERVICE
    """Whom the history names: the service, an operator who reconciles, or a send's worker."""
    precedes_send: bool = False
    """True for a precondition's check that is followed at once by the attempt if it holds."""
    reason: str | None = None
    """Why an operator reconciles."""

    @property
    def slot(self) -> Slot:
        effect, sends = self.context.effect, self.operation is Operation.SEND or self.precedes_send
        return Slot(Pool(effect.provider, sends), effect.tenant)


@dataclass(frozen=True, slots=True)
class Report:
    job: Job
    answer: Observation | Finding | Inspection


async def perform(provider_client: ProviderClient, job: Job, age_seconds: float = 0) -> Report:
    """Makes the job's call. A send ends before its lease does.

    `age_seconds` is how much of the lease is used up. It counts from before the claim, so it errs
    towards a shorter call.
    """
    call = job.provider, job.effect_type, job.context
    match job.operation:
        case Operation.LOOK_UP:
            return Report(job, await provider_client.look_up(*call))
        case Operation.READ_BACK:
            return Report(job, await provider_client.read_back(*call))
        case Operation.INSPECT if job.precedes_send:
            return Report(job, await provider_client.inspect_for_send(*call))
        case Operation.INSPECT:
            return Report(job, await provider_client.inspect(*call))
    timeout = job.provider.timeout.total_seconds()
    seconds = min(timeout, job.lease.total_seconds() - age_seconds)
    # A send with little time left would probably time out, and put its effect in doubt.
    if seconds < timeout / 2:
        return Report(job, NOT_STARTED)
    return Report(job, await provider_client.send(*call, seconds=seconds))
