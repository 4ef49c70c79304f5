"""The train stage: sources or a corpus in, model out."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kaug.corpus import standard_input
from kaug.corpus.store import CORPUS, Corpus
from kaug.corpus.vocabulary import VOCABULARY
from kaug.distribute import clusters
from kaug.distribute.clusters import Backend
from kaug.io import files, outputs, storage
from kaug.knowledge import choosing
from kaug.model import store
from kaug.model.model import Model, load
from kaug.model.store import MODEL
from kaug.runtime import drafts
from kaug.runtime.cores import cores
from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.runtime.records import RecordKind
from kaug.settings.choices.other_tools import HINTS
from kaug.settings.core.signatures import takes_settings
from kaug.settings.corpus import Reading
from kaug.settings.lexicons import WORDNET
from kaug.settings.phrases import Phrasing
from kaug.settings.resources import Cluster, Nodes
from kaug.settings.training import DEFAULT_RATES, Training, TrainingInputs
from kaug.text.items import Kind
from kaug.training import fit as fitting
from kaug.training.continuing.old import OldModel
from kaug.training.knowledge import Knowledge
from kaug.training.subwords import room as subword_room
from kaug.workflow import continuing, phrases, prepare
from kaug.workflow.examining import Source, examine
from kaug.workflow.inputs import Combined, Sentences, Texts, key_of
from kaug.workflow.knowledge import reading as lexicons
from kaug.workflow.resuming import sameness, workspace
from kaug.workflow.resuming.keys import Key, methods_of
from kaug.workflow.resuming.stage import Stage
from kaug.workflow.training_run import TrainingRun

# Raise it when the same corpus, lexicon and settings would give another model, other than by its random draws.
VERSION = 2
_HOLDING_OUT_VERSION = 1  # of the rule that finds the other forms of held-out pairs
BYTES_PER_VALUE = 8  # a model, like a checkpoint, has two float32 matrices

_REQUEST_FORM = 1  # the hash of a request keeps this form for good: users' work is found by it
_ALIKE_ON_LANGUAGES = {1, 2}  # these versions differ only in how they train other sequences
_RUN_KEY = RecordKind("key of a model in the making", 1)


def read_knowledge(
    settings: Training, inputs: TrainingInputs, language: str | None, encoding: str | None, has_phrases: bool = False
) -> Knowledge:
    """The lexicon and the held-out pairs, if these settings use them. A lexicon that is given also names phrases."""
    if not settings.needs_lexicon and not (has_phrases and "lexicon" in inputs.given):
        return Knowledge()
    return lexicons.read_knowledge(inputs, settings.relations, language, encoding, has_phrases)


def fingerprint(start: Model) -> list[str]:
    """What stands for pretrained vectors in a key."""
    matrices = [matrix for matrix in (start.vectors, start.context_vectors) if matrix is not None]
    if subwords := start.subwords:  # the words' vectors are composed of these, so a sample of them tells enough
        matrices.append(subwords.read_rows(np.arange(0, subwords.row_count, 1 + subwords.row_count // 1000)))
    return [storage.digest(start.index_to_key), *map(storage.checksum, matrices)]


def key(corpus: Key, settings: Training, knowledge: Knowledge, start: list[str] | None) -> Key:
    """The stage's key. `start` is the `fingerprint` of the vectors that training starts from."""
    settings = settings.for_lexicon(knowledge.has_wordnet)
    methods = {**corpus.methods, "training": VERSION}
    known: list[Any] = [start]
    if knowledge.lexicon:
        known = [knowledge.lexicon.checksum, knowledge.held_out, start]
        methods |= knowledge.lexicon.methods
        if knowledge.other_forms:
            methods["holding out"] = _HOLDING_OUT_VERSION
    if settings.objective == "cbow" and settings.lr_is_given and settings.lr == DEFAULT_RATES["cbow"]:
        known.append("the rate is given")  # by default, the same number is only the most that a run may take
    return Key(storage.digest("train", _REQUEST_FORM, corpus.request, settings.recorded(), known), methods)


def row_count(corpus: Corpus, settings: Training) -> int:
    """How many items the model will have. Their spellings aren't read."""
    items = storage.Store(corpus.path / "vocabulary", VOCABULARY)
    has_row = items.read("counts") >= settings.min_count
    if settings.objective != "cbow-tag":
        has_row &= items.read("kinds") == Kind.WORD
    return int(has_row.sum())


def _check_room(source: Corpus | Combined | Texts, run: TrainingRun, output: Path, space: Path) -> None:
    """The model, or the next checkpoint, is written while the last checkpoint is still there."""
    settings = run.settings
    if not isinstance(source, Corpus):
        prepare.check_room(source, output, space)
    elif not storage.holds(space / "model", MODEL):
        copies = 1 if any(space.glob("checkpoint-*")) else 2
        size = BYTES_PER_VALUE * row_count(source, settings) * settings.dim
        outputs.check_room(output, copies * size, "the model, with its checkpoint,")
        if settings.subwords:
            subword_room.check(output, source, settings, run.knowledge.start, copies * size)


