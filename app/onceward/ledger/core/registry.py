"""Caches the configuration, principals, tokens, pauses and raises until their revision changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from onceward.catalog.catalog import Catalog
from onceward.catalog.effect_type import EffectType
from onceward.catalog.rules import Budget
from onceward.catalog.spec.config import Config
from onceward.contract.views import Pause
from onceward.domain.authority.roster import Roster
from onceward.domain.limits.raises import Raise
from onceward.ledger.core.roster_cache import RosterCache
from onceward.store.engine.database import Transaction
from onceward.store.queries import configs, documents
from onceward.store.queries.access import tokens


@dataclass(frozen=True, slots=True)
class Snapshot:
    revision: str
    catalog: Catalog
    principals: Roster
    revoked_tokens: frozenset[str]
    paced: Sequence[Pause]
    """The pauses that are being lifted gradually, and so are not in force."""
    pauses: Sequence[Pause]
    raises: Sequence[Raise]


class Registry:
    """Shared by threads. Snapshots never change, so at worst two threads load the same one."""

    def __init__(self) -> None:
        self._latest = Snapshot("", Catalog.empty(), Roster(), frozenset(), (), (), ())
        self._rosters = RosterCache()
        self._types: dict[str, EffectType] = {}
        self._content_versions: dict[str, tuple[str, Sequence[EffectType]]] = {}
        """By a type's name, with the revision at which they were read."""
        self._budgets: dict[str, Sequence[Budget]] = {}

    @property
    def latest(self) -> Snapshot:
        """What was in force at the last transaction. It may be out of date by now."""
        return self._latest

    def known_content_versions(self, type_name: str) -> Sequence[EffectType]:
        """What `content_versions` last gave, which may be out of date too."""
        return self._content_versions.get(type_name, (None, ()))[1]

    def snapshot(self, tx: Transaction) -> Snapshot:
        latest = self._latest
        if latest.revision != tx.revision:
            latest = self._latest = Snapshot(
                revision=tx.revision,
                catalog=self._catalog(tx, latest.catalog),
                principals=self._rosters.current(tx),
                revoked_tokens=tokens.revoked_ids(tx),
                # These are read first, so that one that becomes a pause meanwhile is not missed.
                paced=[each.pause for each in documents.pacers.all(tx)],
                pauses=sorted(documents.pauses.all(tx), key=lambda pause: pause.id),
                raises=documents.raises.all(tx),
            )
        return latest

    def type(self, tx: Transaction, version: str) -> EffectType:
        if version not in self._types:
            row = configs.type_version(tx, version)
            self._types[version] = EffectType.from_document(row.name, row.document)
        return self._types[version]

    def content_versions(self, tx: Transaction, type_name: str) -> Sequence[EffectType]:
        """One version of the type for each way in which it has ever read a proposal's content."""
        revision, found = self._content_versions.get(type_name, (None, ()))
        if revision != tx.revision:
            every = (self.type(tx, version) for version in configs.versions_of(tx, type_name))
            found = list({each.content_version: each for each in every}.values())
            if found:  # Callers choose the name, so an unknown one must take no memory.
                self._content_versions[type_name] = tx.revision, found
        return found

    def every_per(self, tx: Transaction) -> list[Budget]:
        """One budget for each `per` that any configuration has ever had."""
        digests = configs.every_digest(tx)
        for digest in set(digests) - self._budgets.keys():
            config = Config.model_validate_json(configs.document(tx, digest))
            self._budgets[digest] = [Budget(spec) for spec in config.budgets if spec.per]
        every = (budget for digest in sorted(digests) for budget in self._budgets[digest])
        return list({budget.per_key: budget for budget in every}.values())

    def _catalog(self, tx: Transaction, known: Catalog) -> Catalog:
        digest = configs.current_digest(tx)
        if digest == known.digest:
            return known
        return Catalog.from_document(configs.document(tx, digest)) if digest else Catalog.empty()
