"""Pruning gives the scores and the order of a full scan, bit for bit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from twins import search as twin

import fastlm
from fastlm._native.search.max_score import WeightedPostings

WEIGHTS = {
    "spread": lambda random, shape: random.random(shape) + 0.01,
    "tied": lambda random, shape: np.ones(shape),
    "few values": lambda random, shape: random.integers(1, 4, shape) / 10,
    "nearly tied": lambda random, shape: 1 + random.integers(4, size=shape) * 2.0**-23,
    "skewed": lambda random, shape: np.exp(4 * random.normal(size=shape)),
    "rising": lambda random, shape: np.arange(1, shape[1] + 1) * np.ones(shape),
}


def lists_of(weights):
    rows = csr_matrix(weights)
    return WeightedPostings(rows.indptr.astype(np.int64), rows.indices, rows.data, rows.shape[1])


def random_weights(random, terms, size, kind):
    """Terms range from those in all documents to those in one, and rarer ones weigh more."""
    shares = np.geomspace(1, 0.5 / size, terms)[:, None]
    is_present = random.random((terms, size)) < shares
    is_present[np.arange(terms), random.integers(size, size=terms)] = True
    weights = WEIGHTS[kind](random, (terms, size)) * np.log1p(1 / shares)
    return (weights * is_present).astype(np.float32)


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("size", [1, 9, 513, 3001, 50_003])
def test_against_the_twin(kind, size):
    random = np.random.default_rng(size)
    weights = random_weights(random, 24, size, kind)
    lists = lists_of(weights)
    for length in [0, 1, 1, 2, 2, 3, 3, 5, 8, 13, 24]:
        terms = np.sort(random.choice(24, length, replace=False)).astype(np.int64)
        query = random.choice([0, 0.1, 1, 1, 1, 3], length)
        is_coordinated = random.random(length) < random.choice([0, 0, 0.5])
        documents, scores = twin.top(weights, terms, query, terms[is_coordinated], 300)
        for k in [1, 10, 300]:
            found = lists.top(terms, query, is_coordinated, [0, length], k)
            assert found == [(documents[:k], scores[:k])]
        assert lists.scores(terms, query, is_coordinated, np.int64(documents)).tolist() == scores


def test_more_frequent_terms_than_the_bounds_can_hold():
    random = np.random.default_rng(0)
    weights = (random.random((2500, 700)) * (random.random((2500, 700)) < 0.2)).astype(np.float32)
    weights[:, [3, 650]] = 1  # so that the threshold is high
    terms, query = np.arange(2500, dtype=np.int64), np.ones(2500)
    found = lists_of(weights).top(terms, query, None, [0, 2500], 1)
    assert found == [twin.top(weights, terms, query, [], 1)]


@pytest.fixture(scope="module")
def zipf():
    """An index of documents that repeat, some of them empty, and their counts."""
    random = np.random.default_rng(1)
    documents = [
        (random.zipf(1.4, length) % 60).tolist() for length in random.integers(25, size=600)
    ]
    documents *= 3
    index = fastlm.InvertedIndex().fit(documents)
    columns = fastlm.BagOfWords().fit_transform(documents)
    return index, columns.T.toarray()


@given(
    k1=st.sampled_from([0, 1e-9, 1.5, 1e6]) | st.floats(0, 5),
    b=st.floats(0, 1),
    query=st.lists(st.integers(0, 59), max_size=30),
    topn=st.integers(1, 40),
)
def test_bm25_with_any_settings(zipf, k1, b, query, topn):
    index, counts = zipf
    hits = index.set_params(k1=k1, b=b).search([index.vocabulary.words[t] for t in query], topn)
    weights = np.zeros(counts.shape, np.float32)
    weights[counts > 0] = index._scorer.weights
    np.testing.assert_allclose(weights, twin.bm25_weights(counts, k1, b), rtol=1e-6)
    documents, scores = twin.top(weights, *np.unique(query, return_counts=True), [], topn)
    assert hits == [(*hit, None) for hit in zip(documents, scores, strict=True)]


def test_threads_share_a_mapped_index(zipf, tmp_path):
    index = zipf[0].set_params(k1=1.2, b=0.5, workers=2)
    queries = np.random.default_rng(2).integers(60, size=(100, 4)).tolist()
    index.save(tmp_path / "index")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fastlm.load(tmp_path / "index", mmap=True).search, queries))
    assert found == index.search_batch(queries)
