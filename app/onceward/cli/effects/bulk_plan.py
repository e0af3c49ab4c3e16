"""A bulk step's plan file: one JSON line for the instruction, then one for each effect."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import StrictBool, StringConstraints, ValidationError, model_validator

from onceward.cli.remote import refuse
from onceward.contract.operating import group_steps
from onceward.contract.operating.group_steps import VOTES, Action, Verdict
from onceward.contract.primitives import Counter, JsonObject, Name, Reason, Request
from onceward.contract.problems import Invalid
from onceward.contract.validation import invalid_from
from onceward.contract.views import Effect

Line = TypeVar("Line", bound=Request)

EFFECT_ID = re.compile(r"eff_[0-9a-z]{1,64}")


class Instruction(Request):
    """The step to take on every effect of a plan, with its options."""

    step: Action
    reason: Reason | None = None
    verdict: Verdict | None = None
    to: Name | None = None
    accept_duplicate: StrictBool = False

    @model_validator(mode="after")
    def _fits_its_step(self) -> Self:
        options = self.model_dump(exclude={"to"})
        for name, fix in group_steps.Instruction(**options, owner=self.to).misfits():
            raise refuse("--to" if name == "owner" else f"--{name.replace('_', '-')}", fix)
        return self


class Entry(Request):
    """An effect as it was seen. A step uses `id`, `version` and `digest`; the rest is shown."""

    id: Annotated[str, StringConstraints(pattern=f"^{EFFECT_ID.pattern}$")]
    version: Counter
    state: str = ""
    outcome: str = ""
    type: str = ""
    tenant: str | None = None
    charge: Annotated[str, StringConstraints(pattern=r"^\d[\d,]*(\.\d+)? ")] | None = None
    summary: str = ""
    params: JsonObject | None = None
    facts: JsonObject | None = None
    digest: str = ""

    @classmethod
    def of(cls, effect: Effect, step: Action) -> Self:
        shown = {"id", "version", "state", "outcome", "type", "tenant", "summary"}
        if step in VOTES:
            shown |= {"params", "facts", "digest"}
        charge = effect.charge and str(effect.charge)
        return cls(**effect.model_dump(mode="json", include=shown), charge=charge)


@dataclass(frozen=True)
class Task:
    instruction: Instruction
    entry: Entry


def write(path: Path, instruction: Instruction, entries: Iterable[Entry]) -> None:
    lines = (
        each.model_dump(mode="json", exclude_defaults=True) for each in (instruction, *entries)
    )
    # The file is ASCII, so that no character acts on a terminal or hides in an editor.
    create(path, "".join(json.dumps(line) + "\n" for line in lines), "ascii")


def read(path: Path) -> tuple[Instruction, Sequence[Entry]]:
    lines = [
        (number, line) for number, line in enumerate(text_of(path).split("\n"), 1) if line.strip()
    ]
    if not lines:
        raise refuse(str(path), "it is empty")
    instruction, entries = _parsed(Instruction, path, *lines[0]), dict[str, Entry]()
    for number, line in lines[1:]:
        entry = _parsed(Entry, path, number, line)
        if entries.setdefault(entry.id, entry) != entry:
            raise refuse(f"{path}:{number}", f"an earlier line says otherwise of {entry.id}")
    return instruction, list(entries.values())


def create(path: Path, text: str, encoding: str) -> None:
    """Creates a file that only its owner can read. An existing file is never overwritten."""
    try:
        private = partial(os.open, mode=0o600)
        with open(path, "x", encoding=encoding, newline="", opener=private) as file:
            file.write(text)
    except FileExistsError:
        raise refuse(str(path), "it exists; name a new file") from None
    except OSError as error:
        raise refuse(str(path), f"it cannot be written ({error.strerror})") from None


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        fix = 'it is not UTF-8 text; from a spreadsheet, save it as "CSV UTF-8"'
        raise refuse(str(path), fix) from None
    except OSError as error:
        raise refuse(str(path), f"it cannot be read ({error.strerror})") from None


def _parsed(shape: type[Line], path: Path, number: int, line: str) -> Line:
    try:
        return shape.model_validate_json(line)
    except ValidationError as error:
        fault = invalid_from(error.errors()).problem.detail
    except Invalid as refusal:
        # An instruction's errors name the flags of `bulk`, which `apply` does not take.
        fault = refusal.problem.detail.removeprefix("--")
    raise refuse(f"{path}:{number}", f"this is not a line of a plan ({fault})")
