"""The evaluate command."""

from typing import Annotated

from typer import Option

import kaug
from kaug.cli import printing
from kaug.cli.printing import Json, figure
from kaug.cli.using import ModelPath


def evaluate(
    model: ModelPath,
    pairs: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="simlex999, wordsim353 or a file of rated pairs. Repeatable."),
    ] = None,
    analogies: Annotated[list[str] | None, Option(metavar="FILE", help="Lines of four words. Repeatable.")] = None,
    fit: Annotated[
        list[str] | None, Option(metavar="FILE", help="Rated verbs and nouns, as in SP-10K. Repeatable.")
    ] = None,
    relation: Annotated[
        str | None, Option(metavar="NAME", help="Of --fit.  [default: nsubj if the file's name has subj, else dobj]")
    ] = None,
    json: Json = False,
) -> None:
    """Score a model on word pairs, analogies and verb-argument fit; by default on the two bundled sets of pairs."""
    results = kaug.evaluate(model, pairs or (), analogies or (), fit or (), relation)
    if json:
        printing.as_json(results)
        return
    rows = []
    for name, result in results.items():
        parts = result.get("sections") or {
            f"{result['relation']}, {a}": b for a, b in result.get("methods", {}).items()
        }
        sections = {f"  {section}": scores for section, scores in parts.items()}
        for title, scores in ({name: result} | sections).items():
            measure = "spearman" if "spearman" in scores else "accuracy"
            bounds, used = printing.interval(scores.get("interval")), f"{scores['used']:,} of {scores['total']:,}"
            rows.append([title, measure, figure(scores[measure]), bounds, used])
    printing.table(["set", "measure", "score", "95% interval", "used"], rows)
