"""How a change of configuration reads in a terminal."""

import json
from collections.abc import Iterator

from onceward.contract.primitives import Json
from onceward.ledger.admin.config_preview import Consequence, Preview

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_IDS_SHOWN = 5
_CONSEQUENCES = {
    Consequence.TARGET_CHANGED: (
        "will go to dead_letter as target_changed at the next call, because the provider is gone "
        "or is another account. If only its address moved, set its account to what it was before"
    ),
    Consequence.STRANDED: "in dead_letter will no longer be able to look up at their provider",
    Consequence.UNWATCHED: "closed will no longer be watched, because the provider has changed",
    Consequence.NEW_POLICY: "will be judged by the new policy before any further attempt",
    Consequence.NEW_BUDGETS: "will have to fit the new budgets before the first attempt",
    Consequence.NEW_SETTINGS: "will use the provider's new settings",
    Consequence.OLD_VERSION: "will keep the old version of the type",
}


def lines_of(preview: Preview) -> Iterator[str]:
    for change in preview.changes:
        yield f"{_SIGNS[change.kind]} {change.subject}"
        for edit in change.edits:
            yield f"    {edit.key or 'all'}: {_shown(edit.before)} -> {_shown(edit.after)}"
    if preview.changes:
        yield "\nEffects that this touches:" if preview.touched else "\nIt touches no open effect."
    for consequence, ids in preview.touched.items():
        yield f"  {len(ids):,} {_CONSEQUENCES[consequence]}:"
        rest = f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
        yield f"    {' '.join(ids[:_IDS_SHOWN])}{rest}"
    if preview.without_group or preview.without_share:
        yield "\nStored effects that a new per cannot place, as they lack its facts or are erased:"
    for rule, count in preview.without_group.items():
        yield f"  {count:,} for the rule {rule}, which will count each only on its own resource."
    for budget, count in preview.without_share.items():
        yield f"  {count:,} for the budget {budget}, which will count them in no named share."


def _shown(value: Json) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)
