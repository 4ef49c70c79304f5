"""Results on standard output."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]


def as_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def interval(bounds: Sequence[float] | None) -> str:
    return " to ".join(map(figure, bounds)) if bounds else ""


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, figures on the right. A control character in a name is shown, not obeyed."""
    lines = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in [header, *rows]]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
