"""Draws the headline figures from a file that `--json` wrote: python -m bench.chart FILE > SVG"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.report import number

PANELS = {"throughput": "Effects a second", "duplicates": "Duplicate calls in 200, after kill -9"}
UNITS = {"effects/s", "duplicates"}
NAMES = {"onceward": "Onceward", "release": "Its release", "dbos": "DBOS", "pgqueuer": "PgQueuer"}
COLOURS, PEER_COLOUR = {"onceward": "#0f766e", "release": "#7fbfb8"}, "#a8b1bd"
DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
LABEL_WIDTH, PANEL_WIDTH, LONGEST_BAR, ROW_HEIGHT, TOP = 190, 290, 220, 30, 48


def panel(title: str, left: int, rows: list[tuple[str, str]], values: list[float]) -> Iterator[str]:
    yield f'<text x="{left}" y="28" font-weight="600">{title}</text>'
    for row, ((_, system), value) in enumerate(zip(rows, values, strict=True)):
        top, width = TOP + row * ROW_HEIGHT, round(LONGEST_BAR * value / (max(values) or 1))
        colour = COLOURS.get(system, PEER_COLOUR)
        yield f'<rect x="{left}" y="{top}" width="{width}" height="20" rx="3" fill="{colour}"/>'
        yield f'<text x="{left + width + 6}" y="{top + 15}">{number(value)}</text>'


def chart(results: list[dict]) -> Iterator[str]:
    values = {
        (each["measure"], each["database"], each["subject"]): each["value"]
        for each in results
        if each["measure"] in PANELS and each["unit"] in UNITS
    }
    rows = [(database, system) for measure, database, system in values if measure == "throughput"]
    size = f'width="{LABEL_WIDTH + 2 * PANEL_WIDTH}" height="{TOP + len(rows) * ROW_HEIGHT + 8}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    yield f'<rect {size} fill="white"/>'
    for row, (database, system) in enumerate(rows):
        label = f"{NAMES[system]}, {DATABASES[database]}"
        yield f'<text x="12" y="{TOP + row * ROW_HEIGHT + 15}">{label}</text>'
    for column, (measure, title) in enumerate(PANELS.items()):
        figures = [values[measure, *row] for row in rows]
        yield from panel(title, LABEL_WIDTH + column * PANEL_WIDTH, rows, figures)
    yield "</svg>"


if __name__ == "__main__":
    print(*chart(json.loads(Path(sys.argv[1]).read_text())["results"]), sep="\n")
