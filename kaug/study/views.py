"""Rows of results, averaged over seeds and laid out against one setting."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

from scipy.stats import t as student

from kaug.study.results import Outcome
from kaug.study.spec import View, spell

Row = dict[str, Any]


class Point(NamedTuple):
    score: float
    low: float | None
    high: float | None


def point(rows: list[Row]) -> Point | None:
    """The mean over seeds with its 95% interval; for one seed, the test's own; for distances, one deviation."""
    if not (scores := [row["score"] for row in rows if row["score"] is not None]):
        return None
    if rows[0]["deviation"] is not None:
        reach = fmean(row["deviation"] for row in rows)
    elif len(scores) > 1:
        reach = student.ppf(0.975, len(scores) - 1) * stdev(scores) / len(scores) ** 0.5
    else:
        return Point(scores[0], rows[0]["low"], rows[0]["high"])
    return Point(fmean(scores), fmean(scores) - reach, fmean(scores) + reach)


def grouped(rows: list[Row], *keys: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]]].append(row)
    return groups


@dataclass(frozen=True)
class Panel:
    test: str
    ticks: list[str]  # the setting's values
    series: dict[str, dict[str | None, Point]]  # under None, a model to which the setting doesn't apply


def panels(view: View, outcome: Outcome) -> list[Panel]:
    """One for each of the view's tests that has results."""
    found = []
    for test in view.measures:
        values = {name: task.cell.values for name, task in outcome.tasks.items() if task.cell.matches(view.where)}
        rows = [row for row in outcome.rows if row["test"] == test and row["model"] in values]
        shown = [values[row["model"]] for row in rows]
        names = dict.fromkeys(name for row in rows for name in row if name not in {view.by, "seed", "vectors"})
        others = [
            name
            for name in names
            if len({repr(each[name]) for each in shown if name in each and "vectors" not in each}) > 1
        ]
        cells: dict[str, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row, own in zip(rows, shown, strict=True):
            label = [row["measure"]] if row["measure"] != test else []
            label += [f"{spell(own['vectors'])}, untrained"] if "vectors" in own else []
            label += [
                f"{name}={spell(own[name])}"
                for name in (["min_count"] if "vectors" in own else others)
                if name in own and name != view.by
            ]
            cells[", ".join(label) or "trained"][spell(own[view.by]) if view.by in own else None].append(row)
        ticks = [each[view.by] for each in shown if view.by in each]
        ticks = sorted(ticks) if all(isinstance(tick, int | float) for tick in ticks) else ticks
        series = {label: {x: at for x, some in line.items() if (at := point(some))} for label, line in cells.items()}
        found += [Panel(test, list(dict.fromkeys(map(spell, ticks))), series)] if rows else []
    return found
