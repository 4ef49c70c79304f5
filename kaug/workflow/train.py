"""The train stage: sources or a corpus in, model out."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kaug import __version__, files, storage
from kaug.corpus.documents import Reading
from kaug.distribute.cores import cores
from kaug.errors import KaugError
from kaug.evaluation import pairs
from kaug.knowledge import lexicon as lexicons
from kaug.knowledge.wordnet import WORDNET
from kaug.model.model import Model, load
from kaug.model.store import MODEL
from kaug.progress import log
from kaug.training.fit import Knowledge, fit
from kaug.training.settings import Settings, resolve
from kaug.training.trainer import Checkpoints
from kaug.workflow import stage
from kaug.workflow.prepare import Sentences, Source, Texts, examine

_VERSION = 1  # raise it when the same inputs would give another model


def _knowledge(
    settings: Settings, lexicon: files.PathLike, hold_out: list[str], start: Model | None
) -> tuple[Knowledge, list[Any]]:
    """Read before any work starts. Also gives what stands for it in the stage's key."""
    held_out = sorted({pair for name in hold_out for pair in pairs.read_words(name)})
    source = WORDNET if lexicon == "wordnet" else lexicons.read(lexicon)
    vectors = start and [storage.digest(start.index_to_key), storage.checksum(start.vectors)]
    if settings.synonym_ratio:
        return Knowledge(source, held_out, start), [source.checksum, held_out, vectors]
    if source is not WORDNET:
        log.warning("The lexicon is not used, since --synonym-ratio is 0.")
    return Knowledge(start=start), [vectors]


def train(
    source: Source,
    output: files.PathLike | None = None,
    *,
    preset: str | None = None,
    lexicon: files.PathLike = "wordnet",
    hold_out: files.PathLike | Iterable[files.PathLike] = (),
    init: files.PathLike | Model | None = None,
    pretokenized: bool = False,
    text_field: str = "text",
    wrapped: bool | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    checkpoint_every: float = 600,
    overwrite: bool = False,
    **options: Any,
) -> Model:
    """Train on paths, a prepared corpus, or an iterable of token lists. `options` are the fields of `Settings`.

    With `output` the model is saved there and checkpoints are kept beside it. Calling again then resumes
    an unfinished run, and loads a finished one.
    """
    settings, threads = resolve(preset, options), cores(threads)
    if not checkpoint_every > 0:
        raise KaugError(f"--checkpoint-every is {checkpoint_every}. Give a number of seconds above 0.")
    start = init if init is None or isinstance(init, Model) else load(init)
    if start:
        if options.get("dim") not in {None, start.vector_size}:
            raise KaugError(f"--dim is {settings.dim}, but {init} has dimension {start.vector_size}. Leave --dim out.")
        settings = resolve(preset, options | {"dim": start.vector_size})
    held = [os.fspath(name) for name in ([hold_out] if isinstance(hold_out, str | os.PathLike) else hold_out)]
    knowledge, known = _knowledge(settings, lexicon, held, start)
    found = examine(source, Reading(pretokenized, text_field, wrapped, encoding), threads)

    with ExitStack() as stack:

        def scratch() -> Path:
            if output is None:
                return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kaug-")))
            return stack.enter_context(storage.aside(Path(output).expanduser()))

        if isinstance(found, Sentences):
            found = found.build(scratch() / "corpus", threads)
        key = storage.digest("train", _VERSION, found.key, settings.model_dump(), known)
        checkpoints = None
        if output is not None:
            output = Path(output).expanduser()
            if stage.is_finished(output, MODEL, key, overwrite):
                return load(output)
            checkpoints = Checkpoints(stack.enter_context(stage.workspace(output, key)), min(checkpoint_every, 1e6))
        if isinstance(found, Texts):
            found = found.build((checkpoints.folder if checkpoints else scratch()) / "corpus", threads)

        contents = fit(found, settings, knowledge, threads, checkpoints)
        provenance = {
            "kaug": __version__,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "corpus": found.key,
            "lexicon": knowledge.lexicon and {"name": Path(lexicon).name, "checksum": knowledge.lexicon.checksum},
            "hold_out": [Path(name).name for name in held],
            "init": init if init is None else repr(init) if isinstance(init, Model) else Path(init).name,
        }
        meta = {
            "key": key,
            "settings": settings.model_dump(),
            "pretokenized": found.pretokenized,
            "provenance": provenance,
        }
        model = Model(replace(contents, meta=contents.meta | meta))
        if output is not None:
            with stage.keeping("last checkpoint"):
                if not stage.is_finished(output, MODEL, key, overwrite):
                    model.save(output)
        return model
