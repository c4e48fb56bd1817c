"""The short ways that single calls take give what the batches give."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from twins import nearest as twin

import fastlm
from fastlm._native.algebra.unit_vectors import cosine, inverse_norms, normalize_rows
from fastlm.vectors import sentences as sentence_means
from fastlm.vectors import vector_table


@pytest.mark.parametrize("size", [1, 7, 37])
@pytest.mark.parametrize("order", ["C", "F"])
def test_norms_against_the_twin(size, order):
    scales = np.float32([[0], [1e-30], [1], [1e30]])
    matrix = np.asarray(np.random.default_rng(0).normal(size=(4, size)) * scales, "f4", order)
    units = twin.unit_rows(matrix)
    np.testing.assert_allclose(normalize_rows(matrix), units, atol=1e-6)
    np.testing.assert_allclose(matrix * inverse_norms(matrix)[:, None], units, atol=1e-6)
    cosines = [cosine(matrix[1], row) for row in matrix]
    np.testing.assert_allclose(cosines, units @ units[1], atol=1e-6)


def test_the_first_queries_build_no_table_and_answer_as_later_ones(monkeypatch):
    monkeypatch.setattr(vector_table, "QUICK_TO_HASH", 1)
    vectors = fastlm.WordVectors(["ox", "elk", "7"], [[1, 0], [1, 1], [0, 1]])
    first = vectors.most_similar("ox")
    assert not {"_table", "words", "index"} & vars(vectors.vocabulary).keys()
    assert all(vectors.most_similar("ox") == first for _ in range(9))
    assert [key in vectors for key in ("ox", 7, "", None, 1.5, "\ud800")] == [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("ratio", [None, 2])
def test_sentence_vectors_are_means_of_look_ups(subword_vectors, monkeypatch, ratio):
    monkeypatch.setattr(sentence_means, "_TOKENS_AT_ONCE", 3)
    vectors = subword_vectors.compress(ratio) if ratio else subword_vectors
    a, b = vectors.words[:2]
    texts = [[a, b, a], [], [f"{a}x", b, f"{a}x"], [b], []]
    expected = [vectors[text].mean(0) if text else 0 * vectors[a] for text in texts]
    for source in (texts, fastlm.Corpus(texts)):
        np.testing.assert_allclose(vectors.sentence_vectors(source), expected, atol=1e-6)


def test_threads_share_vectors_that_are_composed_on_demand(sentences, tmp_path):
    model = fastlm.FastText(vector_size=8, buckets=99, epochs=1, workers=1).fit(sentences[:200])
    model.save_fasttext(tmp_path / "model.bin")
    vectors = fastlm.WordVectors.load(tmp_path / "model.bin")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(vectors.__getitem__, vectors.words * 3))
    np.testing.assert_array_equal(found, np.tile(vectors.matrix, (3, 1)))
