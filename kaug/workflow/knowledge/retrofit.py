"""`kaug.retrofit`: a lexicon applied to finished vectors."""

from dataclasses import replace

import numpy as np

from kaug.io import files, outputs, storage
from kaug.knowledge import choosing, resolver, retrofitting, usage, whitening
from kaug.model import formats
from kaug.model.contents import Contents
from kaug.model.model import Model, load
from kaug.model.store import MODEL
from kaug.runtime.errors import KaugError
from kaug.settings.core.signatures import takes_settings
from kaug.settings.retrofitting import Retrofitting
from kaug.settings.training import LexiconInputs, whitens
from kaug.text import detection
from kaug.text.items import Kind
from kaug.text.lemmas import Lemmatizer
from kaug.training.knowledge import Knowledge
from kaug.workflow import train
from kaug.workflow.knowledge import reading
from kaug.workflow.resuming.keys import Key
from kaug.workflow.resuming.stage import Stage

_TELLING_KEYS = 300


def _key(model: Model, knowledge: Knowledge, settings: Retrofitting, language: str | None) -> Key:
    assert knowledge.lexicon is not None
    asked = [
        knowledge.lexicon.checksum,
        knowledge.held_out,
        settings.strength,
        settings.relations,
        settings.whiten,
        language,
    ]
    return Key(storage.digest("retrofit", train.fingerprint(model), asked), knowledge.lexicon.methods)


def _retrofitted(
    model: Model, knowledge: Knowledge, settings: Retrofitting, language: str | None
) -> tuple[Contents, dict[str, int]]:
    """The model with its vectors moved, and how many words the lexicon linked."""
    assert knowledge.lexicon is not None
    keys = model.index_to_key
    kinds = np.where(model.blank, Kind.TAG, model.selector.kinds).astype(np.uint8)  # so that a blank row gets no links
    links = resolver.resolve(keys, knowledge.lexicon, knowledge.barred, False, kinds, Lemmatizer(language).lemmas_of)
    if not links.words:
        raise KaugError(
            f"The lexicon links no two words of the model, which has keys such as {keys[:3]}. Check its language."
        )
    summary = usage.announce(links, knowledge.lexicon, keys)
    vectors = model.vectors.copy()
    contents = replace(model._contents, vectors=vectors, origin=None)
    if settings.whiten:
        context = None if model.context_vectors is None else model.context_vectors.copy()
        subwords = whitening.whiten(vectors, context, model.subwords, model.counts)
        contents = replace(contents, subwords=subwords, context=None if context is None else context.view)
        vectors[model.blank] = 0
    retrofitting.retrofit(vectors, links.matrix(), settings.strength)
    return contents, summary


def _language_of(model: Model) -> str | None:
    """Another tool's vectors record none, but their commonest keys show it."""
    return model.language or detection.language_of(" ".join(model.index_to_key[:_TELLING_KEYS]))


@takes_settings()
def retrofit(
    model: Model | files.PathLike,
    output: files.PathLike | None = None,
    *,
    inputs: LexiconInputs,
    settings: Retrofitting,
    overwrite: bool = False,
) -> Model:
    """Draw each of a model's vectors toward those of its synonyms, and away from its antonyms (Faruqui et al. 2015).

    Args:
        model: A model, or the path of one in any format that `kaug.load` reads. It stays as it is.
        output: Where to store the new model. A name such as `new.vec` gives a file for other tools.
        overwrite: Replace other content at `output`.

    Returns:
        The new model. Unless it is whitened, words that the lexicon doesn't link keep their vectors.

    Raises:
        KaugError: A lexicon can't be read or links no two words, or the output is taken.

    Example:
        >>> model = kaug.Model.from_vectors(["big", "large", "cat"], [[1, 0], [0, 1], [-1, 0]])
        >>> closer = kaug.retrofit(model, lexicon={"big": ["large"]})
        >>> round(model.similarity("big", "large"), 2), round(closer.similarity("big", "large"), 2)
        (0.0, 0.8)
    """
    reading.check(inputs, settings.encoding)
    path = None if output is None else files.expanded(output)
    if path is not None:
        outputs.check(path, [model.origin if isinstance(model, Model) else model, *choosing.files_of(inputs.lexicon)])
    if not isinstance(model, Model):
        model = load(model)
    language = settings.language or _language_of(model)
    has_phrases = any("_" in key[1:] for key in model.index_to_key)
    knowledge = reading.read_knowledge(inputs, settings.relations, language, settings.encoding, has_phrases)
    settings = replace(settings, whiten=whitens(settings.whiten, settings.preset, knowledge.has_wordnet))
    key = _key(model, knowledge, settings, language)
    if path is not None and not formats.names_a_file(path) and Stage(path, MODEL, key, overwrite).is_finished():
        return load(path)

    contents, summary = _retrofitted(model, knowledge, settings, language)
    lexicon = choosing.title(reading.lexicon_names(inputs, language))
    step = {"lexicon": lexicon, "strength": settings.strength, "relations": settings.relations} | summary
    meta = {**model.meta, **key.meta, "retrofitted": [*model.meta.get("retrofitted", []), step]}
    result = Model(replace(contents, meta=meta))
    if path is not None and formats.names_a_file(path):
        result.export(path, overwrite=overwrite)
    elif path is not None:
        result.save(path, overwrite=True)  # the stage has refused all that may not be replaced
    return result
