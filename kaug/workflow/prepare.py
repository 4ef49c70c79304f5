"""The prepare stage: sources in, corpus out."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kaug.corpus import coverage, standard_input
from kaug.corpus.annotation import parsing, pipelines
from kaug.corpus.annotation.parsing import Pipeline
from kaug.corpus.sources import damage
from kaug.corpus.store import CORPUS, Corpus
from kaug.distribute import clusters
from kaug.distribute.clusters import Backend
from kaug.io import files, outputs, storage
from kaug.runtime import drafts
from kaug.runtime.errors import DamagedStoreError, KaugError
from kaug.runtime.progress import log
from kaug.runtime.records import RecordKind
from kaug.settings.core.signatures import takes_settings
from kaug.settings.corpus import Annotation, Reading, TagRules
from kaug.settings.phrases import Phrasing
from kaug.settings.resources import Cluster, Cores
from kaug.workflow import phrases
from kaug.workflow.estimates.work import Work
from kaug.workflow.examining import Source, examine
from kaug.workflow.inputs import Combined, Material, Parsed, Sentences, Texts, key_of
from kaug.workflow.resuming import sameness, workspace
from kaug.workflow.resuming.checksums import Checksum
from kaug.workflow.resuming.stage import Stage

_DRAFT_KEY = RecordKind("key of a corpus in the making", 1)
_NO_PHRASES = Phrasing()
_BYTES_TO_TELL_LANGUAGE = 200  # a name or a greeting alone can be taken for another language


def request(
    source: Source,
    reading: Reading,
    annotation: Annotation,
    workers: int,
    checksum: Checksum = files.checksum,
) -> Material | Sentences:
    """What a corpus is to be built from. Its `key` is the stage's key."""
    annotate = annotation.annotate
    rules = annotation.tags
    if annotation.gpu and annotate is None:
        raise KaugError("Only parsing runs on a GPU. Give --annotate a pipeline, or leave --gpu out.")
    # The pipeline is looked for first, since the sources' checksums may take minutes.
    pipeline_folder = None if annotate is None else pipelines.locate(annotate)
    material = examine(source, reading, workers, checksum)
    if isinstance(material, Corpus):
        return _to_tag_anew(material, rules, annotating=annotate is not None)
    if isinstance(material, Combined):
        return material
    if isinstance(material, Sentences):
        if annotate is not None:
            raise KaugError("Token lists can't be annotated. Write a sentence a line to a file, and pass pretokenized.")
        return material
    texts = replace(material, rules=rules)
    if pipeline_folder is None:
        return texts
    pipeline = Pipeline(
        pipeline_folder,
        pipelines.checksum(pipeline_folder),
        pipelines.language(pipeline_folder),
        gpu=annotation.gpu,
        allow_other_language=annotation.allow_other_language,
    )
    return texts.parsed_by(pipeline)


def checksum_for(backend: Backend | None, output: Path | None) -> Checksum:
    """How to tell files apart. A dry run reads none for that, unless there is earlier work to recognise."""
    has_earlier_work = output is not None and (output.exists() or bool(workspace.all_of(output.resolve())))
    if backend and backend.is_dry_run and not has_earlier_work:
        return lambda path: repr(files.stamp(path))
    return files.checksum


def _to_tag_anew(corpus: Corpus, rules: TagRules, annotating: bool) -> Parsed:
    if not corpus.annotation:
        remedy = "Give --annotate its sources, since it has lost case and punctuation" if annotating else "Train on it"
        raise KaugError(f"{corpus.path} is already a corpus, and holds no parses. {remedy}.")
    if annotating:
        raise KaugError(f"{corpus.path} is parsed already. Leave --annotate out to tag it anew, or give its sources.")
    return Parsed(corpus, rules)


def check_sound(summary: Mapping[str, Any], reading: Reading) -> None:
    """A corpus or model that lacks the damaged part of a source serves only a command that allows for that."""
    damage.check(summary.get("damaged", []), reading.allow_damaged)


def _parsed_before(output: Path, sources: str) -> Corpus | None:
    """The corpus at `output`, if it holds the parses of these very sources."""
    with suppress(KaugError):
        earlier = Corpus(output)
        if earlier.annotation and earlier.sources == sources:
            return earlier
    return None


def _remove_damaged_parts(folder: Path) -> None:
    """They are made again, which costs less than an error that every later run would meet."""
    for part in folder.iterdir():
        if not part.is_dir() or part.name.startswith(".") or part.name == "zarr.json":
            continue
        try:
            storage.Store(part, storage.Format(part.name.partition("-")[0], 1)).verify()
        except DamagedStoreError as error:
            log.warning("A part is made again. %s", error)
            shutil.rmtree(part)
            (folder / "zarr.json").unlink(missing_ok=True)


def _take_parses(other: Path, folder: Path) -> None:
    for path in other.glob("*parses-*"):
        if not (folder / path.name).exists():
            path.rename(folder / path.name)


