"""The parts of a merge against NumPy, with threads for nodes."""

import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Lock

import numpy as np
import pytest

import kaug
from kaug.jit import simd
from kaug.training.kernels.draws import ALIAS, ONE, OWN_VALUE, THRESHOLD
from kaug.training.parallel import merging, row_use, shared_matrix
from kaug.training.parallel.shared_matrix import Bits, SharedMatrix, Team
from kaug.training.parallel.shared_model import SharedModel
from kaug.training.parallel.trainer import Trainer

ROWS, DIM = 40, 30
ALL = np.arange(ROWS, dtype=np.int32)
AXES = np.eye(merging.DIRECTIONS, 32, dtype=np.float32)


def answers_for(end, changed=ALL, wanted=ALL, bits=(8, 8), directions=AXES):
    return end.merge([end.matrices[0].requests(changed, wanted, Bits(*bits))], [directions]).answers[0]


class Nodes:
    """Some copies of a matrix, which start as `start`."""

    def __init__(self, count, start=0, threads=1):
        self.padded = [simd.padded(ROWS, DIM) for _ in range(count)]
        self.copies = [matrix[:, :DIM] for matrix in self.padded]
        boxes, lock = defaultdict(SimpleQueue), Lock()

        def join(node):
            def exchange(tag, messages):
                with lock:
                    for receiver, message in enumerate(messages):
                        boxes[tag, node, receiver].put(message)
                    own_boxes = [boxes[tag, sender, node] for sender in range(count)]
                return [box.get(timeout=120) for box in own_boxes]

            self.copies[node][:] = start
            team = Team(node, count, exchange, ThreadPoolExecutor(threads), threads)
            return SharedModel([SharedMatrix(self.padded[node], DIM, team)], team, ThreadPoolExecutor(1))

        self.ends = list(map(join, range(count)))

    def each(self, function):
        with ThreadPoolExecutor(len(self.ends)) as pool:
            return list(pool.map(function, self.ends))

    def learn(self, changes):
        for copy, change in zip(self.copies, changes, strict=True):
            copy += change

    def merge(self, changed=ALL, wanted=ALL, bits=(8, 8), directions=AXES):
        self.each(lambda end: end.matrices[0].apply(answers_for(end, changed, wanted, bits, directions)))

    def model(self):
        self.each(SharedModel.gather)
        return self.copies[0]


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def test_the_merge_equals_numpys():
    other = simd.padded(500, DIM)
    other[:, :DIM] = noise(500, DIM) * np.geomspace(9, 1, DIM)
    directions = merging.principal_directions(other, np.ones(500))
    axes = np.linalg.svd(other[:, :DIM])[2]
    np.testing.assert_allclose(abs(directions[:, :DIM] @ axes[:8].T), np.eye(8), atol=1e-3)
    changes = noise(5, ROWS, DIM) + noise(ROWS, DIM) * np.linspace(0, 1, DIM)
    expected = np.zeros((ROWS, DIM))
    for group in np.split(axes, [1, merging.DIRECTIONS]):
        parts = changes @ group.T
        total = parts.sum(0)
        scales = np.clip((parts**2).sum((0, 2)) / (total**2).sum(1), 1 / 5, 1)
        expected += (total * scales[:, None]) @ group
    nodes = Nodes(5)
    nodes.learn(changes)
    nodes.merge(directions=directions)
    for copy in nodes.copies:
        np.testing.assert_allclose(copy, expected, atol=0.1)


def test_agreement_is_averaged_and_independent_changes_are_added():
    changes = np.zeros((4, 1, DIM))
    changes[:, 0, 0] = 2
    changes[:, 0, 10:14] = np.eye(4)
    nodes = Nodes(4)
    nodes.learn(changes)
    nodes.merge()
    np.testing.assert_allclose(nodes.model()[0], [2] + [0] * 9 + [1] * 4 + [0] * 16, atol=0.04)


@pytest.mark.parametrize(("bits", "most_error"), [(2, 0.37), (4, 0.11), (8, 0.007)])
def test_what_rounding_leaves_out_follows_with_later_merges(bits, most_error):
    change = noise(ROWS, DIM)
    nodes = Nodes(2)
    nodes.learn([0, change])
    nodes.merge(bits=(bits, 4))
    assert 0 < np.std(nodes.model() - change) < most_error
    for _ in range(30):
        nodes.merge(bits=(bits, 4))
    np.testing.assert_allclose(nodes.model(), change, atol=0.005)
    assert not any(matrix[:, DIM:].any() for matrix in nodes.padded)


