import pickle

import numpy as np
import pytest
from twins import nearest as twin

from fastlm import WordVectors
from fastlm.vectors.search import single_query
from fastlm.vectors.search.exact import normalize_rows
from fastlm.vectors.search.single_query import SingleQuerySearch


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def searches(matrix):
    """Return one that never quantises, and one that has."""
    plain, bounded = (SingleQuerySearch(matrix) for _ in range(2))
    plain._rows_until_quantising, bounded._rows_until_quantising = np.inf, 0
    bounded.nearest(normalize_rows(matrix[0]), 1, None)
    assert bounded.quantised is not None
    bounded._scans_without_bound = 0
    return plain, bounded


@pytest.mark.parametrize("size", [3, 16, 37, 100, 300])
@pytest.mark.parametrize("part_bytes", [20_000, 1 << 24])
def test_against_the_twin(isa, monkeypatch, size, part_bytes):
    monkeypatch.setattr(single_query, "SCANS_AFTER_LOOSE_BOUND", 0)
    monkeypatch.setattr(single_query, "BYTES_PER_THREAD", part_bytes)
    matrix = (normal(700, size + 5) * np.exp(normal(700, 1, seed=1)))[:, :size]  # padded rows
    for each in searches(matrix):
        for query, limit in zip(
            normalize_rows(normal(3, size, seed=2)), (None, 333, 5), strict=True
        ):
            rows, scores = each.nearest(query, 10, limit)
            wanted_rows, wanted = twin.nearest(query, matrix[:limit], 10)
            assert rows[0].tolist() == wanted_rows.tolist()
            np.testing.assert_allclose(scores[0], wanted, atol=1e-6)
            cosines = twin.unit_rows(matrix[3:limit]) @ query
            np.testing.assert_allclose(each.cosines(query, slice(3, limit)), cosines, atol=1e-6)
    codes, steps, errors = twin.quantise(matrix)
    by_row = each.quantised.codes.transpose(0, 2, 1, 3).reshape(704, -1)[:700, :size]
    assert (by_row != codes).mean() < 1e-3  # halves may fall either way
    np.testing.assert_allclose(each.quantised.steps, steps, 1e-5)
    np.testing.assert_allclose(each.quantised.errors, errors, atol=1e-6)


HARD = {
    "closer than 8 bits tell": lambda: normal(1, 40) + normal(900, 40, seed=1) / 300,
    "closer than rounding": lambda: normal(1, 40) + normal(900, 40, seed=1) / 1e6,
    "exact in 8 bits": lambda: np.sign(normal(900, 12)) * np.exp(normal(900, 1)),
    "ties and zeros": lambda: np.rint(normal(900, 2)),
    "one large column": lambda: normal(900, 40) * np.float32([500] + [1] * 39),
    "extreme lengths": lambda: normal(900, 8) * np.logspace(-42, 36, 900, dtype="f4")[:, None],
    "a query that 7 bits miss": lambda: normal(900, 41) / 200 + np.float32([1] + [0] * 40),
    "long sums": lambda: np.sign(normal(200, 5000) + 2),
}


@pytest.mark.parametrize("kind", HARD)
def test_the_bound_changes_no_bit(isa, monkeypatch, kind):
    monkeypatch.setattr(single_query, "SCANS_AFTER_LOOSE_BOUND", 0)
    plain, bounded = searches(matrix := HARD[kind]())
    size = matrix.shape[1]
    for query in normalize_rows(
        np.vstack([matrix[::30], normal(20, size), np.zeros(size, np.float32)])
    ):
        for k in (1, 10):
            np.testing.assert_equal(bounded.nearest(query, k, None), plain.nearest(query, k, None))


def test_the_bound_spares_most_rows(isa):
    _, bounded = searches(matrix := normal(6400, 50))
    query = normalize_rows(matrix[0] + matrix[1] / 10)  # so that a cosine of 1 is no tie
    matrix[64:] = 100 * query  # any of these that was read would now win
    assert bounded.nearest(query, 1, None)[0].tolist() == [[0]]


def test_ties_across_threads_keep_their_order(monkeypatch):
    monkeypatch.setattr(single_query, "BYTES_PER_THREAD", 64)
    for each in searches(np.tile(np.float32([[1, 0], [0, 1]]), (100, 1))):
        assert each.nearest(np.float32([0, 1]), 30, None)[0].tolist() == [list(range(1, 60, 2))]


def test_when_the_rows_are_quantised(tmp_path, monkeypatch):
    def quantises(vectors, queries, **options):
        for _ in range(queries):
            vectors.most_similar(0, **options)
        return vectors.table.single_query_search.quantised is not None

    vectors = WordVectors(range(200), normal(200, 8))
    assert not quantises(vectors, 3) and not quantises(vectors, 30, restrict_vocab=10)
    assert quantises(vectors, 20)
    assert pickle.loads(pickle.dumps(vectors)).most_similar(1) == vectors.most_similar(1)
    vectors.save(path := tmp_path / "vectors")
    monkeypatch.setattr(single_query, "MAX_BYTES_IF_MAPPED", 1000)
    assert quantises(WordVectors.load(path), 20)
    assert not quantises(WordVectors.load(path, mmap=True), 20)
    monkeypatch.setattr(single_query, "usable_memory", lambda: 8000)
    assert not quantises(WordVectors.load(path), 20)