def _parser_of(material: Material) -> list[Any] | None:
    """All that decides which trees a passage gets."""
    if not isinstance(material, Texts) or material.pipeline is None:
        return None
    return [material.pipeline.checksum, bool(material.reading.pretokenized), parsing.VERSION]


def _with_the_same_parser(material: Material, space: Path) -> list[Path]:
    """The drafts that this output's other runs left, as when a source has been mended or downloaded again since."""
    output = workspace.output_of(space)
    if output is None or _parser_of(material) is None:
        return []
    others = [draft for other in workspace.all_of(output) if other != space for draft in other.glob("corpus-*/")]
    return [
        draft for draft in others if _DRAFT_KEY.read(draft.with_suffix(".json")).get("parser") == _parser_of(material)
    ]


def draft_folder(material: Material, space: Path) -> Path:
    """Where in a workspace the corpus is built."""
    return space / f"corpus-{material.key.digest[:12]}"


def build(
    material: Material, space: Path, workers: int, backend: Backend | None, earlier: Corpus | None = None
) -> Corpus:
    """Build a corpus in a workspace, with all that earlier runs finished there and the parses of `earlier`.

    Parses of the same text are taken over whole. Those of a text that was edited since, or that another version of
    kaug read, serve for each passage that is still the same.
    """
    key = material.key
    folder = draft_folder(material, space)
    _DRAFT_KEY.write(folder.with_suffix(".json"), key.meta | {"parser": _parser_of(material)})
    folder.mkdir(exist_ok=True)
    similar = _with_the_same_parser(material, space)
    for other in sorted(set(space.glob("corpus-*/")) - {folder}):
        changed = key.changed_methods(_DRAFT_KEY.read(other.with_suffix(".json")))
        if not changed & {"reading", "parsing"}:
            _take_parses(other, folder)
        elif "parsing" not in changed:
            similar.append(other)
    _remove_damaged_parts(folder)

    if earlier and isinstance(material, Texts):
        changed = key.changed_methods(key_of(earlier).meta)
        if not changed & {"reading", "parsing"}:
            faults = earlier.lend_parses(folder)
            if not faults:
                return Parsed(earlier, material.rules, "labels" in key.methods).build(folder, workers, backend)
        elif "parsing" not in changed:
            similar.append(earlier.path)
    if isinstance(material, Texts) and material.pipeline:
        material = replace(material, pipeline=replace(material.pipeline, earlier=tuple(similar)))
    return material.build(folder, workers, backend)


def check_room(material: Material, output: Path, space: Path) -> None:
    outputs.check_room(output, material.room_needed() - workspace.size_of(space), "the corpus")


def _conclude(stage: Stage, corpus: Corpus) -> None:
    """Publish a corpus, unless another version of kaug has put the same words at the output."""
    earlier = stage.earlier()
    if earlier is None:
        storage.publish(corpus.path, stage.output, CORPUS)
    elif sameness.same_text(Corpus(stage.output), corpus):
        stage.announce_finished()
    else:
        raise stage.outdated(earlier)


def _prepare_sentences(material: Sentences, output: Path, workers: int, overwrite: bool, phrasing: Phrasing) -> Corpus:
    storage.check_replaceable(output, CORPUS)
    outputs.check(output)
    with drafts.folder_beside(output) as draft:
        corpus = phrases.join(material.build(draft / "corpus", workers), phrasing, draft, workers, None)
        key = key_of(corpus)
        with workspace.opened(output, key.request) as space:
            shutil.rmtree(space / "corpus", ignore_errors=True)
            _conclude(Stage(output, CORPUS, key, overwrite), Corpus(corpus.path.rename(space / "corpus")))
    return Corpus(output)


def _as_corpus(source: Source) -> Corpus | None:
    """The source, if it is a corpus or the path of one."""
    only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if isinstance(only, str | os.PathLike) and storage.format_of(files.expanded(only)) == CORPUS.name:
        return Corpus(only)
    return only if isinstance(only, Corpus) else None


def _add_phrases(
    corpus: Corpus, output: Path, workers: int, backend: Backend | None, overwrite: bool, phrasing: Phrasing
) -> Corpus:
    if not phrases.still_to_find(corpus, phrasing).phrases:
        raise KaugError(f"{corpus.path} has these phrases already. Train on it.")
    outputs.check(output, [corpus.path])
    stage = Stage(output, CORPUS, phrases.key(key_of(corpus), phrasing), overwrite)
    if not stage.is_finished():
        if backend:
            backend.checked(["prepare"], Work(None, output, not_counted=["phrases"]))
        with workspace.opened(output, stage.key.request) as space:
            _conclude(stage, phrases.join(corpus, phrasing, space, workers, backend))
    return Corpus(output)


