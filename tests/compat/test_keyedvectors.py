import gzip
import pickle
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from fastlm import FastlmError
from fastlm._native.algebra.transport import least_cost
from fastlm.compat import KeyedVectors, Word2Vec, from_gensim, to_gensim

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
        lambda kv: kv.most_similar("war", None, 5, 100, 900),
        lambda kv: kv.most_similar("war", clip_end=-2000),
        lambda kv: kv.most_similar("war", topn=None, clip_start=7, clip_end=20),
        lambda kv: kv.most_similar_cosmul("war", "police", topn=None),
        lambda kv: [kv.rank("war", "police"), *map(kv.get_index, kv.closer_than("war", "police"))],
        lambda kv: kv.get_index(kv.most_similar_to_given("war", ["the", "conflict", "police"])),
        lambda kv: np.append(kv.distances("war"), kv.distances(kv["war"], ["the", "peace"])),
        lambda kv: kv.cosine_similarities(kv["war"], kv.vectors[:9]),
        lambda kv: kv.relative_cosine_similarity("war", "peace", 4),
        lambda kv: [score for score, _ in kv.rank_by_centrality(["war", "zzz", "the", "peace"])],
        lambda kv: kv.vectors_for_all(["war", "zzz", "the"], copy_vecattrs=True).expandos["count"],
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
        lambda kv: kv.save_word2vec_format("never", append=True),
        lambda kv: kv.save("never", mode="w"),
        lambda kv: KeyedVectors(2, dtype=np.int8),
    ],
)
def test_an_argument_is_never_ignored(both, call):
    with pytest.raises(FastlmError, match="does not support"):
        call(both[0])


def test_an_argument_of_gensim_3_is_answered_with_its_new_name():
    with pytest.raises(FastlmError, match="renamed it to `vector_size`"):
        Word2Vec(size=8)


def test_cosmul_without_a_topn_scores_every_key():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["ox", "elk", "yak"], [[1, 0], [0, 1], [-1, 0]])
    scores = vectors.most_similar_cosmul(["ox"], topn=None)
    np.testing.assert_allclose(scores, [1, 0.5, 0], atol=1e-4)


def animals():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["ox", "elk", "yak"], [[1, 0], [0, 1], [-1, 0.5]], {"count": [3, 9, 5]})
    return vectors


def test_queries_see_writes_through_any_view_at_any_time():
    vectors = animals()
    row = vectors.vectors[2:][0]
    for _ in range(20):  # enough for a sketch of the rows
        assert vectors.most_similar("ox")[0][0] == "elk"
    before = vectors.native
    row[:] = 30, 40
    assert vectors.most_similar("ox")[0] == ("yak", pytest.approx(0.6))
    del row
    assert vectors.most_similar("ox")[0] == ("yak", pytest.approx(0.6))
    vectors["elk"] = [2, 0]
    assert vectors.most_similar("ox")[0] == ("elk", 1) and before["yak"].tolist() == [-1, 0.5]


def test_wrapped_and_mapped_vectors_are_not_written_to(tmp_path):
    (native := animals().native).save(tmp_path / "kv")
    for vectors in (KeyedVectors.wrap(native), KeyedVectors.load(tmp_path / "kv", mmap="r")):
        vectors["ox"] = [7, 7]
        assert vectors["ox"].tolist() == [7, 7]
    assert native["ox"].tolist() == KeyedVectors.load(tmp_path / "kv")["ox"].tolist() == [1, 0]


def test_the_parts_can_be_assigned_one_by_one():
    vectors = animals()
    vectors.set_vecattr("yak", "legs", 4)
    vectors.vectors = vectors.vectors[1:]
    vectors.index_to_key = vectors.index_to_key[1:]
    vectors.key_to_index = {"elk": 0, "yak": 1}
    assert vectors["yak"].tolist() == [-1, 0.5] and "ox" not in vectors
    assert [vectors.get_vecattr("yak", name) for name in ("count", "legs")] == [5, 4]
    vectors.index_to_key = ["elk"]
    with pytest.raises(FastlmError, match="1 words and 2 vectors"):
        vectors["elk"]


