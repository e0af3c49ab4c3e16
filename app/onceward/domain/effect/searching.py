"""What a search looks through. Parameters are left out, since any of them may be sensitive."""

import unicodedata

from onceward.contract.typed.search_term import plain
from onceward.contract.views import Effect as EffectView
from onceward.domain.effect import identity
from onceward.domain.effect.model import Effect

SEARCHED = ("key", "task", "subject", "resource", "id", "ref")


def folded(text: str) -> str:
    """The form in which texts are compared. To change it, a migration must fold the stored ones."""
    return plain(unicodedata.normalize("NFKC", text).casefold())


def text_of(effect: Effect) -> str:
    """One line for each value. A folded term has no line break, so it cannot span two values."""
    # The first ref is the start of every later one, so it needs no line of its own.
    values = [getattr(effect, name) for name in SEARCHED] + identity.refs_between(effect.ref)
    return "\n".join(folded(value) for value in values if value)


def found_in(effect: EffectView, term: str) -> str:
    """The first field that holds a term by which the effect was found."""
    wanted = folded(term)
    return next((name for name in SEARCHED if wanted in folded(getattr(effect, name) or "")), "ref")