def _check_pipeline(texts: Texts, space: Path, is_local: bool) -> None:
    """Refuse a pipeline that is for another language or won't load. On a cluster, only the workers need a GPU."""
    pipeline = texts.pipeline
    if pipeline is None:
        return
    if any(files.suffixes(path)[0] != ".conllu" for path in texts.paths):  # CoNLL-U keeps its own trees
        is_under_way = any(space.glob("corpus-*/*parses-*"))
        allowed = pipeline.allow_other_language or is_under_way
        language = texts.language if texts.size >= _BYTES_TO_TELL_LANGUAGE else texts.reading.language
        pipelines.check_language(pipeline.language, language, texts.languages, allowed)

    from kaug.corpus.annotation import annotator

    with annotator.borrowed(pipeline.folder, pipeline.checksum, pipeline.gpu and is_local):
        pass


def _corpus_paths(material: Material) -> list[Path]:
    """The corpora that are read, which the output must not replace."""
    if isinstance(material, Combined):
        return [corpus.path for corpus in material.corpora]
    return [material.corpus.path] if isinstance(material, Parsed) else []


def make(
    material: Material,
    output: Path,
    workers: int,
    backend: Backend | None,
    overwrite: bool,
    phrasing: Phrasing = _NO_PHRASES,
) -> Corpus:
    """Run the stage for a request."""
    stage = Stage(output, CORPUS, phrases.key(material.key, phrasing), overwrite)
    parsed_before = _parsed_before(output, material.sources)
    if parsed_before and parsed_before.key != stage.key.request and not overwrite:
        raise KaugError(
            f"{output} holds the same parses under other tag rules or phrases. "
            "--overwrite tags them anew, without parsing again."
        )
    if (earlier := stage.earlier()) is not None:
        if isinstance(material, Texts):
            check_sound(Corpus(output).summary, material.reading)
        if stage.is_finished():
            coverage.warn(Corpus(output))
            return Corpus(output)
        if "parsing" in stage.key.changed_methods(earlier):  # only parsing it all could tell whether it is the same
            raise stage.outdated(earlier)

    outputs.check(output, _corpus_paths(material))
    if isinstance(material, Texts) and not parsed_before:
        _check_pipeline(material, workspace.path_of(output, material.sources), is_local=backend is None)
    check_room(material, output, workspace.path_of(output, material.sources))
    if backend:
        source = Parsed(parsed_before, material.rules) if parsed_before and isinstance(material, Texts) else material
        not_counted = ["phrases"] if phrasing.phrases else []
        work = Work(source, output, workspace.path_of(output, material.sources), workers, not_counted=not_counted)
        backend.checked(["prepare"], work)
    with workspace.opened(output, material.sources) as space:
        corpus = build(material, space, workers, backend, parsed_before)
        if isinstance(material, Texts):
            check_sound(corpus.summary, material.reading)
        _conclude(stage, phrases.join(corpus, phrasing, space, workers, backend))
    return Corpus(output)


@takes_settings()
def prepare(
    source: Source,
    output: files.PathLike,
    *,
    reading: Reading,
    annotation: Annotation,
    phrasing: Phrasing,
    machine: Cores,
    cluster: Cluster,
    overwrite: bool = False,
) -> Corpus:
    """Turn text into a corpus, to train on many times.

    The same call again resumes an unfinished corpus, and returns a finished one at once.

    Args:
        source: Files, folders, globs or archives, "-" for standard input, or sentences that are each a list of tokens.
            Several prepared corpora are made one.
            A parsed corpus is tagged anew from the parses that it holds. With `phrases`, any corpus will do.
        output: Where to store the corpus.
        overwrite: Replace a corpus at `output` that was made from other inputs or settings.

    Returns:
        The corpus, which `train` takes as its source.

    Raises:
        KaugError: A source is damaged or can't be read, or the output is taken.

    Example:
        >>> with open("story.txt", "w") as file:
        ...     print("The cat sat down. The dog barked!", file=file)
        >>> corpus = kaug.prepare("story.txt", "corpus.zarr")
        >>> list(corpus)
        [['the', 'cat', 'sat', 'down'], ['the', 'dog', 'barked']]
    """
    output = files.expanded(output)
    backend = clusters.find(cluster.on, output)
    if phrasing.phrases and not annotation.given and (corpus := _as_corpus(source)):
        return _add_phrases(corpus, output, machine.count, backend, overwrite, phrasing)
    with ExitStack() as cleanup:
        if standard_input.is_among(source):
            outputs.check(output)
            folder = cleanup.enter_context(drafts.folder_beside(output))
            source = standard_input.copied(source, folder, reading)
        material = request(source, reading, annotation, machine.count, checksum_for(backend, output))
        if isinstance(material, Sentences):
            if backend and backend.is_dry_run:
                raise KaugError("Token lists can be read only once, so they have no dry run. Write them to a file.")
            return _prepare_sentences(material, output, machine.count, overwrite, phrasing)
        if isinstance(material, Combined):
            material.check_annotation(annotation)
        return make(material, output, machine.count, backend, overwrite, phrasing)
