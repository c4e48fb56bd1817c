import pickle

import numpy as np
import pytest

from fastlm import FastlmError, WordVectors
from fastlm.vectors.search import exact as neighbours

MATRIX = np.random.default_rng(0).normal(size=(300, 9)).astype(np.float32)
UNIT = MATRIX / np.linalg.norm(MATRIX.astype(float), axis=1, keepdims=True)


@pytest.fixture
def vectors(monkeypatch):
    monkeypatch.setattr(neighbours, "SCORES_PER_BLOCK", 200)  # several blocks
    return WordVectors([f"w{i}" for i in range(300)], MATRIX)


def assert_best(hits, scores, left_out=(), topn=10):
    rows = [row for row in np.argsort(-scores) if row not in left_out][:topn]
    assert [word for word, _ in hits] == [f"w{row}" for row in rows]
    assert [score for _, score in hits] == pytest.approx(scores[rows], rel=1e-4, abs=1e-6)


def test_neighbours(vectors):
    assert_best(vectors.most_similar("w3"), UNIT @ UNIT[3], [3])
    assert_best(vectors.most_similar(MATRIX[3] * 5), UNIT @ UNIT[3])
    assert_best(vectors.most_similar(MATRIX[3].tolist()), UNIT @ UNIT[3])
    assert_best(vectors.most_similar("w99", restrict_vocab=20), UNIT[:20] @ UNIT[99])
    assert len(vectors.most_similar("w3", topn=10**9)) == 299
    assert vectors.most_similar("w3", topn=0) == []
    assert vectors.similarity("w1", "w2") == pytest.approx(UNIT[1] @ UNIT[2], abs=1e-6)


def test_analogies(vectors):
    query = UNIT[2] - UNIT[1] + UNIT[3]
    assert_best(vectors.analogy("w1", "w2", "w3"), UNIT @ query / np.linalg.norm(query), [1, 2, 3])
    a, b, c = (1 + UNIT[1:4] @ UNIT.T) / 2
    assert_best(vectors.analogy("w1", "w2", "w3", method="3cosmul"), b * c / (a + 1e-6), [1, 2, 3])


def test_batches(vectors):
    for row, hits in enumerate(vectors.most_similar_batch(vectors.words[:50], topn=3)):
        assert_best(hits, UNIT @ UNIT[row], [row], 3)
    assert [hits[0][0] for hits in vectors.most_similar_batch(MATRIX[:2])] == ["w0", "w1"]
    assert vectors.most_similar_batch([]) == []


def test_ties_zeros_and_extreme_lengths():
    table = WordVectors(list("abcde"), [[1, 0], [0, 0], [1e30, 0], [0, 1], [-1e-30, 0]])
    assert dict(table.most_similar("a")) == pytest.approx({"c": 1, "b": 0, "d": 0, "e": -1})
    assert table.most_similar("b", topn=2) == [("a", 0), ("c", 0)]


def test_the_odd_one_out():
    table = WordVectors(list("abc"), [[9, 0], [0, 1], [1, 0.1]])
    assert table.odd_one_out(["a", "b", "c"]) == "b"


def test_queries_follow_changes(vectors):
    vectors.most_similar("w0")
    vectors.add("twin", MATRIX[0] * 3)
    assert vectors.most_similar("w0")[0] == ("twin", pytest.approx(1))
    vectors.add(["twin", "w5"], [-MATRIX[0], MATRIX[0] / 7])
    assert vectors.most_similar("w0")[0] == ("w5", pytest.approx(1))
    assert len(vectors) == 301
    with pytest.raises(ValueError, match="read-only"):
        vectors["w0"][0] = 1


def test_subsets_and_pickles(vectors):
    subset = pickle.loads(pickle.dumps(vectors.subset(["w9", "w2", "w9"])))
    assert subset.words == ["w9", "w2"] and np.array_equal(subset.matrix, MATRIX[[9, 2]])


def test_integers_are_keys_and_never_rows():
    table = WordVectors([500, 1, 0], np.eye(3))
    assert table[0].tolist() == table["0"].tolist() == [0, 0, 1]
    assert 2 not in table


@pytest.mark.parametrize("word", ["kingg", "King"])
def test_an_unknown_word_gets_a_suggestion(word):
    with pytest.raises(KeyError, match="Did you mean 'king'"):
        WordVectors(["king", "Ox"], np.eye(2)).most_similar(word)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda v: v.most_similar(),
        lambda v: v.most_similar(None),
        lambda v: v.most_similar([[1, [2]]]),
        lambda v: v.most_similar(np.ones(3)),
        lambda v: v.most_similar(np.full(9, np.nan)),
        lambda v: v.most_similar("w1", topn=-1),
        lambda v: v.most_similar("w1", restrict_vocab=0),
        lambda v: v.most_similar("w1", method="other"),
        lambda v: v.odd_one_out(["w1", "w2"]),
        lambda v: v.add("new", [1, 2]),
        lambda v: v.add(None, MATRIX[0]),
        lambda v: v.subset(None),
        lambda v: v.cluster(301),
        lambda v: v.sentence_vectors(["w1"], weighting="other"),
        lambda v: WordVectors(["a", "a"], np.eye(2)),
        lambda v: WordVectors(["a"], np.eye(2)),
        lambda v: WordVectors(["a"], [[1e39]]),
    ],
)
def test_mistakes(vectors, mistake):
    with pytest.raises(FastlmError):
        mistake(vectors)


def test_words_may_come_in_any_iterable():
    for words in (np.array(["a", "b"]), {"a": 1, "b": 2}.keys(), iter("ab")):
        assert WordVectors(words, np.eye(2)).words == ["a", "b"]


def test_clusters_are_found():
    planted = np.arange(300) % 6
    table = WordVectors(range(300), np.eye(9)[planted] + MATRIX / 20)
    assert np.array_equal(table.cluster(6), planted)
    assert WordVectors(list("abc"), np.ones((3, 2))).cluster(3).tolist() == [0, 0, 0]


def test_sentence_vectors():
    table = WordVectors(["ox", "elk"], np.eye(2), tokenizer="words")
    texts = ["Ox, ox and elk", "", "yak", "ox"]
    means = [[2 / 3, 1 / 3], [0, 0], [0, 0], [1, 0]]
    np.testing.assert_allclose(table.sentence_vectors(texts), means, 1e-6)
    table = WordVectors(table.words, table.matrix, counts=[999, 1], tokenizer="words")
    weights = np.array([2, 1 - np.log(1 - np.exp(-0.1))])
    found = table.sentence_vectors(texts, weighting="idf")[0]
    assert (table.sentence_vectors(texts[:1], weighting="idf") == found).all()
    np.testing.assert_allclose(found, weights / weights.sum(), 1e-6)
