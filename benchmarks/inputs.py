"""Tiny, usual and ten-times inputs for `features.py`, cut from real data and kept in a folder."""

import bz2
import itertools
import json
import re
import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import PEER, run

import kaug

SIZES = ("tiny", "usual", "ten times")


def write_dump(dumps, output, size):
    """Real pages, over and over under new ids, a hundred to a stream as Wikimedia packs them."""
    sources = [bz2.decompress(path.read_bytes()) for path in dumps]
    pages = [page for xml in sources for page in re.findall(rb"(?s)  <page>.*?</page>\n", xml)]
    numbered = (
        re.sub(rb"<id>\d+", b"<id>%d" % number, page, count=1) for number, page in enumerate(itertools.cycle(pages), 1)
    )
    with output.open("wb") as file:
        file.write(bz2.compress(sources[0].partition(b"  <page>")[0]))
        while size > 0:
            stream = b""
            for page in itertools.islice(numbered, 100):
                stream += page if len(stream) < size else b""
            file.write(bz2.compress(stream))
            size -= len(stream)
        file.write(bz2.compress(b"</mediawiki>\n"))


def _kept(suffix=""):
    """Turns a method that writes a path into a property that gives the path."""

    def decorate(write):
        def path(self):
            if not (whole := self.folder / f"{write.__name__}{suffix}").exists():
                write(self, partial := self.folder / f"partial-{whole.name}")
                partial.rename(whole)
            return whole

        return cached_property(path)

    return decorate


def _files(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


class Inputs:
    def __init__(self, data, size):
        self.data, self.size, self.folder = data, size, data.work / size.replace(" ", "-")
        self.folder.mkdir(parents=True, exist_ok=True)

    def pick(self, *values):
        return values[SIZES.index(self.size)]

    def _books(self, path, source):
        path.mkdir()
        for book in _files(source)[:: self.pick(10**9, 10, 1)]:
            (path / book.name).write_bytes(book.read_bytes()[: self.pick(100_000, None, None)])

    @_kept()
    def books(self, path):
        self._books(path, self.data.books)

    @_kept()
    def german(self, path):
        self._books(path, self.data.german)

    @_kept(".parquet")
    def parquet(self, path):
        texts = [book.read_text("utf-8", "replace") for book in _files(self.books)]
        pq.write_table(pa.table({"text": texts}), path, row_group_size=10)

    @_kept()
    def prose(self, path):
        path.mkdir()
        paragraphs = [" ".join(each.split()) for book in _files(self.data.books)[:9] for each in self._middle(book)]
        text = "\n\n".join(paragraphs)[: self.pick(2_000, 200_000, 2_000_000)]
        (path / "prose.txt").write_text(text)

    @staticmethod
    def _middle(book):
        return book.read_text("utf-8", "replace")[20_000:-20_000].split("\n\n")

    @_kept(".xml.bz2")
    def dump(self, path):
        write_dump([self.data.dump], path, self.pick(100_000, 6_000_000, 60_000_000))

    @_kept(".txt")
    def tokens(self, path):
        kaug.prepare(self.books, self.folder / "corpus.zarr").export(path)

    @_kept(".txt")
    def triples(self, path):
        words = self.tokens.read_text().split()
        path.write_text("".join(" ".join(words[at : at + 3]) + "\n" for at in range(0, len(words), 3)))

    @_kept(".txt")
    def millions(self, path):
        """Two million made-up words, once each, between those of the text."""
        words, made_up = itertools.cycle(self.tokens.read_text().split()), iter(range(2_000_000))
        lines = (" ".join(f"{next(words)} w{next(made_up)}" for _ in range(10)) for _ in range(200_000))
        path.write_text("".join(f"{line}\n" for line in lines))

    @_kept(".txt")
    def tagged(self, path):
        with self.data.tagged.open("rb") as file:
            path.write_bytes(b"".join(file.readlines(self.pick(200_000, 2_000_000, 20_000_000))))

    @_kept(".zarr")
    def trained(self, path):
        kaug.train(self.tokens, path, pretokenized=True, epochs=1)

    @_kept()
    def trained_by_gensim(self, path):
        path.mkdir()
        run(*PEER, "train", self.tokens, path / "model", json.dumps({"epochs": 1}))

    @_kept(".zarr")
    def tags(self, path):
        kaug.train(self.tagged, path, pretokenized=True, preset="cbow-tag-paper", epochs=1)

    @_kept()
    def tags_pickled(self, path):
        path.mkdir()
        kaug.load(self.tags).export(path / "model.bin")
        run(*PEER, "convert", path / "model.bin", path / "model.kv")

    @_kept(".bin")
    def fasttext(self, path):
        options = {"dim": 100, "epochs": 1, "buckets": self.pick(20_000, 200_000, 2_000_000)}
        kaug.train(self.tokens, pretokenized=True, subwords=True, **options).export(path, format="fasttext")

    @_kept(".zarr")
    def store(self, path):
        """The model's first words, and made-up ones past its end, in 100 dimensions."""
        model, count = kaug.load(self.data.model), self.pick(1_000, 25_000, 250_000)
        keys = model.index_to_key[:count] + [f"made-up-{at}" for at in range(len(model), count)]
        vectors = np.random.default_rng(0).normal(size=(count, 100)).astype(np.float32)
        vectors[: len(model)] = model.vectors[:count, :100]
        kaug.Model.from_vectors(keys, vectors).save(path)

    @_kept(".bin")
    def binary(self, path):
        kaug.load(self.store).export(path)

    @_kept(".vec")
    def text(self, path):
        kaug.load(self.store).export(path)

    @_kept(".txt")
    def glove(self, path):
        kaug.load(self.store).export(path, format="glove")

    @_kept(".zarr")
    def retrofitted(self, path):
        kaug.retrofit(self.store, path)

    @_kept()
    def pickled(self, path):
        path.mkdir()
        run(*PEER, "convert", self.binary, path / "model.kv")

    @_kept(".bin")
    def whole_model(self, path):
        kaug.load(self.data.model).export(path)

    def _posts(self, path, part):
        for post in _files(self.data.posts)[part]:
            (path / post.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(post, path / post.parent.name)

    @_kept()
    def posts(self, path):
        self._posts(path, slice(None, None, self.pick(100, 10, 1)))

    @_kept()
    def queries(self, path):
        self._posts(path, slice(5, None, self.pick(500, 50, 50)))

    @_kept()
    def few_posts(self, path):
        self._posts(path, slice(None, None, self.pick(500, 50, 16)))

    @_kept(".zarr")
    def index(self, path):
        kaug.index(Inputs(self.data, "tiny").whole_model, self.posts, path)

    @_kept()
    def index_by_gensim(self, path):
        path.mkdir()
        run(*PEER, "index", Inputs(self.data, "tiny").whole_model, self.posts, path / "index")
