import numpy as np
import pytest

from fastlm import GloVe, Word2Vec
from fastlm.models.glove.weights import GloveWeights
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.training.weights import are_finite

WORDS = 8193  # the tree has no node in the last slice of rows


@pytest.mark.parametrize(
    "blank",
    [
        lambda: Word2VecWeights(Word2Vec(vector_size=5, objective="hierarchical"), WORDS),
        lambda: GloveWeights(GloVe(vector_size=5), WORDS),
    ],
)
def test_a_seed_gives_the_same_start_on_any_threads(blank):
    one, three = blank(), blank()
    one.randomize(np.random.default_rng(0), 1)
    three.randomize(np.random.default_rng(0), 3)
    np.testing.assert_equal(one.parts(), three.parts())
    assert len(np.unique(one.word_rows(), axis=0)) == WORDS
    assert one.word_rows().max() == pytest.approx(-one.word_rows().min(), rel=0.01)
    assert are_finite(one.matrices(), 3)
    one.outputs[-1, 0] = three.inputs[-1, 0] = np.nan
    assert not are_finite(one.matrices(), 3) and not are_finite(three.matrices(), 3)


def test_rows_are_summed_and_centred():
    weights = GloveWeights(GloVe(vector_size=5), WORDS)
    weights.randomize(np.random.default_rng(0), 1)
    sums = weights.word_rows() + weights.parts()["output_weights"]
    assert np.array_equal(weights.combined(True, False, 3), sums)
    np.testing.assert_allclose(weights.combined(True, True, 3), sums - sums.mean(0), atol=1e-7)
