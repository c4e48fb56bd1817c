import numpy as np
import pytest

from fastlm import FastlmError
from fastlm.compat import KeyedVectors, from_gensim, to_gensim

gensim = pytest.importorskip("gensim.models")
datapath = pytest.importorskip("gensim.test.utils").datapath


@pytest.fixture(scope="module")
def both():
    path = datapath("euclidean_vectors.bin")
    return [k.load_word2vec_format(path, binary=True) for k in (KeyedVectors, gensim.KeyedVectors)]


@pytest.mark.parametrize(
    "call",
    [
        lambda kv: kv["war"],
        lambda kv: kv[3],
        lambda kv: kv[["war", 0]],
        lambda kv: [len(kv), "war" in kv, "zzz" in kv, 10**9 in kv, kv.get_index("zzz", -1)],
        lambda kv: [kv.key_to_index["war"], kv.vector_size],
        lambda kv: kv.get_vector("war", norm=True),
        lambda kv: kv.get_normed_vectors(),
        lambda kv: kv.get_mean_vector(["war", "zzz", "peace"], [1, 2, 3]),
        lambda kv: kv.most_similar("war"),
        lambda kv: kv.most_similar(["war", "peace"], ["police"], 3, restrict_vocab=500),
        lambda kv: kv.most_similar([("war", 2.0), kv["peace"]]),
        lambda kv: kv.most_similar("war", topn=None),
        lambda kv: kv.most_similar_cosmul(["war", "peace"], ["police"]),
        lambda kv: kv.similar_by_word("war", topn=2),
        lambda kv: kv.similar_by_vector(kv["war"]),
        lambda kv: [kv.similarity("war", "peace"), kv.distance("war", "peace")],
        lambda kv: kv.n_similarity(["war", "peace"], ["police", "the"]),
        lambda kv: kv.key_to_index[kv.doesnt_match(["war", "peace", "the", "zzz"])],
        lambda kv: np.hstack(kv.evaluate_word_pairs(datapath("wordsim353.tsv"))),
    ],
)
def test_answers_are_gensims(both, call):
    ours, theirs = map(call, both)
    if isinstance(theirs, list) and isinstance(theirs[0], tuple):
        assert dict(ours) == pytest.approx(dict(theirs), abs=1e-4)
    else:
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_analogy_results_are_gensims(both):
    ours, theirs = (kv.evaluate_word_analogies(datapath("questions-words.txt")) for kv in both)
    assert ours == theirs and theirs[1][-1]["incorrect"]


def test_conversion_copies_everything(both):
    native = from_gensim(both[1])
    back = to_gensim(native)
    assert back.index_to_key == both[1].index_to_key
    assert back.most_similar("war") == both[1].most_similar("war")
    assert back.get_vecattr("war", "count") == both[1].get_vecattr("war", "count")
    back["war"] = np.zeros(back.vector_size)
    assert native["war"].any()


def test_adding_and_saving(tmp_path):
    kv = KeyedVectors(2)
    kv.add_vectors(["a", "b"], np.eye(2))
    kv.add_vectors(["a"], [[9, 9]])
    assert kv.add_vector("c", [3, 4]) == 2
    kv["b"] = [5, 6]
    kv.save(tmp_path / "kv")
    assert KeyedVectors.load(tmp_path / "kv", mmap="r").vectors.tolist() == [[1, 0], [5, 6], [3, 4]]


@pytest.mark.parametrize(
    "call",
    [
        lambda kv: kv.most_similar("war", clip_start=3),
        lambda kv: kv.save_word2vec_format("never", append=True),
        lambda kv: kv.load_word2vec_format("never", datatype=np.float16),
        lambda kv: kv.get_vecattr("war", "sample_int"),
    ],
)
def test_an_argument_is_never_ignored(both, call):
    with pytest.raises(FastlmError, match="does not support"):
        call(both[0])


def test_cosmul_without_a_topn_scores_every_key():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["ox", "elk", "yak"], [[1, 0], [0, 1], [-1, 0]])
    scores = vectors.most_similar_cosmul(["ox"], topn=None)
    np.testing.assert_allclose(scores, [1, 0.5, 0], atol=1e-4)
