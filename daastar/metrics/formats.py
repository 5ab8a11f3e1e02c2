"""The columns and the titles of a table of planners, and its forms as text."""

import json
import math
from collections.abc import Callable, Iterator

from daastar.csv_files import csv_text
from daastar.metrics import sections
from daastar.metrics.table import OCCASIONAL, STANDARD, Means, Row, Table

DECIMALS = {"Cost": 3}
OVERALL = "overall"


def show(table: Table) -> None:
    """Print the table: a section for each family, if there are several, and one for all together."""
    sections.show(_sections(table))


def as_markdown(table: Table) -> str:
    """The sections of `show` as Markdown."""
    return sections.as_markdown(_sections(table))


def as_latex(table: Table) -> str:
    """The sections of `show` as LaTeX tables, which need no package."""
    return sections.as_latex(_sections(table))


def as_csv(table: Table) -> str:
    """A line for each family and method, with each measure's mean and its deviation over the seeds."""
    measures = _measures(table)
    header = ["family", "method", "seeds", *measures, *(f"{name}_std" for name in measures)]
    lines = []
    for family, rows in [(OVERALL, table.rows), *table.families.items()]:
        for row in rows:
            figures = (*_figures(row.mean, measures).values(), *_figures(row.spread, measures).values())
            lines.append([family, row.method, row.seeds, *figures])
    return csv_text(header, lines)


def as_json(table: Table) -> str:
    """The overall `rows` and those of the `families`, unrounded. An unknown figure is null."""
    measures = _measures(table)

    def plain(rows: list[Row]) -> list[dict]:
        return [
            {"method": row.method, **_figures(row.mean, measures), "seeds": row.seeds}
            | {"std": _figures(row.spread, measures)}
            for row in rows
        ]

    families = {family: plain(rows) for family, rows in table.families.items()}
    content = {"problems": table.problems, "rows": plain(table.rows), "families": families}
    return json.dumps(content | ({"paper": table.paper} if table.paper else {}), indent=1) + "\n"


FORMATS: dict[str, Callable[[Table], str]] = {
    "markdown": as_markdown,
    "csv": as_csv,
    "json": as_json,
    "latex": as_latex,
}


def _measures(table: Table) -> list[str]:
    """The columns: the standard measures, then those of ours that some row has, then the user's own."""
    present = dict.fromkeys(name for row in table.rows for name in row.mean)
    return list(dict.fromkeys([*STANDARD, *(name for name in OCCASIONAL if name in present), *present]))


def _figures(means: Means, measures: list[str]) -> dict[str, float | None]:
    return {name: means[name] if math.isfinite(means.get(name, math.nan)) else None for name in measures}


def _sections(table: Table) -> Iterator[sections.Section]:
    """A title and the cells, header first, for each family and then for all together."""
    measures = _measures(table)
    if len(table.families) > 1:
        for family, rows in table.families.items():
            yield _one_line(family), _cells(rows, measures, {})
    title = OVERALL if len(table.families) > 1 else _one_line(*table.families)
    remark = "; the paper's figures in brackets" if table.paper else ""
    yield f"{title}: {table.problems:,} problems{remark}", _cells(table.rows, measures, dict(table.paper))


def _cells(rows: list[Row], measures: list[str], paper: dict[str, Means]) -> list[list[str]]:
    cells = [["Method", *map(_one_line, measures)]]
    for row in rows:
        cells.append([_one_line(row.method) + (f" ({row.seeds} seeds)" if row.seeds > 1 else "")])
        for name, value in _figures(row.mean, measures).items():
            decimals = DECIMALS.get(name, 2)
            text = "-" if value is None else f"{value:.{decimals}f}"
            if row.spread.get(name, 0) > 0:
                text += f" ± {row.spread[name]:.{decimals}f}"
            if name in paper.get(row.method, {}):
                text += f" ({paper[row.method][name]:.2f})"
            cells[-1].append(text)
    return cells


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
