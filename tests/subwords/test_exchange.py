"""fastText's .bin both ways, with fastText and gensim as judges."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from twins import subwords as twin

import fastlm
from fastlm import WordVectors
from fastlm.formats.fasttext import read_fasttext
from fastlm.io.files import open_bytes

UNSEEN = ["walkers", "größer", "словами", "中文字典", "🙂ä", "a", "qqqq"]
RELATED = UNSEEN[:5]


@pytest.fixture(scope="module")
def theirs(inflected, tmp_path_factory):
    """fastText leaves memory unset, which is only zero in a new process."""
    pytest.importorskip("fasttext")
    folder = tmp_path_factory.mktemp("fasttext")
    (folder / "text").write_text("\n".join(map(" ".join, inflected)), "utf-8")
    train = "train_unsupervised('text', dim=12, bucket=9000, minn=2, t=1, thread=10, verbose=0)"
    script = f"import fasttext; fasttext.{train}.save_model('model.bin')"
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return folder / "model.bin"


def fasttexts(path, words):
    model = pytest.importorskip("fasttext").load_model(str(path))
    return [model.get_word_vector(word) for word in words]


def test_we_find_fasttexts_vectors_in_its_file(theirs, tmp_path):
    (packed := tmp_path / "model.bin.gz").write_bytes(gzip.compress(theirs.read_bytes(), 1))
    for path in (theirs, packed):
        opened = [WordVectors.load(path, mmap=mapped) for mapped in (False, True)]
        for vectors in (*opened, fastlm.load(path).vectors, WordVectors.load(path, limit=3)):
            words = [*vectors.words, *UNSEEN, "", "</s>"][: None if len(vectors) > 3 else -1]
            np.testing.assert_allclose(vectors[words], fasttexts(theirs, words), atol=1e-5)


def test_training_goes_on_from_fasttexts_file(theirs, inflected, tmp_path):
    model = fastlm.load(theirs).set_params(epochs=1, sample=0)
    fresh = fastlm.FastText(**model.get_params()).fit(inflected)
    model.update([*inflected, *[["hikers", "walk"]] * 5]).save_fasttext(tmp_path / "more.bin")
    assert "hikers" in model.vectors and model.history[0].loss < 0.97 * fresh.history[0].loss
    words = ["hikers", "walk", *UNSEEN]
    written = fasttexts(tmp_path / "more.bin", words)
    np.testing.assert_allclose(model.vectors[words], written, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"architecture": "cbow", "combine": "sum", "center": True},
        {"objective": "hierarchical", "min_n": 1, "max_n": 2, "buckets": 20},
        {"max_n": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("reader", ["twin", "fastlm", "gensim", "fasttext"])
def test_others_find_our_vectors_in_our_file(new, inflected, tmp_path, settings, reader):
    model, path = new(**settings).fit(inflected, freeze=["walk"]), tmp_path / "model.bin"
    model.save_fasttext(path)
    words = model.vectors.words + (RELATED if model.max_n else [])
    if reader == "twin":
        with open_bytes(path) as file:
            parts = read_fasttext(file, path)
        found = [twin.vector(parts, word) for word in words]
    elif reader == "gensim":
        found = pytest.importorskip("gensim.models.fasttext").load_facebook_model(path).wv[words]
    else:
        found = fastlm.load(path).vectors[words] if reader == "fastlm" else fasttexts(path, words)
    np.testing.assert_allclose(found, model.vectors[words], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("lee_fasttext.bin", "utf-8"),  # from before the signature
        ("lee_fasttext_new.bin", "utf-8"),
        ("crime-and-punishment.bin", "utf-8"),
        ("non_ascii_fasttext.bin", "utf-8"),
        ("toy-model.bin", "utf-8"),
        ("cp852_fasttext.bin", "cp852"),
    ],
)
def test_the_files_in_gensims_wheel(name, encoding):
    path = pytest.importorskip("gensim.test.utils").datapath(name)
    peer = pytest.importorskip("gensim.models.fasttext").load_facebook_vectors(path, encoding)
    ours = WordVectors.load(path, encoding=encoding)
    assert ours.words == peer.index_to_key
    # gensim gives n-grams to the end of a line, and hashes every word as UTF-8.
    words = [
        w for w in [*ours.words, *UNSEEN] if w != "</s>" and (encoding == "utf-8" or w.isascii())
    ]
    np.testing.assert_allclose(ours[words], peer[words], atol=1e-5)


def test_words_that_are_not_utf8_keep_their_vectors():
    path = pytest.importorskip("gensim.test.utils").datapath("cp852_fasttext.bin")
    named = WordVectors.load(path, encoding="cp852")
    with pytest.warns(fastlm.FastlmWarning, match="`encoding`"):
        for vectors in (WordVectors.load(path), fastlm.load(path).vectors):
            np.testing.assert_allclose(vectors.matrix, named.matrix, atol=1e-5)
    assert "který" in named


def test_the_published_language_identifier_has_fasttexts_word_vectors(data):
    words, path = ["the", "hello", *UNSEEN], data / "models" / "lid.176.ftz"
    np.testing.assert_allclose(WordVectors.load(path)[words], fasttexts(path, words), atol=1e-5)
