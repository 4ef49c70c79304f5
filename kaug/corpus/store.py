"""A prepared corpus: shards, their remappings, the vocabulary, and a manifest that binds them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaug import __version__, files, storage
from kaug.corpus.items import TAG_MARK, Kind
from kaug.corpus.plan import Dropped
from kaug.corpus.shards import SHARD, read_keys, shard_path
from kaug.corpus.vocabulary import REMAP, VOCABULARY, Vocabulary, remap_path
from kaug.errors import KaugError

CORPUS = storage.Format("corpus", 1)
_TOTALS = ("documents", "sentences", "words", "tags")


def finish(folder: Path, shards: int, items: int, dropped: Dropped, meta: dict[str, Any]) -> None:
    """Write the manifest of a folder that has all its parts."""
    stores = [storage.Store(shard_path(folder, index), SHARD) for index in range(shards)]
    for store in stores:
        dropped.extend(store.meta["dropped"])
    summary = {name: sum(store.meta[name] for store in stores) for name in _TOTALS}
    summary |= {"items": items, "shards": shards, "dropped": dropped.rows()}
    shard_words = [store.meta["words"] for store in stores]
    stores += [storage.Store(remap_path(folder, index), REMAP) for index in range(shards)]
    stores.append(storage.Store(folder / "vocabulary", VOCABULARY))
    parts = {store.folder.name: store.checksum for store in stores}
    meta = meta | {"kaug": __version__, "summary": summary, "shard_words": shard_words, "parts": parts}
    storage.write(folder, CORPUS, meta, {})


class Corpus:
    """A corpus on disk. Iterating gives its sentences as lists of tokens."""

    def __init__(self, path: files.PathLike) -> None:
        store = storage.Store(path, CORPUS)
        self.path = store.folder
        self.key: str = store.meta["key"]
        self.pretokenized: bool = store.meta["pretokenized"]
        self.summary: dict[str, Any] = store.meta["summary"]
        self.shard_words: list[int] = store.meta["shard_words"]
        self._part = store.part

    def __repr__(self) -> str:
        return f"<kaug.Corpus {self.path}: {self.summary['words']:,} words>"

    def vocabulary(self, min_count: int = 0) -> Vocabulary:
        """The items that occur `min_count` times or more. An item's position is its id in `shard`."""
        return Vocabulary.read(self._part("vocabulary"), min_count)

    def shard(self, index: int) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
        """A shard's tokens as local ids, with 0 after each sentence, and each local id's id in the vocabulary."""
        tokens = self._part(shard_path(self.path, index).name).read("tokens")
        return tokens, self._part(remap_path(self.path, index).name).read("ids")

    def _spelled(self) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.object_]]]:
        for index in range(len(self.shard_words)):
            shard = self._part(shard_path(self.path, index).name)
            spellings = np.array(read_keys(shard), object)
            tags = shard.read("kinds") != Kind.WORD
            spellings[tags] = TAG_MARK + spellings[tags]
            yield shard.read("tokens"), spellings

    def __iter__(self) -> Iterator[list[str]]:
        for tokens, spellings in self._spelled():
            words, start = spellings[tokens].tolist(), 0
            for stop in np.flatnonzero(tokens == 0).tolist():
                yield words[start:stop]
                start = stop + 1

    def export(self, path: files.PathLike) -> None:
        """Write a sentence a line, as gensim, fastText and `--pretokenized` read it."""
        if files.suffixes(path)[0] != ".txt":
            raise KaugError(f"{path}: a corpus is exported as .txt, which may be followed by .gz, .bz2, .xz or .zst.")
        with files.writing(path) as file:
            for tokens, spellings in self._spelled():
                for spelling in spellings[1:]:
                    if spelling.split() != [spelling]:
                        raise KaugError(
                            f"The token {spelling!r} would not survive in {path}, where spaces part tokens."
                        )
                spellings += " "
                spellings[0] = "\n"
                file.write("".join(spellings[tokens].tolist()).replace(" \n", "\n").encode())
