"""Training one slice."""

import numpy as np
import pytest

import kaug
from kaug.jit import simd
from kaug.settings.training import Training
from kaug.training import fit, samplers
from kaug.training.parallel import hogwild

DIM = 16


@pytest.mark.parametrize("objective", ["skipgram", "cbow"])
def test_hot_copies_and_extra_input_rows_leave_one_threads_result_as_it_is(sentences, tmp_path, objective):
    settings = Training.of(objective=objective, sample=0)
    items, stream = fit.open_stream(kaug.prepare(sentences[:200], tmp_path / "c.zarr"), settings)
    sampler = samplers.without_synonyms(items.counts, settings, language=True)
    [corpus_slice] = stream.slices(stream.plan(0, np.arange(20), units_done=0), readers=1)
    rows = len(items.keys)
    start = np.random.default_rng(0).normal(0, 0.1, (2, rows, DIM)).astype(np.float32)

    def train(extra_inputs, hot_count):
        inputs = simd.padded(rows + extra_inputs + hot_count, DIM)
        outputs = simd.padded(rows + hot_count, DIM)
        inputs[:rows], outputs[:rows] = start
        [thread] = hogwild.allocate_threads(objective, inputs, outputs, sampler, 1, hot_count)
        hogwild.train_slice(objective, sampler, corpus_slice.sentences, 0.05, thread)
        assert not inputs[rows : rows + extra_inputs].any()
        return np.array([inputs[:rows], outputs[:rows]])

    plain = train(extra_inputs=0, hot_count=0)
    assert abs(plain - start).max() > 0.01
    np.testing.assert_allclose(train(extra_inputs=7, hot_count=5), plain, atol=1e-6)