def _check_start_is_kept(start: Model | None, output: Path) -> None:
    """Vectors that were loaded from the output are an input as much as their path would be."""
    if start is None or not storage.holds(output, MODEL):
        return
    stored = storage.Store(output, MODEL)
    has_its_keys = stored.texts("keys") == start.index_to_key
    if has_its_keys and storage.checksum(stored.read("vectors")) == storage.checksum(start.vectors):
        raise KaugError(f"{output} holds the model that training starts from, and would be lost. Choose another name.")


def _as_begun(space: Path, wanted: Key) -> tuple[Key, Corpus | None]:
    """The key of the run in a workspace, and the corpus that it prepared there.

    A run that has a checkpoint goes on as it began, even if another version of kaug began it.
    """
    record = space / "key.json"
    if not any(space.glob("checkpoint-*")):
        _RUN_KEY.write(record, wanted.meta)
        return wanted, None
    methods = methods_of(_RUN_KEY.read(record))
    begun = Key(wanted.request, {name: methods.get(name, version) for name, version in wanted.methods.items()})
    for folder in sorted(space.glob("corpus*/")):
        if storage.holds(folder, CORPUS) and key_of(Corpus(folder)).methods.get("reading") == methods.get("reading"):
            return begun, Corpus(folder)
    return begun, None


def _would_be_the_same(stage: Stage, earlier: dict[str, Any], corpus: Corpus, run: TrainingRun) -> bool:
    """Whether the words and links that another version of kaug trained on are those that this one finds."""
    changed = stage.key.changed_methods(earlier)
    if "wordnet" in changed:
        return False
    if "training" in changed:
        versions = {VERSION, methods_of(earlier)["training"]}
        if not versions <= _ALIKE_ON_LANGUAGES or not fitting.trains_as_language(corpus, run.settings):
            return False
    return sameness.same_training_inputs(load(stage.output, lazy=True), corpus, run.settings, run.knowledge)


def _train_to(stage: Stage, source: Corpus | Combined | Texts, run: TrainingRun) -> Model:
    output = stage.output
    _check_room(source, run, output, workspace.path_of(output, stage.key.request))
    run.check(source, output, workspace.path_of(output, stage.key.request))
    with workspace.opened(output, stage.key.request) as space, run.precompiling():
        begun, corpus = _as_begun(space, stage.key)
        corpus = corpus or run.corpus(source, space)
        if begun.methods.get("lexicon") == stage.key.methods.get("lexicon"):  # or its checkpoint has other rows
            corpus = run.with_phrases(corpus, space)
        if isinstance(source, Texts):
            prepare.check_sound(corpus.summary, source.reading)
        if (earlier := stage.earlier()) is not None:
            if not _would_be_the_same(stage, earlier, corpus, run):
                raise stage.outdated(earlier)
            stage.announce_finished()
            return load(output)

        finished = space / "model"  # it stays here if the output is taken meanwhile
        contents = None
        if not begun.is_at(finished, MODEL):
            _check_room(corpus, run, output, space)
            contents = run.fit(corpus, begun, space, resumable=True)
            store.write(contents, finished, overwrite=True)
        stage.publish(finished)
    return load(output) if contents is None else Model(contents)


def _start_vectors(init: files.PathLike | Model | None, output: Path | None) -> Model | None:
    if init is None:
        return None
    if output is not None:
        outputs.check(output, [init.origin if isinstance(init, Model) else init])
    return init if isinstance(init, Model) else load(init)


def _with_dimension_of(start: Model, settings: Training, init: object) -> Training:
    if "dim" in settings.given and settings.dim != start.vector_size:
        raise KaugError(f"--dim is {settings.dim}, but {init} has dimension {start.vector_size}. Leave --dim out.")
    return Training.of(**settings.options() | {"dim": start.vector_size})


def _check_lexicon_may_go_unused(settings: Training, inputs: TrainingInputs) -> None:
    """It may in a series of ratios that starts at 0. With no ratio at all, the user has forgotten one."""
    if inputs.lexicon in {(), (WORDNET,)}:
        return
    if not settings.given & {"synonym_ratio", "retrofit"}:
        raise KaugError(
            "The lexicon would not be used. Say how much of it you want, as with --synonym-ratio 0.1, --retrofit 1 "
            "or --preset similarity."
        )
    log.info("The lexicon is not used, since --synonym-ratio is 0.")


def _provenance(inputs: TrainingInputs, knowledge: Knowledge, language: str | None) -> dict[str, Any]:
    """The names of the inputs, without their folders."""
    hold_out = [choosing.title([name]) for name in inputs.hold_out]
    provenance: dict[str, Any] = {"lexicon": None, "hold_out": hold_out, "init": None}
    if knowledge.lexicon:
        name = choosing.title(lexicons.lexicon_names(inputs, language))
        provenance["lexicon"] = {"name": name, "checksum": knowledge.lexicon.checksum}
    if isinstance(inputs.init, Model):
        provenance["init"] = repr(inputs.init)
    elif inputs.init is not None:
        provenance["init"] = Path(inputs.init).name
    if knowledge.old:
        provenance["continued_from"] = continuing.descent(knowledge.old)
    return provenance


