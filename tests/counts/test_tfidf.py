import math
import pickle

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError, TfIdf
from fastlm.models.counts import tfidf

DOCS = ["fat cät rat rat rat", "fat cät", "", "fat ox ox", "fat"]
TF = {
    "raw": lambda c, row: c,
    "relative": lambda c, row: c / sum(row),
    "log": lambda c, row: 1 + math.log(c),
    "augmented": lambda c, row: 0.5 + 0.5 * c / max(row),
    "boolean": lambda c, row: 1,
    "log-average": lambda c, row: (1 + math.log(c)) / (1 + math.log(sum(row) / len(row))),
}
IDF = {
    "none": lambda df, n: 1,
    "plain": lambda df, n: math.log(n / df),
    "plus-one": lambda df, n: math.log(n / (df + 1)),
    "probabilistic": lambda df, n: max(0, math.log((n - df) / df)) if df < n else 0,
    "smooth": lambda df, n: math.log((1 + n) / (1 + df)) + 1,
}


def by_hand(texts, words, tf, idf, norm):
    documents = [text.split() for text in texts]
    weights = np.zeros((len(texts), len(words)))
    for row, document in zip(weights, documents, strict=True):
        counts = {word: document.count(word) for word in document}
        for word, c in counts.items():
            df = sum(word in other for other in documents)
            row[words.index(word)] = TF[tf](c, counts.values()) * IDF[idf](df, len(texts))
    distinct = np.array([len(set(document)) for document in documents])
    divisors = {
        "none": 1,
        "cosine": np.linalg.norm(weights, axis=1),
        "pivoted": 0.75 * distinct.mean() + 0.25 * distinct,
        "length": np.sqrt([len(text) for text in texts]),
        "frobenius": np.linalg.norm(weights),
        "size": weights.size,
    }[norm]
    return weights / np.reshape(np.where(divisors, divisors, 1), (-1, 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("norm", ["none", "cosine", "pivoted", "length", "frobenius", "size"])
@pytest.mark.parametrize("texts", [DOCS, [text for text in DOCS if text]], ids=["empty", "common"])
def test_every_formula(texts, norm, monkeypatch):
    monkeypatch.setattr(tfidf, "_ENTRIES_AT_ONCE", 4)
    for tf in TF:
        for idf in IDF:
            model = TfIdf(tf=tf, idf=idf, norm=norm)
            rows = model.fit_transform(texts).toarray()
            expected = by_hand(texts, model.vocabulary.words, tf, idf, norm)
            np.testing.assert_allclose(rows, expected, atol=1e-12, err_msg=f"{tf} {idf}")
            np.testing.assert_allclose(model.transform(texts[:1]).toarray(), rows[:1])


@pytest.mark.parametrize("tf", ["raw", "log"])
def test_equals_scikit_learn(sentences, tf):
    from sklearn.feature_extraction.text import TfidfVectorizer

    peer = TfidfVectorizer(analyzer=list, sublinear_tf=tf == "log").fit(sentences[:100])
    model = TfIdf(tf=tf).fit(sentences[:100])
    order = [peer.vocabulary_[word] for word in model.vocabulary]
    expected = peer.transform(sentences[100:200]).toarray()[:, order]
    np.testing.assert_allclose(model.transform(sentences[100:200]).toarray(), expected)
    np.testing.assert_allclose(model.idf_weights, peer.idf_[order])


@pytest.mark.parametrize(
    ("smart", "tf", "idf", "norm"),
    [
        ("nfc", "raw", "plain", "cosine"),
        ("lpn", "log", "probabilistic", "none"),
        ("anc", "augmented", "none", "cosine"),
        ("Lfu", "log-average", "plain", "pivoted"),
        ("bfn", "boolean", "plain", "none"),
    ],
)
def test_equals_gensim(sentences, smart, tf, idf, norm):
    pytest.importorskip("gensim")
    from gensim.corpora import Dictionary
    from gensim.matutils import corpus2dense
    from gensim.models import TfidfModel

    documents = sentences[:50]
    words = Dictionary(documents)
    peer = TfidfModel(dictionary=words, smartirs=smart)
    expected = corpus2dense([peer[words.doc2bow(d)] for d in documents], len(words)).T
    model = TfIdf(tf=tf, idf=idf, norm=norm, log_base=2)
    rows = model.fit_transform(documents).toarray()
    np.testing.assert_allclose(rows, expected[:, words.doc2idx(model.vocabulary.words)], rtol=1e-6)


def test_top_terms_and_similarity():
    model = TfIdf(idf="none", norm="none").fit(DOCS)
    assert model.top_terms("ox rat rat dog rat ox fat", 2) == [("rat", 3), ("ox", 2)]
    assert model.top_terms("dog") == []
    assert model.similarity("fat ox", ["ox"]) == pytest.approx(0.5**0.5)
    assert model.similarity("fat", "dog") == 0


@pytest.mark.parametrize("step", [fastlm.BagOfWords(), TfIdf(), fastlm.LSA(vector_size=4)])
def test_at_any_step_of_a_pipeline(sentences, step):
    from sklearn.base import clone
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline, make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    texts, labels = [" ".join(s) for s in sentences[:60]], [s[0][0] for s in sentences[:60]]
    pipeline = Pipeline([("rows", step), ("labels", RidgeClassifier())])
    search = GridSearchCV(pipeline, {"rows__min_df": [1, 2]}, cv=2).fit(texts, labels)
    assert pickle.loads(pickle.dumps(search)).predict(["c1 c2 c3 c4 c5"]).tolist() == ["c"]
    last = make_pipeline(FunctionTransformer(list), clone(step)).fit(texts)
    assert last.transform(texts).shape == (60, len(last[-1].get_feature_names_out()))


def test_the_fitted_weights_outlast_new_settings_and_saving(tmp_path):
    model = TfIdf(norm="frobenius", log_base=10)
    rows = model.fit_transform(DOCS).toarray()
    model.set_params(idf="none").save(tmp_path / "model")
    np.testing.assert_allclose(fastlm.load(tmp_path / "model").transform(DOCS).toarray(), rows)


@pytest.mark.parametrize(
    "settings",
    [{"tf": "x"}, {"norm": None}, {"log_base": 1}, {"slope": 2}, {"max_df": 1.5}, {"min_df": True}],
)
def test_bad_settings(settings):
    with pytest.raises(FastlmError, match=f"`{next(iter(settings))}`"):
        TfIdf(**settings)


def test_mistakes():
    with pytest.raises(FastlmError, match="not fitted"):
        TfIdf().top_terms("fat")
    with pytest.raises(FastlmError, match="empty"):
        TfIdf().fit(["", ""])
    for text in (None, b"fat", [["fat"]]):
        with pytest.raises(FastlmError, match="token"):
            TfIdf().fit(DOCS).top_terms(text)
