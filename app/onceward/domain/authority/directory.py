"""How principals are named to people. Nothing here gives or takes a right."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from onceward.contract.display import person
from onceward.domain.authority.principals import Principal

_SIGN_ON_NAME = re.compile(r"https?://[^\s#]{1,200}#\S{1,255}")


@dataclass(frozen=True, slots=True)
class Directory:
    _principals: Mapping[str, Principal]
    _viewer: Principal | None = None
    """Names can come from what people type, so another tenant's people get no label."""

    def label(self, name: str) -> str:
        """Such as `Dana Lee <dana@example.com>`. Any other name stays as it is."""
        known = self._principals.get(name)
        if not known or (self._viewer and not self._viewer.knows_of(known)):
            return name
        return person(name, known.display_name, known.email)

    def named_in(self, message: str) -> str:
        """One of the service's own messages, with a label for each name from single sign-on."""
        return _SIGN_ON_NAME.sub(self._relabelled, message)

    def _relabelled(self, match: re.Match[str]) -> str:
        word = match[0]
        name = word if word in self._principals else word.rstrip(".,:;)")
        return self.label(name) + word[len(name) :]
