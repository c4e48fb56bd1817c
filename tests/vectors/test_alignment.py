import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import fastlm
from fastlm.vectors.search.exact import normalize_rows

WORDS = [f"w{number}" for number in range(200)]


def rotation(size):
    return np.linalg.qr(np.random.default_rng(1).normal(size=(size, size)))[0]


@pytest.fixture
def earlier():
    matrix = np.random.default_rng(0).normal(size=(200, 8))
    return fastlm.WordVectors(WORDS, matrix, counts=np.arange(200, 0, -1), tokenizer="words")


@pytest.fixture
def later(earlier):
    """It lacks the first ten words, has the others backwards, and w20 and w150 have moved."""
    matrix = 3 * earlier.matrix @ rotation(8)
    matrix[20], matrix[150] = -matrix[20], matrix[0]
    return fastlm.WordVectors(WORDS[:9:-1], matrix[:9:-1])


def test_the_rotation_is_scipys(earlier, later):
    aligned = earlier.align_to(later)
    expected = orthogonal_procrustes(
        normalize_rows(earlier[later.words]), normalize_rows(later.matrix)
    )[0]
    np.testing.assert_allclose(aligned.matrix, earlier.matrix @ expected, atol=1e-4)
    assert aligned.words == WORDS and aligned.counts[0] == 200
    assert aligned.tokenizer.name == "words"


def test_anchors_alone_decide(earlier, later):
    aligned = earlier.align_to(later, anchors=WORDS[30:50])
    np.testing.assert_allclose(aligned.matrix, earlier.matrix @ rotation(8), atol=1e-4)


def test_the_words_that_moved_come_first(earlier, later):
    moved = earlier.most_moved(later, topn=3)
    assert [word for word, _ in moved[:2]] == ["w20", "w150"]
    assert moved[0][1] == pytest.approx(2, abs=0.01) and moved[2][1] < 0.01
    assert earlier.most_moved(later, restrict_vocab=160)[0][0] == "w150"
    assert list(dict(earlier.most_moved(later, among=["w30", "w150"]))) == ["w150", "w30"]


def test_subwords_turn_too(subword_vectors):
    turned = fastlm.WordVectors(subword_vectors.words, subword_vectors.matrix @ rotation(16))
    aligned = subword_vectors.align_to(turned)
    expected = subword_vectors.similarity("a11", "a2")
    assert aligned.similarity("a11", turned["a2"]) == pytest.approx(expected, abs=1e-3)


def test_what_cannot_be_aligned(earlier, later):
    with pytest.raises(fastlm.InputError, match="dimensions"):
        earlier.align_to(fastlm.WordVectors(["w1"], [[1, 2]]))
    with pytest.raises(fastlm.InputError, match="no word in common"):
        earlier.align_to(fastlm.WordVectors(["ox"], np.ones((1, 8))))
    with pytest.raises(fastlm.UnknownWordError, match="'w1' is not"):
        earlier.align_to(later, anchors=WORDS[1:])
    with pytest.raises(fastlm.WrongTypeError):
        earlier.most_moved(later.matrix)
    with pytest.warns(fastlm.FastlmWarning, match="3 words cannot determine"):
        earlier.align_to(later, anchors=WORDS[30:33])


def test_a_row_of_zeros_in_both_has_not_moved(earlier, later):
    for vectors in (earlier, later):
        vectors.add("<pad>", np.zeros(8))
    assert earlier.most_moved(later, among=["<pad>"]) == [("<pad>", 0)]


@pytest.mark.parametrize("form", [list, dict, np.array])
def test_anchors_may_be_pairs_of_words(form):
    rows = np.random.default_rng(0).normal(size=(20, 3))
    english = fastlm.WordVectors([f"en{n}" for n in range(20)], rows)
    german = fastlm.WordVectors([f"de{n}" for n in range(20)], rows[:, ::-1])
    aligned = english.align_to(german, anchors=form([(f"en{n}", f"de{n}") for n in range(9)]))
    assert np.allclose(aligned["en15"], german["de15"], atol=1e-5)
