"""Where fastText's own package has the last word."""

import random
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.compat import fasttext

SMALL = {"thread": 1, "verbose": 0, "dim": 8, "epoch": 10, "lr": 0.5, "bucket": 20_000}
DRAW = random.Random(0)
LINES = "".join(
    f"__label__{own} {' '.join(f'{own}{DRAW.randrange(99)}' for _ in range(5))} {own}\xa0x\n"
    for own in "abc" * 70
)
TEXTS = ["b1\xa0b2\u3000b3\x1cb4\x85b5 a1", "a\xa0x", "b1\0a1\ra2", "a1 and some unknown words"]


@pytest.fixture(autouse=True)
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_bytes(LINES.encode() + b"__label__a caf\xe9 a1\n")


def theirs(model):
    model.save_model("model.bin")
    return pytest.importorskip("fasttext").load_model("model.bin")


def vectors(model, texts=TEXTS):
    return np.array(list(map(model.get_sentence_vector, texts)))


def test_a_classic_classifier_splits_as_fasttext_does():
    model = fastlm.Classifier.classic(vector_size=4, workers=1).fit(LINES.splitlines())
    assert "a\xa0x" in model.vocabulary.words
    model.save("model.fastlm")
    model.save_fasttext("model.bin")
    for name in ("model.fastlm", "model.bin"):
        assert np.allclose(fastlm.load(name).text_vectors(TEXTS), model.text_vectors(TEXTS))
        assert fastlm.load(name).tokenize("a\xa0x b") == ["a\xa0x", "b"]


def test_classic_word_vectors_split_as_fasttext_does():
    model = fastlm.FastText.classic(vector_size=4, buckets=99, sample=0, epochs=1, workers=1)
    model.fit(LINES.splitlines()).save_fasttext("model.bin")
    assert "a\xa0x" in model.vocabulary.words
    assert fastlm.load("model.bin").tokenize(TEXTS[0]) == fasttext.tokenize(TEXTS[0])


@pytest.mark.parametrize("qnorm", [False, True])
def test_quantising_without_a_cutoff_prunes_nothing(qnorm):
    model = fasttext.train_supervised("train.csv", wordNgrams=2, minn=2, maxn=3, **SMALL)
    dense = vectors(model)
    assert np.allclose(dense, vectors(theirs(model)), atol=1e-5)
    model.quantize(qnorm=qnorm)
    assert np.allclose(vectors(model), vectors(theirs(model)), atol=1e-5)
    assert abs(vectors(model) - dense).max() < 0.2 * abs(dense).max()


def test_labels_and_test_files():
    Path("train.txt").write_bytes(LINES.replace("__label__", "#").encode())
    model = fasttext.train_supervised("train.txt", label="#", wordNgrams=2, **SMALL)
    peer, loaded = theirs(model), fasttext.load_model("model.bin")
    texts = ["#a b1", "#unknown b1 #ab"]
    assert np.allclose(vectors(loaded, texts), vectors(peer, texts), atol=1e-5)
    assert model.get_word_id("#b") == peer.get_word_id("#b")
    Path("test.txt").write_bytes(b"#a #a a1\n#a b1\ra1 a2 \xff a3\n#b c1\n")
    assert loaded.test("test.txt") == pytest.approx(peer.test("test.txt"))


def test_all_pretrained_words_join_and_the_model_is_reduced():
    Path("start.vec").write_text("2 8\na1" + " 0.5" * 8 + "\nwombat" + " 0.25" * 8 + "\n")
    settings = SMALL | {"epoch": 1, "lr": 0.05, "maxn": 0, "t": 1, "minCount": 2}
    model = fasttext.train_unsupervised("train.csv", pretrainedVectors="start.vec", **settings)
    assert np.allclose(model["wombat"], 0.25) and "a\xa0x" in model
    spread = model.get_input_matrix().var(0)
    assert fasttext.util.reduce_model(model, 2) is model and model["a1"].shape == (2,)
    assert model.get_input_matrix().var(0)[0] > 1.5 * spread.max()
    assert np.allclose(model["a1"], theirs(model)["a1"])


def test_a_missing_file_is_a_value_error():
    with pytest.raises(ValueError, match=r"missing\.txt"):
        fasttext.train_supervised("missing.txt")
