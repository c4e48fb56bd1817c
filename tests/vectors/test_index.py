import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm._native.algebra.ranking import rank_shortlists
from fastlm.vectors.search import index as approximate
from fastlm.vectors.search import inverted_lists as lists

faiss = pytest.importorskip("faiss")

STORED = Path(__file__).parents[1] / "files" / "v2" / "vector_index.fastlm"


@pytest.fixture(scope="module")
def vectors():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(3000, 21))[random.integers(3000, size=21_000)]
    matrix += random.normal(size=matrix.shape) / 2
    matrix *= random.lognormal(size=(len(matrix), 1))
    matrix[-20:] = 0
    return fastlm.WordVectors([f"w{n}" for n in range(len(matrix))], matrix, tokenizer="words")


@pytest.fixture(scope="module")
def index(vectors):
    return vectors.build_index(workers=2)


def recall(index, vectors, topn=10):
    words = vectors.words[:-20:21]
    sides = (side.most_similar_batch(words, topn=topn) for side in (index, vectors))
    return np.mean([len(dict(a).keys() & dict(b)) / topn for a, b in zip(*sides, strict=True)])


def test_other_words_have_the_recall_that_was_tuned(index, vectors):
    assert 0.97 <= index.recall < 1
    assert recall(index, vectors) == pytest.approx(index.recall, abs=0.012)
    assert recall(index, vectors, topn=40) > 0.95
    loose = vectors.build_index(recall=0.7)
    assert recall(loose, vectors) == pytest.approx(loose.recall, abs=0.03)
    assert 0.7 <= loose.recall < 0.9


def test_hits_are_distinct_ranked_and_have_true_cosines(index, vectors):
    hits = index.most_similar("W5", topn=12)
    assert len(dict(hits)) == 12 and "w5" not in dict(hits)
    assert hits == sorted(hits, key=lambda hit: -hit[1])
    assert dict(hits) == pytest.approx({w: vectors.similarity("w5", w) for w, _ in hits}, abs=1e-6)
    assert dict(index.most_similar_batch(["w4", "w5"], topn=12)[1]) == pytest.approx(dict(hits))
    assert index.most_similar(vectors["w5"])[0][0] == "w5"


@pytest.mark.parametrize(
    "options",
    [{"restrict_vocab": 50}, {"among": ["w9"]}, {"method": "3cosmul"}, {"topn": 900}, {"topn": 0}],
)
def test_some_queries_are_exact(index, vectors, options):
    assert index.analogy("w1", "w2", "w3", **options) == vectors.analogy(
        "w1", "w2", "w3", **options
    )


def test_empty_and_zero_queries(index):
    assert index.most_similar_batch([]) == []
    assert [score for _, score in index.most_similar(np.zeros(21))] == [0] * 10


def test_lists_that_are_too_short_are_not_the_last_word(index, vectors, monkeypatch):
    monkeypatch.setattr(
        lists.InvertedLists, "search", lambda _, q, p, count: np.full((len(q), count), 3)
    )
    assert index.most_similar("w1") == vectors.most_similar("w1")


def test_few_words_are_searched_exactly_and_later_changes_stay_out(vectors, tmp_path):
    few = vectors.subset(vectors.words[:50])
    index, expected = few.build_index(), few.most_similar("w1")
    few.add("twin", few["w1"])
    index.save(tmp_path / "index")
    assert index.recall == 1 and fastlm.load(tmp_path / "index").most_similar("w1") == expected


def test_threads_change_no_bit(index, vectors, tmp_path):
    index.save(tmp_path / "two")
    vectors.build_index(workers=1).save(tmp_path / "one")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


def test_a_saved_index_answers_alike(index, vectors, tmp_path):
    index.save(path := tmp_path / "index")
    expected = index.most_similar_batch(vectors.words[:50])
    mapped = fastlm.load(path, mmap=True)
    for again in (fastlm.load(path), mapped, pickle.loads(pickle.dumps(index))):
        assert again.most_similar_batch(vectors.words[:50]) == expected
    assert (fastlm.WordVectors.load(path).matrix == vectors.matrix).all()
    vectors.save(tmp_path / "plain")
    with pytest.raises(fastlm.InputError, match="no saved VectorIndex"):
        fastlm.VectorIndex.load(tmp_path / "plain")


def test_compressed_vectors_can_be_indexed(vectors, tmp_path):
    (small := vectors.compress(2)).build_index().save(tmp_path / "index")
    assert 0.95 < recall(fastlm.load(tmp_path / "index"), small) < 1


def test_equal_rows_are_as_good_as_each_other(monkeypatch):
    monkeypatch.setattr(approximate, "EXACT_BELOW", 0)
    vectors = fastlm.WordVectors(range(2100), np.eye(3)[np.arange(2100) % 3])
    assert [score for _, score in vectors.build_index().most_similar(4)] == [1] * 10


@pytest.mark.parametrize("pairs", [1, 4, 5])
def test_codes_are_those_of_faiss(pairs, isa):
    random, coder = np.random.default_rng(0), faiss.ProductQuantizer(2 * pairs, pairs, 4)
    codebook = random.standard_normal((pairs, 16, 2), np.float32)
    faiss.copy_array_to_vector(codebook.ravel(), coder.centroids)
    rows = random.standard_normal((70, 2 * pairs), np.float32)
    assert (lists._encode(rows, codebook) == coder.compute_codes(rows)).all()


@pytest.mark.parametrize("size", [3, 8, 21])
def test_shortlists_are_ranked_as_by_numpy(size):
    random = np.random.default_rng(0)
    matrix, queries = random.standard_normal((2, 12, size), np.float32)
    matrix[5], matrix[6] = matrix[4], np.nan
    scales, shortlists = np.full(12, 0.5, np.float32), random.integers(-1, 12, size=(12, 9))
    ranked = rank_shortlists(queries, shortlists, matrix, scales, 6)
    for query, ids, rows, scores in zip(queries, shortlists, *ranked, strict=True):
        true = (matrix * query).sum(1) * scales
        best = sorted(set(ids) - {-1, 6}, key=lambda row: (-true[row], row))[:6]
        assert rows.tolist() == best + [-1] * (6 - len(best))
        np.testing.assert_allclose(scores[: len(best)], true[best], atol=1e-5)


def test_the_extra_is_named(vectors, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(fastlm.MissingExtraError, match=r"\[index\]"):
        vectors.build_index()


@pytest.fixture
def small_lists_count(monkeypatch):
    monkeypatch.setattr(approximate, "_ROWS_PER_CANDIDATE", 0)


def test_the_stored_file_opens(small_lists_count, monkeypatch):
    index = fastlm.load(STORED)  # of 60 points on a circle
    monkeypatch.setattr(index.table, "nearest", None)
    assert {word for word, _ in index.most_similar(0, topn=4)} == {58, 59, 1, 2}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_file_gives_an_answer_or_an_error(small_lists_count, damaged):
    refused = 0
    for path in damaged(STORED):
        try:
            fastlm.VectorIndex.load(path, mmap=True).most_similar_batch([0, 1], topn=2)
        except fastlm.FastlmError:
            refused += 1
    assert refused > 30


def test_loading_plain_vectors_as_an_index_says_how_to_build_one(tmp_path):
    fastlm.WordVectors(["ox"], [[1]]).save(tmp_path / "v.fastlm")
    with pytest.raises(fastlm.InputError, match="build_index"):
        fastlm.VectorIndex.load(tmp_path / "v.fastlm")
