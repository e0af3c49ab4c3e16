"""An approver changes an effect's parameters, which admits it again."""

from onceward.catalog.prepared import Prepared
from onceward.contract.requests import Amend
from onceward.contract.views import Effect
from onceward.contract.vocabulary import Role
from onceward.domain.admission import amendments, proposals
from onceward.domain.authority.principals import Credential
from onceward.domain.effect.draft import Draft
from onceward.ledger.admission import intake
from onceward.ledger.admission.checks import admit_again
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import writes
from onceward.ledger.loaders.changed_amounts import as_proposed, changed_amounts
from onceward.ledger.loaders.dependencies import dependencies_of
from onceward.ledger.steps.step import act


@writes
def amend(
    uow: UnitOfWork,
    credential: Credential,
    effect_id: str,
    request: Amend,
    prepared: Prepared | None = None,
) -> Effect:
    amender = uow.caller(credential, Role.APPROVER)

    def change(draft: Draft) -> None:
        effect, effect_type = draft.effect, uow.type_of(draft.effect)
        amendments.require_amendable(draft, request.digest)
        params = (prepared or Prepared(request.params)).params(effect_type)
        if not proposals.replace_params(effect, params):
            return
        after = dependencies_of(uow, effect)
        intake.describe(uow, draft, after, prepared)
        proposed = as_proposed(uow, draft.original)
        changes = changed_amounts(uow, effect, after, amender)
        background = amendments.Background(effect_type.charge_params, proposed, after, changes)
        amendments.restart_approval(draft, amender, background)
        admit_again(uow, draft, after)
        amendments.record(draft, amender, request.reason)

    return act(uow, amender, effect_id, request, change)
