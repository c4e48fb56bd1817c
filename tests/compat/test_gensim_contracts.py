"""What scripts take for granted in gensim."""

import io
import pickle

import numpy as np
import pytest

from fastlm import compat
from fastlm.compat.gensim.fasttext import ft_ngram_hashes

TEXTS = [[f"w{n}" for n in row] for row in np.random.default_rng(0).zipf(1.3, (100, 8)) % 40]
SMALL = {"vector_size": 8, "min_count": 1, "workers": 1, "epochs": 1}


def documents(tags):
    return [compat.TaggedDocument(text, [tag]) for text, tag in zip(TEXTS, tags, strict=False)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: compat.Word2Vec(TEXTS, **SMALL),
        lambda: compat.Word2Vec(TEXTS, hs=1, **SMALL),
        lambda: compat.FastText(TEXTS, bucket=500, hs=1, negative=0, **SMALL),
        lambda: compat.Doc2Vec(documents(range(100)), **SMALL),
    ],
)
def test_a_model_that_was_cut_and_rotated_is_saved(tmp_path, make):
    model = make()
    shared = model.wv.index_to_key[20:2:-1]
    outputs = model.syn1neg[20:2:-1].copy() if model.negative else None
    rows = -model.wv[shared]
    model.wv.vectors, model.wv.index_to_key = rows, shared
    model.save(tmp_path / "m")
    for again in (compat.Word2Vec.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert again.wv.index_to_key == shared
        assert np.allclose(again.wv.vectors, rows, atol=1e-6)
        assert outputs is None or np.array_equal(again.syn1neg, outputs)
        assert again.train(documents(range(100)) if hasattr(model, "dv") else TEXTS)[0]


def test_an_integer_is_a_row_unless_integers_were_tags(tmp_path):
    compat.Doc2Vec(documents("321"), **SMALL).save(tmp_path / "m")
    assert compat.Doc2Vec.load(tmp_path / "m").dv.get_index(2) == 2
    assert compat.Doc2Vec(documents(["a", 2, "b"]), **SMALL).dv.get_index(2) == 1


@pytest.mark.parametrize("repeats", [1, 30_000], ids=["blocks", "spans"])
def test_only_a_line_feed_ends_a_line_whatever_the_suffix(tmp_path, repeats):
    (path := tmp_path / "lines.csv").write_bytes(b"a b\rc,d\r\ne f\n" * repeats)
    assert next(iter(compat.LineSentence(path))) == ["a", "b", "c,d"]
    for source in ({"sentences": compat.LineSentence(path)}, {"corpus_file": path}):
        model = compat.Word2Vec(**SMALL)
        model.build_vocab(source.get("sentences"), source.get("corpus_file"))
        assert (model.corpus_count, len(model.wv)) == (2 * repeats, 5)
    assert model.scan_vocab(compat.PathLineSentences(tmp_path)) == (5 * repeats, 2 * repeats)
    tagged = compat.Doc2Vec(**SMALL)
    tagged.build_vocab(compat.TaggedLineDocument(path))
    assert len(tagged.dv) == 2 * repeats


def test_loose_arguments_and_an_open_file(tmp_path):
    model = compat.Word2Vec(TEXTS, window=10**6, sample=None, **SMALL)
    assert model.sample == 0
    model.save(file := io.BytesIO())
    (tmp_path / "m").write_bytes(file.getvalue())
    assert np.array_equal(compat.Word2Vec.load(tmp_path / "m").wv.vectors, model.wv.vectors)


def test_rows_are_reserved_and_resized():
    vectors = compat.KeyedVectors(2, count=2)
    vectors.vectors[1] = 3, 4
    vectors.index_to_key = ["a", "b"]
    assert vectors["b"].tolist() == [3, 4]
    vectors.index_to_key = ["a", "b", "c"]
    vectors.resize_vectors()
    vectors.allocate_vecattrs(["rank"], [int])
    assert vectors["b"].tolist() == [3, 4] and vectors["c"].any()
    assert vectors.get_vecattr("c", "rank") == 0
    vectors = compat.KeyedVectors(2, count=5)
    assert vectors.add_vector("a", [1, 2]) == 0 and vectors.vectors[0].tolist() == [1, 2]


@pytest.mark.parametrize("word", ["cat", "naïve", "猫"])
def test_hashes_are_gensims(word):
    theirs = pytest.importorskip("gensim.models.fasttext").ft_ngram_hashes
    assert ft_ngram_hashes(word, 2, 4, 1000) == theirs(word, 2, 4, 1000)
