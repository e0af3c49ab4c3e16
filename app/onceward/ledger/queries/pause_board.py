"""What an operator's pages show of pauses."""

from dataclasses import dataclass

from onceward.contract.operating.pacing import Pacing
from onceward.contract.requests import NewPause
from onceward.contract.views import Pause
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries.pacings import may_lift, pacings_for, type_beyond_reach


@dataclass(frozen=True, slots=True)
class Board:
    """The pauses and pacings that the operator may lift, and what she may choose to pause."""

    pauses: list[Pause]
    pacings: list[Pacing]
    providers: list[str]
    types: list[str]
    agents: list[str]
    whole_providers: list[str]
    """Those of which she may pause every type."""
    reaches_everything: bool


@reads
def pause_board(uow: UnitOfWork, credential: Credential) -> Board:
    operator = uow.caller(credential, Role.OPERATOR)

    def reaches(provider: str | None) -> bool:
        """Without naming a tenant, which an operator who is bound to several would have to."""
        whole = NewPause(reason="?", provider=provider)
        names_none = operator.oversees(operator.only_tenant)
        return names_none and not type_beyond_reach(uow, operator, whole)

    types = {name: each for name, each in uow.catalog.types.items() if operator.covers_all_of(name)}
    providers = sorted({each.spec.provider for each in types.values()})
    return Board(
        pauses=[each for each in uow.pauses if may_lift(uow, operator, each)],
        pacings=pacings_for(uow, operator, quick=True),
        providers=providers,
        types=sorted(types),
        agents=sorted(
            name
            for name, each in uow.principals.items()
            if Role.AGENT in each.roles and operator.knows_of(each)
            if any(map(each.covers_type, types))
        ),
        whole_providers=list(filter(reaches, providers)),
        reaches_everything=reaches(None),
    )
