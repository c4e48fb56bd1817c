import numpy as np
import pytest

from fastlm._base.errors import InputError
from fastlm.vectors.compression.product_quantisation import quantise


def normal(rows, columns):
    return np.random.default_rng(1).standard_normal((rows, columns), np.float32)


@pytest.mark.parametrize("width", [1, 2, 5])
def test_each_code_is_the_nearest_centroid(isa, width):
    matrix = normal(777, 7)
    found = quantise(matrix, width)
    for subspace, start in enumerate(range(0, 7, width)):
        part = slice(start, start + width)
        distances = ((matrix[:, None, part] - found.centroids[:, part]) ** 2).sum(2)
        chosen = distances[np.arange(777), found.codes[:, subspace]]
        np.testing.assert_allclose(chosen, distances.min(1), atol=1e-6)


def test_the_error_is_near_the_least_possible():
    matrix = normal(40_000, 2)
    # For 256 points in a plane of unit normals, theory gives 4.03 / 256 for each row.
    assert ((quantise(matrix, 2)[:] - matrix) ** 2).sum(1).mean() < 1.06 * 4.03 / 256


@pytest.mark.parametrize("with_norms", [False, True])
@pytest.mark.parametrize("rows", [0, 1, 40, 256])
def test_few_rows_lose_nothing(rows, with_norms):
    matrix = normal(rows, 5)
    matrix[:1] = 0
    np.testing.assert_allclose(quantise(matrix, 2, with_norms=with_norms)[:], matrix, atol=1e-6)


def test_rare_rows_among_repeats_keep_their_own_centroids():
    matrix = np.concatenate([np.zeros((5000, 2), np.float32), normal(100, 2)])
    np.testing.assert_allclose(quantise(matrix, 2)[:], matrix, atol=1e-6)


def test_norms_save_short_rows():
    matrix = normal(3000, 8) * np.geomspace(0.01, 1, 3000, dtype=np.float32)[:, None]
    plain, scaled = (quantise(matrix, 4, with_norms=flag)[:1000] for flag in (False, True))
    assert np.linalg.norm(scaled - matrix[:1000]) < np.linalg.norm(plain - matrix[:1000]) / 2


def test_threads_change_nothing():
    matrix = normal(2000, 6)
    np.testing.assert_array_equal(quantise(matrix, 2)[:], quantise(matrix, 2, threads=3)[:])


def test_missing_values_are_refused():
    with pytest.raises(InputError, match="missing"):
        quantise(np.full((3, 2), np.nan, np.float32), 2)
