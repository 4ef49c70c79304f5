"""A corpus and its models record their language, and how their text was split."""

import gzip
import json
import sys
import zipfile

import pytest

import kaug
from kaug.settings.corpus import Reading
from kaug.workflow import examining

GERMAN = "Der Hund kam am 3. Juni in den Garten. Die Katze schläft auf dem Dach und will nicht essen.\n" * 20
FRENCH = "L'homme boit de l'eau dans le jardin. Il dit qu'il aime l'arc-en-ciel et les enfants.\n" * 20
ENGLISH = "This folder holds the texts that were collected for the study, with a note on each of them.\n"
QUICK = {"dim": 4, "epochs": 1, "sample": 0, "threads": 1}


def written(path, text):
    path.write_text(text)
    return path


def language_of(source):
    return examining.examine(source, Reading(), 1).language


def test_the_language_is_that_of_the_text_in_any_format(tmp_path):
    lines = GERMAN.splitlines()
    records = "".join(json.dumps({"note": ENGLISH * 3, "text": line}) + "\n" for line in lines)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(records.encode()))
    (tmp_path / "b.txt").write_text(GERMAN, "utf-16")
    (tmp_path / "c.csv").write_text("note,text\n" + "".join(f'"{ENGLISH * 3}",{line}\n' for line in lines))
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("README", ENGLISH)
        archive.writestr("texts/a.txt", GERMAN)
    rows = [f"{number}\t{word}\t_\tNOUN\t_\t_\t0\troot\t_\t_\n" for number, word in enumerate(lines[0].split(), 1)]
    (tmp_path / "e.conllu").write_text("".join(rows) + "\n")
    assert {path.name: language_of(path) for path in tmp_path.iterdir()} == dict.fromkeys(
        ["a.jsonl.gz", "b.txt", "c.csv", "d.zip", "e.conllu"], "de"
    )


def test_a_dump_declares_its_language(tmp_path):
    page = f"<page><title>A</title><ns>0</ns><revision><text>{ENGLISH}</text></revision></page>"
    assert language_of(written(tmp_path / "a.xml", f'<mediawiki xml:lang="nl">{page}</mediawiki>')) == "nl"


def test_token_lists_have_a_language_and_walks_have_none(tmp_path):
    assert kaug.prepare([line.split() for line in GERMAN.splitlines()], tmp_path / "a").language == "de"
    assert kaug.prepare([["n1", "n2", "n3"]] * 9, tmp_path / "b").language is None


def test_a_stored_model_splits_texts_as_its_corpus_was_split(tmp_path):
    kaug.train(written(tmp_path / "a.txt", FRENCH), tmp_path / "model", keep_hyphens=True, **QUICK)
    model = kaug.load(tmp_path / "model")
    assert model.language == "fr"
    assert model.wmd("L’homme, l'arc-en-ciel", ["l'", "homme", "l'", "arc-en-ciel"]) == 0
    assert model.wmd("L'homme et le jardin", "homme jardin", stop_words="auto") == 0
    assert model.wmd("L'homme et le jardin", "homme jardin", stop_words="fr") == 0
    assert model.wmd("L'homme et le jardin", "homme jardin", stop_words="english") > 0

    documents = written(tmp_path / "a.csv", "label,text\n" + "a,l'homme\nb,l'eau\n" * 2)
    summary = kaug.classify(model, documents, k=1).summary
    assert (summary["settings"]["stop_words"], summary["coverage"], summary["accuracy"]) == ("fr", 1, 1)


def test_a_turkish_model_is_asked_in_turkish_capitals(tmp_path):
    model = kaug.train(written(tmp_path / "a.txt", "Sık sik ılık ilik.\n" * 20), language="tr", **QUICK)
    assert [model.index_to_key[model.find(word)] for word in ["ILIK", "İLİK"]] == ["ılık", "ilik"]


def test_a_segmented_model_says_that_it_needs_the_segmenter(tmp_path, monkeypatch):
    model = kaug.train(written(tmp_path / "a.txt", "我们学习语言。\n" * 20), language="zh", **QUICK)
    assert model.wmd("学习语言", ["语言", "学习"]) == 0
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(kaug.KaugError, match=r"kaug\[segmenter\]"):
        model.wmd("学习", "语言")


def test_a_corpus_that_was_split_by_english_rules_does_not_pass_for_a_french_one(tmp_path, monkeypatch):
    source = written(tmp_path / "a.txt", FRENCH)
    with monkeypatch.context() as patch:
        patch.setattr(examining, "_find_language", lambda *arguments: None)
        assert "l'homme" in kaug.prepare(source, tmp_path / "corpus").vocabulary().keys
    with pytest.raises(kaug.KaugError, match="another version of kaug"):
        kaug.prepare(source, tmp_path / "corpus")


@pytest.mark.parametrize("setting", [{"language": "fr"}, {"keep_case": True}, {"keep_hyphens": True}])
def test_another_splitting_is_another_corpus(tmp_path, setting):
    source = written(tmp_path / "a.txt", GERMAN)
    corpus = kaug.prepare(source, tmp_path / "corpus")
    with pytest.raises(kaug.KaugError, match="other inputs or settings"):
        kaug.prepare(source, tmp_path / "corpus", **setting)
    with pytest.raises(kaug.KaugError, match="was not prepared with"):
        kaug.train(corpus, **setting, **QUICK)
