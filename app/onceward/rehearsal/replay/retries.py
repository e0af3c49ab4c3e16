"""An agent that is refused often asks again. Had it been admitted, it would not have had to."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from onceward.catalog.catalog import Catalog
from onceward.domain.admission.twins import FOR_GOOD
from onceward.domain.effect import identity
from onceward.domain.effect.model import Effect


class Retries:
    """The refused proposals that the replay has admitted, by their keys and their content."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._admitted: dict[int, tuple[str, datetime]] = {}

    def add(self, effect: Effect) -> None:
        for name, _ in self._names_of(effect):
            self._admitted[name] = effect.id, effect.admitted_at

    def first_of(self, effect: Effect) -> str | None:
        """The id of the one that this would have been answered with."""
        for name, window in self._names_of(effect) if self._admitted else ():
            if (first := self._admitted.get(name)) and effect.admitted_at - first[1] < window:
                return first[0]
        return None

    def _names_of(self, effect: Effect) -> Iterator[tuple[int, timedelta]]:
        has_key, has_task = not effect.key_is_derived, bool(effect.task)
        if has_key:
            yield hash((effect.principal, effect.tenant, effect.key)), FOR_GOOD
        content = identity.twin_hash(
            *(effect.principal, effect.tenant, effect.task, effect.type, effect.params),
            *(effect.subject, effect.repeat_of, effect.after),
        )
        window = self._catalog.repeat_window(effect.type, has_key=has_key, has_task=has_task)
        yield hash(content), window
