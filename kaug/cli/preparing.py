"""The prepare command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kaug
from kaug.cli import printing
from kaug.cli.options import Encoding, Overwrite, Pretokenized, TextField, Wrapped
from kaug.cli.printing import Json


def prepare(
    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Files, folders, globs or archives of text.")],
    output: Annotated[Path, Option("--output", "-o", metavar="CORPUS", help="The corpus to write.")],
    pretokenized: Pretokenized = False,
    text_field: TextField = "text",
    wrapped: Wrapped = None,
    encoding: Encoding = None,
    workers: Annotated[int | None, Option(help="[default: the cores that this job was given]")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Turn text into a corpus of sentences, to train on many times."""
    summary = kaug.prepare(
        sources,
        output,
        pretokenized=pretokenized,
        text_field=text_field,
        wrapped=wrapped,
        encoding=encoding,
        workers=workers,
        overwrite=overwrite,
    ).summary
    if json:
        printing.as_json(summary)
    else:
        print("{}: {documents:,} documents, {sentences:,} sentences, {words:,} words".format(output, **summary))
