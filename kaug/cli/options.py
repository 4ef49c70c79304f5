"""Options that several commands share."""

from typing import Annotated

from typer import Option

Pretokenized = Annotated[
    bool, Option("--pretokenized", help="The text has a sentence a line, split on white space and kept as written.")
]
TextField = Annotated[str, Option(metavar="NAME", help="The field of JSON Lines records that holds the text.")]
Wrapped = Annotated[
    bool | None,
    Option("--wrapped/--no-wrapped", help="Whether sentences run on over line ends.  [default: judged for each text]"),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="For text that is neither Unicode nor Windows-1252.")]
WholeDocuments = Annotated[
    bool, Option("--whole-documents", help="Let windows run over sentence ends, through a whole file or record.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result of kaug's at the output.")]
