import math

import numpy as np
import pytest

from fastlm import Corpus, FastlmError
from fastlm.laws import fit_heaps, fit_zipf, random_typing


def test_zipf_recovers_an_exact_law():
    ranks = np.arange(1, 7)
    fit = fit_zipf(np.repeat(ranks, 3600 // ranks**2)[None])
    assert (fit.exponent, fit.constant, fit.r_squared) == pytest.approx((2, 3600, 1))
    assert (fit.min_rank, fit.max_rank) == (1, 6)
    assert fit_zipf(["a b c"]).exponent == 0


def test_heaps_recovers_a_square_root():
    positions = np.arange(100_000)
    fit = fit_heaps(np.minimum(positions, 5 * np.sqrt(positions)).astype(int)[None])
    assert (fit.exponent, fit.constant) == pytest.approx((0.5, 5), rel=0.02)
    assert (fit.tokens[0], fit.tokens[-1], fit.types[-1]) == (1000, 100_000, 1582)
    assert fit.forecast(1e6) == pytest.approx(5000, rel=0.01)


def test_random_typing_has_millers_exponent():
    typed = random_typing(200_000, letters=3, space_probability=0.3)
    assert typed.token_count == 200_000 and set("".join(typed.vocabulary.words)) == set("abc")
    expected = 1 - math.log(0.7) / math.log(3)
    assert fit_zipf(typed, max_rank=2000).exponent == pytest.approx(expected, abs=0.1)
    assert list(random_typing(9)) == list(random_typing(9)) != list(random_typing(9, seed=2))


@pytest.mark.parametrize("fit", [fit_zipf, fit_heaps])
@pytest.mark.parametrize(("text", "message"), [("", "empty"), ("a", "needs 2")])
def test_too_little_text(fit, text, message):
    with pytest.raises(FastlmError, match=message):
        fit([text])


def test_english_wikipedia(data):
    corpus = Corpus(data / "corpora" / "wiki-en.txt.xz")
    heaps = fit_heaps(corpus)
    assert fit_zipf(corpus).exponent == pytest.approx(1.03, abs=0.005)
    assert heaps.exponent == pytest.approx(0.64, abs=0.005)
    assert heaps.constant == pytest.approx(7.2, abs=0.05)
