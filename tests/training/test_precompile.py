import subprocess
import sys

import pytest

from kaug.jit import compiling
from kaug.runtime import background
from kaug.training import precompile
from kaug.training.parallel import hogwild


def test_the_kernel_is_compiled_for_the_types_of_a_real_run(model):
    signatures = list(hogwild.kernel_for("skipgram").signatures)
    precompile._train_on_nothing("skipgram")
    assert hogwild.kernel_for("skipgram").signatures == signatures


def test_the_process_runs_nothing_of_the_users_folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    assert background._start(precompile.__name__, "skipgram").wait(100) == 0


def test_no_process_starts_for_a_kernel_in_the_cache(model, monkeypatch):
    monkeypatch.setattr(background, "_start", pytest.fail)
    with precompile.in_background("skipgram"):
        assert not compiling.is_missing_from_cache(hogwild.kernel_for("skipgram"))


def test_the_process_ends_with_a_run_that_fails(monkeypatch):
    process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    monkeypatch.setattr(compiling, "is_missing_from_cache", lambda _: True)
    monkeypatch.setattr(background, "_start", lambda *_: process)
    with pytest.raises(KeyboardInterrupt), precompile.in_background("skipgram"):
        raise KeyboardInterrupt
    assert process.returncode not in (None, 0)


def test_a_run_goes_on_if_no_process_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(compiling, "is_missing_from_cache", lambda _: True)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with precompile.in_background("skipgram"):
        has_run = True
    assert has_run
