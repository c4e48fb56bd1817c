import numpy as np
import pytest

from fastlm import WordVectors
from fastlm.compat import to_gensim
from fastlm.evaluate import evaluate_similarities


@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
@pytest.mark.parametrize("count_unknown", [False, True])
@pytest.mark.parametrize("options", [{}, {"restrict_vocab": 900}, {"case_insensitive": False}])
def test_scores_are_gensims(name, options, count_unknown):
    datapath = pytest.importorskip("gensim.test.utils").datapath
    vectors = WordVectors.load(datapath("lee_fasttext.vec"))
    score = evaluate_similarities(vectors, datapath(name), count_unknown=count_unknown, **options)
    pearson, spearman, unknown = to_gensim(vectors).evaluate_word_pairs(
        datapath(name), dummy4unknown=count_unknown, **options
    )
    assert (score.pearson, score.spearman) == pytest.approx((pearson[0], spearman[0]), abs=1e-4)
    assert count_unknown or 1 - score.coverage == pytest.approx(unknown / 100)


@pytest.mark.parametrize(("text", "covered"), [("x y 1\n", 0), ("a b 1\na c 2\n", 2)])
def test_an_undefined_correlation_is_none(tmp_path, text, covered):
    (tmp_path / "set").write_text(text)
    score = evaluate_similarities(WordVectors(list("abc"), np.eye(3)), tmp_path / "set")
    assert (score.spearman, score.pearson, score.covered) == (None, None, covered)
