from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from twins.word2vec import negatives

from fastlm.models.word2vec.sampling import (
    PROBABILITY_SCALE,
    keep_probabilities,
    negative_probabilities,
    negative_table,
)


@given(
    st.lists(st.integers(1, 4) | st.integers(1, 2**33), min_size=1, max_size=50),
    st.sampled_from([0.75, 0, 1, -0.5]),
)
def test_the_table_has_the_exact_probabilities(counts, exponent):
    weights = np.array(counts, float) ** exponent
    stay, alias, first, size = negative_table(negative_probabilities(np.array(counts), exponent)).T
    groups = stay / PROBABILITY_SCALE + np.bincount(alias, 1 - stay / PROBABILITY_SCALE, len(stay))
    assert first.tolist() == (np.cumsum(size) - size).tolist()
    probabilities = np.repeat(groups / len(groups) / size, size)
    np.testing.assert_allclose(probabilities, weights / weights.sum(), atol=1e-8)


def test_drawn_negatives_fit_count_to_the_three_quarters():
    """The kernel tests show that the twin's draws are the kernel's."""
    counts = 2000 // np.arange(1, 501)
    table = negative_table(negative_probabilities(counts, 0.75))
    drawn = list(islice(negatives(table, 7), 100_000))
    expected = counts**0.75 / (counts**0.75).sum() * len(drawn)
    assert chisquare(np.bincount(drawn, minlength=500), expected).pvalue > 0.001


def test_both_subsampling_formulas():
    counts = np.array([9000, 900, 100])
    assert keep_probabilities(counts, 0.009, "paper") == pytest.approx([0.1, 0.1**0.5, 0.9**0.5])
    assert keep_probabilities(counts, 0.009, "word2vec") == pytest.approx([0.11, 0.1**0.5 + 0.1, 1])
    assert keep_probabilities(counts, 0, "paper").tolist() == [1, 1, 1]
