import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.cli.commands import embed
from fastlm.formats import text_vectors

FILES = Path(__file__).parents[1] / "files"
TEXTS = ["The ox met the elk", "the elk met the yak", "the yak", "met an ox"]
SMALL = "--vector-size", 8, "--epochs", 2, "--workers", 1


@pytest.fixture
def model(cli, monkeypatch):
    monkeypatch.setattr(embed, "_BATCH_FLOATS", 24)
    Path("texts.txt").write_text("\n".join(TEXTS))
    assert "6 words x 8" in cli("train", "encoder", "texts.txt", "-o", "m.fastlm", *SMALL).err
    return fastlm.load("m.fastlm")


def objects(lines):
    return list(map(json.loads, lines.splitlines()))


def test_each_format_holds_the_models_vectors(cli, model, monkeypatch):
    expected = model.transform(TEXTS * 2)
    arguments = "embed", "m.fastlm", "texts.txt", "texts.txt", "--workers", 2
    assert json.loads(cli(*arguments, "-o", "v.npy", "--json").out)["texts"] == 8
    np.testing.assert_array_equal(np.load("v.npy"), expected, strict=True)
    assert (np.float32([line["vector"] for line in objects(cli(*arguments).out)]) == expected).all()
    assert ".parquet" in cli(*arguments, "-o", "v.csv").refusal()
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr(text_vectors, "_ROW_GROUP_BYTES", 100)
    assert cli(*arguments, "-o", "v.parquet").code == 0
    assert parquet.read_table("v.parquet")["vector"].to_pylist() == expected.tolist()
    assert parquet.read_metadata("v.parquet").num_row_groups == 2


def test_any_source_gives_a_row_for_each_text(cli, model, monkeypatch):
    Path("t.csv").write_text("id,body\n" + "".join(f"{i},{t}\n" for i, t in enumerate(TEXTS)))
    Path("folder").mkdir()
    for number, text in enumerate(TEXTS):
        Path(f"folder/{number}.txt").write_text(text.replace(" ", "\n"))
    fastlm.Corpus(TEXTS).save("split.fastlm")
    fastlm.Corpus(TEXTS, tokenizer="words").save("words.fastlm")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(TEXTS).encode())))
    for source in (
        "t.csv --field body",
        "folder --whole-files",
        "split.fastlm",
        "words.fastlm",
        "",
    ):
        assert cli("embed", "m.fastlm", *source.split(), "-o", "v.npy").code == 0
        assert (np.load("v.npy") == model.transform(TEXTS)).all()
    Path("none.txt").touch()
    assert cli("embed", "m.fastlm", "none.txt", "-o", "v.npy").code == 0
    assert np.load("v.npy").shape == (0, 8)


@pytest.mark.filterwarnings("default::fastlm.FastlmWarning")
def test_records_keep_their_keys_and_unknown_texts_are_counted(cli, model):
    Path("t.jsonl").write_text('{"vector": 1, "id": "é]}", "text": "ox"}\n\n{"text": "gnu"}\n')
    run = cli("embed", "m.fastlm", "t.jsonl")
    first, second = objects(run.out)
    assert (first["id"], len(first["vector"])) == ("é]}", 8) and "1 of 2 texts" in run.err
    assert second == {"text": "gnu", "vector": [0] * 8}


@pytest.mark.parametrize(
    "name", ["v2/doc2vec", "v1/lsa", "v2/lda", "v2/classifier", "v2/fasttext", "v2/semantic_index"]
)
def test_other_models_embed_too(cli, name):
    path = FILES / f"{name}.fastlm"
    model = fastlm.load(path)
    model = getattr(model, "encoder", model)
    method = getattr(model, "transform", None) or getattr(model, "text_vectors", None)
    Path("texts.txt").write_text("\n".join(TEXTS))
    assert cli("embed", path, "texts.txt", "-o", "v.npy").code == 0
    expected = (method or model.vectors.sentence_vectors)(TEXTS)
    np.testing.assert_allclose(np.load("v.npy"), expected, 1e-6)


def test_what_cannot_embed_is_refused(cli, model):
    assert "no dense vectors" in cli("embed", FILES / "v1/tfidf.fastlm", "texts.txt").refusal()
    assert "word vectors" in cli("embed", "m.fastlm", "texts.txt", "--weighting", "idf").refusal()
    Path("bad.txt").write_bytes(b"ox\n" * 9 + b"\xff\n")
    assert "line 10" in cli("embed", "m.fastlm", "bad.txt", "-o", "v.npy").refusal()
    assert not Path("v.npy").exists()


def test_training_on_pairs_is_as_in_python(cli, model):
    queries = ["who met", "who else", "which", "whom"]
    Path("queries.txt").write_text("\n".join(queries))
    Path("faq.tsv").write_text("q\ta\n" + "".join(map("{}\t{}\n".format, queries, TEXTS)))
    fresh = fastlm.TextEncoder(**model.get_params()).fit(queries, TEXTS)
    runs = {
        "texts.txt --queries queries.txt --update m.fastlm": model.update(queries, TEXTS),
        "faq.tsv --query-field q --field a": fresh,
    }
    for arguments, expected in runs.items():
        assert cli("train", "encoder", *arguments.split(), *SMALL, "-o", "m.fastlm").code == 0
        assert (fastlm.load("m.fastlm").transform(queries) == expected.transform(queries)).all()


def test_training_with_no_epoch_from_pretrained_vectors(cli, model):
    fastlm.WordVectors(["ox", "gnu"], np.eye(2)).save_word2vec("v.txt")
    arguments = "texts.txt --pretrained v.txt --epochs 0 -o m.fastlm"
    assert "7 words x 384" in cli("train", "encoder", *arguments.split()).err
