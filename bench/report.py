"""Figures, and how they are shown."""

import json
import os
import platform
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

from rich import box
from rich.table import Table

COLUMN_WIDTHS = {"database": 10, "": 10, "figure": 15, "median of": 10}


@dataclass(frozen=True)
class Figure:
    subject: str
    unit: str
    runs: list[float]

    @property
    def value(self) -> float:
        return statistics.median(self.runs)

    def over(self, other: "Figure") -> "Figure":
        return Figure(f"{self.subject} / {other.subject}", "x", [self.value / other.value])

    def over_by_round(self, other: "Figure", unit: str) -> "Figure":
        """Each run is compared with its neighbour in time, which met much the same noise."""
        ratios = [ours / theirs for ours, theirs in zip(self.runs, other.runs, strict=True)]
        return Figure(f"{self.subject} / {other.subject}", unit, ratios)


@dataclass(frozen=True)
class Result:
    measure: str
    database: str | None
    figure: Figure


def figures(runs: dict[str, list[float]], unit: str) -> dict[str, Figure]:
    return {subject: Figure(subject, unit, values) for subject, values in runs.items()}


def with_ratios(runs: dict[str, list[float]], unit: str) -> list[Figure]:
    """Each system's figure, and then Onceward's relative to each of the others."""
    found = figures(runs, unit)
    ours = found.get("onceward")
    others = (each for each in found.values() if each is not ours and each.value)
    return [*found.values(), *(ours.over(each) for each in others if ours)]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(title: str, results: list[Result]) -> Table:
    shown = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for heading, width in COLUMN_WIDTHS.items():
        shown.add_column(heading, min_width=width)
    for result in results:
        figure = result.figure
        runs = " ".join(map(number, figure.runs)) if len(figure.runs) > 1 else ""
        value = f"{number(figure.value)} {figure.unit}"
        shown.add_row(result.database, figure.subject, value, runs)
    return shown


def conditions(versions: dict[str, str]) -> dict[str, object]:
    return {
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        **versions,
    }


def write_json(path: Path, setting: dict[str, object], results: list[Result]) -> None:
    rows = [
        {
            "measure": result.measure,
            "database": result.database,
            **asdict(result.figure),
            "value": result.figure.value,
        }
        for result in results
    ]
    path.write_text(json.dumps({"conditions": setting, "results": rows}, indent=2) + "\n")
