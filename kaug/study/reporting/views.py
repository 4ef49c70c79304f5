"""Rows of results, averaged over seeds and laid out against one setting."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import scipy  # which loads `stats` only when it is used

from kaug.study.grid import Cell, spell
from kaug.study.results import Outcome, Row
from kaug.study.spec import View


class Point(NamedTuple):
    """A score, with the range around it if there is one."""

    score: float
    low: float | None
    high: float | None


Series = dict[str | None, Point]  # by tick; under None, a model to which the setting doesn't apply


@dataclass(frozen=True)
class Panel:
    """One test of a figure or a table."""

    test: str
    ticks: list[str]  # the values of the setting that the view is `by`
    series: dict[str, Series]  # by label

    @property
    def has_series_without_ticks(self) -> bool:
        return any(None in series for series in self.series.values())


def point(rows: list[Row]) -> Point | None:
    """The mean score of the rows of one model's seeds, or None if none has a score.

    Its range is Student's 95% interval over the seeds. For one seed, it is the test's own interval. For distances,
    it is one standard deviation.
    """
    scores = [row["score"] for row in rows if row["score"] is not None]
    if not scores:
        return None
    deviations = [row["deviation"] for row in rows if row["deviation"] is not None]
    if deviations:
        margin = fmean(deviations)
    elif len(scores) > 1:
        margin = scipy.stats.t.ppf(0.975, len(scores) - 1) * stdev(scores) / len(scores) ** 0.5
    else:
        return Point(scores[0], rows[0]["low"], rows[0]["high"])
    mean = fmean(scores)
    return Point(mean, mean - margin, mean + margin)


def grouped(rows: list[Row], column: Literal["group", "test", "measure"]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def panels(view: View, outcome: Outcome) -> list[Panel]:
    """One for each of the view's tests that has results."""
    cells = {name: task.cell for name, task in outcome.tasks.items() if task.cell.matches(view.where)}
    result = []
    for test in view.measures:
        rows = [row for row in outcome.rows if row["test"] == test and row["model"] in cells]
        if rows:
            result.append(_panel(test, view.by, rows, [cells[row["model"]] for row in rows]))
    return result


def _panel(test: str, by: str, rows: list[Row], cells: list[Cell]) -> Panel:
    """`cells` has the cell of each row."""
    other_columns = [name for name in rows[0] if name not in {by, "seed", "vectors"}]
    differing = [name for name in other_columns if _differs_among_trained(name, cells)]

    rows_at: dict[tuple[str, str | None], list[Row]] = defaultdict(list)  # by label and tick
    for row, cell in zip(rows, cells, strict=True):
        tick = spell(cell.settings[by]) if by in cell.settings else None
        rows_at[_label(row, cell, by, differing), tick].append(row)

    series: dict[str, Series] = {label: {} for label, _ in rows_at}
    for (label, tick), rows_of_seeds in rows_at.items():
        mean = point(rows_of_seeds)
        if mean:
            series[label][tick] = mean
    return Panel(test, _ticks(by, cells), series)


def _differs_among_trained(setting: str, cells: list[Cell]) -> bool:
    values = {repr(cell.settings[setting]) for cell in cells if cell.is_trained and setting in cell.settings}
    return len(values) > 1


def _label(row: Row, cell: Cell, by: str, differing: list[str]) -> str:
    """What tells a row's series from the others: its measure, its vectors, and the settings besides `by`."""
    parts = []
    if row["measure"] != row["test"]:
        parts.append(row["measure"])
    if not cell.is_trained:
        parts.append(f"{spell(cell.vectors)}, untrained")
    shown = differing if cell.is_trained else ["min_count"]
    parts += [f"{name}={spell(cell.settings[name])}" for name in shown if name in cell.settings and name != by]
    return ", ".join(parts) or "trained"


def _ticks(setting: str, cells: list[Cell]) -> list[str]:
    """Numbers are sorted. Other values keep the order of the study file."""
    values = [cell.settings[setting] for cell in cells if setting in cell.settings]
    if all(isinstance(value, int | float) for value in values):
        values.sort()
    return list(dict.fromkeys(map(spell, values)))
