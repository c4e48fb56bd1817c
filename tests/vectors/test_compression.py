import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm._native.algebra.codes import decode, float16_to_float32, sum_lookups
from fastlm.evaluate import evaluate_analogies
from fastlm.vectors.search.exact import normalize_rows
from fastlm.vectors.subword_rows import SubwordVectors
from fastlm.vectors.vector_table import VectorTable

STORED = Path(__file__).parents[1] / "files" / "v2" / "compressed_vectors.fastlm"
COUNT = 24_000


@pytest.fixture(scope="module")
def vectors():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(COUNT, 64)) @ random.normal(size=(64, 64)) + 3
    matrix *= random.lognormal(size=(COUNT, 1))
    matrix[7] = 0
    counts = 10**6 // np.arange(1, COUNT + 1)
    words = [f"w{number}" for number in range(COUNT)]
    return fastlm.WordVectors(words, matrix, counts=counts, tokenizer="words")


@pytest.fixture(scope="module")
def coded(vectors):
    return vectors.compress(ratio=8)


@pytest.fixture(params=["codes", "float16"])
def small(request, vectors, coded):
    return coded if request.param == "codes" else vectors.compress(2)


def cosines(first, second):
    return (normalize_rows(first) * normalize_rows(second)).sum(-1)


@pytest.mark.parametrize("subspaces", [1, 4, 7])
def test_the_kernels_match_numpy(subspaces):
    random = np.random.default_rng(0)
    codes = random.integers(256, size=(50, subspaces), dtype=np.uint8)
    tables = random.standard_normal((subspaces, 256), np.float32)
    expected = tables[np.arange(subspaces), codes].sum(1)
    np.testing.assert_allclose(sum_lookups(codes, tables), expected, atol=1e-5)
    centroids, subspace_of = (
        random.standard_normal((256, 9), np.float32),
        np.arange(9) * subspaces // 9,
    )
    assert (
        decode(codes, centroids, subspace_of) == centroids[codes[:, subspace_of], np.arange(9)]
    ).all()


