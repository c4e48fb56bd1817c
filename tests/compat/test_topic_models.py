"""The adapters of topic modelling, beside gensim where the results should be the same."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import fastlm
from fastlm import compat
from fastlm.compat import matutils, parsing, utils

gensim = pytest.importorskip("gensim")

RNG = np.random.default_rng(0)
TEXTS = [
    [f"{'abc'[n % 3]}{id}" for id in RNG.zipf(1.4, n % 29).clip(max=15)] + ["all"] * (n % 29 > 0)
    for n in range(90)
]
WORDS = compat.Dictionary(TEXTS)
BAGS = [WORDS.doc2bow(text) for text in TEXTS]


def dense(corpus, width=None):
    return gensim.matutils.corpus2dense(list(corpus), width or len(WORDS), dtype=float).T


def state(words):
    names = "dfs", "cfs", "num_docs", "num_pos", "num_nnz"
    return [*words.token2id.items()], [getattr(words, name) for name in names]


@pytest.fixture(scope="module")
def lda():
    return compat.LdaModel(BAGS, 3, WORDS, passes=3, random_state=1)


@pytest.mark.parametrize(
    "change",
    [
        lambda words: words.filter_extremes(4, 0.3, 12),
        lambda words: words.filter_extremes(4, 0.3, 12, ["all", "gnu"]),
        lambda words: words.filter_n_most_frequent(5),
        lambda words: words.filter_tokens([1, 3], np.arange(9)),
        lambda words: words.doc2bow(["z", b"y", "all", "z"], True, True),
        lambda words: words.doc2bow(iter(["z", "all", "z"]), return_missing=True),
        lambda words: words.doc2idx(["z", "all"], None),
        lambda words: words.add_documents([["q"]], prune_at=7),
        lambda words: (words.most_common(9), str(words), dict(words)),
    ],
)
def test_a_dictionary_is_gensims(change):
    ours, theirs = compat.Dictionary(TEXTS), gensim.corpora.Dictionary(TEXTS)
    assert change(ours) == change(theirs) and state(ours) == state(theirs)


def test_merging_and_special_tokens_keep_each_tokens_counts():
    first, second = compat.Dictionary(TEXTS[:40]), compat.Dictionary(TEXTS[40:])
    assert first.merge_with(second)[second.doc2bow(TEXTS[50])] == first.doc2bow(TEXTS[50])
    first.patch_with_special_tokens({"<pad>": 0, "all": 5})
    assert (first[0], first[5], sorted(first)) == ("<pad>", "all", [*range(len(WORDS) + 1)])
    assert dict(first.most_common()) == dict(WORDS.most_common())


def test_text_files_pass_both_ways(tmp_path):
    path = str(tmp_path / "file")
    for writer, reader in itertools.permutations([compat, gensim.corpora]):
        writer.MmCorpus.serialize(path, [*BAGS, []], WORDS)
        assert list(reader.MmCorpus(path)) == [*BAGS, []]
        writer.Dictionary(TEXTS).save_as_text(path)
        again = reader.Dictionary.load_from_text(path)
        assert (again.token2id, again.dfs, again.num_docs) == (WORDS.token2id, WORDS.dfs, 90)
    (path := tmp_path / "edited.txt").write_text("\ufeff2\r\n0\tox\t1\r\n\r\n1,elk,1", "utf-8")
    with pytest.raises(fastlm.InputError, match="line 4 of"):
        compat.Dictionary.load_from_text(path)
    path.write_text("%%MatrixMarket matrix coordinate real general\n%a,b\n1 1 1\n1 1 1,5\n")
    with pytest.raises(fastlm.InputError, match="'1 1 1,5' has a comma"):
        compat.MmCorpus(path)


@pytest.mark.parametrize(
    "options",
    [{"smartirs": name} for name in ("lfc", "dtn", "apc", "bnu", "Lfb", "txx")]
    + [{}, {"normalize": False}, {"pivot": 3, "slope": 0.4}, {"wlocal": np.sqrt, "wglobal": min}]
    + [{"normalize": lambda bag: gensim.matutils.unitvec(bag, "l1")}],
)
def test_tfidf_is_gensims(options):
    ours = compat.TfidfModel(dictionary=WORDS, **options)
    theirs = gensim.models.TfidfModel(dictionary=WORDS, **options)
    bags = list(filter(None, BAGS))
    assert dense(ours[bags]) == pytest.approx(dense(theirs[bags]), rel=1e-6)
    assert ours[bags[5]] == ours[bags][5] == list(ours[iter(bags)])[5]
    assert ours[[]] == ours[[(999, 1)]] == []


@pytest.mark.parametrize("exact_side", [0, 500])
def test_lsi_is_the_svd_in_one_go_or_two(exact_side, monkeypatch):
    monkeypatch.setattr("fastlm.compat.gensim.lsimodel._EXACT_SIDE", exact_side)
    u, s, _ = np.linalg.svd(dense(BAGS))
    model = compat.LsiModel(BAGS, 3, WORDS)
    assert abs(dense(model[BAGS], 3)) == pytest.approx(abs(u[:, :3] * s[:3]), abs=1e-3)
    stepwise = compat.LsiModel(BAGS[:9], 99, WORDS)
    stepwise.add_documents(BAGS[9:])
    assert stepwise.projection.s[:9] == pytest.approx(s[:9], rel=1e-4)


@pytest.mark.parametrize("name", ["MatrixSimilarity", "SparseMatrixSimilarity", "Similarity"])
@pytest.mark.parametrize("features", [len(WORDS), 1000])  # a dense and a sparse product
def test_similarities_are_gensims(name, features, tmp_path):
    start = [str(tmp_path / "shard")] * (name == "Similarity")
    ours, theirs = (
        getattr(side, name)(*start, BAGS, num_features=features)
        for side in (compat, gensim.similarities)
    )
    for query in (BAGS[7], BAGS[:9], [], matutils.sparse2full(BAGS[7], features)):
        assert ours[query] == pytest.approx(theirs[query], abs=1e-6)
    assert np.array(list(ours)) == pytest.approx(np.array(list(theirs)), abs=1e-6)
    ours.num_best = theirs.num_best = 2
    assert np.array(ours[BAGS[27:29]]) == pytest.approx(np.array(theirs[BAGS[27:29]]), abs=1e-6)


def test_an_index_grows_and_may_stay_sparse():
    grown = compat.Similarity(None, BAGS[:9], len(WORDS))
    assert len(grown[BAGS[20]]) == 9
    grown.add_documents(BAGS[9:])
    whole = compat.SparseMatrixSimilarity(BAGS, maintain_sparsity=True)
    assert grown.similarity_by_id(20) == pytest.approx(whole[BAGS].toarray()[20], abs=1e-6)


@pytest.mark.parametrize("weigh", [list, compat.TfidfModel(BAGS).__getitem__])
def test_lda_finds_the_topics_of_counts_and_of_weights(weigh):
    model = compat.LdaMulticore(weigh(BAGS), 3, WORDS, workers=1, passes=5, random_state=1)
    topics = ({word[0] for word, _ in model.show_topic(k, 5) if word != "all"} for k in range(3))
    assert sorted(map("".join, topics)) == [*"abc"]


def test_lda_updates_and_heeds_a_seeded_eta(lda):
    model = copy.deepcopy(lda)
    model.update(BAGS[:30])
    totals = dense(BAGS).sum(axis=0) + dense(BAGS[:30]).sum(axis=0)
    assert model.sstats.sum(axis=0) == pytest.approx(totals, rel=1e-4)
    assert (model.diff(lda, "hellinger")[0].argmin(axis=1) == range(3)).all()
    eta = np.full((3, len(WORDS)), 0.1)
    eta[range(3), WORDS.doc2idx(["c1", "a1", "b1"])] = 100
    seeded = compat.LdaModel(BAGS, 3, WORDS, eta=eta, random_state=1)
    assert [seeded.get_term_topics(word)[0][0] for word in ("c2", "a2", "b2")] == [0, 1, 2]


def test_lda_infers_and_bounds_as_gensim_does_with_the_same_topics(lda):
    theirs = gensim.models.LdaModel(None, 3, WORDS, random_state=1)
    theirs.state.sstats = lda.sstats
    theirs.sync_state()
    gamma, sstats = lda.inference(BAGS, collect_sstats=True)
    assert abs(gamma - theirs.inference(BAGS)[0]).mean() < 0.1  # CVB0 beside variational Bayes
    assert sstats.sum(axis=0) == pytest.approx(dense(BAGS).sum(axis=0), rel=1e-4)
    assert lda.bound(BAGS, gamma, 2) == pytest.approx(
        theirs.bound(BAGS, gamma[:, None], 2), rel=1e-5
    )
    assert lda.log_perplexity(BAGS) == pytest.approx(theirs.log_perplexity(BAGS), rel=0.01)
    ours = list(lda.get_document_topics(BAGS, per_word_topics=True))[20]
    expected = theirs.get_document_topics(BAGS[20], per_word_topics=True)
    assert [(id, ks[0]) for id, ks in ours[1]] == [(id, ks[0]) for id, ks in expected[1]]
    assert ours[0] == lda[BAGS[20]]


@pytest.mark.parametrize("measure", ["c_v", "u_mass", "c_npmi"])
def test_coherence_is_gensims(measure, lda):
    options = {"texts": TEXTS, "corpus": BAGS, "coherence": measure, "topn": 11, "processes": 1}
    topics = [[word for word, _ in lda.show_topic(k, 11)] for k in range(3)]
    ours = compat.CoherenceModel(lda, window_size=4, **options)
    theirs = gensim.models.CoherenceModel(None, topics, dictionary=WORDS, window_size=4, **options)
    found, expected = (x.get_coherence_per_topic(None, True, True) for x in (ours, theirs))
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-9)
    assert ours.compare_models([lda])[0][1] == pytest.approx(
        theirs.compare_model_topics([topics])[0][1]
    )


def test_each_is_saved_and_pickled_whole(lda, tmp_path):
    path = tmp_path / "saved.model"
    uses = [
        (WORDS, state),
        (compat.TfidfModel(BAGS, smartirs="ltu"), lambda model: model[BAGS[9]]),
        (compat.LsiModel(BAGS, 2), lambda model: (model[BAGS[9]], model.show_topics())),
        (lda, lambda model: (model[BAGS[9]], model.print_topics(), state(model.id2word))),
        (compat.MatrixSimilarity(BAGS), lambda index: index[BAGS[9]].tolist()),
        (compat.CoherenceModel(lda, corpus=BAGS, coherence="u_mass"), lambda x: x.get_coherence()),
    ]
    for saved, use in uses:
        saved.save(path)
        assert use(type(saved).load(path)) == use(pickle.loads(pickle.dumps(saved))) == use(saved)
        with pytest.raises(fastlm.InputError, match=f"{type(saved).__name__}.load"):
            compat.Similarity.load(path)
    with pytest.raises(fastlm.WrongTypeError, match="ignore"):
        compat.TfidfModel(BAGS, wlocal=np.sqrt).save(path)


def test_mistakes(lda):
    for call, message in [
        (lambda: WORDS.doc2bow("ox elk"), "list of tokens"),
        (lambda: lda[[(999, 1)]], "same dictionary"),
        (lambda: lda[[(0, -1)]], "negative"),
        (lambda: compat.LdaModel(TEXTS), "document 2 is no bag"),
        (lambda: compat.LdaModel([]), "no terms"),
        (lambda: compat.LdaModel(BAGS, 2, alpha=[1]), "shape"),
        (lambda: compat.LdaModel(BAGS, 2, callbacks=[print]), "`callbacks`"),
        (lambda: compat.TfidfModel(BAGS, smartirs="ntc.ntc"), "`smartirs`"),
        (lambda: compat.LsiModel(id2word=WORDS)[BAGS[9]], "add_documents"),
        (lambda: compat.CoherenceModel(lda, corpus=BAGS), "needs `texts`"),
        (lambda: compat.CoherenceModel(lda, texts=iter(())).get_coherence(), "used up"),
    ]:
        with pytest.raises(fastlm.FastlmError, match=message):
            call()


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.corpus2dense(m.Sparse2Corpus(m.corpus2csc(BAGS))[5:9], len(WORDS)),
        lambda m: list(m.Dense2Corpus(np.array([[1.0, 0], [0, -2]]))),
        lambda m: [m.unitvec(BAGS[9], norm) for norm in ("l1", "l2", "unique")],
        lambda m: m.unitvec(np.array([3, 4])),
        lambda m: m.full2sparse_clipped([0.1, -3, 0, 2], 4),
        lambda m: m.argsort([3, 1, 2], 2),
        lambda m: [f(BAGS[9], BAGS[12]) for f in (m.cossim, m.hellinger, m.jaccard)],
        lambda m: [
            f(np.r_[0.2, 0.8], np.r_[0.5, 0.5]) for f in (m.kullback_leibler, m.jensen_shannon)
        ],
    ],
)
def test_matutils_is_gensims(call):
    assert np.array(call(matutils)) == pytest.approx(np.array(call(gensim.matutils)))


def test_counts_of_zero_teach_lda_nothing(lda):
    model = copy.deepcopy(lda)
    model.update([[(0, 0)]])
    assert np.array_equal(model.sstats, lda.sstats)


def test_stems_are_gensims():
    starts = "possib", "assemb", "nimb", "b", "ana", "bio", "techno", "tre", "re", "sy", ""
    middles = "ly", "li", "logy", "logi", "kk", "vv", "tt"
    endings = "", "s", "es", "ed", "ing", "ings", "al", "e"
    text = " ".join(map("".join, itertools.product(starts, middles, endings)))
    assert parsing.stem_text(text).split() == gensim.parsing.stem_text(text).split()


def test_text_filters_are_gensims():
    text = "The <b>Ponies</b>,\t is  running24hours a1b… (Über_all) <> 3.5 as\n"
    theirs = gensim.parsing.preprocessing
    names = [name for name in parsing.__all__ if name.startswith(("strip", "split", "stem"))]
    for name in [*names, "preprocess_string"]:
        assert getattr(parsing, name)(text) == getattr(theirs, name)(text), name
    assert list(utils.ClippedCorpus(utils.grouper(utils.flatten([[1, [2]], "ox"]), 2), 5)) == [
        [1, 2],
        ["ox"],
    ]


@pytest.mark.parametrize("passes", [1, 12])
def test_callbacks_score_each_pass_and_change_nothing(tmp_path, caplog, passes):
    metrics = [
        compat.metrics.PerplexityMetric(BAGS, logger="shell"),
        compat.metrics.CoherenceMetric(BAGS, coherence="u_mass", title="u_mass"),
        compat.metrics.ConvergenceMetric(),
        gensim.models.callbacks.PerplexityMetric(BAGS, title="theirs"),
    ]
    options = {"passes": passes, "random_state": 1, "alpha": "auto"}
    with caplog.at_level("INFO"):
        model = compat.LdaModel(BAGS, 3, WORDS, callbacks=metrics, **options)
    assert np.array_equal(model.sstats, compat.LdaModel(BAGS, 3, WORDS, **options).sstats)
    assert [len(values) for values in model.metrics.values()] == [passes] * 4
    assert model.metrics["Perplexity"] == pytest.approx(model.metrics["theirs"])
    assert model.metrics["Perplexity"][-1] == pytest.approx(2 ** -model.log_perplexity(BAGS))
    assert len(set(model.metrics["Perplexity"])) > passes // 2
    assert f"Epoch {passes - 1}: Perplexity estimate" in caplog.text
    model.save(tmp_path / "m")
    assert compat.LdaModel.load(tmp_path / "m").metrics == model.metrics


def test_what_is_no_vector_is_refused():
    with pytest.raises(fastlm.InputError, match="one row"):
        matutils.scipy2sparse(matutils.corpus2csc(BAGS))
    with pytest.raises(fastlm.InputError, match="as an array"):
        matutils.unitvec([3, 4])
    with pytest.raises(IndexError, match="no id"):
        matutils.sparse2full([(5, 1)], 5)
    assert matutils.unitvec(iter([(0, 3), (2, 4)])) == [(0, 0.6), (2, 0.8)]
    assert matutils.unitvec(np.float32([3e-30, 4e-30])) == pytest.approx([0.6, 0.8])
