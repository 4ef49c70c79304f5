"""The fetch command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="20newsgroups")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="[default: ./NAME]")] = None,
    mirror: Annotated[str | None, Option(metavar="URL", help="Another address of the same file.")] = None,
) -> None:
    """Download a data set, check it and unpack it."""
    from kaug import downloads

    print(downloads.fetch(name, output, mirror))
