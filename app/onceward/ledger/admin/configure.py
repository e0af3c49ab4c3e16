"""Puts a configuration in force, for every node at once."""

from datetime import timedelta

from onceward.catalog.catalog import Catalog
from onceward.contract.values import EventData
from onceward.contract.vocabulary import EventKind
from onceward.domain.admin import config_history, start_files
from onceward.domain.admin.start_files import AppliedFile
from onceward.ledger.admin import recount, sign_on
from onceward.ledger.admin.recount_steps import Counting, in_steps
from onceward.ledger.core import journal, subtotals
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import governs, reads
from onceward.ledger.delivery import reminding
from onceward.store.queries import configs, documents
from onceward.store.queries.delivery import queues
from onceward.store.tables import TypeVersionRow


def apply_in_steps(ledger: Ledger, actor: str, catalog: Catalog) -> bool:
    """`apply_config` for a store of any size. It holds writes back only for the switch."""
    return in_steps(ledger, catalog, lambda count: ledger.run(apply_config, actor, catalog, count))


def apply_at_start(ledger: Ledger, actor: str, catalog: Catalog, path: str) -> bool:
    """Says whether the file is in force now. If not, a later `config apply` stays in force."""
    return in_steps(
        ledger, catalog, lambda count: ledger.run(_apply_if_changed, actor, catalog, path, count)
    )


@governs
def apply_config(
    uow: UnitOfWork, actor: str, catalog: Catalog, count: Counting = recount.at_once
) -> bool:
    """Says whether anything changed."""
    documents.applied_files.put(uow.tx, [AppliedFile.by_hand(catalog.source, catalog.digest)])
    return _apply(uow, actor, catalog, count)


@governs
def _apply_if_changed(
    uow: UnitOfWork, actor: str, catalog: Catalog, path: str, count: Counting
) -> bool:
    tx, file = uow.tx, AppliedFile(path, catalog.source, catalog.digest)
    earlier = documents.applied_files.all(tx)
    if all(each.is_by_hand for each in earlier) and catalog.digest in configs.every_digest(tx):
        earlier.append(file)  # Format 1 kept no record of files, but it kept every configuration.
    documents.applied_files.put(tx, [file])
    if start_files.is_changed(file, earlier):
        for outdated in earlier:
            if outdated.is_by_hand:
                documents.applied_files.delete(tx, path=outdated.path)
    elif not start_files.is_in_force(file, earlier, uow.catalog.digest):
        return False
    _apply(uow, actor, catalog, count)
    return True


@reads
def current_catalog(uow: UnitOfWork) -> Catalog:
    return uow.catalog


def _apply(uow: UnitOfWork, actor: str, catalog: Catalog, count: Counting) -> bool:
    if catalog.digest == uow.catalog.digest:
        return False
    count(uow, catalog)
    recount.drop_leftovers(uow, catalog)
    configs.make_current(uow.tx, catalog.digest, catalog.document)
    versions = (
        TypeVersionRow(
            version=effect_type.version, name=effect_type.name, document=effect_type.document
        )
        for effect_type in catalog.types.values()
    )
    configs.keep_types(uow.tx, versions)
    sign_on.follow_config(uow, actor, catalog.config.oidc)
    reminding.follow_config(uow, catalog)
    subtotals.follow_config(uow, catalog)
    queues.make_due_now(uow.tx)
    uow.wakeups.due_in = timedelta(0)
    data = EventData(digest=catalog.digest, record={"replaces": uow.catalog.digest})
    journal.write(uow, journal.Note(config_history.STREAM, EventKind.CONFIG_APPLIED, actor, data))
    return True
