"""A recipe's results: `results.tsv`, the table on the terminal, and publishing them with the report."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sparsekit.io.streams import atomic_file
from sparsekit.io.text import write_lines
from sparsekit.report.page import Page


class Result(NamedTuple):
    """`ci95` is the half-width of the 95% interval, and `count` the number of things scored."""

    system: str
    condition: str
    metric: str
    value: float
    ci95: float
    count: int  # type: ignore[assignment]

    def cells(self) -> list[str]:
        number = "{:.4f}" if self.value == 0 or abs(self.value) >= 0.01 else "{:.4g}"
        return [self.system, self.condition, self.metric, *map(number.format, (self.value, self.ci95)), str(self.count)]

    @property
    def shown(self) -> str:
        """The value and its interval, for people."""
        number = "{:.2f}" if self.value == 0 or abs(self.value) >= 1 else "{:#.3g}"
        return f"{number.format(self.value)} +- {number.format(self.ci95)}"


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def results_table(results: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each system and condition with a column for each metric."""
    metrics = list(dict.fromkeys(result.metric for result in results))
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for result in results:
        rows.setdefault((result.system, result.condition), {})[result.metric] = result.shown
    return ["system", "condition", *metrics], [
        [*key, *(row.get(name, "") for name in metrics)] for key, row in rows.items()
    ]


def publish(exp: Path, pipeline: str, results: Sequence[Result], page: Page) -> None:
    """Write `report.html` and `results.tsv`. Copies named after the pipeline outlive another one's run there."""
    page.write(exp / f"report_{pipeline}.html")
    rows = [[*Result._fields, "corpus"], *([*result.cells(), page.corpus] for result in results)]
    write_lines(exp / f"results_{pipeline}.tsv", map("\t".join, rows))
    for stem, suffix in (("report", "html"), ("results", "tsv")):
        with atomic_file(exp / f"{stem}.{suffix}") as copy, open(exp / f"{stem}_{pipeline}.{suffix}", "rb") as source:
            shutil.copyfileobj(source, copy)
