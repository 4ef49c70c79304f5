"""A study's figures, as SVG."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kaug.study.views import Panel, Point

_STYLE: Any = {
    "svg.hashsalt": "kaug",  # the same results give the same bytes
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_SHIFT = 0.025  # between series at one tick, so that their intervals don't hide each other
_MARKERS, _MOST_NAMED = "osD^v<>", 24


def style() -> Any:
    return matplotlib.rc_context(_STYLE)


def _svg(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return file.getvalue()


def _reaches(points: list[Point]) -> list[list[float]]:
    return [[abs((p.score if end is None else end) - p.score) for p in points for end in [p[side]]] for side in (1, 2)]


def _colour(number: int) -> Any:
    return matplotlib.colormaps["tab20"]((2 * number + number // 10) % 20)


def against(panels: list[Panel], setting: str, units: dict[str, str]) -> bytes:
    labels = list(dict.fromkeys(label for panel in panels for label in panel.series))
    figure = Figure((9, 3.4 + 0.1 * min(len(labels), _MOST_NAMED)), layout="constrained")
    handles = {}
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for label, line in panel.series.items():
            number, ticks = labels.index(label), [tick for tick in panel.ticks if tick in line]
            if None in line:
                handles[label] = axes.axhline(line[None].score, linestyle="--", linewidth=1, color=_colour(number))
            else:
                xs = np.array([panel.ticks.index(tick) for tick in ticks]) + _SHIFT * (number - (len(labels) - 1) / 2)
                points, look = [line[tick] for tick in ticks], {"marker": _MARKERS[number % 7], "markersize": 4}
                handles[label] = axes.errorbar(
                    xs, [each.score for each in points], _reaches(points), elinewidth=0.6, color=_colour(number), **look
                )
        crowded = len(panel.ticks) * len(panels) > 16
        axes.set_xticks(range(len(panel.ticks)), panel.ticks, rotation=90 * crowded)
        axes.set(
            title=panel.test, xlim=(-0.5, max(1, len(panel.ticks)) - 0.5), xlabel=setting, ylabel=units[panel.test]
        )
    if len(handles) <= _MOST_NAMED:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, frameon=False)
    return _svg(figure)


def scores(points: dict[str, dict[str, Point]]) -> bytes:
    """A panel for each measure, with a line for each model."""
    groups = list(dict.fromkeys(group for some in points.values() for group in some))
    figure = Figure((9, 1 + 0.25 * len(groups)), layout="constrained")
    for axes, (measure, some) in zip(
        figure.subplots(1, len(points), sharey=True, squeeze=False)[0], points.items(), strict=True
    ):
        found = list(some.values())
        axes.errorbar([each.score for each in found], list(map(groups.index, some)), xerr=_reaches(found), fmt="o")
        axes.set_yticks(range(len(groups)), groups)
        axes.set(title=measure, ylim=(len(groups) - 0.5, -0.5))
        axes.grid(axis="y", color="0.92")
    return _svg(figure)


def losses(curves: dict[str, list[float | None]]) -> bytes:
    figure = Figure((9, 3 + 0.08 * min(len(curves), _MOST_NAMED)), layout="constrained")
    axes = figure.subplots()
    lines = [
        axes.plot(np.arange(len(curve)) + 1, np.array(curve, float), marker=".", color=_colour(number))[0]
        for number, curve in enumerate(curves.values())
    ]
    axes.set(xlabel="epoch", ylabel="mean loss of a prediction")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(curves) <= _MOST_NAMED:
        figure.legend(lines, curves, loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return _svg(figure)
