"""The configurations that have been in force, their texts, and how they differ."""

from dataclasses import dataclass

from onceward.catalog.comparison import Comparison, compare
from onceward.contract.configs import AppliedConfig, ConfigText
from onceward.contract.problems import Forbidden, NotFound
from onceward.contract.requests import Paging
from onceward.contract.views import Page
from onceward.domain.admin import config_history
from onceward.domain.authority.principals import EVERYTHING, Credential
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.ledger.queries.pages import page_of
from onceward.store.queries import configs

_UNKNOWN = "No configuration that has been in force has this digest."


@dataclass(frozen=True, slots=True)
class Revision:
    applied: AppliedConfig
    comparison: Comparison
    """With the configuration that it replaced."""
    first_applied: int
    """The number under which this text was first in force."""


@reads
def list_configs(uow: UnitOfWork, credential: Credential, paging: Paging) -> Page[AppliedConfig]:
    _require_reader(uow, credential)
    return page_of({f"{each.number:09}": each for each in applied.work(uow)}, paging)


@reads
def get_config(uow: UnitOfWork, credential: Credential, digest: str) -> ConfigText:
    _require_reader(uow, credential)
    return text_of.work(uow, digest)


@reads
def list_revisions(
    uow: UnitOfWork, credential: Credential, paging: Paging, digest: str | None = None
) -> Page[Revision]:
    """With `digest`, only the times that this configuration was applied."""
    _require_reader(uow, credential)
    wanted, every = digest and text_of.work(uow, digest).digest, applied.work(uow)
    first = {each.digest: each.number for each in reversed(every)}
    chosen = {f"{each.number:09}": each for each in every if wanted in (None, each.digest)}
    page = page_of(chosen, paging)
    items = [Revision(each, change_of.work(uow, each), first[each.digest]) for each in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


# A use case that takes no credential is for commands that can open the database.


@reads
def applied(uow: UnitOfWork) -> list[AppliedConfig]:
    return configs.timeline(uow.tx).applied


@reads
def text_of(uow: UnitOfWork, typed: str | None) -> ConfigText:
    """By the start of its digest. None means the one in force."""
    if typed is None:
        digest = configs.current_digest(uow.tx)
    else:
        digest = config_history.digest_for(typed, configs.every_digest(uow.tx), "digest")
    if not digest:
        raise NotFound("No configuration has been applied." if typed is None else _UNKNOWN)
    return ConfigText(digest=digest, text=configs.document(uow.tx, digest))


@reads
def change_of(uow: UnitOfWork, entry: AppliedConfig) -> Comparison:
    before = entry.replaces and configs.document(uow.tx, entry.replaces)
    return compare(before, configs.document(uow.tx, entry.digest))


def _require_reader(uow: UnitOfWork, credential: Credential) -> None:
    viewer = uow.caller(credential)
    if viewer.bound_to:
        raise Forbidden("The configuration is every tenant's, so a bound caller may not read it.")
    if not config_history.may_read(viewer.roles, viewer.scopes):
        raise Forbidden(
            f"This needs the role admin, or auditor with the scope {EVERYTHING}, "
            f"which {viewer.name} lacks."
        )