def _key_of_run(source: Corpus | Combined | Texts, run: TrainingRun) -> Key:
    corpus_key = phrases.key(key_of(source) if isinstance(source, Corpus) else source.key, run.phrasing)
    start = run.knowledge.start
    if old := run.knowledge.old:
        return key(corpus_key, run.settings, run.knowledge, fingerprint(old.model) + continuing.fingerprint(old))
    return key(corpus_key, run.settings, run.knowledge, None if start is None else fingerprint(start))


def _scratch_folder(output: Path | None, backend: Backend | None) -> AbstractContextManager[Path]:
    """For a corpus that goes when the model is done."""
    if output is None:
        return drafts.scratch_folder(Path.cwd() if backend else None)  # other machines have other temporary folders
    outputs.check(output)
    return drafts.folder_beside(output)


def _train_in_memory(source: Corpus | Combined | Texts, run: TrainingRun) -> Model:
    """Without an output there are no checkpoints."""
    run.check(source, Path("model"), None)
    with _scratch_folder(None, run.backend) as folder, run.precompiling():
        if isinstance(source, Texts):
            outputs.check_room(folder / "corpus", source.room_needed(), "the corpus")
        corpus = run.with_phrases(run.corpus(source, folder), folder)
        return Model(run.fit(corpus, _key_of_run(source, run), folder, resumable=False))


def _train_or_load(source: Corpus | Combined | Texts, run: TrainingRun, output: Path, overwrite: bool) -> Model:
    stage = Stage(output, MODEL, _key_of_run(source, run), overwrite)
    if isinstance(source, Texts) and (earlier := stage.earlier()):
        prepare.check_sound(earlier["summary"], source.reading)
    if stage.is_finished():
        return load(output)
    outputs.check(output)
    _check_start_is_kept(run.knowledge.start, output)
    return _train_to(stage, source, run)


@takes_settings(hints=HINTS)
@continuing.inherits_settings
def train(
    source: Source,
    output: files.PathLike | None = None,
    *,
    settings: Training,
    inputs: TrainingInputs,
    reading: Reading,
    phrasing: Phrasing,
    nodes: Nodes,
    cluster: Cluster,
    overwrite: bool = False,
) -> Model:
    """Train word vectors, with or without synonyms.

    With an `output`, the same call again resumes an unfinished run, and loads a finished one.

    Args:
        source: Files, folders, globs or archives; "-" for standard input; one or more prepared corpora; or
            sentences, each a list of tokens.
        output: Where to store the model. Checkpoints are kept beside it. Without it, nothing is stored.
        overwrite: Replace a model at `output` that was made from other inputs or settings.

    Returns:
        The trained model.

    Raises:
        KaugError: A source can't be read, a setting is out of range, or the output is taken.

    Example:
        >>> sentences = [["the", "cat", "drinks", "milk"], ["the", "dog", "drinks", "water"]] * 100
        >>> model = kaug.train(sentences, dim=10, epochs=2)
        >>> len(model), model.vector_size
        (6, 10)
    """
    backend = clusters.find(cluster.on, output or "train", nodes.nodes)
    output = None if output is None else files.expanded(output)
    start = _start_vectors(inputs.init if inputs.continue_from is None else inputs.continue_from, output)
    if start is not None:
        settings = _with_dimension_of(start, settings, inputs.init or start.origin or "the old model")
    lexicons.check(inputs, reading.encoding)

    with ExitStack() as cleanup:
        if standard_input.is_among(source):
            folder = cleanup.enter_context(_scratch_folder(output, backend))
            source = standard_input.copied(source, folder, reading)
        examined = examine(source, reading, cores(nodes.threads), prepare.checksum_for(backend, output))
        if isinstance(examined, Sentences):
            folder = cleanup.enter_context(_scratch_folder(output, backend))
            examined = examined.build(folder / "corpus", cores(nodes.threads))
        has_phrases = phrases.are_joined(examined, phrasing)
        knowledge = read_knowledge(settings, inputs, examined.language, reading.encoding, has_phrases)
        if knowledge.lexicon is None:
            _check_lexicon_may_go_unused(settings, inputs)
        old = OldModel(start, inputs.old_weight) if start and inputs.continue_from is not None else None
        knowledge = replace(knowledge, start=start, old=old)
        settings = settings.for_lexicon(knowledge.has_wordnet)
        provenance = _provenance(inputs, knowledge, examined.language)
        run = TrainingRun(settings, knowledge, nodes, backend, provenance, phrases.still_to_find(examined, phrasing))
        return _train_in_memory(examined, run) if output is None else _train_or_load(examined, run, output, overwrite)
