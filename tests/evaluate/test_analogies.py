import numpy as np
import pytest

from fastlm import WordVectors
from fastlm.compat import to_gensim
from fastlm.evaluate import evaluate_analogies


@pytest.fixture
def noisy(tmp_path):
    """Pairs a0 : b0, a1 : b1 and so on, with enough noise to fail some, and capitalised twins."""
    random = np.random.default_rng(0)
    first = random.normal(size=(150, 8))
    matrix = np.stack([first, first + 1, first], axis=1).reshape(-1, 8)
    words = [f"{letter}{i}" for i in range(150) for letter in "abA"]
    lines = [f"a{i} b{i} A{j} b{j}\n" for i, j in random.integers(160, size=(200, 2))]
    (tmp_path / "set").write_text("".join([": one\n", *lines[:50], ": two\n", *lines[50:]]))
    return WordVectors(words, matrix + random.normal(0, 0.3, matrix.shape)), tmp_path / "set"


@pytest.mark.parametrize("count_unknown", [False, True])
@pytest.mark.parametrize("options", [{}, {"restrict_vocab": 300}, {"case_insensitive": False}])
def test_scores_are_gensims(noisy, options, count_unknown):
    pytest.importorskip("gensim")
    vectors, path = noisy
    score = evaluate_analogies(vectors, path, count_unknown=count_unknown, **options)
    accuracy, sections = to_gensim(vectors).evaluate_word_analogies(
        str(path), dummy4unknown=count_unknown, **options
    )
    assert 0 < score.accuracy == accuracy < 1
    assert [s.correct for s in score.sections] == [len(s["correct"]) for s in sections[:-1]]


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_answers_are_those_of_single_queries(noisy, method):
    vectors, path = noisy
    questions = [line.split() for line in path.read_text().splitlines() if line[0] != ":"]
    known = [words for words in questions if all(word in vectors for word in words)]
    right = sum(vectors.analogy(a, b, c, method=method)[0][0] == d for a, b, c, d in known)
    score = evaluate_analogies(vectors, path, case_insensitive=False, method=method)
    assert (score.correct, score.covered, score.total) == (right, len(known), 200)


def test_many_spellings_do_not_crowd_out_the_answer(tmp_path):
    twins = ["ace", "acE", "aCe", "aCE", "Ace", "AcE", "ACe", "ACE"]
    vectors = WordVectors([*twins, "b", "c", "d"], [[1, 0]] * 10 + [[1, 1]])
    (tmp_path / "set").write_text("ace b c d\n")
    assert evaluate_analogies(vectors, tmp_path / "set").accuracy == 1


def test_no_coverage_gives_no_accuracy(noisy):
    score = evaluate_analogies(WordVectors(["ox"], [[1]]), noisy[1])
    assert score.accuracy is None and score.coverage == 0