def test_only_the_named_rows_travel():
    start = noise(ROWS, DIM)
    nodes = Nodes(2, start)
    nodes.learn([0, 1])
    nodes.merge(changed=ALL[:10], wanted=ALL[6:20])
    np.testing.assert_allclose(nodes.copies[0][6:10], start[6:10] + 1, atol=0.02)
    np.testing.assert_allclose(nodes.copies[0][10:20], start[10:20], atol=0.02)
    assert np.array_equal(nodes.copies[0][:6], start[:6])
    assert [end.sent_bytes for end in nodes.ends] == [(5 + 7) * (4 + 4 + DIM)] * 2


def test_the_model_is_gathered_without_rounding():
    start = noise(ROWS, DIM)
    nodes = Nodes(3, start)
    nodes.learn([1, 1, 1])  # and never sent
    assert np.array_equal(nodes.model(), start)


def test_a_late_answer_keeps_what_was_learned_meanwhile():
    theirs, ours = noise(2, ROWS, DIM)
    nodes = Nodes(2)
    nodes.learn([0, theirs])
    answers = nodes.each(answers_for)
    nodes.learn([ours, 0])
    nodes.ends[0].matrices[0].apply(answers[0])
    np.testing.assert_allclose(nodes.copies[0], theirs + ours, atol=0.03)


def test_threads_and_blocks_change_no_bit(monkeypatch):
    def model(threads):
        nodes = Nodes(3, noise(ROWS, DIM), threads)
        nodes.learn(noise(3, ROWS, DIM))
        nodes.merge(wanted=ALL[::2], bits=(2, 4))
        return np.concatenate([nodes.copies[1], nodes.model()])

    whole = model(threads=1)
    monkeypatch.setattr(shared_matrix, "ROWS_FOR_A_THREAD", 2)
    monkeypatch.setattr(shared_matrix, "GATHERED_VALUES", 13 * 3 * DIM)
    assert np.array_equal(model(threads=4), whole)


@pytest.fixture
def trainer_for(tmp_path, monkeypatch):
    """The trainer of a run on a text of rare words."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("abcdefghijklmnop"), (2000, 6))]
    (tmp_path / "lexicon.txt").write_text("\n".join(map(" ".join, zip(words[::2], words[1::2], strict=True))))
    lines = [
        f"{place % 10 + 1}\t{word}\t{word}\tNOUN\t_\t_\t0\troot\t_\t_\n" + "\n" * (place % 10 == 9)
        for place, word in enumerate(random.choice(words, 5000))
    ]
    (tmp_path / "text.conllu").write_text("".join(lines))
    kaug.prepare("text.conllu", "corpus.zarr")
    trainers = []
    monkeypatch.setattr(Trainer, "run", lambda trainer, _: trainers.append(trainer) or sys.exit())

    def make(**options):
        with pytest.raises(SystemExit):
            kaug.train("corpus.zarr", dim=16, epochs=1, min_count=1, sample=0, threads=1, **options)
        return trainers[0], trainers[0]._job

    return make


def slices_of(job, units):
    return list(job.stream.slices(job.stream.plan(0, units, 0), readers=1))


def test_an_epochs_rounds_together_draw_the_noise_of_one_node(trainer_for):
    _, job = trainer_for()
    finder = row_use.RowFinder(job, pieces=7)
    chances = np.zeros(len(job.counts))
    for units in np.array_split(np.arange(job.stream.units), 7):
        slices = slices_of(job, units)
        _, table = finder.find(slices)
        share_of_slot = sum(corpus_slice.words for corpus_slice in slices) / job.stream.words / len(table)
        np.add.at(chances, table[:, OWN_VALUE], table[:, THRESHOLD] / ONE * share_of_slot)
        np.add.at(chances, table[:, ALIAS], (1 - table[:, THRESHOLD] / ONE) * share_of_slot)
    np.testing.assert_allclose(chances, job.counts**0.75 / (job.counts**0.75).sum(), rtol=0.05)


@pytest.mark.parametrize(
    "options",
    [{}, {"objective": "cbow-tag"}, {"subwords": True}, {"lexicon": "lexicon.txt", "synonym_ratio": 0.3}],
    ids=["skipgram", "tags", "subwords", "synonyms"],
)
def test_a_round_changes_only_the_rows_that_are_found_for_it(trainer_for, options):
    trainer, job = trainer_for(**options)
    slices = slices_of(job, np.arange(4))
    used, table = row_use.RowFinder(job, pieces=40).find(slices)
    before = [matrix.copy() for matrix in trainer.state.matrices.values()]
    trainer.sampler = job.sampler._replace(noise=table)
    trainer.train(iter(slices))
    for old, new, found in zip(before, trainer.state.matrices.values(), used, strict=True):
        changed = set(np.flatnonzero((old != new).any(axis=1)))
        assert changed
        assert changed <= set(found)
        assert len(found) < len(old) / 2
