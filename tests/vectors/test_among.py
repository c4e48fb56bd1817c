import numpy as np
import pytest

import fastlm


@pytest.fixture
def vectors():
    matrix = np.random.default_rng(1).normal(size=(50, 8))
    return fastlm.WordVectors([f"w{i}" for i in range(50)], matrix)


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_candidates_rank_as_they_do_among_all_words(vectors, method):
    among = ["w9", "w1", "w30", "w9", "w4", "w41"]
    every = vectors.analogy("w0", "w1", "w2", topn=50, method=method)
    found = vectors.analogy("w0", "w1", "w2", among=iter(among), method=method)
    expected = [hit for hit in every if hit[0] in among]
    assert [word for word, _ in found] == [word for word, _ in expected]
    assert dict(found) == pytest.approx(dict(expected), rel=1e-5)


def test_each_query_of_a_batch_leaves_out_only_itself(vectors):
    found = vectors.most_similar_batch(["w1", "w2", vectors["w1"]], among={"w1", "w2"})
    assert [[word for word, _ in hits] for hits in found] == [["w2"], ["w1"], ["w1", "w2"]]
    assert vectors.most_similar("w1", among=[]) == []


def test_bad_candidates_are_refused(vectors):
    with pytest.raises(KeyError, match="'cat' is not in the vocabulary"):
        vectors.most_similar("w1", among=["w2", "cat"])
    with pytest.raises(fastlm.FastlmError, match="not both"):
        vectors.most_similar("w1", among=["w2"], restrict_vocab=9)


@pytest.mark.parametrize("call", ["matrix_for", "subset", "most_similar_batch", "__getitem__"])
def test_the_names_of_a_tables_columns_are_not_taken_for_its_words(vectors, call):
    table = pytest.importorskip("pandas").DataFrame({"w1": ["w2", "w3"]})
    with pytest.raises(fastlm.FastlmError, match="not a table"):
        getattr(vectors, call)(table)
    with pytest.raises(fastlm.FastlmError, match="not a table"):
        vectors.most_similar("w0", among=table)