def test_keys_that_are_added_singly_get_their_rows():
    vectors = animals()
    rows = [vectors.add_vector(key, [n, 1]) for n, key in enumerate(["a", "b", "a", "ox"])]
    assert rows == [3, 4, 3, 0] and "b" in vectors and "c" not in vectors
    assert vectors[["a", "b"]].tolist() == [[0, 1], [1, 1]]
    with pytest.raises(FastlmError, match="mix"):
        vectors.add_vector(5, [0, 0])


def test_counts_go_through_fvocab(tmp_path):
    paths, vectors = (str(tmp_path / "vectors"), str(tmp_path / "counts")), animals()
    vectors.sort_by_descending_frequency()
    vectors.save_word2vec_format(*paths, True)
    for kind in (KeyedVectors, gensim.KeyedVectors):
        again = kind.load_word2vec_format(*paths, True, datatype=np.float16)
        assert again.index_to_key == ["elk", "yak", "ox"] and again.vectors.nbytes == 12
        assert again.expandos["count"].tolist() == [9, 5, 3]
        assert again.most_similar("elk")[0][0] == "yak"
    (tmp_path / "counts").write_bytes(b"\xef\xbb\xbfelk\t2\r\n\r\nyak 1\r\nox  4")
    assert KeyedVectors.load_word2vec_format(*paths, True).native.counts.tolist() == [2, 1, 4]
    (tmp_path / "counts").write_text("elk 2\nyak\n")
    with pytest.raises(FastlmError, match="line 2"):
        KeyedVectors.load_word2vec_format(*paths, True)


def test_a_key_with_a_space_is_not_renamed(tmp_path):
    (vectors := animals()).add_vector("red fox", [1, 1])
    with pytest.raises(FastlmError, match=r"red fox.*replace_spaces"):
        vectors.save_word2vec_format(tmp_path / "vectors")
    assert not list(tmp_path.iterdir())


def test_any_name_is_taken_and_binary_decides(tmp_path):
    vectors = animals()
    vectors.save(tmp_path / "vectors.txt")
    assert KeyedVectors.load(tmp_path / "vectors.txt").index_to_key == vectors.index_to_key
    vectors.save_word2vec_format(tmp_path / "vectors.bin")
    assert len((tmp_path / "vectors.bin").read_text().splitlines()) == len(vectors) + 1


def test_keys_match_only_in_their_own_case():
    with pytest.raises(KeyError):
        animals().most_similar(animals().index_to_key[0].title())


@pytest.mark.parametrize(
    "value",
    ["noun", 2.5, True, None, b"\xff", ("a", [1]), {3: {"b"}}, np.float16(2), Path("a"), date.max],
)
def test_saving_keeps_attributes_with_their_types(value, tmp_path):
    vectors = animals()
    vectors.set_vecattr(1, "mine", value)
    vectors.mine = value
    vectors.vectors_lockf = np.zeros(len(vectors), np.float32)
    vectors.save(tmp_path / "vectors")
    loaded = KeyedVectors.load(tmp_path / "vectors")
    assert repr(loaded.expandos["mine"]) == repr(vectors.expandos["mine"])
    assert repr(loaded.mine) == repr(value)
    assert loaded.vectors_lockf.tolist() == [0] * len(vectors)


@pytest.mark.parametrize(
    ("text", "error"), [(b"2 1\nox 1\n", EOFError), (b"1 1\n\xff 1\n", UnicodeDecodeError)]
)
def test_errors_of_files_are_gensims_and_ours(text, error, tmp_path):
    (tmp_path / "vectors").write_bytes(text)
    with pytest.raises(error, match="line") as caught:
        KeyedVectors.load_word2vec_format(tmp_path / "vectors")
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), FastlmError)


def test_a_truncated_archive_ends_as_in_gensim(tmp_path):
    (tmp_path / "vectors.gz").write_bytes(gzip.compress(b"2 1\nox 1\nelk 2\n")[:-12])
    with pytest.raises(EOFError, match="copy it again"):
        KeyedVectors.load_word2vec_format(tmp_path / "vectors.gz")


