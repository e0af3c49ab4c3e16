"""Output for terminals and pipes. All text passes through `visible`, and none is read as markup."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onceward.contract.display import visible

if TYPE_CHECKING:
    from pydantic import BaseModel

    from onceward import OncewardError

NOTHING = "-"

Field = tuple[str, str | Text | None]
"""A label and its value. A field with no value is left out."""

_UNLIMITED_WIDTH = 10_000_000
_WIDEST_LABEL = 24
_NARROWEST_COLUMN = 12
_GAP = 2


@dataclass(frozen=True)
class Column:
    title: str
    justify: Literal["left", "right"] = "left"
    wraps: bool = False
    """The column wraps if the table is too wide. Ids and amounts stay whole, for copying."""
    from_width: int = 0
    """The column is left out on a terminal that is narrower than this."""
    optional: bool = False
    """The column is left out if no row has a value for it."""


def console(*, stderr: bool = False) -> Console:
    output = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not output.is_terminal and "COLUMNS" not in os.environ:
        output.width = _UNLIMITED_WIDTH  # In a pipe, a record stays on one line.
    return output


def text(value: str, style: str = "") -> Text:
    return Text(visible(value), style=style)


def one_line(value: str) -> str:
    return visible(value).replace("\n", "<U+000A>")


def moment(value: datetime | None) -> str | None:
    from onceward.contract.primitives import format_time  # Imports pydantic, which is slow.

    return format_time(value) if value else None


def literal(value: Any) -> str:
    """A value as JSON, so that `"7"` and `7` differ. A text's line breaks also break the line."""
    if isinstance(value, str):
        lines = (json.dumps(line, ensure_ascii=False)[1:-1] for line in value.split("\n"))
        return '"' + "\\n\n".join(lines) + '"'
    return json.dumps(value, ensure_ascii=False)


def members(values: Mapping[str, Any] | None) -> list[Field]:
    return [(name, literal(value)) for name, value in (values or {}).items()]


def print_json(value: "BaseModel | Sequence[BaseModel]", **further: "Sequence[BaseModel]") -> None:
    """A list as an array, or one model as an object with any `further` members."""
    from pydantic_core import to_jsonable_python

    plain = to_jsonable_python(value)
    if further:
        plain |= to_jsonable_python(further)
    print(json.dumps(plain, indent=2))  # ASCII output cannot control a terminal.


def print_note(message: str) -> None:
    console(stderr=True).print(Text(one_line(message), "dim"), soft_wrap=True)


def print_problem(error: "OncewardError") -> None:
    """Prints the error as one line on standard error."""
    problem = error.problem
    fixes = (
        f"{each.field}: {each.message}"
        for each in problem.errors
        if each.message not in problem.detail
    )
    message = one_line(" ".join([problem.detail, *fixes]))
    line = Text.assemble((f"Error ({problem.code}): ", "bold red"), message)
    console(stderr=True).print(line, soft_wrap=True)


def print_fields(output: Console, fields: Iterable[Field], heading: str | None = None) -> None:
    """Labelled values, each in full. Further lines are indented, so none can pose as a label."""
    margin = " " * (_GAP if heading else 0)
    rows = [(margin + one_line(label), value) for label, value in fields if value is not None]
    if not rows:
        return
    if heading:
        output.print(Text(f"\n{heading}", "bold"))
    widest = max(cell_len(label) for label, _ in rows)
    indent = min(widest, _WIDEST_LABEL, output.width // 2) + _GAP
    for label, value in rows:
        if cell_len(label) + _GAP > indent:
            output.print(Text(label, "dim"), overflow="fold")
            label = ""
        content = value if isinstance(value, Text) else text(value)
        for line in content.wrap(output, output.width - indent):
            line.rstrip()
            padding = " " * (indent - cell_len(label))
            output.print(Text.assemble((label, "dim"), padding, line), soft_wrap=True)
            label = ""


def print_table(
    columns: Sequence[Column], rows: Sequence[Sequence[str | Text | None]], *, if_empty: str
) -> None:
    if not rows:
        print_note(if_empty)
        return
    output = console()
    shown = [
        place
        for place, column in enumerate(columns)
        if column.from_width <= output.width
        and (not column.optional or any(row[place] for row in rows))
    ]
    cells = [[_cell(row[place]) for place in shown] for row in rows]
    titles = [columns[place].title for place in shown]
    table = Table(box=None, pad_edge=False, header_style="bold")
    needed = 0
    for place, values in zip(shown, zip(*cells, strict=True), strict=True):
        column = columns[place]
        table.add_column(
            column.title.upper(), justify=column.justify, no_wrap=not column.wraps, overflow="fold"
        )
        widest = max(len(column.title), *(value.cell_len for value in values))
        needed += (min(widest, _NARROWEST_COLUMN) if column.wraps else widest) + _GAP
    if needed - _GAP > output.width:
        # Rich would crop the columns, and half an id or an amount misleads.
        for row in cells:
            print_fields(output, zip(titles, row, strict=True))
            output.print()
        return
    for row in cells:
        table.add_row(*row)
    output.print(table)


def _cell(value: str | Text | None) -> Text:
    return value if isinstance(value, Text) else Text(one_line(value or NOTHING))
