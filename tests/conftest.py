import logging
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import kaug

settings.register_profile(
    "kaug", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("kaug")

TOPICS = [[f"{name}{letter}" for letter in "abcdefghij"] for name in ("sea", "farm", "town", "sky")]


SLOWEST_FILES = {"test_faults.py", "test_survival.py", "test_schedulers.py", "test_nodes.py", "test_manual.py"}


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that neither test process is left with a long one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)


@pytest.fixture(autouse=True)
def _ctrl_c_interrupts():
    """Tests that were started in the background would ignore it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def sentences():
    """Each sentence keeps to one topic, so a word's neighbours should be of its topic."""
    random = np.random.default_rng(0)
    return [random.choice(TOPICS[number % 4], random.integers(3, 12)).tolist() for number in range(4000)]


@pytest.fixture(scope="session")
def text(sentences, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "topics.txt"
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences))
    return path


@pytest.fixture(scope="session")
def model(text):
    return kaug.train(text, dim=24, epochs=3, sample=0, threads=1)


@pytest.fixture(scope="session")
def stored(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "model.zarr"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def gensim():
    if sys.version_info >= (3, 14):
        pytest.skip("gensim doesn't build on this Python")
    import gensim.models

    return gensim.models


@pytest.fixture
def notices():
    """What kaug logs, as a list of lines."""
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    handler.addFilter(lambda record: record.name != "kaug.compiling")  # that depends on which tests ran before
    logging.getLogger("kaug").addHandler(handler)
    yield lines
    logging.getLogger("kaug").removeHandler(handler)


@pytest.fixture
def command(tmp_path):
    def run(*words, **options):
        line = [sys.executable, "-m", "kaug", *map(str, words)]
        return subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, timeout=300, **options)

    return run