@pytest.mark.parametrize("lengths", [(1, 1), (4, 6), (31, 37)])
def test_word_movers_distance_on_a_line_is_wassersteins(lengths):
    random, vectors = np.random.default_rng(0), KeyedVectors(1)
    vectors.add_vectors(list("abcdefghij"), random.normal(size=(10, 1)))
    first, second = (random.choice(vectors.index_to_key, n).tolist() for n in lengths)
    expected = stats.wasserstein_distance(vectors[first][:, 0], vectors[second][:, 0])
    assert vectors.wmdistance([*first, "zzz"], second, norm=False) == pytest.approx(expected)
    assert vectors.wmdistance(first, first) == pytest.approx(0, abs=1e-9)
    assert vectors.wmdistance(first, ["zzz"]) == np.inf


@pytest.mark.parametrize("seed", range(12))
def test_the_cheapest_transport_is_a_linear_programs(seed):
    random = np.random.default_rng(seed)
    sources, sinks = random.integers(1, 14, 2)
    costs = random.integers(0, 3, (sources, sinks)) + seed % 2 * random.random((sources, sinks))
    supplies, demands = (random.integers(1, 3, count) for count in (sources, sinks))
    supplies, demands = supplies * demands.sum(), demands * supplies.sum()
    sums = np.vstack([np.repeat(np.eye(sources), sinks, 1), np.tile(np.eye(sinks), sources)])
    plan = optimize.linprog(costs.ravel(), A_eq=sums, b_eq=[*supplies, *demands])
    assert least_cost(costs.astype(float), supplies, demands) == pytest.approx(plan.fun)


def test_added_keys_are_seen_at_once_and_only_by_their_own_vectors():
    native = animals().native
    vectors = KeyedVectors.wrap(native)
    assert len(vectors.vectors) == 3
    vectors.add_vector("owl", [3, 0])
    assert vectors.key_to_index["owl"] == 3 and vectors.index_to_key[3] == "owl"
    assert vectors["owl"].tolist() == vectors[3].tolist() == [3, 0]
    assert len(vectors.vectors) == len(vectors) == 4 and vectors.get_vecattr("owl", "count") == 0
    assert vectors.most_similar("ox", topn=1) == [("owl", 1)]
    assert "owl" not in native.vocabulary.index and len(native.words) == 3
    with pytest.raises(FastlmError, match="read-only"):
        vectors.key_to_index["emu"] = 4


def test_norms_and_look_ups_follow_writes_but_earlier_vectors_do_not():
    vectors = animals()
    before = vectors["ox"]
    assert vectors.norms[0] == 1
    vectors.vectors[0] = 3, 4
    assert vectors.norms[0] == 5 and vectors["ox"].tolist() == [3, 4]
    assert before.tolist() == [1, 0] and not before.flags.writeable
    vectors.vectors[1] = np.nan
    with pytest.raises(FastlmError, match="not finite"):
        vectors.most_similar("ox")


def test_a_mean_of_more_keys_than_are_taken_at_once():
    mean = animals().get_mean_vector(["ox"] * 6000 + ["zzz"] + ["elk"] * 4000)
    np.testing.assert_allclose(mean, [0.6, 0.4], 1e-4)


def test_a_subclass_decides_what_a_vector_is():
    class Doubled(KeyedVectors):
        def get_vector(self, key, norm=False):
            return 2 * super().get_vector(key, norm)

    vectors = Doubled.wrap(animals().native)
    for found in (vectors["ox"], vectors[["ox"]][0], vectors.get_mean_vector(["ox", "ox"])):
        assert found.tolist() == [2, 0]


def test_the_padded_rows_of_a_model_are_written(tmp_path):
    vectors = Word2Vec([["ox", "elk", "yak"]] * 9, vector_size=5, sample=0, workers=1).wv
    vectors.save_word2vec_format(tmp_path / "vectors.txt")
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    np.testing.assert_array_equal(loaded.vectors, vectors.vectors)
