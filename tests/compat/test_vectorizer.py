import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from fastlm import FastlmError, FastlmWarning, Word2Vec, WordVectors
from fastlm.compat import SentenceVectorizer

VECTORS = WordVectors(["ox", "elk"], np.eye(2))


def test_idf_is_learnt_in_fit():
    fitted = SentenceVectorizer(VECTORS, weighting="idf").fit(["ox", "ox", "ox elk"])
    weights = np.array([1, 1 + np.log(2)])
    found = pickle.loads(pickle.dumps(fitted)).transform(["ox elk", "elk", "yak"])
    np.testing.assert_allclose(found, [weights / weights.sum(), [0, 1], [0, 0]], 1e-6)


def test_a_clone_shares_the_vectors_and_is_unfitted():
    copy = clone(SentenceVectorizer(VECTORS).fit(["ox"]))
    assert copy.vectors is VECTORS
    with pytest.raises(FastlmError, match="call fit"):
        copy.transform(["ox"])


def test_a_path_a_tokeniser_and_one_pass(tmp_path):
    VECTORS.save_word2vec(tmp_path / "v")
    vectorizer = SentenceVectorizer(tmp_path / "v", tokenizer="words")
    assert vectorizer.fit_transform(iter(["Ox!"])).tolist() == [[1, 0]]
    assert len(vectorizer.get_feature_names_out()) == 2


def test_grid_search_reaches_the_models_settings(sentences):
    texts = [" ".join(words) for words in sentences[:600]]
    model = Word2Vec.classic(workers=1, sample=0)
    pipeline = Pipeline([("text", SentenceVectorizer(model)), ("label", LogisticRegression())])
    grid = {"text__weighting": ["mean", "idf"], "text__vectors__vector_size": [12]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(texts, [text[0] for text in texts])
    assert search.best_score_ > 0.9
    assert search.best_estimator_["text"].vectors_.vector_size == 12


def test_a_fitted_model_lends_its_vectors_even_to_a_clone(sentences):
    model = Word2Vec(vector_size=8, epochs=1, workers=1).fit(sentences[:200])
    vectorizer = SentenceVectorizer(model)
    for each in (vectorizer, clone(vectorizer)):
        rows = each.fit(["a1 a2"] * 9).transform(["b3"])
        np.testing.assert_array_equal(rows[0], model.vectors["b3"])
    with pytest.raises(FastlmError, match="not trained again"):
        vectorizer.set_params(vectors__window=2)
    assert vectorizer.set_params(vectors=clone(model), vectors__window=2).vectors.window == 2


def test_usual_weights_follow_the_counts_or_else_the_order():
    counted = WordVectors(["the", "ox", "new"], np.eye(3), counts=[9990, 10, 0])
    rare = 1 - np.log(1 - np.exp(-0.1))
    (found,) = counted.sentence_vectors(["ox unseen new the"], weighting="idf")
    np.testing.assert_allclose(found / found[0], [1, rare, rare], 1e-6)
    uncounted = WordVectors([f"w{rank}" for rank in range(500)], np.eye(500))
    with pytest.warns(FastlmWarning, match="order of frequency"):
        (found,) = uncounted.sentence_vectors([uncounted.words], weighting="idf")
    assert (np.diff(found) > 0).all()


def test_a_keyword_that_is_nearly_right():
    for make in (SentenceVectorizer, SentenceVectorizer(VECTORS).set_params):
        with pytest.raises(TypeError, match="did you mean `weighting`"):
            make(vectors=VECTORS, weights="idf")
