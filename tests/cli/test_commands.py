import csv
import json
import os
import pty
import shlex
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

import kaug
from kaug.cli.commands import COMMANDS
from tests.support.commands import app


def test_from_text_to_an_export(command, text, tmp_path):
    prepared = json.loads(command("prepare", text, "-o", "c.zarr", "--json").stdout)
    assert (prepared["documents"], prepared["sentences"], prepared["words"]) == (1, 4000, len(text.read_text().split()))
    done = command("train", "c.zarr", "-o", "m.zarr", "--dim", 16, "--epochs", 2, "--sample", 0, "--json")
    trained = json.loads(done.stdout)
    assert (trained["vocabulary"], trained["words"], trained["synonym_ratio"]) == (40, prepared["words"], 0)
    assert f"words/s, epoch 2 of 2, loss {trained['loss'][1]:.4f}, 0:00:00 left" in done.stderr
    assert not {"\r", "\x1b"} & set(done.stderr)

    model = kaug.load(tmp_path / "m.zarr")
    found = json.loads(command("query", "m.zarr", "Seaa", "--match", "^farm", "--top", 3, "--json").stdout)
    expected = model.most_similar("seaa", match="^farm", topn=3)
    assert found == [
        {"item": key, "similarity": near, "count": model.get_vecattr(key, "count")} for key, near in expected
    ]

    (tmp_path / "p.csv").write_text("seaa,seab,9\nseaa,farma,1\nseaa,nothing,5\n")
    scores = json.loads(command("evaluate", "m.zarr", "--pairs", "p.csv", "--json").stdout)["p.csv"]
    assert (scores["spearman"], scores["used"], scores["total"]) == (1, 2, 3)
    assert "0 of 999" in command("evaluate", "m.zarr").stdout

    command("export", "m.zarr", "m.vec.gz", check=True)
    assert json.loads(command("query", "m.vec.gz", "seaa", "--json").stdout)[0]["count"] is None
    command("export", "c.zarr", "c.txt", check=True)
    assert (tmp_path / "c.txt").read_text() == text.read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train missing -o m.zarr", "'missing' matches no file"),
        ("train {text} -o m.zarr --lr 50 --sample 0", "rate 50"),
        ("train {text} -o m.zarr --hold-out nothing", "neither a file nor"),
        ("train {text} -o {text}/m.zarr", "topics.txt"),
        ("train {model} -o m.zarr", "is a Zarr store"),
        ("prepare {text} -o {model}", "not a kaug corpus"),
        ("query {model} sea", "Did you mean"),
        ("query . sea", "not a kaug model"),
        ("export {model} m.h5", ".bin, .vec or .txt"),
        ("evaluate {model} --analogies {text}", "needs four words"),
    ],
)
def test_a_mistake_gets_one_message(command, text, stored, tmp_path, words, message):
    done = command(*words.format(text=text, model=stored).split())
    assert (done.returncode, done.stdout, done.stderr.count("Error")) == (1, "", 1)
    assert message in done.stderr.splitlines()[-1]
    kept = [path for path in tmp_path.iterdir() if list(path.glob("corpus-*/shard-00000"))]  # finished work stays
    assert list(tmp_path.iterdir()) == kept


@pytest.mark.parametrize(
    ("words", "also"),
    [
        (["--help"], ["numpy", "rich"]),
        (["query", "{}", "seaa"], []),
        (["evaluate", "{}"], []),
        (["compare", "{}", "{}"], ["scipy.linalg"]),
    ],
)
def test_quick_commands_load_nothing_heavy(command, stored, words, also):
    done = command(
        *(word.format(stored) for word in words), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "dask", "nltk", "scipy.stats", "ot", "sklearn", *also}


def test_plain_training_loads_no_more_than_it_needs(command, text, stored):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = command("train", text, "-o", "m.zarr", "--dim", 8, "--epochs", 1, env=environment, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"dask", "scipy.sparse", "nltk", "spacy"}


def test_a_terminal_gets_a_live_bar(text, tmp_path):
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "kaug", "train", text, "-o", tmp_path / "m.zarr", "--dim", "8", "--epochs", "1"]
    subprocess.run(line, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True, timeout=120)
    assert "━" in os.read(ours, 1 << 16).decode()


def test_kernels_need_no_writable_cache(command, text, tmp_path):
    (tmp_path / "file").touch()
    done = command("prepare", text, "-o", "c.zarr", env=os.environ | {"KAUG_CACHE_DIR": str(tmp_path / "file")})
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("set KAUG_CACHE_DIR") == 1


def test_the_demo_shows_that_synonyms_help(command, tmp_path):
    command("demo", "out", check=True)
    plain, augmented = (kaug.evaluate(tmp_path / f"out/{name}.zarr")["simlex999"] for name in ("plain", "synonyms"))
    assert augmented["spearman"] > plain["spearman"] + 0.05
    page = (tmp_path / "out/report.html").read_text()
    assert f"{plain['spearman']:.3f}" in page
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert all(float(row["score"]) > 0.5 for row in rows if row["test"] == "authors")
    assert {row["test"] for row in rows} == {"simlex999", "wordsim353", "geometry", "authors"}
    assert "http" not in page


def test_help_needs_no_signal_that_windows_lacks():
    script = "import signal; del signal.SIGUSR1, signal.SIGUSR2; import kaug.cli; kaug.cli.main()"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "train" in done.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_an_example_that_the_command_takes(name):
    printed = CliRunner().invoke(app, [name, "--help"]).output
    examples = printed.rpartition("\nExample:\n")[2].splitlines()
    assert examples
    for example in examples:
        program, example_name, *words = shlex.split(example)
        assert (program, example_name) == ("kaug", name)
        typer.main.get_command(app).commands[name].make_context(name, words)
