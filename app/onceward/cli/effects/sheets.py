"""Writes effects as CSV for a spreadsheet, and reads the verdicts that people fill in."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from onceward.cli.effects.bulk_plan import EFFECT_ID, Instruction
from onceward.cli.rendering import moment, one_line
from onceward.contract.display import person
from onceward.contract.operating.group_steps import Action, Verdict
from onceward.contract.problems import Invalid
from onceward.contract.validation import validated
from onceward.contract.views import Effect

_HEADER = (
    *("id", "version", "verdict", "reason", "state", "outcome", "next_step", "amount", "unit"),
    *("type", "ref", "summary", "resource", "subject", "key", "provider", "owner", "cause"),
    *("created_at", "proposer", "approvers", "config"),
)
_IMPORTED_COLUMNS = ("id", "version", "verdict", "reason")
_VERDICTS = {name.replace("_", ""): name for name in get_args(Verdict)}
_DELIMITERS = ",;\t"
_EXACT_DIGITS = 15
_LONGEST_CELL = 32_000
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_PLAIN_TEXT = re.compile(
    r"[\W\d]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
_FORMULA_AFTER_SEMICOLON = re.compile(r"""(?<=;)(?=[\s"]*[=+\-@])""")
_WHOLE_NUMBER = re.compile(r"([1-9][0-9]{0,8})(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class Row:
    line: int
    id: str
    version: int
    instruction: Instruction


@dataclass
class Sheet:
    rows: dict[str, Row] = field(default_factory=dict)
    faults: list[tuple[int, str]] = field(default_factory=list)
    """The errors in the file, each with its line number."""
    undecided: int = 0


def write(effects: Sequence[Effect]) -> str:
    rows = [list(_HEADER), *map(_cells, effects)]
    if any(effect.tenant for effect in effects):
        tenants = ["tenant", *(_as_text(effect.tenant or "") for effect in effects)]
        rows = [[*row, tenant] for row, tenant in zip(rows, tenants, strict=True)]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def read(text: str, default_reason: str | None) -> Sheet:
    """Columns are found by name, so their order, and any others, do not matter."""
    sheet = Sheet()
    for delimiter in _DELIMITERS:
        records = _records(text, delimiter, sheet)
        for line, cells in records:  # A title may stand above the header.
            names = [_normalized(cell) for cell in cells]
            if "id" in names and "verdict" in names:
                sheet.faults = [(line, fault) for fault in _header_faults(names, default_reason)]
                if not sheet.faults:
                    _read_rows(sheet, names, records, default_reason)
                return sheet
    return Sheet(faults=[(1, "no row names the columns id, version, verdict and reason")])


def _cells(effect: Effect) -> list[str]:
    amount = unit = ""
    if effect.charge:
        amount, _, unit = str(effect.charge).partition(" ")
        amount = amount.replace(",", "")
        if len(amount.replace(".", "")) > _EXACT_DIGITS:
            amount = _as_text(amount)
    texts = (
        *(unit, effect.type, effect.ref, effect.summary, effect.resource, effect.subject or ""),
        *(effect.key, effect.provider, effect.owner),
        f"{effect.cause.code}: {effect.cause.message}",
    )
    return [
        *(effect.id, str(effect.version), "", "", effect.state, effect.outcome),
        *(effect.next_step or "", amount, *map(_as_text, texts), moment(effect.created_at) or ""),
        *map(_as_text, (effect.principal, _approvers(effect), " ".join(effect.configs))),
    ]


def _approvers(effect: Effect) -> str:
    approvers = effect.approval.approvers
    return ", ".join(person(each.name, each.display_name, each.email) for each in approvers)


def _as_text(value: str) -> str:
    value = _FORMULA_AFTER_SEMICOLON.sub("'", one_line(value))
    if len(value) > _LONGEST_CELL:
        value = value[:_LONGEST_CELL] + "..."
    return f"'{value}" if _NOT_PLAIN_TEXT.match(value) else value


def _records(text: str, delimiter: str, sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """Yields each record with the number of the line that it starts on."""
    # The reader is strict, since an unclosed quote would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        sheet.faults.append((line, f"this row is not valid CSV ({error}); check its quotes"))


def _header_faults(names: list[str], default_reason: str | None) -> Iterator[str]:
    for name in _IMPORTED_COLUMNS:
        if names.count(name) > 1:
            yield f"two columns are named {name}; rename one"
        elif name not in names and not (name == "reason" and default_reason):
            yield f"the column {name} is missing"


def _read_rows(
    sheet: Sheet,
    names: list[str],
    records: Iterator[tuple[int, list[str]]],
    default_reason: str | None,
) -> None:
    for line, cells in records:
        values = dict.fromkeys(_IMPORTED_COLUMNS, "") | dict(zip(names, cells, strict=False))
        if any(cells[len(names) :]):
            sheet.faults.append((line, "it has more cells than the header; check its quotes"))
        elif not values["verdict"]:
            sheet.undecided += bool(values["id"])
        elif [_normalized(cell) for cell in cells] != names:  # Joined exports repeat the header.
            try:
                _add(sheet, _row(line, values, default_reason))
            except ValueError as fault:
                sheet.faults.append((line, str(fault)))


def _row(line: int, values: dict[str, str], default_reason: str | None) -> Row:
    id = values["id"].removeprefix("'").lower()
    version = _WHOLE_NUMBER.fullmatch(values["version"].removeprefix("'"))
    verdict, reason = (
        _VERDICTS.get(_normalized(values["verdict"])),
        values["reason"] or default_reason,
    )
    faults = []
    if not EFFECT_ID.fullmatch(id):
        faults.append(f"{values['id']!r} is not an effect's id" if id else "the id is missing")
    if not version:
        faults.append(f"the version is {values['version']!r}; keep the number that was exported")
    if not verdict:
        faults.append(f"the verdict {values['verdict']!r} is not happened, not_happened or unknown")
    if not reason:
        faults.append("the reason is missing; fill it in, or give --reason for all such rows")
    if faults or not version:
        raise ValueError("; ".join(faults))
    try:
        instruction = validated(
            Instruction, {"step": Action.RESOLVE, "verdict": verdict, "reason": reason}
        )
    except Invalid as refusal:
        raise ValueError(refusal.problem.detail) from None
    return Row(line, id, int(version[1]), instruction)


def _add(sheet: Sheet, row: Row) -> None:
    first = sheet.rows.setdefault(row.id, row)
    if (first.version, first.instruction) != (row.version, row.instruction):
        raise ValueError(f"line {first.line} gives {row.id} another verdict, reason or version")


def _normalized(cell: str) -> str:
    return re.sub(r"[\s_\-\ufeff]", "", cell).casefold()