def test_every_finite_half_is_widened_exactly():
    halves = np.arange(2**16).astype(np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert (
        float16_to_float32(halves.view(np.uint16)).tobytes() == halves.astype(np.float32).tobytes()
    )


def test_the_whole_file_is_within_the_ratio(vectors, coded, tmp_path):
    coded.save(tmp_path / "small")
    assert 8 <= vectors.matrix.nbytes / (tmp_path / "small").stat().st_size < 8.5


def test_directions_and_lengths_are_kept_and_best_for_frequent_words(vectors, coded):
    near = cosines(vectors.matrix, coded.matrix)
    assert near[8 : COUNT // 4].mean() > 0.998 > near[COUNT // 4 :].mean() > 0.97
    lengths = [np.linalg.norm(side.matrix[8:], axis=1) for side in (coded, vectors)]
    assert np.quantile(abs(lengths[0] / lengths[1] - 1), 0.99) < 0.1
    assert not coded["w7"].any()


def test_equal_counts_get_equal_precision(vectors):
    even = fastlm.WordVectors(vectors.words, vectors.matrix, counts=np.ones(COUNT)).compress(8)
    assert len(even.table.rows.parts) == 1


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_float16_takes_any_scale(scale):
    matrix = np.random.default_rng(0).normal(size=(20, 5)) * scale
    small = fastlm.WordVectors(range(20), matrix).compress(2)
    np.testing.assert_allclose(small.matrix, matrix, rtol=1e-3)


def test_queries_are_those_of_the_decoded_rows(small):
    plain = fastlm.WordVectors(small.vocabulary, small.matrix, tokenizer="words")
    for ask in (
        lambda v: v.most_similar("W1"),
        lambda v: v.most_similar("w20000", restrict_vocab=100),
        lambda v: v.most_similar("w1", among=["w5", "w7", "w9000"]),
        lambda v: v.analogy("w1", "w2", "w9000", method="3cosmul", restrict_vocab=7000),
        lambda v: v.most_similar_batch(v.words[10:40])[-1],
    ):
        assert dict(ask(small)) == pytest.approx(dict(ask(plain)), abs=1e-5)
    texts = ["w1 w9000 unseen", ""]
    assert small.sentence_vectors(texts) == pytest.approx(plain.sentence_vectors(texts), abs=1e-4)


def test_nothing_expands_the_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlm.vectors.search.exact.usable_cores", lambda: 1)
    matrix = np.random.default_rng(0).standard_normal((20_000, 400), np.float32)
    small = fastlm.WordVectors([f"w{n}" for n in range(len(matrix))], matrix).compress(2)
    (tmp_path / "questions").write_text("w1 w2 w3 w4\n")
    small.sentence_vectors(["w1"])  # imports SciPy
    tracemalloc.start()
    small.most_similar("w1")
    small.most_similar_batch(["w1", "w2"])
    small.analogy("w1", "w2", "w3", method="3cosmul")
    small.sentence_vectors(["w1 w2"])
    evaluate_analogies(small, tmp_path / "questions")
    small.save_numpy(tmp_path / "rows.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 2


@pytest.mark.parametrize("mapped", [False, True])
def test_a_saved_file_has_the_same_bits(vectors, small, mapped, tmp_path):
    small.save(tmp_path / "small")
    again = fastlm.WordVectors.load(tmp_path / "small", mmap=mapped)
    assert again.words == vectors.words and (again.counts == vectors.counts).all()
    assert (again.matrix == small.matrix).all()
    assert again.most_similar("W1") == small.most_similar("w1")
    first = fastlm.WordVectors.load(tmp_path / "small", mmap=mapped, limit=10)
    assert len(pickle.loads(pickle.dumps(first)).most_similar("w1", topn=20)) == 9


def test_unseen_words_keep_their_vectors(tmp_path):
    random = np.random.default_rng(0)
    vectors = fastlm.WordVectors(["ox", "elk"], random.normal(size=(2, 32)))
    subwords = SubwordVectors.of_buckets(random.standard_normal((9000, 32), np.float32), 2, 4)
    vectors.table = VectorTable(vectors.vocabulary, vectors.matrix, subwords)
    vectors.compress(5).save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < subwords.matrix.nbytes / 5
    small = fastlm.WordVectors.load(tmp_path / "small", mmap=True)
    assert cosines(small[["yak", "ox", "x"]], vectors[["yak", "ox", "x"]]).min() > 0.97
    small.add("gnu", np.ones(32))
    small.save(tmp_path / "more")
    assert (fastlm.load(tmp_path / "more")["yak"] == small["yak"]).all()


def test_a_trained_models_subwords_are_kept(subword_vectors):
    small = subword_vectors.compress(2)
    np.testing.assert_allclose(small[["a1", "a11"]], subword_vectors[["a1", "a11"]], atol=2e-3)


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (30, 100), (3000, 2)])
@pytest.mark.parametrize("value", [0, 1])
def test_a_ratio_out_of_reach_is_reported(shape, value):
    vectors = fastlm.WordVectors([f"w{n}" for n in range(shape[0])], np.full(shape, value))
    with pytest.warns(fastlm.FastlmWarning, match="too few or too short"):
        np.testing.assert_allclose(vectors.compress().matrix, vectors.matrix, rtol=1e-2)


def test_the_stored_file_opens():
    vectors = fastlm.load(STORED)
    assert vectors.words == ["ox", "elk", "yak"] and vectors.counts.tolist() == [2**33, 2, 1]
    np.testing.assert_allclose(vectors.matrix, [[1, 0.5, 0], [-2, 0, 1], [0, 3, 4]], atol=0.01)
    assert vectors["gnu"].tolist() == [1, 2, 3]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_file_gives_an_answer_or_an_error(damaged):
    refused = 0
    for path in damaged(STORED):
        try:
            vectors = fastlm.WordVectors.load(path, mmap=True)
            vectors.most_similar("gnu")
            vectors.most_similar_batch(vectors.words)
        except fastlm.FastlmError:
            refused += 1
    assert refused > 40
